"""What is known of the training data, and its file.

The file is a signature, a format version, the body's SHA-256, and a MessagePack body.
"""

import hashlib
import math
import os
import secrets
import struct
import zlib
from contextlib import suppress
from dataclasses import dataclass, field
from functools import cached_property
from os import PathLike
from pathlib import Path
from typing import Any, Literal, Self

import msgspec
import numpy as np
from numpy.typing import NDArray

from monitor.arrays import Codes, Floats, Ints
from monitor.errors import InputError
from monitor.features.schema import Schema

_MOST_BYTES = 1 << 29
SIGNATURE = b"\x89SKEWD\r\n"  # a copy made in text mode changes it
VERSION = 2  # format 1 lacks some keys, which then take their defaults
MOST_BYTES = 256 << 20
_HEADER = struct.Struct("<8sH32s")


class Packed(msgspec.Struct, frozen=True):
    dtype: Literal["|u1", "<u2", "<u4", "<i8", "<f4", "<f8"]
    shape: tuple[int, ...]
    deflated: bytes

    def __post_init__(self) -> None:
        if not 0 < self._size <= _MOST_BYTES:
            raise ValueError(f"an array of {self._size:,} bytes")

    @property
    def _size(self) -> int:
        return math.prod(self.shape) * np.dtype(self.dtype).itemsize

    def unpack(self) -> NDArray[Any]:
        """Read-only."""
        raw = zlib.decompressobj().decompress(self.deflated, self._size)
        return np.frombuffer(raw, self.dtype).reshape(self.shape)


def pack(array: NDArray[Any]) -> Packed:
    dtype: Any = array.dtype.newbyteorder("<").str
    deflater = zlib.compressobj(strategy=zlib.Z_RLE)  # as small on counts, and much quicker
    deflated = deflater.compress(array.astype(dtype).tobytes()) + deflater.flush()
    return Packed(dtype, array.shape, deflated)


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
    coarse: tuple[str, ...] = ()  # columns that may matter more than their codes can show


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

    def __repr__(self) -> str:
        features = len({*self.schema.columns})
        return f"<Baseline {self.checksum} of {self.rows:,} rows and {features:,} features>"

    @classmethod
    def load(cls, path: str | PathLike[str]) -> Self:
        return cls.like(load(Path(path)))

    @classmethod
    def like(cls, other: "Baseline") -> Self:
        baseline = object.__new__(cls)
        vars(baseline).update(vars(other))
        return baseline

    def save(self, path: str | PathLike[str]) -> None:
        """A reader of `path` sees the old file or the new one, never a part."""
        save(self, Path(path))

    @cached_property
    def checksum(self) -> str:
        """Eight hex digits that name its content."""
        return checksum_of(encode(self))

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
        )
    )
    return _HEADER.pack(SIGNATURE, VERSION, hashlib.sha256(body).digest()) + body


def checksum_of(content: bytes) -> str:
    digest: bytes = _HEADER.unpack_from(content)[2]
    return digest.hex()[:8]


def is_baseline(path: Path) -> bool:
    with suppress(OSError), path.open("rb") as file:
        return file.read(len(SIGNATURE)) == SIGNATURE
    return False


def save(baseline: Baseline, path: Path) -> None:
    content = encode(baseline)
    if len(content) > MOST_BYTES:
        raise InputError(f"the baseline is over {MOST_BYTES >> 20} MB: exclude some columns")
    target = path.resolve()
    if target.exists() and not target.is_file():
        raise InputError(f"cannot write {path}, which is no file: name one like model.skewd")
    draft = target.with_name(f".{secrets.token_hex(8)}.tmp")
    try:
        target.parent.mkdir(parents=True, exist_ok=True)
        try:
            with draft.open("xb") as file:
                file.write(content)
                file.flush()
                os.fsync(file.fileno())
            if target.exists():
                draft.chmod(target.stat().st_mode)
            draft.replace(target)
        finally:
            draft.unlink(missing_ok=True)
    except OSError as error:
        raise InputError(f"cannot write {path}: {error.strerror}. Save it elsewhere") from None


def load(path: Path) -> Baseline:
    make = "`skewd baseline TRAIN -o FILE`"
    try:
        with path.open("rb") as file:
            content = file.read(_HEADER.size)
            if not content or not SIGNATURE.startswith(content[: len(SIGNATURE)]):
                raise InputError(f"{path} is not a skewd baseline: make one with {make}")
            if os.fstat(file.fileno()).st_size > MOST_BYTES:
                raise InputError(f"{path} is too large: a baseline is under {MOST_BYTES >> 20} MB")
            content += file.read()
    except OSError as error:
        raise InputError(
            f"cannot read the baseline {path}: {error.strerror}. Name a file made by {make}"
        ) from None

    damaged = InputError(f"{path} is damaged or cut short: copy it again, or remake it with {make}")
    if len(content) < _HEADER.size:
        raise damaged
    _, version, digest = _HEADER.unpack_from(content)
    if version > VERSION:
        raise InputError(
            f"{path} has format version {version}, newer than this skewd's {VERSION}: "
            f"upgrade skewd, or remake it with {make}"
        )
    body = content[_HEADER.size :]
    if version < 1 or hashlib.sha256(body).digest() != digest:
        raise damaged
    try:
        baseline = _baseline_of(msgspec.msgpack.decode(body, type=_Body))
    except (ValueError, zlib.error):
        raise damaged from None
    vars(baseline)["checksum"] = checksum_of(content)  # whatever a later release would write
    return baseline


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
    )
