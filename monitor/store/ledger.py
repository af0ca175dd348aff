"""All that is known of one fingerprint: the sum of its accepted records."""

from dataclasses import replace

import msgspec

from monitor.adversary.online import RELEARN_ROWS
from monitor.arrays import Codes
from monitor.counting.plan import CountWindow, Plan, TimeWindow
from monitor.durations import SECOND_MS
from monitor.judging.window import Window
from monitor.store.clock import LEAP_MS, Clock
from monitor.store.panes import Panes
from monitor.store.record import Cursor, Mark, Record

STALE_MS = 30 * SECOND_MS  # scores are withheld once they are this far behind


class Lesson(msgspec.Struct, frozen=True, array_like=True):
    """A closed pane's sample, for the classifier."""

    number: int
    start_ms: int
    codes: Codes


class Ledger(msgspec.Struct):
    plan: Plan
    opened_at: int
    last_event_at: int = 0
    partitions: int = 0
    marks: dict[int, Mark] = {}
    clock: Clock = Clock()
    panes: Panes = msgspec.field(default_factory=Panes)
    gaps: list[tuple[int, int]] = []
    lessons: list[Lesson] = []  # the newest that the classifier can be rebuilt from
    revision: int = 0  # rises whenever a window may have changed

    def cursor(self, partition: int) -> Cursor | None:
        return self.marks[partition].cursor if partition in self.marks else None

    def accept(self, record: Record) -> bool:
        """Add a record if it starts exactly where every one of its partitions stands."""
        if any(self.cursor(partition) != since for partition, since in record.since.items()):
            return False
        self.partitions = record.partitions
        self.marks |= record.marks
        self.gaps += record.gaps
        for start_ms, tally in record.tallies.items():
            self.panes.add(start_ms, tally)
            self.last_event_at = max(self.last_event_at, record.written_at)
        self.clock = self.clock.advanced(self.marks_with({}, self.partitions), record.written_at)
        closed_ms = self.clock.closed_ms(self.plan.pane_ms)
        if closed_ms > self.panes.closed_ms:
            self._close(closed_ms)
        elif record.gaps or any(start_ms < closed_ms for start_ms in record.tallies):
            self.revision += 1
        return True

    def marks_with(self, newer: dict[int, Mark], partitions: int) -> list[Mark]:
        """One for each partition. One that nobody has read yet holds the clock."""
        return [newer.get(p) or self.marks.get(p) or Mark() for p in range(partitions)]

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

    def window(self, planned: TimeWindow | CountWindow, shape: tuple[int, int]) -> Window:
        start_ms, end_ms = self.panes.span(planned)
        window = self.panes.window(planned.name, start_ms, end_ms, shape)
        if not self.panes.closed_ms:
            return replace(window, start_ms=None, end_ms=None)
        if isinstance(planned, CountWindow):
            return replace(window, filling=2 * window.events < planned.events)
        return replace(window, filling=2 * self._uncovered_ms(start_ms, end_ms) > planned.size_ms)

    def _uncovered_ms(self, start_ms: int, end_ms: int) -> int:
        uncovered_ms = 0
        for since_ms, until_ms in sorted(self.gaps):
            uncovered_ms += max(0, min(until_ms, end_ms) - max(since_ms, start_ms))
            start_ms = max(start_ms, until_ms)
        return uncovered_ms

    def _close(self, until_ms: int) -> None:
        first = self.lessons[-1].number + 1 if self.lessons else 1
        for number, (start_ms, sample) in enumerate(self.panes.close(until_ms), first):
            self.lessons.append(Lesson(number, start_ms, sample.codes))
        self.lessons = _newest(self.lessons)
        self.panes.roll_up(self.plan)
        self.gaps = [gap for gap in self.gaps if gap[1] > until_ms - self.plan.reach_ms]
        self.revision += 1


def _newest(lessons: list[Lesson]) -> list[Lesson]:
    rows = 0
    for i in reversed(range(len(lessons))):
        rows += len(lessons[i].codes)
        if rows >= RELEARN_ROWS:
            return lessons[i:]
    return lessons
