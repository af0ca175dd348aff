"""What a counter writes to the log: tallies, and the offsets that they cover.

Names that end in `_ms` are event time and those that end in `_at` are wall time, both in
milliseconds since the epoch. Zero means not yet known.
"""

import msgspec

from monitor.counting.plan import Plan
from monitor.counting.tally import Tally

Cursor = tuple[str, int]  # a topic's id, and the next offset to count


class Mark(msgspec.Struct):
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


class Record(msgspec.Struct, frozen=True):
    fingerprint: str
    plan: Plan  # so that a replica can fold the records of a config that it does not run
    written_at: int
    partitions: int  # how many the topic has
    since: dict[int, Cursor | None]  # by partition; None where nothing was counted before
    marks: dict[int, Mark]  # by partition
    tallies: dict[int, Tally]  # by the pane's start
    gaps: list[tuple[int, int]]  # stretches of event time in which messages were passed over
