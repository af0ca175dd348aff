"""The baseline's rows, split so that no row both teaches the classifier and tests it."""

from dataclasses import dataclass

import numpy as np

from monitor.arrays import Codes, Floats, Ints
from monitor.baseline.model import Baseline
from monitor.judging.hours import HOURS, hours_of, on_any_day
from monitor.judging.norms import usable_history

_CUTS = (0.4, 0.7)
_ENOUGH_ROWS = 50  # at some hours, to draw on those alone


@dataclass(frozen=True, eq=False)
class Pool:
    codes: Codes  # rows by all features
    hours: Ints | None

    def chances(self, covered: Floats | None) -> Floats:
        """How likely each row is to be drawn to match live rows from these hours."""
        weights = np.ones(len(self.codes))
        if covered is not None and self.hours is not None:
            days = np.repeat([5, 2], HOURS // 2)
            for near in covered, on_any_day(covered):
                matched = (near / days)[self.hours]
                if matched.sum() ** 2 > _ENOUGH_ROWS * (matched @ matched):
                    weights = matched
                    break
        return weights / weights.sum()

    def draw(self, chances: Floats, rows: int, random: np.random.Generator) -> Codes:
        """Evenly spaced draws, which repeat no row until they must."""
        points = (np.arange(rows) + random.random()) / rows
        drawn = np.searchsorted(np.cumsum(chances), points).clip(0, len(chances) - 1)
        return self.codes[random.permutation(drawn)]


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
