"""How far two samples of one distribution can differ by chance."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy.special import chdtri

from monitor.arrays import Bools, Floats
from monitor.features.schema import INVALID, MISSING, Schema
from monitor.psi import EPS, psi_terms

_DEVIATIONS = 2.0  # of noise, taken off a flood or a shift
_TINY = 1e-30  # stands in for a zero that would be divided by, or have its logarithm taken


@dataclass(frozen=True, eq=False)
class Samples:
    """Live and training cell counts. Any axis before the cells holds separate comparisons."""

    schema: Schema
    live: Floats
    training: Floats

    @cached_property
    def live_bins(self) -> Floats:
        return self.schema.bin_counts(self.live)

    @cached_property
    def training_bins(self) -> Floats:
        return self.schema.bin_counts(self.training)

    @cached_property
    def live_rows(self) -> Floats:
        return rows_of(self.schema, self.live)

    @cached_property
    def training_rows(self) -> Floats:
        return rows_of(self.schema, self.training)

    @cached_property
    def effective_rows(self) -> Floats:
        """The noise of both samples is that of one sample of this size."""
        return 1 / (1 / self.live_rows + 1 / self.training_rows)

    def by_feature(self, by_bin: Floats) -> Floats:
        return np.add.reduceat(by_bin, self.schema.bin_starts[:-1], axis=-1)

    def psi_by_bin(self, eps: float = EPS) -> Floats:
        expected, live = self.training_bins / self.training_rows, self.live_bins / self.live_rows
        with np.errstate(divide="ignore", invalid="ignore"):  # empty bins, where eps is 0
            return np.where(expected == live, 0.0, psi_terms(expected, live, eps))

    def divergence(self) -> Floats:
        """By feature, the G statistic per row: near the PSI, but empty bins do not blow it up."""
        g = self.by_feature(self._deviance(self.live_bins, self.training_bins))
        return g / self.effective_rows

    def noise(self, chance: float) -> Floats:
        """The divergence that sampling alone exceeds with this chance."""
        pooled = self.live_bins + self.training_bins
        smaller = np.minimum(self.live_rows, self.training_rows)
        least = pooled * (smaller / (self.live_rows + self.training_rows))
        # A bin that expects only a row or two adds up to a sixth more than chi-square allows.
        weights = (pooled > 0) * (1 + 0.2 / np.maximum(least, 1))
        freedom = np.ceil(self.by_feature(weights) - 1.01).astype(np.int64).clip(1)
        critical = chdtri(np.arange(freedom.max()) + 1, chance)[freedom - 1]
        return np.asarray(critical / self.effective_rows)

    def cell_differs(self, chance: float) -> Bools:
        """The G test of each cell against the rest of its feature."""
        rest = (self.live_rows - self.live).clip(0), (self.training_rows - self.training).clip(0)
        g = self._deviance(self.live, self.training) + self._deviance(*rest)
        return np.asarray(g > chdtri(1, chance))

    def flood(self) -> Floats:
        """The share of all rows that would have to be overwritten to fill each cell as it is."""
        expected = self.training / self.training_rows
        pooled = (self.live + self.training) / (self.live_rows + self.training_rows)
        rise = (self.live / self.live_rows - expected).clip(0)
        variance = pooled * (1 - pooled) / self.effective_rows
        return _beyond_noise(rise, variance) / np.maximum(1 - expected, 0.01)

    def shift(self) -> Floats:
        """How far each numeric feature's mean rank in training has moved: from 0 to 0.5."""
        starts, numeric = self.schema.cell_starts, len(self.schema.numeric)
        ordered = np.arange(starts[-1]) < starts[numeric]
        ordered[starts[:-1] + MISSING] = ordered[starts[:-1] + INVALID] = False
        live, training = self.live * ordered, self.training * ordered
        live_rows = np.add.reduceat(live, starts[:-1], axis=-1) + _TINY
        training_rows = np.add.reduceat(training, starts[:-1], axis=-1) + _TINY
        # Ranks run on from one feature to the next, which moves both means alike.
        shares = training / np.repeat(training_rows, np.diff(starts), axis=-1)
        change = live / np.repeat(live_rows, np.diff(starts), axis=-1) - shares
        moved = np.add.reduceat(change * (shares.cumsum(axis=-1) - shares / 2), starts[:-1], -1)
        return _beyond_noise(moved, (1 / live_rows + 1 / training_rows) / 12)

    def _deviance(self, live: Floats, training: Floats) -> Floats:
        pooled = (live + training) / (self.live_rows + self.training_rows) + _TINY
        of_live = live * np.log(live / self.live_rows / pooled + _TINY)
        of_training = training * np.log(training / self.training_rows / pooled + _TINY)
        return np.asarray(2 * (of_live + of_training))


def _beyond_noise(measure: Floats, variance: Floats) -> Floats:
    return np.asarray(np.sqrt((measure**2 - _DEVIATIONS**2 * variance).clip(0)))


def rows_of(schema: Schema, counts: Floats) -> Floats:
    """Every row is in one cell of the first feature. Keeps the last axis, and is never zero."""
    rows: Floats = counts[..., : schema.cell_starts[1]].sum(axis=-1, keepdims=True)
    return np.maximum(rows, 1e-9)
