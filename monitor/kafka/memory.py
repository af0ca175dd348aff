"""Topics in memory, so that the daemon can run with no broker."""

from collections.abc import Collection, Iterable, Mapping
from typing import NoReturn

import numpy as np

from monitor.kafka.client import MOST_MESSAGES, Messages, Outgoing, Partition, TopicOffsets

_POLL_MESSAGES = 5000


class MemoryKafka:
    """A `Client` with no consumer groups. A message with no partition goes to the first."""

    def __init__(self) -> None:
        self.topics: dict[str, list[list[Outgoing]]] = {}

    def create_topic(self, topic: str, partitions: int, config: Mapping[str, str]) -> None:
        self.topics.setdefault(topic, [[] for _ in range(partitions)])

    def send(self, topic: str, messages: Iterable[Outgoing]) -> None:
        for message in messages:
            self.topics[topic][message.partition or 0].append(message)

    def extents(self, topics: Collection[str]) -> dict[str, TopicOffsets]:
        return {
            topic: TopicOffsets(topic, (0,) * len(partitions), tuple(map(len, partitions)))
            for topic, partitions in self.topics.items()
            if topic in topics
        }

    def offsets_at(self, topic: str, timestamp_ms: int) -> dict[int, int]:
        found = (
            next((i for i, m in enumerate(held) if (m.timestamp_ms or 0) >= timestamp_ms), None)
            for held in self.topics[topic]
        )
        return {number: offset for number, offset in enumerate(found) if offset is not None}

    def reader(self, eager: bool = False) -> "_Reader":
        return _Reader(self.topics)

    def commit(self, group_id: str, offsets: Mapping[Partition, int]) -> None:
        """No lag tool looks here."""

    def join(self, group_id: str, topics: Collection[str]) -> NoReturn:
        raise NotImplementedError("replicas need a real broker")

    def close(self) -> None:
        """The topics outlive their clients."""


class _Reader:
    def __init__(self, topics: dict[str, list[list[Outgoing]]]) -> None:
        self._topics = topics
        self.read_from({})

    def read_from(self, offsets: Mapping[Partition, int]) -> None:
        self._positions = dict(offsets)
        self._paused: set[Partition] = set()

    def pause(self, partitions: Collection[Partition]) -> None:
        self._paused = set(partitions)

    def poll(self, timeout_s: float, most: int = MOST_MESSAGES) -> list[Messages]:
        polled = []
        for partition, offset in self._positions.items():
            topic, number = partition
            held = self._topics[topic][number][offset : offset + min(most, _POLL_MESSAGES)]
            if held and partition not in self._paused:
                self._positions[partition] += len(held)
                polled.append(
                    Messages(
                        topic,
                        partitions=np.full(len(held), number),
                        offsets=offset + np.arange(len(held)),
                        timestamps_ms=np.array([m.timestamp_ms or 0 for m in held]),
                        values=[m.value for m in held],
                        headers=[m.headers for m in held],
                    )
                )
        return polled

    def positions(self) -> dict[Partition, int]:
        return dict(self._positions)

    def close(self) -> None:
        self.read_from({})
