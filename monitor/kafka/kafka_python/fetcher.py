"""Reading messages."""

from collections.abc import Collection, Mapping
from itertools import chain
from operator import attrgetter
from typing import Any

import numpy as np
from kafka import KafkaConsumer, errors
from kafka.structs import TopicPartition

from monitor.kafka import driver
from monitor.kafka.client import Messages, Partition
from monitor.kafka.kafka_python.config import opened
from monitor.kafka.link import Denied, Link


class Fetcher:
    # Room for a whole fetch even when it is compressed: a partition with records left over is
    # not in the next fetch, which may then wait on idle partitions alone.
    batch_bytes = 8 * driver.FETCH_MAX_BYTES

    def __init__(self, link: Link, positions: Mapping[Partition, int], eager: bool) -> None:
        self._consumer = opened(
            KafkaConsumer,
            link,
            isolation_level="read_committed",
            fetch_min_bytes=1 if eager else driver.FETCH_MIN_BYTES,
            fetch_max_wait_ms=driver.FETCH_WAIT_MS,
            fetch_max_bytes=driver.FETCH_MAX_BYTES,
            max_partition_fetch_bytes=driver.partition_fetch_bytes(len(positions)),
            request_timeout_ms=30_000,
        )
        self._consumer.assign([TopicPartition(*partition) for partition in positions])
        for partition, offset in positions.items():
            self._consumer.seek(TopicPartition(*partition), offset)
        self.pause(positions)

    def pause(self, partitions: Collection[Partition]) -> None:
        self._consumer.pause(*map(TopicPartition._make, partitions))

    def resume(self, positions: Mapping[Partition, int]) -> None:
        self._consumer.resume(*map(TopicPartition._make, positions))

    def fetch(self, most: int, timeout_s: float) -> driver.Fetched:
        try:
            polled = self._consumer.poll(timeout_s * 1000, most)
        except errors.OffsetOutOfRangeError as error:
            return driver.Fetched(out_of_range=list(map(Partition._make, error.args[0])))
        except errors.TopicAuthorizationFailedError as error:
            raise Denied("Read", "topic", error.args[0]) from None
        by_topic: dict[str, list[list[Any]]] = {}
        for partition, records in polled.items():
            by_topic.setdefault(partition.topic, []).append(records)
        # The public `position` walks every partition for each one that it is asked about.
        states = self._consumer._subscription.assignment
        return driver.Fetched(
            [_messages(topic, runs) for topic, runs in by_topic.items()],
            {Partition(*partition): state.position.offset for partition, state in states.items()},
        )

    def close(self) -> None:
        self._consumer.close()


def _messages(topic: str, runs: list[list[Any]]) -> Messages:
    records = list(chain.from_iterable(runs))
    return Messages(
        topic,
        np.repeat([run[0].partition for run in runs], list(map(len, runs))),
        np.fromiter(map(attrgetter("offset"), records), np.int64, len(records)),
        np.fromiter(map(attrgetter("timestamp"), records), np.int64, len(records)),
        list(map(attrgetter("value"), records)),
        list(map(attrgetter("headers"), records)),
    )
