"""What the log adds up to, and the records that add to it. Every reader of a log agrees.

Names that end in `_ms` are event time and those that end in `_at` are wall time, both in
milliseconds since the epoch. Zero means not yet known.
"""

import msgspec

from monitor.durations import HOUR_MS, MINUTE_MS, SECOND_MS
from monitor.windows.clock import LEAP_MS, Clock, Cursor, PartitionProgress
from monitor.windows.plan import Plan
from monitor.windows.tally import Tally
from monitor.windows.timeline import Memory, Timeline

STALE_MS = 30 * SECOND_MS  # scores are withheld once they are this far behind
UNUSED_KEPT_MS = HOUR_MS  # how long a retired fingerprint outlives its last record


class Record(msgspec.Struct, frozen=True):
    fingerprint: str
    plan: Plan  # so that a replica can fold the records of a config that it does not run
    written_at: int
    partitions: int  # how many the topic has
    since: dict[int, Cursor | None]  # by partition; None where nothing was counted before
    marks: dict[int, PartitionProgress]  # by partition
    tallies: dict[int, Tally]  # by the pane's start
    gaps: list[tuple[int, int]]  # stretches of event time in which messages were passed over
    memory: Memory | None = None


class ModelState(Timeline, kw_only=True):
    """All that is known of one fingerprint: the sum of its accepted records."""

    opened_at: int
    last_event_at: int = 0
    partitions: int = 0
    marks: dict[int, PartitionProgress] = msgspec.field(default_factory=dict)
    clock: Clock = Clock()

    def cursor(self, partition: int) -> Cursor | None:
        return self.marks[partition].cursor if partition in self.marks else None

    def accept(self, record: Record) -> bool:
        """Add a record if it starts exactly where every one of its partitions stands."""
        if any(self.cursor(partition) != since for partition, since in record.since.items()):
            return False
        self.partitions = record.partitions
        self.marks |= record.marks
        self.gaps += record.gaps
        if record.memory:
            self.keep(record.memory)
        for start_ms, tally in record.tallies.items():
            self.panes.add(start_ms, tally)
            self.last_event_at = max(self.last_event_at, record.written_at)
        self.clock = self.clock.advanced(self.marks_with({}, self.partitions), record.written_at)
        closed_ms = self.clock.closed_ms(self.plan.pane_ms)
        if closed_ms > self.panes.closed_ms:
            self.close(closed_ms)
        elif record.gaps or any(start_ms < closed_ms for start_ms in record.tallies):
            self.revision += 1
        return True

    def marks_with(
        self, newer: dict[int, PartitionProgress], partitions: int
    ) -> list[PartitionProgress]:
        """One for each partition. One that nobody has read yet holds the clock."""
        return [newer.get(p) or self.marks.get(p) or PartitionProgress() for p in range(partitions)]

    def caught_up(self, now: int) -> bool:
        return now - self._caught_up_at <= STALE_MS

    @property
    def fresh_at(self) -> int:
        """When it was last both caught up and moving."""
        # A partition that wakes up to LEAP_MS behind the clock holds it that long, and all is well.
        return min(self._caught_up_at, (self.clock.moved_at or self.opened_at) + LEAP_MS)

    @property
    def _caught_up_at(self) -> int:
        return min((mark.caught_up_at for mark in self.marks_with({}, self.partitions)), default=0)


class Fold(msgspec.Struct):
    ledgers: dict[str, ModelState] = {}  # by fingerprint
    written_at: int = 0
    running_ms: int = 0  # time in which the log was being written: downtime expires nothing
    used_ms: dict[str, int] = {}  # `running_ms` at each fingerprint's last record

    def apply(self, records: list[Record]) -> set[str]:
        """Give the fingerprints whose records were accepted."""
        accepted = {record.fingerprint for record in records if self._accept(record)}
        for fingerprint, used_ms in list(self.used_ms.items()):
            if self.running_ms - used_ms > UNUSED_KEPT_MS:
                del self.ledgers[fingerprint], self.used_ms[fingerprint]
        return accepted

    def _accept(self, record: Record) -> bool:
        ledger = self.ledgers.get(record.fingerprint) or ModelState(
            record.plan, opened_at=record.written_at
        )
        if not ledger.accept(record):
            return False
        self.running_ms += min(max(record.written_at - self.written_at, 0), MINUTE_MS)
        self.written_at = record.written_at
        self.ledgers[record.fingerprint] = ledger
        self.used_ms[record.fingerprint] = self.running_ms
        return True
