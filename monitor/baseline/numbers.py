"""The bins and codes of a numeric feature."""

from bisect import bisect_right
from collections.abc import Iterator, Sequence
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from monitor.arrays import Bools, Floats
from monitor.baseline.codes import code_edges_of
from monitor.baseline.options import Edges
from monitor.baseline.rounding import Precision, clear_of_spans, rounding_spans
from monitor.baseline.sample import ColumnRange
from monitor.features.schema import Numeric

COMMON_SHARE = 0.01  # of a value that is kept clear of every edge
LEAST_ROWS = 10  # of such a value, and of a bin that is smaller than usual
LEAST_BINS = 4  # for the values beside those with a bin of their own, however few they are


class _Cut(NamedTuple):
    edge: float
    value: float  # the one that labels show
    passed: bool = False  # the value itself lies below the edge
    tied: bool = False  # the edge closes the value's own bin


def fit_numeric(
    name: str, numbers: Floats, weights: Floats, extent: ColumnRange, bins: int, given: Edges | None
) -> Numeric:
    """`numbers` are a sample, and `extent` is of the whole column."""
    finite = np.isfinite(numbers)
    if not finite.any() and not given:
        return Numeric(name, ("any number",), (0.0,), (0, 0), (0.0,))
    if not finite.any():
        numbers, weights, finite = np.zeros(1), np.ones(1), np.ones(1, bool)
        extent = ColumnRange(0.0, 0.0)
    values = _Values(numbers[finite], weights[finite], extent, given.numbers if given else ())

    code_edges = values.enclosing(values.code_edges)
    if given:
        labels, edges, interval_bins = _scorecard_bins(given, values)
    else:
        cuts = values.bin_cuts(bins)
        labels = [values.label(*pair) for pair in pairwise([None, *cuts, None])]
        own = [cut.edge for cut in cuts]
        edges = values.enclosing(own)
        interval_bins = [0, *(bisect_right(own, edge) for edge in edges)]
    return Numeric(name, tuple(labels), edges, tuple(interval_bins), code_edges)


class _Values:
    """A column's distinct values in rising order, with the share of each.

    A common value stands for all that lie in its span, from its `lows` to its `highs`.
    """

    def __init__(
        self, numbers: Floats, weights: Floats, extent: ColumnRange, also: Sequence[float]
    ):
        distinct, index = np.unique(numbers, return_inverse=True)
        self.precision = Precision.for_values(np.append(distinct, [extent.low, extent.high, *also]))
        values, merged = np.unique(self.precision.snap(distinct), return_inverse=True)
        rows = np.bincount(merged[index])
        shares = np.bincount(merged[index], weights) / weights.sum()
        self.whole = bool((values == np.floor(values)).all())
        self.rows = len(numbers)

        common = (shares >= COMMON_SHARE) & (rows >= LEAST_ROWS)
        lows, highs = rounding_spans(values, shares, common)
        self.code_edges = clear_of_spans(code_edges_of(values, shares, rows), values, lows, highs)
        owners = np.arange(len(values))
        for i in np.flatnonzero(lows < highs):
            owners[values.searchsorted(lows[i]) : values.searchsorted(highs[i], "right")] = i
        kept = owners == np.arange(len(values))
        self.values, self.lows, self.highs = values[kept], lows[kept], highs[kept]
        self.shares = np.bincount(owners, shares, len(values))[kept]
        self.extent = ColumnRange(
            min(extent.low, float(lows.min())), max(extent.high, float(highs.max()))
        )

    def bin_cuts(self, bins: int) -> list[_Cut]:
        tied = (self.shares >= 0.999 / bins) | (len(self.values) <= bins)
        rest = self.shares[~tied].sum()
        smallest = min(0.25 / bins, max(rest / LEAST_BINS, LEAST_ROWS / self.rows))
        cuts = self._cuts(tied, max(rest / max(1, bins - int(tied.sum())), smallest))
        # No bin lies between two tied neighbours: each takes half of the gap.
        for i, (low, high) in reversed(list(enumerate(pairwise(cuts)))):
            between = self.values.searchsorted([low.value, high.value])
            if low.tied and not high.tied and np.diff(between) == 1 and tied[between[1]]:
                middle = low.value / 2 + high.value / 2
                if low.edge < middle < high.edge:
                    cuts[i : i + 2] = [low._replace(edge=middle)]
        return cuts

    def enclosing(self, edges: Sequence[float]) -> tuple[float, ...]:
        """These edges, and more where they do not enclose the training range."""
        precision, extent = self.precision, self.extent
        low = precision.below(extent.low - precision.noise(extent.low))
        high = precision.above(extent.high + precision.noise(extent.high))
        before = [low] if not edges or low < edges[0] else []
        after = [high] if not edges or high > edges[-1] else []
        return (*before, *edges, *after)

    def label(self, low: _Cut | None, high: _Cut | None) -> str:
        spell = self.precision.spell
        if high and high.tied:
            return spell(high.value)
        if not low:
            return f"< {spell(high.value)}" if high else "any number"
        if not high:
            return f"{'>' if low.passed else '>='} {spell(low.value)}"
        if low.passed and not self.whole:
            return f"> {spell(low.value)} to {spell(high.value)}"
        first = low.value + low.passed
        if self.whole and first + 1 == high.value:
            return spell(first)
        return f"{spell(first)} to {spell(high.value)}"

    def _cuts(self, tied: Bools, share: float) -> list[_Cut]:
        """Around each tied value, and after about each `share` of the rest."""
        found: list[_Cut] = []
        for after, stop in pairwise([-1, *np.flatnonzero(tied), len(tied)]):
            found += self._quantiles(after + 1, stop, share)
            if stop < len(tied):
                found += self._around(stop)
        cuts: list[_Cut] = []
        for cut in found:
            if not cuts or cut.edge > cuts[-1].edge:
                cuts.append(cut)
        return cuts

    def _around(self, i: int) -> tuple[_Cut, _Cut]:
        value, precision = float(self.values[i]), self.precision
        neighbours = [*self.values[max(i - 1, 0) : i], *self.values[i + 1 : i + 2]]
        gap = min((abs(value / 1000 - float(other) / 1000) for other in neighbours), default=0)
        margin = max(gap, precision.noise(value))
        return (
            _Cut(precision.below(min(value - margin, float(self.lows[i]))), value),
            _Cut(
                precision.above(max(value + margin, float(self.highs[i]))),
                value,
                passed=True,
                tied=True,
            ),
        )

    def _quantiles(self, start: int, stop: int, share: float) -> Iterator[_Cut]:
        """Each moves by up to 1% of a bin, to land on a round number."""
        total = self.shares[start:stop].sum()
        below = np.cumsum(self.shares[start : stop - 1]) if stop - start > 1 else np.empty(0)
        parts = round(total / share) if len(below) else 0
        used = -1
        for part in range(1, parts):
            target = total * part / parts
            first, last = below.searchsorted([target - share / 100, target + share / 100])
            if first == last:  # no gap is that near, so take the nearer of two
                near = below[max(first - 1, 0) : first + 1]
                first = max(first - 1, 0) + np.abs(near - target).argmin()
                last = first + 1
            if first > used:
                used = last - 1
                low, high = float(self.highs[start + first]), float(self.lows[start + last])
                value = self.precision.roundest(low, high)
                yield _Cut(self.precision.below(value), value)


def _scorecard_bins(
    given: Edges, values: _Values
) -> tuple[list[str], tuple[float, ...], list[int]]:
    """Special codes are cut out of the bins that they fall in, and their bins come last."""
    precision, spell = values.precision, Precision(single=False).spell
    right = given.closed == "right"
    own = [precision.above(edge) if right else precision.below(edge) for edge in given.edges]
    names = [spell(edge) for edge in given.edges]
    labels = ["any number"]
    if names:
        labels = [
            f"{'<=' if right else '<'} {names[0]}",
            *(f"{'> ' if right else ''}{low} to {high}" for low, high in pairwise(names)),
            f"{'>' if right else '>='} {names[-1]}",
        ]
    special: dict[tuple[float, float], int] = {}
    for label, codes in given.special.items():
        special |= {(precision.below(code), precision.above(code)): len(labels) for code in codes}
        labels.append(label)
    edges = values.enclosing(sorted({*own, *(edge for span in special for edge in span)}))
    bins = [
        next((b for (lo, hi), b in special.items() if lo <= edge < hi), bisect_right(own, edge))
        for edge in edges
    ]
    return labels, edges, [0, *bins]
