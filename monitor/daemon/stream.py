"""One topic's messages, decoded once and handed to the counters of all that watch it."""

from collections import deque
from collections.abc import Mapping, Sequence

import numpy as np

from monitor.daemon.counter import Counter, EventCounter
from monitor.daemon.notices import Notices
from monitor.errors import Unavailable
from monitor.events.decoded import Decoded
from monitor.events.decoder import Decoder
from monitor.kafka.client import Messages, Partition


class TopicStream:
    def __init__(self, counters: Sequence[Counter], decoder: Decoder, notices: Notices) -> None:
        self.counters = counters
        self.topic = counters[0].topic
        self.waiting: deque[Messages] = deque()  # read, and not yet counted to their end
        self.registry_problem: str | None = None
        self._decoder, self._notices = decoder, notices
        self._decoded: list[Decoded] = []  # of the first that is waiting
        self._counted = 0  # of its messages

    def cursors(self) -> dict[Partition, int]:
        """The lowest of its counters'. Each counter skips what lies below its own."""
        return {
            Partition(self.topic, p): min(counter.marks[p].offset for counter in self.counters)
            for p in self.counters[0].marks
        }

    def count(self, now: int) -> int:
        """Count what is waiting, until a record is full. Give how many messages that was."""
        messages = 0
        while self.waiting and not any(counter.full for counter in self.counters):
            try:
                messages += self._count_some(self.waiting[0], now)
            except Unavailable as error:
                self.registry_problem = f"topic {self.topic!r} is paused: {error}"
                break
            self.registry_problem = None
        return messages

    def observe(
        self, positions: Mapping[Partition, int], ends: Mapping[int, int], now: int
    ) -> None:
        """The reader's positions lie past aborted messages and transaction markers."""
        for counter in self.counters:
            if not self.waiting:
                for p, mark in counter.marks.items():
                    mark.offset = max(mark.offset, positions[Partition(self.topic, p)])
            counter.observe(ends, now)

    def to_pause(self) -> set[Partition]:
        """Those far ahead for any model, unless a model's clock waits for them."""
        if self.registry_problem:
            return set(self.cursors())
        ahead, needed = zip(*(counter.far_ahead() for counter in self.counters), strict=True)
        return {Partition(self.topic, p) for p in set().union(*ahead) - set().union(*needed)}

    def _count_some(self, read: Messages, now: int) -> int:
        if not self._decoded:
            self._decoded = self._decoder.decode(read)
            for counter, own in zip(self.counters, self._decoded, strict=True):
                self._notices.look_at(counter.model, read, own, isinstance(counter, EventCounter))
        pairs, start = list(zip(self.counters, self._decoded, strict=True)), self._counted
        end = self._counted = min(counter.room(read, own, start) for counter, own in pairs)
        order = start + np.argsort(read.partitions[start:end], kind="stable")
        numbers, firsts = np.unique(read.partitions[order], return_index=True)
        places = dict(zip(numbers.tolist(), np.split(order, firsts[1:]), strict=True))
        for counter, own in pairs:
            counter.count(read, places, own, now)
        if end == len(read.offsets):
            self.waiting.popleft()
            self._decoded, self._counted = [], 0
        return end - start
