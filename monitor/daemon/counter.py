"""What one model has counted since its last record. It is dropped whenever it is in doubt."""

import collections
from abc import ABC, abstractmethod
from collections.abc import Mapping
from copy import copy

import numpy as np

from monitor.arrays import Bools, Ints, Keys
from monitor.daemon.model import Model
from monitor.daemon.offsets import refit
from monitor.durations import MINUTE_MS
from monitor.events.decoded import Decoded
from monitor.events.mapping import EventMapping
from monitor.features.keys import keys_of, ranks_in_runs
from monitor.features.schema import Batch, Schema
from monitor.kafka.client import Messages, TopicOffsets
from monitor.store.state import ModelState, Record
from monitor.windows.clock import BEHIND_MS, GRACE_MS, Cursor, PartitionProgress
from monitor.windows.join import Arrivals, Entries, sampled
from monitor.windows.tally import Rows, Tallier

FUTURE_MS = 5 * MINUTE_MS  # how far ahead of the wall clock a producer's may run
RECORD_BYTES = 8_000_000  # past this, it is stored without waiting for the next tick
RECORD_IDS = 200_000
OPEN_PANES_BYTES = 32_000_000  # past this, partitions that run ahead of the clock are paused
TOO_OLD, FUTURE = TIME_REASONS = ("too_old", "future")
_TAIL = 100  # a partition has reached the time that a tenth of this many last events have

Places = Mapping[int, Ints]  # by partition, the index of its messages in a batch


class Counter(ABC):
    """One model's place in the partitions of a topic that this process reads."""

    def __init__(
        self,
        model: Model,
        state: ModelState,
        topic: str,
        extent: TopicOffsets,
        marks: Mapping[int, PartitionProgress],
        since: dict[int, Cursor | None],
    ) -> None:
        """The extent must be newer than the state, or a replica's cursor could lie past it."""
        self.model, self.state, self.topic, self.extent = model, state, topic, extent
        self.marks = {p: copy(mark) for p, mark in marks.items()}
        self.since = since  # where the store stood when counting began or was last stored
        fitted = ((p, refit(mark, extent, p)) for p, mark in self.marks.items())
        self.resets = {p: reason for p, reason in fitted if reason}  # those that lost their place
        self.stored_at = self.events = 0
        self.rejected: collections.Counter[str] = collections.Counter()
        self._entries: list[Entries] = []  # for the join
        self._halvings = 0
        self._goals: dict[int, tuple[int, int]] = {}  # an end offset, and when the broker gave it

    @property
    @abstractmethod
    def wanted(self) -> tuple[EventMapping, Schema]:
        """What to decode."""

    @abstractmethod
    def count(self, read: Messages, places: Places, decoded: Decoded, now: int) -> None:
        """Take the messages in `places`, but for those that it has had."""

    @abstractmethod
    def record(self, now: int) -> Record: ...

    @property
    def full(self) -> bool:
        """Whether its record is too large to wait for the next tick."""
        return sum(map(len, self._entries)) > RECORD_IDS

    def room(self, read: Messages, decoded: Decoded, start: int) -> int:
        """Up to which message it can count, from `start`, before its record must be stored."""
        return len(read.offsets)

    def has_news(self, now: int) -> bool:
        return self.full or self.events > 1000

    def far_ahead(self) -> tuple[set[int], set[int]]:
        """The partitions to pause so that its memory stays bounded, and those that must go on."""
        return set(), set()

    def observe(self, ends: Mapping[int, int], now: int) -> None:
        """Take a fresh answer from the broker on where the partitions end."""
        for p, mark in self.marks.items():
            goal, goal_at = self._goals.get(p, (0, mark.caught_up_at))
            if mark.offset >= goal:
                mark.caught_up_at, self._goals[p] = goal_at, (ends[p], now)
            if mark.offset >= ends[p]:
                mark.caught_up_at, self._goals[p] = now, (ends[p], now)

    def fits(self, extent: TopicOffsets) -> bool:
        """Whether every partition can go on from where it is."""
        if extent.topic_id != self.extent.topic_id or len(extent.ends) != len(self.extent.ends):
            return False
        return all(extent.begins[p] <= m.offset <= extent.ends[p] for p, m in self.marks.items())

    def stored(self, state: ModelState, now: int) -> None:
        """Its record was accepted."""
        self.since = {p: mark.cursor for p, mark in self.marks.items()}
        self.state, self.stored_at, self.events = state, now, 0
        self.resets, self.rejected = {}, collections.Counter()
        self._entries, self._halvings = [], 0

    def _sampled(self, ids: Keys) -> Bools:
        """Those that the join may hold, so that a record need not carry the rest."""
        self._halvings = max(self._halvings, self.state.join.halvings if self.state.join else 0)
        return sampled(ids, self._halvings)

    def _arrivals(self, refused: Mapping[str, int], lost_ms: int = 0) -> Arrivals:
        rules = None if self.state.join else self.model.join_rules
        return Arrivals(
            Entries.joined(self._entries), self._halvings, rules, dict(refused), lost_ms
        )

    def _advance(self, read: Messages, places: Places, decoded: Decoded) -> Bools:
        """Move the offsets and note the rejects. Give which messages it has not had before."""
        new = np.zeros(len(read.offsets), bool)
        for partition, index in places.items():
            mark = self.marks[partition]
            if len(index := index[read.offsets[index] >= mark.offset]):
                new[index], mark.offset = True, int(read.offsets[index[-1]]) + 1
        for reason, messages in decoded.rejected.items():
            self.rejected[reason] += int(new[messages].sum())
        return new


class EventCounter(Counter):
    """Tallies a model's events by pane, and notes the time that each partition has reached."""

    def __init__(
        self,
        model: Model,
        state: ModelState,
        extent: TopicOffsets,
        marks: Mapping[int, PartitionProgress],
    ) -> None:
        since = {p: state.cursor(p) for p in marks}
        super().__init__(model, state, model.config.topic, extent, marks, since)
        self._plan = model.config.plan
        self._tallier = Tallier(model.baseline.schema)
        self._gaps: list[tuple[int, int]] = []
        self._tails = {p: np.zeros(0, np.int64) for p in marks}
        for mark in map(self.marks.__getitem__, self.resets):
            # The gap starts here: what a quiet partition lost is no older than the model's clock.
            mark.skipped, mark.clock_ms = True, max(mark.clock_ms, state.clock.time_ms)

    @property
    def wanted(self) -> tuple[EventMapping, Schema]:
        return self.model.config.mapping, self.model.baseline.schema

    @property
    def full(self) -> bool:
        return self._tallier.nbytes > RECORD_BYTES or super().full

    def room(self, read: Messages, decoded: Decoded, start: int) -> int:
        first = decoded.messages.searchsorted(start)
        panes = times_of(read, decoded)[first:] // self._plan.pane_ms
        runs = np.flatnonzero(np.diff(panes, prepend=-1))
        opened = np.sort(runs[np.unique(panes[runs], return_index=True)[1]])
        most = 1 + RECORD_BYTES // self.model.pane_bytes
        if len(opened) <= most:
            return len(read.offsets)
        return max(start + 1, int(decoded.messages[first + opened[most]]))

    def count(self, read: Messages, places: Places, decoded: Decoded, now: int) -> None:
        new, index = self._advance(read, places, decoded), decoded.messages
        times, stamps = times_of(read, decoded), np.zeros_like(read.offsets)
        stamps[index] = times  # other models' messages say nothing of this one's time
        timed = new & (stamps > 0) & (stamps <= now + FUTURE_MS)
        clocks = np.full_like(stamps, self.state.clock.time_ms)
        for partition, own in places.items():
            if len(own := own[timed[own]]):
                clocks[own] = np.maximum(clocks[own], self._follow(partition, stamps[own], now))

        future = new[index] & (times > now + FUTURE_MS)
        too_old = new[index] & (times < self._oldest_ms(clocks[index]))
        self.rejected[FUTURE] += int(future.sum())
        self.rejected[TOO_OLD] += int(too_old.sum())
        if self.model.join_rules and decoded.batch.ids is not None:
            self._await(decoded.batch, decoded.batch.ids, times, new[index] & ~future)
        if (kept := new[index] & ~future & ~too_old).any():
            where = np.column_stack([read.partitions[index], read.offsets[index]])
            keys = keys_of(*where.T, ranks_in_runs(index))
            rows = Rows(decoded.batch, times - times % self._plan.pane_ms, keys, times, where)
            self._tallier.add(rows if kept.all() else rows[kept], self.state.panes.samples)
            self.events += int(kept.sum())

    def observe(self, ends: Mapping[int, int], now: int) -> None:
        super().observe(ends, now)
        for p, mark in self.marks.items():
            # Its next message may be days away.
            if mark.skipped and mark.offset >= ends[p] and not self.state.behind(now, BEHIND_MS):
                self._end_gap(mark, self.state.clock.time_ms)

    def has_news(self, now: int) -> bool:
        """Also when its record would close a pane."""
        clock = self.state.clock_with(self.marks, len(self.extent.ends), now)
        closes = clock.closed_ms(self._plan.pane_ms) > self.state.panes.closed_ms
        return closes or super().has_news(now)

    def far_ahead(self) -> tuple[set[int], set[int]]:
        frontier_ms = self.state.panes.frontier_ms(OPEN_PANES_BYTES)
        if frontier_ms is None:
            return set(), set()
        frontier_ms = max(frontier_ms, self.state.clock.time_ms + GRACE_MS)
        ahead = {p for p, mark in self.marks.items() if mark.clock_ms > frontier_ms}
        return ahead, self._unfinished() - ahead

    def record(self, now: int) -> Record:
        return Record(
            self.model.fingerprint,
            self._plan,
            now,
            len(self.extent.ends),
            self.since,
            self.marks,
            self._tallier.tallies,
            self._gaps,
            self.model.origin,
            arrivals=self._arrivals({}) if self._entries else None,
        )

    def stored(self, state: ModelState, now: int) -> None:
        super().stored(state, now)
        self._gaps = []
        self._tallier.clear()

    def _await(self, batch: Batch, ids: Keys, times: Ints, new: Bools) -> None:
        scores = self.model.baseline.schema.scores_of(batch)
        if (rows := new & np.isfinite(scores) & self._sampled(ids)).any():
            segments = self._tallier.coder.in_segments(batch, np.zeros_like(times))[rows]
            own = Entries.of(ids[rows], times[rows], scores=scores[rows], segments=segments)
            self._entries.append(own)

    def _unfinished(self) -> set[int]:
        return {p for p, (goal, _) in self._goals.items() if self.marks[p].offset < goal}

    def _follow(self, partition: int, stamps: Ints, now: int) -> Ints:
        """Take the times of a partition's next events. Give the time it had reached at each."""
        mark = self.marks[partition]
        if mark.skipped:
            self._end_gap(mark, int(stamps[0]))
        tail = self._tails[partition] = np.append(self._tails[partition], stamps[-_TAIL:])[-_TAIL:]
        mark.clock_ms, mark.last_ms = int(np.sort(tail)[-1 - len(tail) // 10]), int(stamps.max())
        shortest_ms = min((window.size_ms for window in self._plan.by_time), default=now)
        late = mark.last_ms < self.state.clock.time_ms - shortest_ms
        mark.late_at = ((mark.late_at or (now,))[0], now) if late else None
        reached: Ints = np.minimum(np.maximum.accumulate(stamps), mark.clock_ms)
        return reached

    def _end_gap(self, mark: PartitionProgress, until_ms: int) -> None:
        self._gaps.append((mark.clock_ms, until_ms))
        mark.skipped = False

    def _oldest_ms(self, clocks_ms: Ints) -> Ints:
        """For each reading of the clock, the earliest time that some window holds."""
        oldest = np.full_like(clocks_ms, np.iinfo(np.int64).max)
        if (by_count_ms := self.state.panes.needed_by_count_ms(self._plan)) is not None:
            oldest[:] = by_count_ms
        for window in self._plan.by_time:
            ends = (clocks_ms - GRACE_MS) // window.step_ms * window.step_ms
            np.minimum(oldest, ends - window.size_ms, out=oldest)
        return np.maximum(oldest, 1)


def times_of(read: Messages, decoded: Decoded) -> Ints:
    """Of each row."""
    return read.timestamps_ms[decoded.messages] if decoded.times_ms is None else decoded.times_ms
