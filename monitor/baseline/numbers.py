"""The bins and codes of a numeric feature."""

import math
import sys
from bisect import bisect_right
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from monitor.arrays import Bools, Floats
from monitor.baseline.codes import code_edges_of
from monitor.baseline.options import Edges
from monitor.baseline.sample import ColumnRange
from monitor.features.schema import Numeric

_FLOAT32_MAX = 3e38


@dataclass(frozen=True)
class Precision:
    """Where exactly an edge goes, so that every spelling of a value falls on one side of it.

    A float32 0.1 reaches the daemon as 0.1 from one producer and as 0.10000000149 from another.
    Both round to the same float32, so edges go on the borders between float32s. A column that needs
    more precision than that, such as one of large integers, keeps all of it.
    """

    single: bool

    @staticmethod
    def for_values(distinct: Floats) -> "Precision":
        if np.abs(distinct).max() > _FLOAT32_MAX:
            return Precision(False)
        rounded = distinct.astype(np.float32)
        loses_integers = ((rounded != distinct) & (distinct == np.floor(distinct))).any()
        merges_values = len(np.unique(rounded)) <= min(len(np.unique(distinct)), 2000) / 2
        return Precision(not (loses_integers or merges_values))

    def snap(self, values: Floats) -> Floats:
        return values.astype(np.float32).astype(np.float64) if self.single else values

    def below(self, value: float) -> float:
        """The edge that `value` just reaches."""
        return self._border(value, -math.inf) if self.single else max(value, -sys.float_info.max)

    def above(self, value: float) -> float:
        """The edge that `value` just fails to reach."""
        if self.single:
            return self._border(value, math.inf)
        return math.nextafter(value, sys.float_info.max)

    def noise(self, value: float) -> float:
        """How far the same arithmetic, done elsewhere, may land from `value`."""
        return min(4e-6 * abs(value), 0.01) if self.single else 0.0

    def roundest(self, low: float, high: float) -> float:
        """The number with the fewest digits that is above `low` and at most `high`."""
        if low < 0 <= high:
            return 0.0
        if high - low == 1 and high == int(high):
            return high
        for digits in range(17):
            for near in (low / 2 + high / 2, high):
                number = float(f"{near:.{digits}e}")
                if low < (float(np.float32(number)) if self.single else number) <= high:
                    return number
        return high

    def spell(self, value: float) -> str:
        if value == int(value) and abs(value) < 1e16:
            return str(int(value))
        return str(np.float32(value)) if self.single else repr(float(value))

    @staticmethod
    def _border(value: float, towards: float) -> float:
        rounded = np.float32(value)
        return (float(rounded) + float(np.nextafter(rounded, np.float32(towards)))) / 2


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

    code_edges = values.enclosing(code_edges_of(values.values, values.shares, values.rows))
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
    """A column's distinct values in rising order, with the share of each."""

    def __init__(
        self, numbers: Floats, weights: Floats, extent: ColumnRange, also: Sequence[float]
    ):
        distinct, index = np.unique(numbers, return_inverse=True)
        self.precision = Precision.for_values(np.append(distinct, [extent.low, extent.high, *also]))
        self.values, merged = np.unique(self.precision.snap(distinct), return_inverse=True)
        self.rows = np.bincount(merged[index])
        self.shares = np.bincount(merged[index], weights) / weights.sum()
        self.whole = bool((self.values == np.floor(self.values)).all())
        self.extent = extent

    def bin_cuts(self, bins: int) -> list[_Cut]:
        tied = (self.shares >= 0.999 / bins) | (len(self.values) <= bins)
        cuts = self._cuts(tied, max(1, bins - int(tied.sum())), 0.25 / bins)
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

    def _cuts(self, tied: Bools, bins: int, least_share: float) -> list[_Cut]:
        """Around each tied value, and at about `bins` quantiles of the rest."""
        share = max(self.shares[~tied].sum() / bins, least_share)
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
            _Cut(precision.below(value - margin), value),
            _Cut(precision.above(value + margin), value, passed=True, tied=True),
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
                low, high = self.values[[start + first, start + last]].tolist()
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
