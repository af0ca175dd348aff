"""What to expect of one stream of traffic: all of it, or one segment."""

from functools import cached_property

import numpy as np

from monitor.arrays import Floats
from monitor.baseline.model import Baseline, History
from monitor.durations import HOUR_MS
from monitor.judging.hours import LEAST_PERIOD_MS, WEEK_MS, Profile, coverage, period_ms
from monitor.judging.noise import Samples, rows_of
from monitor.judging.ordinary import Ordinary, learn_ordinary, nearest_size_ms
from monitor.judging.window import Window

_CLEARLY_CLOSER = 0.5  # in thresholds, added up over the features


def usable_history(baseline: Baseline) -> History | None:
    return baseline.history if period_ms(baseline.history) >= LEAST_PERIOD_MS else None


class Norms:
    """Everything is worked out when first asked for, and kept."""

    def __init__(self, baseline: Baseline, segment: int | None = None) -> None:
        self._schema = baseline.schema
        self._history = usable_history(baseline)
        self._segments = slice(None) if segment is None else slice(segment, segment + 1)
        self._overall = baseline.counts[self._segments].sum(axis=0)
        self._ordinary: dict[tuple[int, bool], Ordinary | None] = {}

    def expected(self, live: Floats, window: Window, thresholds: Floats) -> Floats:
        """The training cell counts that a window is compared with."""
        history, start_ms, size_ms = self._history, window.start_ms, window.size_ms
        if not history or start_ms is None or size_ms is None or size_ms >= WEEK_MS:
            return self._overall
        # Summer time moves the users' day against a baseline that was given no time zone.
        shifts_ms = np.array([0, -HOUR_MS, HOUR_MS] if history.timezone == "UTC" else [0])
        covered = coverage(history, start_ms + shifts_ms, size_ms)
        candidates = self._profile.expected(covered)
        if rows_of(self._schema, candidates[0]) < 1:
            return self._overall
        samples = Samples(self._schema, live[None], candidates)
        distances = samples.divergence_beyond_noise(0.5).clip(0) @ (1 / thresholds.clip(0.01))
        return np.asarray(candidates[np.argmin(distances + _CLEARLY_CLOSER * (shifts_ms != 0))])

    def ordinary(self, size_ms: int | None, lagged: bool = False) -> Ordinary | None:
        """None where there is nothing to calibrate windows of this size on."""
        if not (history := self._history) or size_ms is None:
            return None
        key = nearest_size_ms(size_ms), lagged
        if key not in self._ordinary:
            self._ordinary[key] = learn_ordinary(self._schema, history, self._slots(history), *key)
        return self._ordinary[key]

    @cached_property
    def _profile(self) -> Profile:
        assert self._history
        return Profile.of(self._schema, self._history, self._slots(self._history))

    def _slots(self, history: History) -> Floats:
        return np.asarray(history.counts[:, self._segments].sum(axis=1, dtype=np.float32))
