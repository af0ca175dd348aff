"""What the log adds up to, and the records that add to it. Every reader of a log agrees.

Names that end in `_ms` are event time and those that end in `_at` are wall time, both in
milliseconds since the epoch. Zero means not yet known.
"""

from copy import deepcopy

import msgspec
from msgspec.structs import astuple

from monitor.durations import HOUR_MS, MINUTE_MS
from monitor.windows.clock import Clock, Cursor, PartitionProgress
from monitor.windows.join import Arrivals, Join
from monitor.windows.plan import Plan
from monitor.windows.tally import Tally, add_to
from monitor.windows.timeline import Memory, Timeline

UNUSED_KEPT_MS = HOUR_MS  # how long a retired fingerprint outlives its last record


class Origin(msgspec.Struct, frozen=True, array_like=True):
    """The parts of a fingerprint, by which a changed model finds its earlier state."""

    name: str
    topic: str
    baseline: str  # its checksum
    mapping: str  # a digest


class Traffic(msgspec.Struct, frozen=True, array_like=True):
    """What a model's earlier state saw. It tells a model that is new from one that is quiet."""

    first_event_at: int = 0
    last_event_at: int = 0
    events: int = 0  # in its windows


class Opening(msgspec.Struct, frozen=True):
    """Starts a fingerprint's state, in place of any that it had."""

    copy_of: str = ""  # a fingerprint that differs only in its windows
    swapped: dict[int, Cursor] = {}  # by partition: where the baseline took over from another
    traffic: Traffic = Traffic()  # the model's so far


class Record(msgspec.Struct, frozen=True):
    """Counts with the offsets that they cover, or else what was made of earlier counts."""

    fingerprint: str
    plan: Plan  # so that a replica can fold the records of a config that it does not run
    written_at: int
    partitions: int = 0  # how many the topic has; 0 in a record that counts nothing
    since: dict[int, Cursor | None] = {}  # by partition; None where nothing was counted before
    marks: dict[int, PartitionProgress] = {}  # by partition
    tallies: dict[int, Tally] = {}  # by the pane's start
    gaps: list[tuple[int, int]] = []  # stretches of event time in which messages were passed over
    origin: Origin | None = None
    opening: Opening | None = None
    opened_at: int = 0  # of the state that the next two were made from
    memory: Memory | None = None
    history: dict[str, bytes] = {}  # the status page's, by window
    arrivals: Arrivals | None = None
    outcome_partitions: int = 0  # where this is set, `since` and `marks` are of the outcomes' topic


class ModelState(Timeline, kw_only=True):
    """All that is known of one fingerprint: the sum of its accepted records."""

    opened_at: int
    origin: Origin | None = None  # format 1 lacks it until the next record
    swapped: dict[int, Cursor] = msgspec.field(default_factory=dict)
    # These three take in the model's earlier fingerprints.
    first_event_at: int = 0
    last_event_at: int = 0
    earlier_events: int = 0
    partitions: int = 0
    marks: dict[int, PartitionProgress] = msgspec.field(default_factory=dict)
    clock: Clock = msgspec.field(default_factory=Clock)
    history: dict[str, bytes] = msgspec.field(default_factory=dict)
    join: Join | None = None
    # By partition of the outcomes. Its clock is the model's, when it was last read to its end.
    outcome_marks: dict[int, PartitionProgress] = msgspec.field(default_factory=dict)

    def cursor(self, partition: int, of_outcomes: bool = False) -> Cursor | None:
        marks = self.outcome_marks if of_outcomes else self.marks
        return marks[partition].cursor if partition in marks else None

    def continued_by(self, record: Record) -> bool:
        """Whether it starts exactly where every one of its partitions stands."""
        if record.opened_at not in (0, self.opened_at):
            return False
        of_outcomes = bool(record.outcome_partitions)
        return all(self.cursor(p, of_outcomes) == since for p, since in record.since.items())

    def add(self, record: Record) -> None:
        self.history |= record.history
        if record.memory:
            self.keep(record.memory)
        if record.arrivals:
            self._join(record, record.arrivals)
        if not record.partitions:
            return
        now, before_ms = record.written_at, self.clock.time_ms
        self.clock = self.clock_with(record.marks, record.partitions, now)
        self.origin, self.partitions = record.origin, record.partitions
        self.marks |= record.marks
        self.gaps += record.gaps
        for start_ms, tally in record.tallies.items():
            self.panes.add(start_ms, tally)
        self.last_event_at = now if record.tallies else min(self.last_event_at, now)
        if record.tallies:
            self.first_event_at = min(self.first_event_at or now, now)
        closed_ms = self.clock.closed_ms(self.plan.pane_ms)
        if closed_ms > self.panes.closed_ms:
            self.close(closed_ms)
        elif self.clock.time_ms < before_ms:
            self.reopen(closed_ms)
        elif record.gaps or any(start_ms < closed_ms for start_ms in record.tallies):
            self.revision += 1

    def _join(self, record: Record, arrivals: Arrivals) -> None:
        if arrivals.rules and not self.join:
            self.join = Join(arrivals.rules)
        if not self.join:
            return
        self.join.add(arrivals)
        if partitions := range(record.outcome_partitions):
            self.outcome_marks |= record.marks
            marks = (self.outcome_marks.get(p) or PartitionProgress() for p in partitions)
            read_ms = min(self.clock.time_ms, *(mark.clock_ms for mark in marks))
            oldest_ms = min(self.panes.span(window)[0] for window in self.plan.windows)
            settled = self.join.settle(read_ms, self.plan.pane_ms, max(oldest_ms, 0))
            for start_ms, counts in settled.items():
                add_to(self.panes.counts, start_ms, counts)
            self.revision += any(start_ms < self.panes.closed_ms for start_ms in settled)

    def clock_with(self, newer: dict[int, PartitionProgress], partitions: int, now: int) -> Clock:
        """A partition that nobody has read yet holds the clock."""
        known = [self.marks.get(p) or PartitionProgress() for p in range(partitions)]
        marks = [newer.get(p, mark) for p, mark in enumerate(known)]
        heard = (a.last_ms for a, b in zip(marks, known, strict=True) if a.last_ms != b.last_ms)
        return self.clock.advanced(marks, max(heard, default=0), now)

    def behind(self, now: int, by_ms: int) -> list[int]:
        """The partitions that were last read to their end longer ago than that."""
        marks = (self.marks.get(p) or PartitionProgress() for p in range(self.partitions))
        return [p for p, mark in enumerate(marks) if now - mark.caught_up_at > by_ms]

    @property
    def caught_up_at(self) -> int:
        marks = (self.marks.get(p) or PartitionProgress() for p in range(self.partitions))
        return min((mark.caught_up_at for mark in marks), default=0)

    @property
    def traffic(self) -> Traffic:
        events = sum(counts.events for counts in self.panes.counts.values())
        recent = self.last_event_at - self.opened_at < self.plan.reach_ms
        return Traffic(
            self.first_event_at, self.last_event_at, events + recent * self.earlier_events
        )

    def replanned(self, plan: Plan) -> "ModelState":
        """A copy with other windows. One that is longer than before lacks its start."""
        state, names = deepcopy(self), {window.name for window in plan.windows}
        state.plan = plan
        state.history = {name: past for name, past in self.history.items() if name in names}
        kept_ms = min(self.panes.span(window)[0] for window in self.plan.windows)
        if self.panes.closed_ms:
            state.gaps.append((0, kept_ms))
        return state


class Fold(msgspec.Struct, rename={"states": "ledgers"}):  # as it is stored since format 1
    states: dict[str, ModelState] = {}  # by fingerprint
    written_at: int = 0
    running_ms: int = 0  # time in which the log was being written: downtime expires nothing
    used_ms: dict[str, int] = {}  # `running_ms` at each fingerprint's last record

    def apply(self, records: list[Record]) -> list[bool]:
        """Say which were accepted."""
        accepted = [self._accept(record) for record in records]
        for fingerprint, used_ms in list(self.used_ms.items()):
            if self.running_ms - used_ms > UNUSED_KEPT_MS:
                del self.states[fingerprint], self.used_ms[fingerprint]
        return accepted

    def _accept(self, record: Record) -> bool:
        new = ModelState(record.plan, opened_at=record.written_at)
        state = self.states.get(record.fingerprint, new)
        if not state.continued_by(record):
            return False
        if opening := record.opening:
            new.swapped = opening.swapped
            new.first_event_at, new.last_event_at, new.earlier_events = astuple(opening.traffic)
            earlier = self.states.get(opening.copy_of)
            state = earlier.replanned(record.plan) if earlier else new
        state.add(record)
        self.running_ms += min(max(record.written_at - self.written_at, 0), MINUTE_MS)
        self.written_at = record.written_at
        self.states[record.fingerprint] = state
        self.used_ms[record.fingerprint] = self.running_ms
        return True
