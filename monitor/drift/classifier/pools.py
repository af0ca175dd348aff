"""The baseline's rows, split so that no row both teaches the classifier and tests it."""

from dataclasses import dataclass

import numpy as np

from monitor.arrays import Codes, Floats, Ints
from monitor.baseline.model import Baseline
from monitor.drift.hours import HOURS, hours_of, on_any_day
from monitor.drift.norms import usable_history

_DAYS = np.repeat([5, 2], HOURS // 2)  # in a week, by hour
_CUTS = (0.5, 0.75)
_ENOUGH_ROWS = 50  # at some hours, to draw on those alone


@dataclass(frozen=True, eq=False)
class Pool:
    codes: Codes  # rows by all features
    hours: Ints | None

    def draw(
        self, rows: int, hours: Floats | None, random: np.random.Generator
    ) -> tuple[Codes, float]:
        """Rows to match live rows from these hours, and how many there were to choose from.

        The draws are evenly spaced, so no row is repeated until it must be.
        """
        weights = self._weights(hours)
        points = (np.arange(rows) + random.random()) * (weights.sum() / rows)
        drawn = np.searchsorted(np.cumsum(weights), points, "right").clip(0, len(weights) - 1)
        return self.codes[random.permutation(drawn)], _effective_rows(weights)

    def _weights(self, hours: Floats | None) -> Floats:
        if hours is not None and self.hours is not None:
            for near in hours, on_any_day(hours):
                weights: Floats = (near / _DAYS)[self.hours]
                if _effective_rows(weights) >= _ENOUGH_ROWS:
                    return weights
        return np.ones(len(self.codes))


@dataclass(frozen=True, eq=False)
class Pools:
    fitting: Pool  # the encoding is made from these
    learning: Pool  # the classifier learns from these
    scoring: Pool  # the AUC is measured on these, and nothing ever learns from them

    @classmethod
    def of(cls, baseline: Baseline) -> "Pools":
        """The reference rows are already in random order."""
        codes, times_ms = baseline.reference.codes, baseline.reference.times_ms
        history = usable_history(baseline)
        hours = hours_of(history, times_ms) if history and times_ms is not None else None
        first, second = (int(cut * len(codes)) for cut in _CUTS)
        parts = slice(first), slice(first, second), slice(second, None)
        return cls(*(Pool(codes[part], None if hours is None else hours[part]) for part in parts))


def _effective_rows(weights: Floats) -> float:
    return float(weights.sum() ** 2 / (weights @ weights or 1))
