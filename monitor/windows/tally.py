"""What is kept of one pane of time. Tallies add to the same result in any order and grouping."""

from collections import defaultdict
from collections.abc import Collection, Iterable, Mapping
from dataclasses import dataclass
from typing import Any

import msgspec
import numpy as np
from numpy.typing import NDArray

from monitor.arrays import Bools, Codes, Floats, Ints, Keys
from monitor.durations import HOUR_MS
from monitor.features.coder import Coder
from monitor.features.keys import ranks_in_runs
from monitor.features.schema import Batch, Schema

SAMPLE_ROWS = 1000
EXAMPLE_ROWS = 64
ANY_KEY = 2**64 - 1
_MOST_CELLS = 2_000_000  # counted in one go, over all the panes of a batch


# More things that add, by name. Each is by segments first, and holds whole numbers, which add up
# exactly. A pane that an earlier release counted may lack any of them.
Sums = dict[str, Floats]
SKETCH = "sketch"  # segments by numeric features by SKETCH_WIDTH


class Counts(msgspec.Struct, frozen=True, array_like=True):
    events: int
    cells: NDArray[Any]  # segments by cells, as narrow as `events` allows
    hours: tuple[int, ...]  # since the epoch, that the events fall in
    sums: Sums = {}

    @classmethod
    def of(cls, events: int, cells: Ints, hours: Iterable[int], sums: Sums) -> "Counts":
        return cls(events, cells.astype(np.min_scalar_type(events)), tuple(hours), sums)

    def __add__(self, other: "Counts") -> "Counts":
        return Counts.of(*add_up((self, other), self.cells.shape))

    @property
    def nbytes(self) -> int:
        return self.cells.nbytes + sum(own.nbytes for own in self.sums.values())


def add_up(
    parts: Collection[Counts], shape: tuple[int, ...]
) -> tuple[int, Ints, tuple[int, ...], Sums]:
    cells = np.zeros(shape, np.int64)
    sums: Sums = {}
    for part in parts:
        np.add(cells, part.cells, out=cells, casting="unsafe")
        for name, own in part.sums.items():
            add_to(sums, name, own)
    hours = tuple(sorted({hour for part in parts for hour in part.hours}))
    return sum(part.events for part in parts), cells, hours, sums


class Examples(msgspec.Struct, frozen=True, array_like=True):
    """A few rows in full, so that a finding can name a value and point to events."""

    keys: Keys
    numbers: NDArray[np.float32]  # as in a batch
    categories: Codes
    places: Ints  # rows by (partition, offset); -1 for a file's rows

    def __len__(self) -> int:
        return len(self.keys)

    def __add__(self, other: "Examples") -> "Examples":
        """Those with the smallest keys."""
        return self._joined(other, np.argsort(np.append(self.keys, other.keys), kind="stable"))

    def before(self, other: "Examples | None") -> "Examples":
        """These, filled up with the first of the others."""
        return self._joined(other, np.arange(len(self) + len(other))) if other else self

    def _joined(self, other: "Examples", order: Ints) -> "Examples":
        pairs = zip(*map(msgspec.structs.astuple, (self, other)), strict=True)
        return Examples(*(np.concatenate(pair)[order[:EXAMPLE_ROWS]] for pair in pairs))


class Sample(msgspec.Struct, frozen=True, array_like=True):
    """The coded rows with the smallest keys, in the order of their keys."""

    keys: Keys
    codes: Codes
    examples: Examples | None = None  # the first few of them

    def __len__(self) -> int:
        return len(self.keys)

    def __add__(self, other: "Sample") -> "Sample":
        keys = np.concatenate([self.keys, other.keys])
        kept = np.argsort(keys, kind="stable")[:SAMPLE_ROWS]
        a, b = self.examples, other.examples
        codes = np.concatenate([self.codes, other.codes])
        return Sample(keys[kept], codes[kept], a + b if a and b else a or b)

    def up_to(self, key: int) -> "Sample":
        kept = self.keys <= key
        return Sample(self.keys[kept], self.codes[kept], self.examples)

    @property
    def nbytes(self) -> int:
        in_full = self.examples.numbers.nbytes if self.examples else 0
        return self.keys.nbytes + self.codes.nbytes + in_full

    @property
    def ceiling(self) -> int:
        """No row with a larger key can get in."""
        return int(self.keys[-1]) if len(self) == SAMPLE_ROWS else ANY_KEY


class Tally(msgspec.Struct, frozen=True, array_like=True):
    counts: Counts
    sample: Sample

    def __add__(self, other: "Tally") -> "Tally":
        return Tally(self.counts + other.counts, self.sample + other.sample)


def add_to(parts: dict[Any, Any], key: int | str, part: Counts | Sample | Tally | Floats) -> None:
    parts[key] = parts[key] + part if key in parts else part


@dataclass(frozen=True, eq=False)
class Rows:
    """A batch, with each row's place."""

    batch: Batch
    panes: Ints  # where its pane starts
    keys: Keys
    times_ms: Ints | None
    places: Ints | None = None  # rows by (partition, offset)

    def __getitem__(self, rows: Bools | Ints) -> "Rows":
        times_ms = None if self.times_ms is None else self.times_ms[rows]
        places = None if self.places is None else self.places[rows]
        return Rows(self.batch[rows], self.panes[rows], self.keys[rows], times_ms, places)


class Tallier:
    def __init__(self, schema: Schema) -> None:
        self.tallies: dict[int, Tally] = {}  # by the pane's start
        self.nbytes = 0  # that they take, at most
        self.coder = Coder(schema)
        segments, cells = schema.counts_shape
        self._most_panes = max(1, _MOST_CELLS // (segments * cells))

    def add(self, rows: Rows, stored: Mapping[int, Sample]) -> None:
        """Rows that could not get into the `stored` sample of their pane are counted, not coded."""
        starts = _distinct(rows.panes)
        groups = starts.searchsorted(rows.panes)
        if len(starts) > self._most_panes:
            early = groups < len(starts) // 2
            self.add(rows[early], stored)
            self.add(rows[~early], stored)
            return
        batch, keys = rows.batch, rows.keys
        hours = _hours(rows.times_ms, groups)
        counts = self.coder.count(batch, groups, len(starts))
        sums = {SKETCH: self.coder.sketch(batch, groups, len(starts))}
        sums |= self.coder.task_sums(batch, groups, len(starts))
        events = np.bincount(groups).tolist()
        ceilings = np.array([self._ceiling(start, stored) for start in starts.tolist()], np.uint64)
        chosen = _smallest(keys, groups, ceilings)
        keys, codes = keys[chosen], self.coder.codes(batch[chosen])
        bounds = np.searchsorted(groups[chosen], np.arange(len(starts) + 1)).tolist()
        for i, start in enumerate(starts.tolist()):
            own = slice(bounds[i], bounds[i + 1])
            own_sums = {name: by_pane[i].copy() for name, by_pane in sums.items()}
            tally = Tally(
                Counts.of(events[i], counts[i], hours[i], own_sums),
                Sample(keys[own], codes[own], _examples(rows[chosen[own][:EXAMPLE_ROWS]])),
            )
            add_to(self.tallies, start, tally)
            self.nbytes += tally.counts.nbytes + tally.sample.nbytes

    def clear(self) -> None:
        self.tallies, self.nbytes = {}, 0

    def _ceiling(self, start_ms: int, stored: Mapping[int, Sample]) -> int:
        tally, sample = self.tallies.get(start_ms), stored.get(start_ms)
        return min(
            tally.sample.ceiling if tally else ANY_KEY, sample.ceiling if sample else ANY_KEY
        )


@np.errstate(over="ignore")
def _examples(rows: Rows) -> Examples:
    places = np.full((len(rows.keys), 2), -1) if rows.places is None else rows.places
    return Examples(rows.keys, rows.batch.numbers.astype(np.float32), rows.batch.categories, places)


def _distinct(values: Ints) -> Ints:
    """Sorted. Neighbours are mostly equal, and dropping those first is far quicker."""
    return np.unique(np.append(values[:-1][values[:-1] != values[1:]], values[-1:]))


def _hours(times_ms: Ints | None, groups: Ints) -> Mapping[int, list[int]]:
    """By group, in order."""
    hours = defaultdict(list)
    if times_ms is not None:
        for pair in _distinct(times_ms // HOUR_MS * len(groups) + groups).tolist():
            hour, group = divmod(pair, len(groups))
            hours[group].append(hour)
    return hours


def _smallest(keys: Keys, groups: Ints, ceilings: Keys) -> Ints:
    """The rows with each group's smallest keys, by group and then by key."""
    rows = np.flatnonzero(keys <= ceilings[groups])
    rows = rows[np.argsort(keys[rows])]
    rows = rows[np.argsort(groups[rows], kind="stable")]
    return rows[ranks_in_runs(groups[rows]) < SAMPLE_ROWS]
