"""A model's event time: the wall time up to which its topic is read, less the events' delay.

Names that end in `_ms` are event time or lengths, and those that end in `_at` are wall time.
"""

from collections.abc import Sequence

import msgspec

from monitor.durations import MINUTE_MS, SECOND_MS

GRACE_MS = 3 * SECOND_MS  # for an event's neighbours to arrive, in its partition or another
BEHIND_MS = 10 * SECOND_MS  # a partition that was last read to its end before this has a backlog
# The delay is the shortest of the last minute's, or of the last ten where that is more.
RECENT_MS = MINUTE_MS
RECENT_DELAYS = 10

Cursor = tuple[str, int]  # a topic's id, and the next offset to count
Delay = tuple[int, int]  # when some events were read, and how old the newest of them was


class PartitionProgress(msgspec.Struct):
    """How far one partition has been counted."""

    topic_id: str = ""
    offset: int = 0
    clock_ms: int = 0  # the time that its last events have reached, strays aside
    last_ms: int = 0  # the newest time in its last batch
    caught_up_at: int = 0  # all that was written before this is counted
    skipped: bool = False  # messages were passed over, and none has been read since
    # While all its events miss the shortest window: when the first and the last of them came.
    late_at: tuple[int, int] | None = None

    def __post_init__(self) -> None:
        self.last_ms = self.last_ms or self.clock_ms

    @property
    def cursor(self) -> Cursor:
        return self.topic_id, self.offset


class Clock(msgspec.Struct):
    time_ms: int = 0
    moved_at: int = 0
    delays: tuple[Delay, ...] = ()  # oldest first

    def __post_init__(self) -> None:
        if self.time_ms and not self.delays:  # state format 1 kept none
            self.delays = ((self.moved_at, self.moved_at - self.time_ms),)

    def advanced(self, marks: Sequence[PartitionProgress], newest_ms: int, now: int) -> "Clock":
        """`newest_ms` is the newest time among the events just read, or 0 if there were none.

        It goes back once no recent event bears it out, so no wrong stamp or wall clock is for good.
        """
        delays = self._with(newest_ms, now) if newest_ms else self.delays
        if not delays:
            return Clock(0, now)
        latest_ms = now - max(0, min(delay for _, delay in delays))
        refuted = len(delays) >= RECENT_DELAYS and self.time_ms > latest_ms + RECENT_MS
        if refuted or self.time_ms > now + RECENT_MS:
            return Clock(latest_ms, now, delays)
        time_ms = min(self._reached_ms(marks, delays, now), latest_ms)
        if time_ms > self.time_ms:
            return Clock(time_ms, now, delays)
        return Clock(self.time_ms, min(self.moved_at, now) or now, delays)

    def closed_ms(self, pane_ms: int) -> int:
        """The panes before this are closed."""
        return max(0, (self.time_ms - GRACE_MS) // pane_ms * pane_ms)

    def _with(self, newest_ms: int, now: int) -> tuple[Delay, ...]:
        delays = (*self.delays, (now, now - newest_ms))
        if abs(now - self.moved_at) > RECENT_MS >= abs(newest_ms - self.time_ms):
            return delays[-1:]  # the wall clock has leapt, and the events have not
        older = (delay for delay in delays[:-RECENT_DELAYS] if abs(now - delay[0]) <= RECENT_MS)
        return (*older, *delays[-RECENT_DELAYS:])

    def _reached_ms(
        self, marks: Sequence[PartitionProgress], delays: Sequence[Delay], now: int
    ) -> int:
        """The time before which no partition has more to give."""
        read_at = min(mark.caught_up_at for mark in marks)
        if abs(now - read_at) > BEHIND_MS:
            return min(mark.clock_ms for mark in marks if abs(now - mark.caught_up_at) > GRACE_MS)
        settled = sorted(delay for at, delay in delays if at + GRACE_MS <= read_at)
        if settled and settled[0] < min(self.moved_at - self.time_ms, delays[-1][1]) - RECENT_MS:
            del settled[0]  # a lone leap, which the events since have not followed
        slowest_ms = min(mark.clock_ms for mark in marks)
        return max(slowest_ms, read_at - settled[0]) if settled else slowest_ms
