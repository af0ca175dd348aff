"""What training looked like at the same hours of the day, on weekdays or at weekends."""

from dataclasses import dataclass, replace
from datetime import UTC, datetime, timedelta
from functools import lru_cache
from zoneinfo import ZoneInfo

import numpy as np

from monitor.arrays import Floats, Ints
from monitor.baseline.model import Baseline, History
from monitor.drift.checks import rows_of
from monitor.durations import DAY_MS, HOUR_MS
from monitor.features.schema import Schema

HOURS = 48  # of a weekday, then of a weekend day
WEEK_MS = 7 * DAY_MS
LEAST_PERIOD_MS = 2 * DAY_MS  # any less, and no hour of the day is seen twice
ENOUGH_ROWS = 200  # to stand for some hours without help from others
_EPOCH = datetime(1970, 1, 1, tzinfo=UTC)


def period_ms(history: History | None) -> int:
    if history is None or not len(history.starts_ms):
        return 0
    return int(history.starts_ms[-1] - history.starts_ms[0]) + history.slot_ms


def usable_history(baseline: Baseline) -> History | None:
    return baseline.history if period_ms(baseline.history) >= LEAST_PERIOD_MS else None


def grain_ms(history: History) -> int:
    """How finely the day is told apart: by the hour, unless slots are longer."""
    return max(history.slot_ms, HOUR_MS)


def hours_of(history: History, times_ms: Ints) -> Ints:
    """The local hour, of the HOURS, in which each instant's grain starts."""
    starts_ms = times_ms - times_ms % grain_ms(history)
    days, day_of = np.unique(starts_ms // DAY_MS, return_inverse=True)
    offsets_ms = np.array([_offset_ms(history.timezone, day) for day in days.tolist()], np.int64)
    local_ms = starts_ms + offsets_ms[day_of.reshape(starts_ms.shape)]
    weekend = (local_ms // DAY_MS + 3) % 7 >= 5  # the epoch was a Thursday
    return np.asarray(local_ms % DAY_MS // HOUR_MS + 24 * weekend)


def coverage(history: History, starts_ms: Ints, ends_ms: Ints) -> Floats:
    """Spans by HOURS: how many grains' worth of each hour a span covers, over a week at most."""
    slot_ms, sizes_ms = grain_ms(history), (ends_ms - starts_ms).clip(1, WEEK_MS)
    starts_ms, ends_ms = starts_ms[:, None], (starts_ms + sizes_ms)[:, None]
    slots_ms = (starts_ms // slot_ms + np.arange(sizes_ms.max() // slot_ms + 2)) * slot_ms
    overlap = np.minimum(slots_ms + slot_ms, ends_ms) - np.maximum(slots_ms, starts_ms)
    index = hours_of(history, slots_ms) + HOURS * np.arange(len(starts_ms))[:, None]
    covered = np.bincount(index.ravel(), overlap.clip(0).ravel(), HOURS * len(starts_ms))
    return covered.reshape(-1, HOURS) / slot_ms


def on_any_day(covered: Floats) -> Floats:
    return covered + np.roll(covered, 24, axis=-1)


@dataclass(frozen=True, eq=False)
class Profile:
    """Training counts by hour, for the whole traffic or for one segment."""

    schema: Schema
    counts: Floats  # HOURS by cells
    slots: Floats  # how often the training period held each hour

    @classmethod
    def of(cls, schema: Schema, history: History, counts: Floats) -> "Profile":
        """From slots by cells."""
        weeks, rest_ms = divmod(period_ms(history), WEEK_MS)
        first_ms = history.starts_ms[[0, 0]]
        week, rest = coverage(history, first_ms, first_ms + np.array([WEEK_MS, rest_ms]))
        return cls(
            schema, _by_hour(history, history.starts_ms, counts), (weeks * week + rest).clip(1)
        )

    def without(self, history: History, starts_ms: Ints, counts: Floats) -> "Profile":
        """Less some of its slots."""
        return replace(self, counts=self.counts - _by_hour(history, starts_ms, counts))

    def expected(self, covered: Floats) -> Floats:
        """Spans by cells, as counts that add up to the number of rows behind them.

        Hours with few rows borrow from the other kind of day, and then from all hours.
        """
        expected = self._mix(covered)
        for wider in on_any_day(covered), self.slots[None]:
            lacking = (ENOUGH_ROWS - rows_of(self.schema, expected)).clip(0)
            if lacking.any():
                more = self._mix(wider)
                expected = expected + more * np.minimum(lacking / rows_of(self.schema, more), 1)
        return expected

    def _mix(self, covered: Floats) -> Floats:
        weights = covered / self.slots
        rows = rows_of(self.schema, self.counts)
        # Kish's effective size: hours that weigh unequally are worth fewer rows.
        scale = (weights @ rows) / np.maximum(weights**2 @ rows, 1e-300)
        return np.asarray(weights @ self.counts * scale)


def _by_hour(history: History, starts_ms: Ints, counts: Floats) -> Floats:
    at_hour = hours_of(history, starts_ms) == np.arange(HOURS)[:, None]
    return np.asarray(at_hour.astype(np.float32) @ counts)


@lru_cache(maxsize=4096)
def _offset_ms(timezone: str, day: int) -> int:
    noon = _EPOCH + timedelta(days=min(max(day, 0), 2_000_000), hours=12)
    offset = noon.astimezone(ZoneInfo(timezone)).utcoffset() or timedelta()
    return offset // timedelta(milliseconds=1)
