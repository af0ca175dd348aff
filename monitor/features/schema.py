"""A model's features and how their values are grouped.

There are three groupings:

- A *bin* is what PSI is computed on and what users see.
- A *cell* is what tallies count. Cells are bins, except that a numeric bin is cut where the
  training range ends and around a scorecard's special codes.
- A *code* is the one byte per value that the classifier sees.

A feature's cells and codes both start with MISSING and INVALID. Its bins end with them.
"""

import math
from dataclasses import dataclass, replace
from decimal import Decimal
from functools import cached_property

import msgspec
import numpy as np

from monitor.arrays import Bools, Codes, Floats, Ints, Keys
from monitor.features.derived.model import Derived, Strictness, strictness_of
from monitor.features.task import Task
from monitor.features.values import category_of, number_of, quantity_of

MISSING = 0
INVALID = 1
FIRST_VALUE = 2
UNSEEN = FIRST_VALUE  # of a categorical feature's codes
NEGATIVE, POSITIVE = UNSEEN + 1, UNSEEN + 2  # the codes of a binary label
NO_ID = 0


class Numeric(msgspec.Struct, frozen=True, tag="numeric"):
    """A number's cell or code is FIRST_VALUE plus the number of edges that it reaches.

    The first and last of both kinds of edge enclose the training range.
    """

    name: str
    labels: tuple[str, ...]  # of the bins, without missing and invalid
    edges: tuple[float, ...]
    interval_bins: tuple[int, ...]  # the bin of each of the len(edges) + 1 intervals
    code_edges: tuple[float, ...]

    @property
    def value_cell_bins(self) -> tuple[int, ...]:
        return self.interval_bins

    @property
    def code_count(self) -> int:
        return FIRST_VALUE + len(self.code_edges) + 1


class Categorical(msgspec.Struct, frozen=True, dict=True, tag="categorical"):
    """Categories share a code or a bin where they are rare. UNSEEN has a bin to itself."""

    name: str
    labels: tuple[str, ...]  # of the bins, without missing and invalid
    codes: dict[str, int]  # by `category_of`
    code_bins: tuple[int, ...]  # the bin of each code from UNSEEN on
    boolean: bool = False
    verbatim: bool = False  # it was text in training, so "1.10" is no spelling of "1.1"

    @property
    def value_cell_bins(self) -> tuple[int, ...]:
        return tuple(range(len(self.labels)))

    @property
    def code_count(self) -> int:
        return FIRST_VALUE + len(self.code_bins)

    def code_of(self, value: object) -> int:
        if value is None:
            return MISSING
        if not isinstance(value, str | int | float | Decimal):
            return INVALID
        if not isinstance(value, str | bool) and not math.isfinite(number := number_of(value)):
            return MISSING if math.isnan(number) else INVALID
        category = category_of(value, self.boolean)
        if category in self.codes or (self.verbatim and isinstance(value, str)):
            return self.codes.get(category, UNSEEN)
        return self._by_quantity.get(quantity_of(category), UNSEEN)

    @cached_property
    def _by_quantity(self) -> dict[int | str | None, int]:
        return {quantity_of(name): code for name, code in self.codes.items()} | {None: UNSEEN}


Feature = Numeric | Categorical


def bin_labels(feature: Feature) -> tuple[str, ...]:
    return (*feature.labels, "missing", "invalid")


class Segments(msgspec.Struct, frozen=True):
    """Segment 0 takes the rows of no common segment; `names[i]` is segment i + 1."""

    feature: str  # a categorical one
    names: tuple[str, ...]
    codes: tuple[int, ...]  # that feature's code for each name


@dataclass(frozen=True)
class Schema:
    numeric: tuple[Numeric, ...]
    categorical: tuple[Categorical, ...]
    segments: Segments | None = None
    prediction: str | None = None
    derived: tuple[Derived, ...] = ()  # their parts come last in `numeric` and in `categorical`
    label: Feature | None = None  # how an outcome is read; it is not among the features
    task: Task | None = None  # what the prediction stands for

    @cached_property
    def features(self) -> tuple[Feature, ...]:
        """In the order of every array of cells, bins or codes."""
        return (*self.numeric, *self.categorical)

    @cached_property
    def names(self) -> tuple[str, ...]:
        return tuple(feature.name for feature in self.features)

    @cached_property
    def of_label(self) -> "Schema":
        """Outcomes are read like events that have the label as their only feature."""
        if isinstance(self.label, Numeric):
            return Schema((self.label,), ())
        return Schema((), (self.label,) if self.label else ())

    @cached_property
    def columns(self) -> tuple[str, ...]:
        """The name by which users know each feature. A derived column's parts share its name."""
        owners = {p: d.name for d in self.derived for p in d.parts}
        return tuple(owners.get(name, name) for name in self.names)

    @cached_property
    def is_part(self) -> Bools:
        """By feature: whether it is derived from an embedding, a text or a list."""
        return np.array([a != b for a, b in zip(self.names, self.columns, strict=True)], bool)

    @cached_property
    def strictness(self) -> Floats:
        """The fields of `Strictness`, by feature."""
        pairs = zip(self.names, self.is_part, strict=True)
        return np.array([strictness_of(name) if part else Strictness() for name, part in pairs]).T

    @cached_property
    def plain(self) -> "Schema":
        """The features that are read as they are. `derive` adds the others to their batch."""
        numeric = len(self.numeric) - sum(len(column.NUMERIC) for column in self.derived)
        categorical = len(self.categorical) - sum(len(c.CATEGORICAL) for c in self.derived)
        return replace(
            self,
            numeric=self.numeric[:numeric],
            categorical=self.categorical[:categorical],
            derived=(),
        )

    @cached_property
    def cell_starts(self) -> Ints:
        """Feature i has the cells from `cell_starts[i]` up to `cell_starts[i + 1]`."""
        return np.cumsum([0, *(FIRST_VALUE + len(f.value_cell_bins) for f in self.features)])

    @cached_property
    def bin_starts(self) -> Ints:
        return np.cumsum([0, *(len(bin_labels(feature)) for feature in self.features)])

    @property
    def counts_shape(self) -> tuple[int, int]:
        """Segments by cells."""
        return 1 + (len(self.segments.names) if self.segments else 0), int(self.cell_starts[-1])

    def scores_of(self, batch: "Batch") -> Floats:
        """Each row's prediction, on the scale of `task`."""
        assert self.task and self.prediction
        place = self.names.index(self.prediction)
        if place < len(self.numeric):
            return self.task.of_numbers(batch.numbers[:, place])
        return _of_codes(batch.categories[:, place - len(self.numeric)], self.task.classes)

    def labels_of(self, outcomes: "Batch") -> Floats:
        """From a batch of the schema `of_label`, on the scale of `task`."""
        assert self.task
        if isinstance(self.label, Numeric):
            return self.task.of_numbers(outcomes.numbers[:, 0])
        classes = (NEGATIVE, POSITIVE) if self.task.kind == "binary" else None
        return _of_codes(outcomes.categories[:, 0], classes)

    def label_of(self, value: object) -> float:
        """Of one outcome, as an event would hold it."""
        code = self.label.code_of(value) if isinstance(self.label, Categorical) else MISSING
        one = Batch(np.array([[number_of(value)]]), np.array([[code]], np.uint8))
        return float(self.labels_of(one)[0])

    def bin_counts(self, cell_counts: Ints | Floats) -> Floats:
        """Add up the cells of each bin, along the last axis."""
        lead, bins = cell_counts.shape[:-1], int(self.bin_starts[-1])
        places = bins * np.arange(math.prod(lead))[:, None] + self._bin_of_cell
        sums = np.bincount(places.ravel(), cell_counts.ravel(), bins * len(places))
        return np.asarray(sums.reshape(*lead, bins), np.float64)

    @cached_property
    def _bin_of_cell(self) -> Ints:
        bins = [
            start + bin_
            for feature, start in zip(self.features, self.bin_starts, strict=False)
            for bin_ in (len(feature.labels), len(feature.labels) + 1, *feature.value_cell_bins)
        ]
        return np.array(bins, np.int64)


def _of_codes(codes: Codes, classes: tuple[int, int] | None) -> Floats:
    if classes:
        return np.select([codes == code for code in (*classes, MISSING)], [0, 1, np.nan], np.inf)
    return np.select([codes >= FIRST_VALUE, codes == MISSING], [codes, np.nan], np.inf)


@dataclass(frozen=True)
class Batch:
    """Columns are in the schema's order."""

    numbers: Floats  # rows by numeric features; NaN is missing, an infinity is invalid
    categories: Codes  # rows by categorical features
    ids: Keys | None = None  # the hash of each row's id; NO_ID where it has none
    labels: Floats | None = None  # as `Schema.labels_of` gives them

    def __len__(self) -> int:
        return len(self.numbers)

    def __getitem__(self, rows: Bools | Ints | slice) -> "Batch":
        ids = None if self.ids is None else self.ids[rows]
        labels = None if self.labels is None else self.labels[rows]
        return Batch(self.numbers[rows], self.categories[rows], ids, labels)
