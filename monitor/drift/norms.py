"""What to expect of one stream of traffic: all of it, or one segment."""

from dataclasses import replace
from functools import cached_property
from typing import NamedTuple
from weakref import WeakKeyDictionary

import numpy as np

from monitor.arrays import Floats, Ints
from monitor.baseline.model import Baseline, History
from monitor.drift.hours import (
    HOURS,
    LEAST_PERIOD_MS,
    WEEK_MS,
    Profile,
    coverage,
    grain_ms,
    period_ms,
)
from monitor.drift.noise import Samples, rows_of
from monitor.drift.ordinary import Ordinary, learn_ordinary, measurable_size_ms, nearest_size_ms

Parts = tuple[Ints, Ints]  # the starts and ends of some spans of time
_SLACK_CHANCE = 0.01
_SHARED: "WeakKeyDictionary[Baseline, Norms]" = WeakKeyDictionary()


class Slack(NamedTuple):
    divergence: Floats  # by feature
    shift: Floats  # by feature
    flood: Floats  # by cell


def usable_history(baseline: Baseline) -> History | None:
    return baseline.history if period_ms(baseline.history) >= LEAST_PERIOD_MS else None


def overall_norms(baseline: Baseline) -> "Norms":
    """Of all the traffic. A baseline's judge and its adversary share them, to calibrate once."""
    if baseline not in _SHARED:
        _SHARED[baseline] = Norms(baseline)
    return _SHARED[baseline]


class Norms:
    """Everything is worked out when first asked for, and kept."""

    def __init__(self, baseline: Baseline, segment: int | None = None) -> None:
        self._schema = baseline.schema
        self._history = usable_history(baseline)
        self._segments = slice(None) if segment is None else slice(segment, segment + 1)
        self._overall: Floats = baseline.counts[self._segments].sum(axis=0)
        self._measured: dict[int, Ordinary | None] = {}
        self._ordinary: dict[int, Ordinary | None] = {}

    def expected(self, parts: Parts | None) -> Floats:
        """The training cell counts that events from these times are compared with."""
        by_hours = self._by_hours(parts, (0,))
        return self._overall if by_hours is None else by_hours[0]

    def ordinary(self, size_ms: int | None) -> Ordinary | None:
        """None where there is nothing to calibrate windows of this size on."""
        if not (history := self._history) or size_ms is None:
            return None
        if (size_ms := nearest_size_ms(size_ms)) not in self._ordinary:
            measured = self._measure(history, measurable_size_ms(history, self._slot_rows, size_ms))
            self._ordinary[size_ms] = measured and measured.for_size(size_ms)
        return self._ordinary[size_ms]

    def slack(self, parts: Parts | None, size_ms: int | None, rows: int) -> Slack | None:
        """How these rows would differ an hour earlier or later, where the clock is that vague.

        It is when no time zone was given, as summer time moves the users' day; and when windows
        are shorter than any that training could measure.
        """
        if not (history := self._history) or size_ms is None:
            return None
        ordinary = self.ordinary(size_ms)
        if history.timezone != "UTC" and ordinary and ordinary.size_ms <= size_ms:
            return None
        if (by_hours := self._by_hours(parts, (0, -1, 1))) is None:
            return None
        measured = Samples(self._schema, by_hours[1:], by_hours[:1])
        as_live = replace(measured, live=measured.live * rows / measured.live_rows)
        divergence = (as_live.divergence() - measured.noise(_SLACK_CHANCE)).clip(0)
        return Slack(*(own.max(axis=0) for own in (divergence, measured.shift(), measured.flood())))

    def _measure(self, history: History, size_ms: int) -> Ordinary | None:
        if size_ms not in self._measured:
            slots = self._slots(history)
            self._measured[size_ms] = learn_ordinary(self._schema, history, slots, size_ms)
        return self._measured[size_ms]

    def _by_hours(self, parts: Parts | None, lags: tuple[int, ...]) -> Floats | None:
        """Lags by cells. A week holds every hour, so longer windows need no matching."""
        if not (history := self._history) or not parts or parts[1][-1] - parts[0][0] >= WEEK_MS:
            return None
        lags_ms = np.multiply(lags, grain_ms(history))
        covered = coverage(history, *(np.add.outer(lags_ms, part).ravel() for part in parts))
        expected = self._profile.expected(covered.reshape(len(lags), -1, HOURS).sum(axis=1))
        return expected if rows_of(self._schema, expected).min() >= 1 else None

    @cached_property
    def _slot_rows(self) -> Floats:
        assert self._history
        return rows_of(self._schema, self._slots(self._history))[:, 0]

    @cached_property
    def _profile(self) -> Profile:
        assert self._history
        return Profile.of(self._schema, self._history, self._slots(self._history))

    def _slots(self, history: History) -> Floats:
        return np.asarray(history.counts[:, self._segments].sum(axis=1, dtype=np.float32))
