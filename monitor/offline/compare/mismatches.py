"""Comparing paired rows: exact counts for each column, and samples from which to explain them."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace

import numpy as np
import pyarrow as pa

from monitor.arrays import Bools, Floats, Keys
from monitor.baseline.roles import named_like_time
from monitor.offline.compare.causes import Evidence, cause_of, explain, seconds_of
from monitor.offline.compare.hashes import nulls_in
from monitor.offline.compare.pairs import EXAMPLES, Pairing, key_of, paired_batches
from monitor.offline.compare.report import Example, KeyCounts, Mismatch, Profile
from monitor.offline.compare.scan import Profiler, shown
from monitor.offline.compare.sides import CompareOptions, Side
from monitor.offline.compare.stale import owners_among, stale_causes
from monitor.offline.compare.tolerance import Tolerance, differences
from monitor.tables.columns import kind_of

SAMPLE_ROWS = 400  # of each column's mismatches, and five times as many of all pairs
_SAMPLE_BYTES = 64 << 20
_MOST_CLOCKS = 4  # time columns, by which a mismatch may be dated
_NO_DRAWS = np.empty(0, np.uint64)


@dataclass(frozen=True, eq=False)
class RowByRow:
    keys: KeyCounts
    profiles: tuple[dict[str, Profile], dict[str, Profile]]
    mismatches: dict[str, Mismatch]


class _Least:
    """The least draws seen so far, which belong to a fair sample of the rows that offered them."""

    def __init__(self) -> None:
        self.draws: Keys = _NO_DRAWS

    def offer(self, draws: Keys, size: int) -> None:
        both = np.append(self.draws, draws)
        self.draws = np.partition(both, size)[:size] if len(both) > size else both


@dataclass(eq=False)
class _Column:
    tolerance: Tolerance
    settled: bool  # whether the tolerance is final
    rows: int = 0
    null_in_a: int = 0
    null_in_b: int = 0
    largest: float = math.nan
    spans: dict[str, tuple[float, float]] = field(default_factory=dict)  # by time column
    sample: _Least = field(default_factory=_Least)

    def add(self, a: pa.Array, b: pa.Array, clocks: dict[str, Floats]) -> Bools:
        differs = self.tolerance.exceeded(a, b)
        if differs.any() and not self.settled:
            self.tolerance, self.settled = self.tolerance.widened(a, b), True
            differs = self.tolerance.exceeded(a, b)
        if not differs.any():
            return differs
        a, b = a.filter(differs), b.filter(differs)
        self.rows += len(a)
        self.null_in_a += int(nulls_in(a).sum())
        self.null_in_b += int(nulls_in(b).sum())
        if (sizes := differences(a, b)) is not None:
            self.largest = np.fmax.reduce(abs(sizes[np.isfinite(sizes)]), initial=self.largest)
        for name, seconds in clocks.items():
            own = np.append(seconds[differs], self.spans.get(name, ()))
            self.spans[name] = own.min(), own.max()
        return differs


def row_by_row(
    a: Side, b: Side, shared: Sequence[str], pairing: Pairing, options: CompareOptions
) -> RowByRow:
    key, given = pairing.keys.columns, (options.rtol, options.atol) != (None, None)
    columns = {
        name: _Column(_tolerance(a, b, name, options), settled=options.exact or given)
        for name in shared
        if name not in key
    }
    timed = [name for name in a.columns if kind_of(a.table.schema.field(name).type) == "time"]
    timed += [name for name in a.columns if named_like_time(name) and name not in timed]

    profilers = Profiler(a), Profiler(b)
    of_a, of_b = (profiler.batches() for profiler in profilers)
    of_b = (batch.select(shared) for batch in of_b)
    pool, usual, differing, size = _Pool(), _Least(), 0, 0
    for left, right, draws in paired_batches(pairing, of_a, of_b, b.table.rows):
        row_bytes = (left.nbytes + right.nbytes) / len(left)
        size = size or int(np.clip(_SAMPLE_BYTES / row_bytes / (len(columns) + 5), 20, SAMPLE_ROWS))
        clocks = {name: seconds_of(left[name]) for name in timed[:_MOST_CLOCKS]}
        in_any = np.zeros(len(left), bool)
        for name, column in columns.items():
            if (differs := column.add(left[name], right[name], clocks)).any():
                column.sample.offer(draws[differs], size)
                in_any |= differs
        differing += int(in_any.sum())
        usual.offer(draws, 5 * size)
        pool.keep(left, right, draws, [usual, *(column.sample for column in columns.values())])

    evidence = {}
    for name, column in columns.items():
        if column.rows:
            left, right = pool.rows(column.sample)
            facts = column.rows / pairing.keys.matched, column.spans, column.tolerance
            evidence[name] = Evidence(name, left, right[name], next(pool.rows(usual)), *facts)
    causes = {name: cause_of(own) for name, own in evidence.items()}
    unexplained = [own for name, own in evidence.items() if not causes[name]]
    dated = [n for own in unexplained for n, (first, last) in own.spans.items() if first < last]
    if dated:
        names = [name for name in a.columns if (name,) != key]
        owners = owners_among(unexplained[0].usual, names)
        causes |= stale_causes(a.table, unexplained, owners, dated[0])
    mismatches = {
        name: _mismatch(column, evidence.get(name), causes.get(name), key)
        for name, column in columns.items()
    }
    profiles = profilers[0].profiles(), profilers[1].profiles()
    return RowByRow(replace(pairing.keys, differing=differing), profiles, mismatches)


def _tolerance(a: Side, b: Side, name: str, options: CompareOptions) -> Tolerance:
    in_a, in_b = (side.table.schema.field(name).type for side in (a, b))
    tolerance = Tolerance.of_types(in_a, in_b, options.exact)
    if options.rtol is not None:
        tolerance = Tolerance(options.rtol, tolerance.atol if options.rtol else 0)
    return tolerance if options.atol is None else replace(tolerance, atol=options.atol)


class _Pool:
    """The rows of all samples, each held once, in the order of their draws."""

    def __init__(self) -> None:
        self._draws: Keys = _NO_DRAWS
        self._sides: list[pa.RecordBatch] = []

    def keep(
        self, a: pa.RecordBatch, b: pa.RecordBatch, draws: Keys, samples: Sequence[_Least]
    ) -> None:
        wanted = np.unique(np.concatenate([sample.draws for sample in samples]))
        new = np.flatnonzero(wanted.take(wanted.searchsorted(draws), mode="clip") == draws)
        draws = np.append(self._draws, draws[new])
        order = np.argsort(draws)
        kept = order[draws[order].searchsorted(wanted)]
        self._sides = [
            pa.concat_batches([*self._sides[i : i + 1], side.take(new)]).take(kept)
            for i, side in enumerate((a, b))
        ]
        self._draws = wanted

    def rows(self, sample: _Least) -> Iterator[pa.RecordBatch]:
        return (side.take(self._draws.searchsorted(np.sort(sample.draws))) for side in self._sides)


def _mismatch(
    column: _Column, evidence: Evidence | None, cause: str | None, key: Sequence[str]
) -> Mismatch:
    tolerance = column.tolerance
    if evidence is None:
        return Mismatch(0, 0.0, rtol=tolerance.rtol, atol=tolerance.atol)
    examples = tuple(
        Example(key_of(evidence.rows, key, row), shown(evidence.a[row]), shown(evidence.b[row]))
        for row in range(min(len(evidence.b), EXAMPLES))
    )
    sizes = differences(evidence.a, evidence.b)
    sizes = np.empty(0) if sizes is None else abs(sizes[np.isfinite(sizes)])
    return Mismatch(
        column.rows,
        evidence.ratio,
        explain(evidence, cause),
        examples,
        column.null_in_a,
        column.null_in_b,
        float(np.median(sizes)) if len(sizes) else None,
        None if math.isnan(column.largest) else float(column.largest),
        tolerance.rtol,
        tolerance.atol,
    )
