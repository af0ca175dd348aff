"""Differences that no feature's distribution shows."""

import math
from collections.abc import Callable, Iterator, Mapping
from functools import partial

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from monitor.arrays import Bools, Floats
from monitor.baseline.roles import named_like_id, named_like_time
from monitor.offline.compare.causes import seconds_of
from monitor.offline.compare.hashes import is_list, lengths_of, nulls_in, value_bits
from monitor.offline.compare.report import Column, Finding, KeyCounts, Rows
from monitor.offline.compare.sides import CompareOptions, stored_kind
from monitor.tables.columns import kind_of, numbers_of, plain
from monitor.tables.table import Table

LEAST_SHIFT = 0.05  # of the rows, in a column that is no feature
LEAST_OVERLAP = 0.05  # of the smaller side's keys, under which almost nothing matches
_DEVIATIONS = 4
_YEAR = 365.25 * 86400


def of_schemas(
    a: Table, b: Table, columns: Mapping[str, Column], options: CompareOptions
) -> Iterator[Finding]:
    for name, column in columns.items():
        if column.b is None:
            yield Finding("missing", name, f"{name} is missing from B")
        elif column.a is None:
            yield Finding("added", name, f"{name} is only in B")
        elif column.a.nulls < a.rows and column.b.nulls < b.rows:  # or it has no type to speak of
            other_kind = stored_kind(a, name) != stored_kind(b, name)
            declared = name not in a.inferred | b.inferred
            if other_kind or (declared and column.a.type != column.b.type):
                message = f"{name} is {column.a.type} in A and {column.b.type} in B"
                settled = name in (*options.numeric, *options.categorical, *options.key)
                yield Finding("retyped", name, message, other_kind and not settled)


def of_keys(
    keys: KeyCounts, columns: Mapping[str, Column], rows: Rows, exact: bool
) -> Iterator[Finding]:
    name = ", ".join(keys.columns)
    few = keys.overlap < LEAST_OVERLAP and bool(rows.a and rows.b)
    if few:
        message = f"almost no keys match: {keys.matched:,} by {name}. Is it the same key?"
        yield Finding("keys", None, message)
    mismatches = {n: own.mismatch for n, own in columns.items() if own.mismatch}
    for column, own in sorted(mismatches.items(), key=lambda pair: -pair[1].rows):
        if own.rows:
            count = f"{own.rows:,} of {keys.matched:,} rows ({percent(own.ratio)})"
            yield Finding("mismatch", column, f"{column} differs in {count}: {own.finding}")
    if keys.only_in_a or keys.only_in_b:
        message = f"{keys.only_in_a:,} keys are only in A and {keys.only_in_b:,} only in B"
        yield Finding("keys", None, message + _like(keys, "only_in_a", "only_in_b"), exact)
    if keys.repeated:
        message = f"{keys.repeated:,} keys are repeated{_like(keys, 'repeated')}"
        if keys.conflicting:
            message += f", {keys.conflicting:,} of them with other values: add a column to --key"
        uneven = rows.only_in_a + rows.only_in_b > keys.only_in_a + keys.only_in_b
        yield Finding("repeated", None, message, bool(keys.conflicting) or (exact and uneven))


def _like(keys: KeyCounts, *counts: str) -> str:
    firsts = [key for count in counts for key in keys.examples[count][:1]]
    return f" (such as {' and '.join(map(key_text, firsts))})"


def key_text(key: Mapping[str, object]) -> str:
    return ", ".join("null" if value is None else str(value) for value in key.values())


def percent(ratio: float) -> str:
    """Never 0% for some, nor 100% for nearly all."""
    return f"{ratio:.0%}" if 0.1 <= ratio <= 0.99 or ratio in (0, 1) else f"{_cut(ratio):.4g}%"


def _cut(ratio: float) -> float:
    return math.floor(1000 * ratio) / 10 if ratio > 0.5 else float(f"{100 * ratio:.2g}")


def of_unscored(
    name: str, column: Column, a: pa.Table, b: pa.Table, rows: Rows
) -> Iterator[Finding]:
    """Coarse checks, on both samples, of a column such as an id or a time.

    Other ids and a later period are in order, so these look only for what no period would bring.
    """
    if not (column.a and column.b and rows.a and rows.b):
        return
    if shares := _shift(column.a.nulls, rows.a, column.b.nulls, rows.b):
        yield Finding("nulls", name, f"{name} is null in {shares}")
    sides = [own.filter(~nulls_in(own)) for own in (plain(a[name]), plain(b[name]))]
    if not all(map(len, sides)) or kind_of(sides[0].type) != kind_of(sides[1].type):
        return
    for words, test in _tests(name, *sides):
        flags = list(map(test, sides))
        if shares := _shift(flags[0].sum(), len(flags[0]), flags[1].sum(), len(flags[1])):
            yield Finding("values", name, f"{name} {words} in {shares}")
            return


def _tests(
    name: str, a: pa.Array, b: pa.Array
) -> Iterator[tuple[str, Callable[[pa.Array], Bools]]]:
    """Things that a value may be, each of which should be as common on both sides."""
    if kind_of(a.type) in ("time", "text") and np.isfinite(seconds := seconds_of(a)).mean() > 0.9:
        yield "is in January 1970", lambda own: abs(seconds_of(own) - 15 * 86400) <= 17 * 86400
        yield "is before 1901 or after 2200", lambda own: abs(seconds_of(own) / _YEAR - 81) > 150
        long_ago = np.nanmin(seconds) - 20 * _YEAR
        yield "is over 20 years before A's first", partial(_beyond, seconds_of, -1, long_ago)
    if _lengths(a) is not None and _lengths(b) is not None:
        yield "is empty", lambda own: np.asarray(_lengths(own) == 0)
        # Ids that count up gain a digit now and then.
        for side in a, b:
            low, high = np.quantile(np.asarray(_lengths(side)), [0.1, 0.9]) * [0.75, 1.33] + [-2, 2]
            yield f"is shorter than {low:.0f}", partial(_beyond, _lengths, -1, low)
            yield f"is longer than {high:.0f}", partial(_beyond, _lengths, 1, high)
    if kind_of(a.type) == "number":
        yield "is 0 or less", lambda own: numbers_of(own) <= 0
        for side in (a, b) if named_like_time(name) else ():  # as when seconds become milliseconds
            low = np.quantile(numbers_of(side), 0.1, method="nearest") / 10
            yield f"is under {low:.2g}", partial(_beyond, numbers_of, -1, low)
    if any(2 * len(np.unique(value_bits(side))) > len(side) for side in (a, b)):
        yield "has one repeated value", _is_commonest


def _lengths(column: pa.Array) -> Floats | None:
    if pa.types.is_map(column.type):
        return np.diff(np.asarray(column.offsets, np.float64))
    if is_list(column.type):
        return lengths_of(column).astype(np.float64)
    is_text = kind_of(column.type) == "text" or pa.types.is_binary(column.type)
    return np.asarray(pc.binary_length(column), np.float64) if is_text else None


def _beyond(
    measure: Callable[[pa.Array], Floats | None], way: int, bound: float, column: pa.Array
) -> Bools:
    return np.asarray(way * (np.asarray(measure(column)) - bound) > 0)


def _is_commonest(column: pa.Array) -> Bools:
    _, index, counts = np.unique(value_bits(column), return_inverse=True, return_counts=True)
    return np.asarray((index == counts.argmax()) & (counts.max() > 1))


def _shift(in_a: int, of_a: int, in_b: int, of_b: int) -> str | None:
    """Both shares in words, if they differ by enough and by more than noise."""
    pooled = (in_a + in_b) / (of_a + of_b)
    noise = math.sqrt(pooled * (1 - pooled) * (1 / of_a + 1 / of_b))
    if abs(in_a / of_a - in_b / of_b) < max(LEAST_SHIFT, _DEVIATIONS * noise):
        return None
    return f"{in_a / of_a:.1%} of A and {in_b / of_b:.1%} of B"


def key_candidates(a: pa.Table, b: pa.Table) -> list[str]:
    """The columns of whole numbers or text that are unique in both samples. Ids come first."""

    def is_unique(column: pa.ChunkedArray) -> bool:
        could_be = pa.types.is_integer(column.type) or kind_of(column.type) == "text"
        return could_be and pc.count_distinct(column).as_py() >= 0.95 * len(column)

    unique = [name for name in a.column_names if is_unique(a[name]) and is_unique(b[name])]
    return sorted(unique, key=lambda name: not named_like_id(name))
