"""One pass over one side: everything about it that must be exact, and a sample of its rows."""

import math
import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from decimal import Decimal

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from monitor.arrays import Floats, Keys
from monitor.features.keys import RowSampler, ranks_in_runs
from monitor.offline.compare.hashes import is_timed, row_hashes
from monitor.offline.compare.report import Profile, Value
from monitor.offline.compare.sides import Change, Side, changed_rows
from monitor.tables.columns import kind_of, numbers_of, plain

SAMPLE_VALUES = 2_000_000
SAMPLE_ROWS = (5_000, 50_000)
_SAMPLE_BYTES = 200 << 20
_LONGEST_SHOWN = 80  # characters


class Profiler:
    """Each column's nulls, minimum and maximum, gathered while its side is read."""

    def __init__(self, side: Side) -> None:
        self._side = side
        self._nulls = dict.fromkeys(side.columns, 0)
        self._bounds: dict[str, list[pa.Scalar]] = {name: [] for name in side.columns}

    def batches(self) -> Iterator[pa.RecordBatch]:
        for batch in self._side.table.batches(self._side.columns, "Comparing"):
            columns = list(map(plain, batch.columns))
            for name, column in zip(self._side.columns, columns, strict=True):
                self._add(name, column)
            yield pa.record_batch(columns, self._side.columns) if columns else batch

    def _add(self, name: str, column: pa.Array) -> None:
        if pa.types.is_floating(column.type) or pa.types.is_duration(column.type):
            numbers = numbers_of(column)  # NumPy does this several times as fast
            self._nulls[name] += int(np.count_nonzero(np.isnan(numbers)))
            self._bounds[name] += map(pa.scalar, (np.fmin.reduce(numbers), np.fmax.reduce(numbers)))
            return
        self._nulls[name] += column.null_count
        if kind_of(column.type) != "other" or is_timed(column.type):
            self._bounds[name] += pc.min_max(column).values()

    def profiles(self) -> dict[str, Profile]:
        profiles = {}
        for name, bounds in self._bounds.items():
            low, high = map(shown, pc.min_max(pa.array(bounds)).values())
            type_ = type_name(self._side.table.schema.field(name).type)
            profiles[name] = Profile(type_, self._nulls[name], low, high)
        return profiles


@dataclass(frozen=True, eq=False)
class Scan:
    profiles: dict[str, Profile]
    hashes: Keys  # of every row's shared columns, sorted
    sample: pa.Table  # of the shared columns, in an order that the table's own has no part in


def scan(side: Side, shared: Sequence[str], narrowed: Mapping[str, Change]) -> Scan:
    """The number of rows is known, so each can be sampled or not as it goes by."""
    size = np.clip(SAMPLE_VALUES // max(len(shared), 1), *SAMPLE_ROWS)
    share = size / max(side.table.rows, 1)
    profiler, sampler = Profiler(side), RowSampler()
    hashes = [np.empty(0, np.uint64)]
    kept: list[pa.RecordBatch] = []
    draws: list[Floats] = [np.empty(0)]
    for batch in profiler.batches():
        rows = batch.select(shared)
        if not kept and rows.nbytes * size > _SAMPLE_BYTES * len(rows):
            share *= _SAMPLE_BYTES * len(rows) / (rows.nbytes * size)
        hashes.append(row_hashes(changed_rows(rows, narrowed)))
        drawn = sampler.draw(hashes[-1])
        kept.append(rows.filter(drawn <= share))
        draws.append(drawn[drawn <= share])
    sample = pa.Table.from_batches(kept) if kept else side.table.schema.empty_table()
    sample = sample.take(np.argsort(np.concatenate(draws))) if shared and kept else sample
    return Scan(profiler.profiles(), np.sort(np.concatenate(hashes)), sample)


def count_pairs(a: Keys, b: Keys) -> int:
    """Of two sorted arrays. The nth copy of a value in A has a partner if B has n copies."""
    return int(np.count_nonzero(ranks_in_runs(a) < b.searchsorted(a, "right") - b.searchsorted(a)))


def type_name(type_: pa.DataType) -> str:
    if pa.types.is_dictionary(type_):
        return type_name(type_.value_type)
    names = {"double": "float64", "float": "float32", "halffloat": "float16", "date32[day]": "date"}
    return names.get(str(type_), re.sub(r"large_|item: |element: ", "", str(type_)))


def shown(scalar: pa.Scalar) -> Value:
    """What JSON can hold without loss, cut short if it is long."""
    if not scalar.is_valid:
        return None
    if pa.types.is_duration(scalar.type):
        return float(numbers_of(pa.array([scalar]))[0])
    if is_timed(scalar.type):
        if getattr(scalar.type, "tz", None):
            scalar = scalar.cast(pa.timestamp(scalar.type.unit, "UTC"))
        return re.sub(r"\.0+(?=Z|$)", "", scalar.cast(pa.string()).as_py()).replace(" ", "T")
    value = (
        float(str(np.float32(scalar.as_py()))) if scalar.type == pa.float32() else scalar.as_py()
    )
    if isinstance(value, Decimal):
        return float(value) if Decimal(repr(float(value))) == value else str(value)
    if isinstance(value, float) and not math.isfinite(value):
        return None if math.isnan(value) else str(value)
    if isinstance(value, int | float):
        return value
    text = str(value)
    return text[:_LONGEST_SHOWN] + "..." if len(text) > _LONGEST_SHOWN else text
