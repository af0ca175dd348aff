"""What is known of the training data, and how it is stored: as MessagePack, with no pickle."""

import zlib
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any, Self

import msgspec
import numpy as np
from numpy.typing import NDArray

from monitor.arrays import Codes, Floats, Ints, Packed, pack
from monitor.baseline import file
from monitor.features.schema import Schema


@dataclass(frozen=True, eq=False)
class History:
    """The training period cut into equal slots of time. Empty slots are left out."""

    column: str
    timezone: str  # in which hours of the day and weekends are reckoned
    slot_ms: int
    starts_ms: Ints
    packed: Packed  # a daemon may hold a hundred of these, and reads each only to calibrate
    packed_sketches: tuple[Packed, Packed] | None = None  # the buckets, and the sums of logs

    @property
    def counts(self) -> NDArray[Any]:
        """Slots by segments by cells, in the narrowest type that fits. Unpacked on every read."""
        return self.packed.unpack()

    @property
    def sketches(self) -> NDArray[np.float32] | None:
        """Slots by segments by numeric features by SKETCH_WIDTH. Format 1 has none."""
        if not self.packed_sketches:
            return None
        return np.concatenate([own.unpack() for own in self.packed_sketches], -1, dtype=np.float32)

    @property
    def end_ms(self) -> int:
        return int(np.max(self.starts_ms)) + self.slot_ms


@dataclass(frozen=True, eq=False)
class Reference:
    """Training rows drawn at random by weight, in random order, for the classifier."""

    codes: Codes  # rows by features
    times_ms: Ints | None
    entities: Ints | None = None  # rows that share a number are not independent


class Importance(msgspec.Struct, frozen=True):
    shares: dict[str, float]  # by column, adding up to 1; one that is not here has an unknown share
    effects: dict[str, Packed] = {}  # by feature, where they were learned: see `Surrogate.effects`
    # Columns that their codes show only roughly, with the share of decisions that the surrogate
    # could not explain, and that may therefore hang on them.
    unexplained: dict[str, float] = {}


class Quality(msgspec.Struct, frozen=True):
    """Of the model on the training rows. See `monitor.baseline.metrics`."""

    sums: Packed  # by segments, like a tally's OUTCOMES
    chances: Packed | None  # of a hit, by segments and bins of scores; None for a regression
    # Variances of each check's level, for all the traffic and then for each named segment.
    noises: list[list[float]]  # from having only so many training rows
    variances: list[dict[int, list[float]]]  # between training's windows, by their size
    in_sample: bool = False


@dataclass(frozen=True, eq=False, repr=False)
class Baseline:
    schema: Schema
    rows: int
    counts: Floats  # segments by cells; weights are scaled to add up to the effective sample size
    reference: Reference
    history: History | None = None
    left_out: dict[str, str] = field(default_factory=dict)  # column to reason
    notes: tuple[str, ...] = ()  # what its maker should know
    sketch: Floats | None = None  # segments by numeric features by SKETCH_WIDTH
    importance: Importance | None = None
    quality: Quality | None = None
    topic: str | None = None  # that it was learned from, in place of training data

    def __repr__(self) -> str:
        features = len({*self.schema.columns})
        return f"<Baseline {self.checksum} of {self.rows:,} rows and {features:,} features>"

    @classmethod
    def load(cls, path: file.Place) -> Self:
        """From a path, or from a URL like s3://bucket/model.skewd."""
        return cls.decode(file.read(path), path)

    @classmethod
    def decode(cls, content: bytes, source: file.Place) -> Self:
        body = file.body_of(content, source)
        try:
            baseline = cls.like(_baseline_of(msgspec.msgpack.decode(body, type=_Body)))
        except (ValueError, zlib.error):
            raise file.damaged(source) from None
        vars(baseline)["checksum"] = file.checksum_of(content)  # whatever a later release writes
        return baseline

    @classmethod
    def like(cls, other: "Baseline") -> Self:
        baseline = object.__new__(cls)
        vars(baseline).update(vars(other))
        return baseline

    def save(self, path: file.Place) -> None:
        """To a path or a URL. A reader sees the old file or the new one, never a part."""
        file.write(path, encode(self))

    @cached_property
    def checksum(self) -> str:
        """Eight hex digits that name its content."""
        return file.checksum_of(encode(self))

    @property
    def effective_rows(self) -> float:
        """Fewer than `rows` when they have unequal weights."""
        return float(self.counts[:, : self.schema.cell_starts[1]].sum())


class _History(msgspec.Struct):
    column: str
    timezone: str
    slot_ms: int
    starts_ms: Packed
    counts: Packed
    sketches: tuple[Packed, Packed] | None = None


class _Body(msgspec.Struct):
    schema: Schema
    rows: int
    counts: Packed
    reference_codes: Packed
    reference_times_ms: Packed | None
    history: _History | None
    left_out: dict[str, str]
    notes: tuple[str, ...]
    sketch: Packed | None = None
    importance: Importance | None = None
    quality: Quality | None = None
    reference_entities: Packed | None = None
    topic: str | None = None


def encode(baseline: Baseline) -> bytes:
    past, times_ms = baseline.history, baseline.reference.times_ms
    entities = baseline.reference.entities
    history = None
    if past:
        history = _History(
            past.column,
            past.timezone,
            past.slot_ms,
            pack(past.starts_ms),
            past.packed,
            past.packed_sketches,
        )
    body = msgspec.msgpack.encode(
        _Body(
            baseline.schema,
            baseline.rows,
            pack(baseline.counts),
            pack(baseline.reference.codes),
            None if times_ms is None else pack(times_ms),
            history,
            baseline.left_out,
            baseline.notes,
            None if baseline.sketch is None else pack(baseline.sketch),
            baseline.importance,
            baseline.quality,
            None if entities is None else pack(entities),
            baseline.topic,
        )
    )
    return file.with_header(body)


def _baseline_of(body: _Body) -> Baseline:
    schema, past, times_ms = body.schema, body.history, body.reference_times_ms
    if (
        body.counts.shape != schema.counts_shape
        or body.reference_codes.shape[1:] != (len(schema.features),)
        or (past and past.counts.shape != (*past.starts_ms.shape, *schema.counts_shape))
    ):
        raise ValueError("the arrays do not fit the features")
    history = None
    if past:
        history = History(
            past.column,
            past.timezone,
            past.slot_ms,
            past.starts_ms.unpack(),
            past.counts,
            past.sketches,
        )
    return Baseline(
        schema,
        body.rows,
        body.counts.unpack(),
        Reference(
            body.reference_codes.unpack(),
            times_ms.unpack() if times_ms else None,
            body.reference_entities.unpack() if body.reference_entities else None,
        ),
        history,
        body.left_out,
        body.notes,
        body.sketch.unpack() if body.sketch else None,
        body.importance,
        body.quality,
        body.topic,
    )
