"""The distances that other tools set thresholds on. They are shown, and decide nothing."""

import math

import numpy as np
from scipy.special import rel_entr

from monitor.arrays import Floats
from monitor.drift.checks import Layout
from monitor.drift.report import Distance
from monitor.features.schema import Numeric


class Distances:
    def __init__(self, layout: Layout) -> None:
        self._layout = layout
        self._gaps = np.zeros(layout.cells)  # by cell: how far its values lie from the next cell's
        for feature, end in zip(layout.schema.numeric, layout.schema.cell_starts[1:], strict=False):
            self._gaps[end - len(feature.edges) - 1 : end - 1] = np.diff(_typical_values(feature))

    def between(self, now: Floats, then: Floats) -> list[dict[Distance, float]]:
        """By feature, from two sets of shares by cell."""
        schema = self._layout.schema
        a, b, starts = schema.bin_counts(now), schema.bin_counts(then), schema.bin_starts[:-1]
        entropy = np.add.reduceat(rel_entr(a, (a + b) / 2) + rel_entr(b, (a + b) / 2), starts)
        apart = np.abs(self._cumulative(now) - self._cumulative(then))
        columns: dict[Distance, Floats] = {
            "jensen_shannon": np.sqrt(entropy.clip(0) / (2 * np.log(2))),
            "l_infinity": np.maximum.reduceat(np.abs(a - b), starts),
            "total_variation": np.add.reduceat(np.abs(a - b), starts) / 2,
            "kolmogorov_smirnov": np.maximum.reduceat(apart, self._layout.starts),
            "wasserstein": np.add.reduceat(apart * self._gaps, self._layout.starts),
        }
        table = np.array(list(columns.values())).T
        table[self._layout.numeric :, 3:] = np.nan
        return [
            {name: value for name, value in zip(columns, row, strict=True) if math.isfinite(value)}
            for row in table.tolist()
        ]

    @np.errstate(all="ignore")
    def _cumulative(self, shares: Floats) -> Floats:
        """By cell, among the rows that hold a value."""
        starts, sizes = self._layout.starts, np.diff(self._layout.schema.cell_starts)
        shares = shares * self._layout.holds_values
        running = shares.cumsum()
        running -= np.repeat(running[starts], sizes)
        return np.asarray(running / np.repeat(np.add.reduceat(shares, starts), sizes))


def _typical_values(feature: Numeric) -> Floats:
    """By cell: about its median in training, by the finer quantiles. Outer cells get an edge."""
    edges, fine = np.array(feature.edges), np.array(feature.code_edges)
    first, last = fine.searchsorted(edges[:-1]), fine.searchsorted(edges[1:], "right") - 1
    middles = fine[((first + last) // 2).clip(0, len(fine) - 1)].clip(edges[:-1], edges[1:])
    middles = np.where(last - first > 1, middles, edges[:-1] / 2 + edges[1:] / 2)
    return np.concatenate([edges[:1], middles, edges[-1:]])
