"""How far two samples of one distribution can differ by chance."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy.special import chdtri

from monitor.arrays import Floats
from monitor.features.schema import Schema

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

    def divergence_beyond_noise(self, chance: float) -> Floats:
        """Each feature's G statistic less its critical value, on the scale of the PSI.

        G per row is close to the PSI, but an empty bin does not blow it up.
        """
        g = self.by_feature(self._deviance(self.live_bins, self.training_bins))
        pooled = self.live_bins + self.training_bins
        smaller = np.minimum(self.live_rows, self.training_rows)
        least = pooled * (smaller / (self.live_rows + self.training_rows))
        # A bin that expects only a row or two adds up to a sixth more than chi-square allows.
        weights = (pooled > 0) * (1 + 0.2 / np.maximum(least, 1))
        freedom = np.ceil(self.by_feature(weights) - 1.01).astype(np.int64).clip(1)
        critical = chdtri(np.arange(freedom.max()) + 1, chance)[freedom - 1]
        return np.asarray((g - critical) / self.effective_rows)

    def cell_differs(self, chance: float) -> np.ndarray:
        """The G test of each cell against the rest of its feature."""
        rest = (self.live_rows - self.live).clip(0), (self.training_rows - self.training).clip(0)
        g = self._deviance(self.live, self.training) + self._deviance(*rest)
        return np.asarray(g > chdtri(1, chance))

    def flood_beyond_noise(self, deviations: float) -> Floats:
        """The share of all rows that would have to be overwritten to fill each cell as it is."""
        expected = self.training / self.training_rows
        pooled = (self.live + self.training) / (self.live_rows + self.training_rows)
        rise = (self.live / self.live_rows - expected).clip(0)
        variance = pooled * (1 - pooled) / self.effective_rows
        beyond = np.sqrt((rise**2 - deviations**2 * variance).clip(0))
        return np.asarray(beyond / np.maximum(1 - expected, 0.01))

    def _deviance(self, live: Floats, training: Floats) -> Floats:
        pooled = (live + training) / (self.live_rows + self.training_rows) + _TINY
        of_live = live * np.log(live / self.live_rows / pooled + _TINY)
        of_training = training * np.log(training / self.training_rows / pooled + _TINY)
        return np.asarray(2 * (of_live + of_training))


def rows_of(schema: Schema, counts: Floats) -> Floats:
    """Every row is in one cell of the first feature. Keeps the last axis, and is never zero."""
    return np.maximum(counts[..., : schema.cell_starts[1]].sum(axis=-1, keepdims=True), 1e-9)
