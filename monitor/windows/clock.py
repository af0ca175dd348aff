"""A model's event time, from the marks of its topic's partitions."""

from collections.abc import Sequence

import msgspec

from monitor.durations import MINUTE_MS, SECOND_MS

GRACE_MS = 3 * SECOND_MS  # a pane closes this long after the clock passes it
LEAP_MS = MINUTE_MS  # a longer step in time is believed only once the next message bears it out
IDLE_TRUSTED_MS = 12 * SECOND_MS  # so that a dead replica's partitions come to hold the clock


Cursor = tuple[str, int]  # a topic's id, and the next offset to count


class PartitionProgress(msgspec.Struct):
    """How far one partition has been counted."""

    topic_id: str = ""
    offset: int = 0
    clock_ms: int = 0  # the latest time that is believed
    last_ms: int = 0  # the time of the last message
    caught_up_at: int = 0  # all that was written before this is counted
    idle_at: int = 0  # when it was last found idle; 0 once it has more to say
    skipped: bool = False  # messages were passed over, and none has been read since

    @property
    def cursor(self) -> Cursor:
        return self.topic_id, self.offset


class Clock(msgspec.Struct, frozen=True):
    time_ms: int = 0
    moved_at: int = 0

    def advanced(self, marks: Sequence[PartitionProgress], now: int) -> "Clock":
        """It follows the slowest partition that is not idle, and never passes the wall clock."""
        if not marks:
            return self
        if busy := [mark.clock_ms for mark in marks if now - mark.idle_at > IDLE_TRUSTED_MS]:
            time_ms = min(*busy, now)
            return Clock(time_ms, max(now, self.moved_at)) if time_ms > self.time_ms else self
        drifted_ms = self.time_ms and self.time_ms + now - self.moved_at
        time_ms = min(max(drifted_ms, *(mark.clock_ms for mark in marks)), now)
        return Clock(max(time_ms, self.time_ms), max(now, self.moved_at))

    def closed_ms(self, pane_ms: int) -> int:
        """The panes before this are closed."""
        return max(0, (self.time_ms - GRACE_MS) // pane_ms * pane_ms)
