"""One topic, decoded once for all the models that watch it."""

from collections.abc import Mapping, Sequence

import numpy as np

from monitor.daemon.counter import Counter
from monitor.daemon.notices import Notices
from monitor.errors import Unavailable
from monitor.events.decoder import Decoder
from monitor.kafka.client import Messages, Partition

OPEN_PANES_BYTES = 32_000_000  # past this, partitions that run ahead of the clock are paused


class Feed:
    def __init__(self, counters: Sequence[Counter], decoder: Decoder, notices: Notices) -> None:
        self.counters = counters
        self.topic = counters[0].topic
        self.waiting: list[Messages] = []  # read, but the schema registry is away
        self._decoder = decoder
        self._notices = notices

    def cursors(self) -> dict[Partition, int]:
        """The lowest of its models'. Each model skips what lies below its own."""
        return {
            Partition(self.topic, p): min(c.tracks[p].mark.offset for c in self.counters)
            for p in self.counters[0].tracks
        }

    def take(self, read: Sequence[Messages], now: int) -> None:
        """Count what was waiting, and then these."""
        self.waiting += read
        try:
            while self.waiting:
                self._count(self.waiting[0], now)
                del self.waiting[0]
        except Unavailable as error:
            self._notices.warn(("registry", self.topic), f"topic {self.topic!r} is paused: {error}")

    def observe(self, positions: Mapping[Partition, int], ends: Sequence[int], now: int) -> None:
        for counter in self.counters:
            for p, track in counter.tracks.items():
                if not self.waiting:
                    track.mark.offset = max(track.mark.offset, positions[Partition(self.topic, p)])
            counter.observe(ends, now)

    def to_pause(self) -> set[Partition]:
        if self.waiting:
            return set(self.cursors())
        ahead = set.intersection(*(_far_ahead(counter) for counter in self.counters))
        return {Partition(self.topic, p) for p in ahead}

    def _count(self, read: Messages, now: int) -> None:
        decoded = self._decoder.decode(read)
        order = np.argsort(read.partitions, kind="stable")
        numbers, starts = np.unique(read.partitions[order], return_index=True)
        places = dict(zip(numbers.tolist(), np.split(order, starts[1:]), strict=True))
        for counter, own in zip(self.counters, decoded, strict=True):
            counter.count(read, places, own, now)
            self._notices.look_at(counter.model, read, own)


def _far_ahead(counter: Counter) -> set[int]:
    """Never the partition that holds the clock, or nothing would move again."""
    frontier_ms = counter.ledger.panes.frontier_ms(OPEN_PANES_BYTES)
    if frontier_ms is None:
        return set()
    frontier_ms = max(frontier_ms, counter.ledger.clock.time_ms)
    return {p for p, track in counter.tracks.items() if track.mark.clock_ms > frontier_ms}
