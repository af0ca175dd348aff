"""One model's progress through one partition."""

from dataclasses import dataclass

import numpy as np

from monitor.arrays import Ints
from monitor.durations import SECOND_MS
from monitor.windows.clock import LEAP_MS, Cursor, PartitionProgress

QUIET_MS = 3 * SECOND_MS  # a partition holds the clock this long after it last moved its own


@dataclass
class Track:
    since: Cursor | None  # where the store stood when counting began or was last stored
    mark: PartitionProgress
    active_at: int
    _goal: tuple[int, int] | None = None  # an end offset, and when the broker gave it
    _observed_offset: int = -1

    def follow(self, times_ms: Ints, clock_ms: int, now: int) -> Ints:
        """Take the times of its next messages. Give its own clock at each of them."""
        mark = self.mark
        if times_ms.max() > max(mark.clock_ms, clock_ms - LEAP_MS):
            self.wake(now)
        before = np.concatenate([[mark.last_ms], times_ms[:-1]])
        believed = np.where(times_ms <= np.maximum(before, clock_ms) + LEAP_MS, times_ms, before)
        clocks: Ints = np.maximum(np.maximum.accumulate(believed), mark.clock_ms)
        mark.clock_ms, mark.last_ms = int(clocks[-1]), int(times_ms[-1])
        return clocks

    def wake(self, now: int) -> None:
        self.active_at, self.mark.idle_at = now, 0

    def quiet(self, now: int) -> bool:
        return now - self.active_at >= QUIET_MS

    def observe(self, end: int, now: int) -> None:
        """Take a fresh answer from the broker on where the partition ends."""
        mark = self.mark
        if mark.offset >= end:
            mark.caught_up_at, self._goal = now, None
        elif self._goal is None:
            self._goal = (end, now)
        elif mark.offset >= self._goal[0]:
            mark.caught_up_at, self._goal = self._goal[1], (end, now)
        # Messages that move no clock, such as another model's, may never stop coming.
        keeping_up = mark.offset > self._observed_offset and now - mark.caught_up_at < QUIET_MS
        self._observed_offset = mark.offset
        idle = (mark.offset >= end or keeping_up) and self.quiet(now)
        mark.idle_at = now if idle else 0
        if idle:
            mark.clock_ms = max(mark.clock_ms, mark.last_ms)
