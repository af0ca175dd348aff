"""What one model has counted since its last record. It is dropped whenever it is in doubt."""

import collections
from collections.abc import Mapping, Sequence

import numpy as np

from monitor.arrays import Bools, Ints
from monitor.daemon.model import Model
from monitor.daemon.track import Track
from monitor.durations import MINUTE_MS
from monitor.events.decoded import Decoded
from monitor.features.keys import keys_of, ranks_in_runs
from monitor.kafka.client import Messages, TopicOffsets
from monitor.store.state import ModelState, Record
from monitor.windows.clock import GRACE_MS, LEAP_MS, Clock, PartitionProgress
from monitor.windows.tally import Rows, Tallier

FUTURE_MS = 5 * MINUTE_MS  # how far ahead of the wall clock a producer's may run
RECORD_BYTES = 8_000_000  # past this, it is stored without waiting for the next tick
TOO_OLD, FUTURE = TIME_REASONS = ("too_old", "future")


class Counter:
    def __init__(
        self, model: Model, ledger: ModelState, extent: TopicOffsets, tracks: dict[int, Track]
    ):
        self.model = model
        self.topic = model.config.topic
        self.extent = extent
        self.tracks = tracks  # by partition, for those that this process reads
        self.resets: list[tuple[int, str]] = []  # partitions that lost their place, and why
        self.stored_at = 0
        self._plan = model.config.plan
        self._pane_ms = self._plan.pane_ms
        self._tallier = Tallier(model.baseline.schema)
        self._start_over(ledger)

    def count(self, read: Messages, places: Mapping[int, Ints], decoded: Decoded, now: int) -> None:
        """`places` has the index of each partition's messages in `read`."""
        if decoded.times_ms is None:
            stamps, times = read.timestamps_ms, read.timestamps_ms[decoded.messages]
        else:
            stamps, times = np.zeros_like(read.offsets), decoded.times_ms
            stamps[decoded.messages] = times
        new, clocks = self._advance(read, places, stamps, now)
        for reason, messages in decoded.rejected.items():
            self.rejected[reason] += int(new[messages].sum())

        future = times > now + FUTURE_MS
        too_old = times < self._oldest_ms(clocks[decoded.messages])
        new = new[decoded.messages]
        self.rejected[FUTURE] += int((new & future).sum())
        self.rejected[TOO_OLD] += int((new & too_old).sum())
        kept = new & ~future & ~too_old
        if not kept.any():
            return
        index = decoded.messages
        places_ = np.column_stack([read.partitions[index], read.offsets[index]])
        keys = keys_of(*places_.T, ranks_in_runs(index))
        rows = Rows(decoded.batch, times - times % self._pane_ms, keys, times, places_)
        self._tallier.add(rows if kept.all() else rows[kept], self.ledger.panes.samples)
        self.events += int(kept.sum())

    def observe(self, ends: Sequence[int], now: int) -> None:
        """Take a fresh answer from the broker on where the partitions end."""
        for partition, track in self.tracks.items():
            track.observe(ends[partition], now)
        for track in self.tracks.values():
            if track.mark.skipped and track.mark.idle_at:  # its next message may be days away
                self._end_gap(track.mark, self._clock(now).time_ms)

    def fits(self, extent: TopicOffsets) -> bool:
        """Whether every partition can go on from where it is."""
        if extent.topic_id != self.extent.topic_id or len(extent.ends) != len(self.extent.ends):
            return False
        offsets = ((p, track.mark.offset) for p, track in self.tracks.items())
        return all(extent.begins[p] <= offset <= extent.ends[p] for p, offset in offsets)

    def has_news(self, now: int) -> bool:
        """Whether its record would close a pane, or is too large to wait."""
        if self.full or self.events > 1000:
            return True
        marks = [track.mark for track in self.tracks.values()]
        closed_ms = self.ledger.clock.advanced(marks, now).closed_ms(self._pane_ms)
        return closed_ms > self.ledger.panes.closed_ms

    def record(self, now: int) -> Record:
        return Record(
            fingerprint=self.model.fingerprint,
            plan=self._plan,
            written_at=now,
            partitions=len(self.extent.ends),
            since={p: track.since for p, track in self.tracks.items()},
            marks={p: track.mark for p, track in self.tracks.items()},
            tallies=self._tallier.tallies,
            gaps=self._gaps,
        )

    def stored(self, ledger: ModelState, now: int) -> None:
        """Its record was accepted."""
        for track in self.tracks.values():
            track.since = track.mark.cursor
        self.stored_at, self.resets = now, []
        self._start_over(ledger)

    @property
    def full(self) -> bool:
        return self._tallier.nbytes > RECORD_BYTES

    def _start_over(self, ledger: ModelState) -> None:
        self.ledger = ledger
        self.events = 0
        self.rejected: collections.Counter[str] = collections.Counter()
        self._gaps: list[tuple[int, int]] = []
        self._tallier.clear()
        self._needed_by_count_ms = ledger.panes.needed_by_count_ms(self._plan)

    def _advance(
        self, read: Messages, places: Mapping[int, Ints], stamps: Ints, now: int
    ) -> tuple[Bools, Ints]:
        """Move the tracks. Give which messages are not counted yet, and the clock at each."""
        clock_ms = self.ledger.clock.time_ms
        new, clocks = np.zeros(len(stamps), bool), np.zeros_like(stamps)
        timely = (stamps >= self._oldest_ms(np.array([clock_ms]))) & (stamps <= now + FUTURE_MS)
        asleep = all(track.quiet(now) for track in self.tracks.values())
        for partition, index in places.items():
            track = self.tracks[partition]
            index = index[read.offsets[index] >= track.mark.offset]
            if len(index):
                new[index] = True
                track.mark.offset = int(read.offsets[index[-1]]) + 1
            if len(index := index[timely[index]]):
                if track.mark.skipped:
                    self._end_gap(track.mark, int(stamps[index[0]]))
                clocks[index] = track.follow(stamps[index], clock_ms, now)
        if asleep and clocks.max() > clock_ms + LEAP_MS:
            # A burst after a silence: the other partitions' share of it is still on its way.
            for track in self.tracks.values():
                track.wake(now)
        return new, np.clip(clocks, clock_ms, self._clock(now).time_ms)

    def _end_gap(self, mark: PartitionProgress, until_ms: int) -> None:
        self._gaps.append((mark.clock_ms, until_ms))
        mark.skipped = False

    def _clock(self, now: int) -> Clock:
        own = {p: track.mark for p, track in self.tracks.items()}
        return self.ledger.clock.advanced(self.ledger.marks_with(own, len(self.extent.ends)), now)

    def _oldest_ms(self, clocks_ms: Ints) -> Ints:
        """For each reading of the clock, the earliest time that some window holds."""
        oldest = np.full_like(clocks_ms, np.iinfo(np.int64).max)
        if self._needed_by_count_ms is not None:
            oldest[:] = self._needed_by_count_ms
        for window in self._plan.by_time:
            ends = (clocks_ms - GRACE_MS) // window.step_ms * window.step_ms
            np.minimum(oldest, ends - window.size_ms, out=oldest)
        return np.maximum(oldest, 1)
