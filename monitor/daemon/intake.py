"""One reader, and the feeds that it serves."""

from collections.abc import Mapping, Sequence

from monitor.daemon.feed import Feed
from monitor.kafka.client import Reader, TopicOffsets


class Intake:
    def __init__(self, reader: Reader, feeds: Sequence[Feed]) -> None:
        self.feeds = {feed.topic: feed for feed in feeds}
        self._reader = reader
        reader.read_from({p: offset for feed in feeds for p, offset in feed.cursors().items()})

    def read(self, timeout_s: float, now: int) -> int:
        """Count one batch. Give how many messages it had."""
        polled = self._reader.poll(timeout_s)
        for read in polled:
            feed = self.feeds[read.topic]
            feed.take([read], now)
            if feed.waiting:
                self.pace()
        return sum(len(read.offsets) for read in polled)

    def observe(self, extents: Mapping[str, TopicOffsets], now: int) -> None:
        positions = self._reader.positions()
        for topic, feed in self.feeds.items():
            feed.take([], now)
            feed.observe(positions, extents[topic].ends, now)

    def pace(self) -> None:
        self._reader.pause([p for feed in self.feeds.values() for p in feed.to_pause()])
