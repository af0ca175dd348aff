"""A model's outcomes, from their topic into its records. The fold joins them to predictions."""

import math
from collections.abc import Mapping

import numpy as np

from monitor.config.model import OutcomesConfig
from monitor.daemon.counter import Counter, Places, times_of
from monitor.daemon.model import Model
from monitor.daemon.offsets import MOST_MESSAGES, offsets_by_time
from monitor.events.decoded import Decoded
from monitor.events.mapping import EventMapping
from monitor.features.schema import NO_ID, Schema
from monitor.kafka.client import Client, Messages, TopicOffsets
from monitor.store.state import ModelState, Record
from monitor.windows.clock import PartitionProgress
from monitor.windows.join import BAD_LABEL, NO_KEY, NOT_SAMPLED, Entries


def outcome_marks(
    client: Client,
    model: Model,
    outcomes: OutcomesConfig,
    state: ModelState,
    extent: TopicOffsets,
    now: int,
) -> dict[int, PartitionProgress]:
    """A new partition starts early enough for the oldest prediction that a first start reads."""
    begins, ends = extent.begins, extent.ends
    unread = [p for p in range(len(ends)) if p not in state.outcome_marks]
    held = any(begins[p] < ends[p] for p in unread)
    reach_ms = outcomes.within + model.config.plan.reach_ms if held else 0
    starts = offsets_by_time(client, outcomes.topic, reach_ms, now)
    wanted = {p: ends[p] - min(starts.get(p, ends[p]), ends[p]) for p in unread}
    share = min(1, MOST_MESSAGES / max(1, sum(wanted.values())))
    marks = dict(state.outcome_marks)
    for p, messages in wanted.items():
        offset = ends[p] - math.ceil(messages * share)
        skipped = share < 1 or 0 < begins[p] == offset
        marks[p] = PartitionProgress(extent.topic_id, offset, skipped=skipped)
    return marks


class OutcomeCounter(Counter):
    def __init__(
        self,
        model: Model,
        outcomes: OutcomesConfig,
        state: ModelState,
        extent: TopicOffsets,
        marks: Mapping[int, PartitionProgress],
    ) -> None:
        since = {p: state.cursor(p, of_outcomes=True) for p in marks}
        super().__init__(model, state, outcomes.topic, extent, marks, since)
        self._outcomes, self._lost_ms = outcomes, 0
        self._clocks_ms = {p: mark.clock_ms for p, mark in self.marks.items()}  # at each goal
        for partition in self.resets:
            self.marks[partition].skipped = True

    @property
    def wanted(self) -> tuple[EventMapping, Schema]:
        return self._outcomes.wanted(self.model.baseline.schema)

    def count(self, read: Messages, places: Places, decoded: Decoded, now: int) -> None:
        rows = self._advance(read, places, decoded)[decoded.messages]
        if not rows.any():
            return
        batch, times = decoded.batch[rows], np.minimum(times_of(read, decoded)[rows], now)
        partitions = read.partitions[decoded.messages[rows]]
        for partition, first in zip(*np.unique(partitions, return_index=True), strict=True):
            self._end_gap(self.marks[partition], int(times[first]))
        assert batch.ids is not None
        labels = self.model.baseline.schema.labels_of(batch)
        named = batch.ids != NO_ID
        readable = named & np.isfinite(labels)
        kept = readable & self._sampled(batch.ids)
        self.rejected[NO_KEY] += int((~named).sum())
        self.rejected[BAD_LABEL] += int((named & ~readable).sum())
        self.rejected[NOT_SAMPLED] += int((readable & ~kept).sum())
        self._entries.append(Entries.of(batch.ids[kept], times[kept], labels=labels[kept]))

    def observe(self, ends: Mapping[int, int], now: int) -> None:
        """Once it reaches an end, it has every outcome from before the model's time back then."""
        clock_ms = self.state.clock.time_ms
        for p, mark in self.marks.items():
            if mark.offset >= ends[p]:
                self._end_gap(mark, clock_ms)
                mark.clock_ms = self._clocks_ms[p] = clock_ms
            elif mark.offset >= self._goals.get(p, (0, 0))[0]:
                mark.clock_ms, self._clocks_ms[p] = self._clocks_ms[p], clock_ms
        super().observe(ends, now)

    def record(self, now: int) -> Record:
        return Record(
            self.model.fingerprint,
            self.state.plan,
            now,
            since=self.since,
            marks=self.marks,
            opened_at=self.state.opened_at,
            arrivals=self._arrivals(+self.rejected, self._lost_ms),
            outcome_partitions=len(self.extent.ends),
        )

    def _end_gap(self, mark: PartitionProgress, until_ms: int) -> None:
        if mark.skipped and until_ms:
            mark.skipped, self._lost_ms = False, max(self._lost_ms, until_ms)
