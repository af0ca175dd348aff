"""The first pass over the training rows: a sample to choose bins from, and exact ranges."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import pyarrow as pa

from monitor.arrays import Floats, Keys
from monitor.errors import InputError
from monitor.features.keys import RowSampler, mix, text_hash
from monitor.features.values import number_of
from monitor.tables.columns import distinct_of, kind_of, numbers_of, plain
from monitor.tables.table import Table
from monitor.tables.times import times_ms

SAMPLE_VALUES = 5_000_000
SAMPLE_ROWS = (10_000, 250_000)


@dataclass
class ColumnRange:
    """Of all the finite numbers in a column."""

    low: float = math.inf
    high: float = -math.inf
    rises: int = 0  # from one row to the next
    falls: int = 0
    last: float = math.nan

    def enclose(self, numbers: Floats) -> None:
        finite = np.isfinite(numbers)
        numbers = numbers if finite.all() else numbers[finite]
        self.low = float(numbers.min(initial=self.low))
        self.high = float(numbers.max(initial=self.high))

    def follow(self, numbers: Floats) -> None:
        before = np.append(self.last, numbers[:-1])
        self.rises += int(np.count_nonzero(numbers > before))
        self.falls += int(np.count_nonzero(numbers < before))
        self.last = numbers[-1]


@dataclass(frozen=True, eq=False)
class TrainingSample:
    rows: int
    heaviest: float  # the largest weight
    ranges: dict[str, ColumnRange]
    sample: pa.Table  # in an order that the table's own has no part in
    weights: Floats  # how much of the table each sampled row stands for


def sample_table(table: Table, columns: Sequence[str], weight_column: str | None) -> TrainingSample:
    """Priority sampling (Duffield, Lund and Thorup, 2007): keep the least of draw / weight."""
    size = int(np.clip(SAMPLE_VALUES // len(columns), *SAMPLE_ROWS))
    ranges = {name: ColumnRange() for name in columns}
    sampler, rows, heaviest, cutoff = RowSampler(), 0, 0.0, math.inf
    kept: list[pa.Table] = []
    keys: list[Floats] = []
    for batch in table.batches(columns, "Sampling"):
        part = pa.table([plain(column) for column in batch.columns], names=list(columns))
        hashes = np.zeros(len(part), np.uint64)
        for name, column in zip(columns, batch.columns, strict=True):
            hashes += mix(_bits(column, ranges[name]) + np.uint64(text_hash(name)))
        weights = weights_of(batch, weight_column)
        if (wrong := ~(np.isfinite(weights) & (weights >= 0))).any():
            raise InputError(
                f"{table.name}: the weight {weight_column!r} in row {rows + wrong.argmax() + 1:,} "
                "is missing, negative or no number: give every row a weight of 0 or more"
            )
        rows, heaviest = rows + len(part), max(heaviest, weights.max())
        with np.errstate(divide="ignore", over="ignore"):
            key = sampler.draw(hashes) / weights
        kept.append(part.filter(key < cutoff))
        keys.append(key[key < cutoff])
        if sum(map(len, keys)) > 1.5 * size:
            cutoff = _keep_least(kept, keys, size, cutoff)
    if not sum(map(len, keys)):
        problem = f"only zeros in {weight_column!r}" if rows else "no rows"
        raise InputError(f"{table.name} has {problem}: a baseline needs training data")
    cutoff = _keep_least(kept, keys, size, cutoff)
    weights = np.maximum(weights_of(kept[0], weight_column), 1 / cutoff)
    return TrainingSample(rows, heaviest, ranges, kept[0], weights / weights.max())


def weights_of(rows: pa.RecordBatch | pa.Table, column: str | None) -> Floats:
    return numbers_of(rows[column]) if column else np.ones(rows.num_rows)


def _bits(column: pa.Array, range_: ColumnRange) -> Keys:
    """64 bits for each value, whichever type a file gave it. The range takes in the column."""
    kind = kind_of(column.type)
    if kind == "time":
        return times_ms(column).view(np.uint64)
    if kind == "number":
        numbers = numbers_of(column)
        range_.enclose(numbers)
        range_.follow(numbers)
        return np.where(np.isnan(numbers), np.nan, numbers + 0.0).view(np.uint64)  # one NaN, one 0
    values, index = distinct_of(column)
    range_.enclose(np.array([number_of(value) for value in values]))
    return np.array([text_hash(str(value)) for value in values], np.uint64)[index]


def _keep_least(kept: list[pa.Table], keys: list[Floats], size: int, cutoff: float) -> float:
    """Cut both lists down to one item of `size` rows. Gives the least key ever turned away."""
    key = np.concatenate(keys)
    order = np.argsort(key)
    kept[:], keys[:] = [pa.concat_tables(kept).take(order[:size])], [key[order[:size]]]
    return float(key[order[size]]) if len(key) > size else cutoff
