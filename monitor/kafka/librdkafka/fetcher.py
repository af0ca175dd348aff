"""Reading messages."""

from collections.abc import Collection, Iterator, Mapping, Sequence
from itertools import filterfalse, groupby
from operator import itemgetter
from typing import Any

import numpy as np
from confluent_kafka import (
    Consumer,
    KafkaError,
    KafkaException,
    Message,
    TopicPartition,
)

from monitor.kafka import driver
from monitor.kafka.client import Messages, Partition
from monitor.kafka.librdkafka.config import CONSUMER, MISSING, at_offsets, config_of
from monitor.kafka.link import Denied, Link


class Fetcher:
    """The library's own positions are not used: an error or an end of partition moves them on."""

    batch_bytes = 4 << 20

    def __init__(self, link: Link, positions: Mapping[Partition, int], eager: bool) -> None:
        self._topics = {partition.topic for partition in positions}
        self._eager = eager
        own = {
            "group.id": "skewd-reader",  # the library demands one; it is never joined
            "isolation.level": "read_committed",
            "auto.offset.reset": "error",
            "enable.partition.eof": True,
            "fetch.min.bytes": 1 if eager else driver.FETCH_MIN_BYTES,
            "fetch.wait.max.ms": driver.FETCH_WAIT_MS,
            "fetch.max.bytes": driver.FETCH_MAX_BYTES,
            "max.partition.fetch.bytes": driver.partition_fetch_bytes(len(positions)),
            "queued.max.messages.kbytes": 2 * self.batch_bytes >> 10,
            "queued.min.messages": 40_000,
            "fetch.queue.backoff.ms": 10,
        }
        self._consumer = Consumer(config_of(link, CONSUMER | own))

    def pause(self, partitions: Collection[Partition]) -> None:
        self._consumer.incremental_unassign([TopicPartition(*p) for p in partitions])

    def resume(self, positions: Mapping[Partition, int]) -> None:
        self._consumer.incremental_assign(at_offsets(positions))

    def fetch(self, most: int, timeout_s: float) -> driver.Fetched:
        messages: list[Any] = self._consumer.consume(1 if self._eager else most, timeout_s)
        if self._eager:
            messages += self._consumer.consume(most, 0)
        fetched = driver.Fetched()
        if any(map(Message.error, messages)):
            for event in filter(Message.error, messages):
                _note(event, fetched)
            messages = list(filterfalse(Message.error, messages))
        for topic, own in self._by_topic(messages).items():
            fetched.batches.append(batch := _messages(topic, own))
            last = np.flatnonzero(np.diff(batch.partitions, append=-1))
            for number, offset in zip(
                batch.partitions[last].tolist(), batch.offsets[last].tolist(), strict=True
            ):
                partition = Partition(topic, number)
                fetched.positions[partition] = max(offset + 1, fetched.positions.get(partition, 0))
        return fetched

    def close(self) -> None:
        self._consumer.close()

    def _by_topic(self, messages: list[Any]) -> dict[str, list[Any]]:
        if len(self._topics) == 1:
            return dict.fromkeys(self._topics, messages) if messages else {}
        by_topic: dict[Any, list[Any]] = {}
        for topic, run in groupby(messages, Message.topic):
            by_topic.setdefault(topic, []).extend(run)
        return by_topic


def _note(event: Any, fetched: driver.Fetched) -> None:
    code, partition = event.error().code(), Partition(event.topic(), event.partition())
    if code == KafkaError._PARTITION_EOF:  # past any markers and aborted messages
        fetched.positions[partition] = event.offset()
    elif code == KafkaError._AUTO_OFFSET_RESET:
        fetched.out_of_range.append(partition)
    elif code == KafkaError.TOPIC_AUTHORIZATION_FAILED:
        raise Denied("Read", "topic", [partition.topic])
    elif code not in MISSING and code != KafkaError.GROUP_AUTHORIZATION_FAILED:
        raise KafkaException(event.error())


def _messages(topic: str, messages: list[Any]) -> Messages:
    count = len(messages)
    return Messages(
        topic,
        np.fromiter(map(Message.partition, messages), np.int64, count),
        np.fromiter(map(Message.offset, messages), np.int64, count),
        np.fromiter(map(itemgetter(1), map(Message.timestamp, messages)), np.int64, count),
        list(map(Message.value, messages)),
        _Headers(messages),
    )


class _Headers(Sequence[Any]):
    """Parsed only for the models that look at them."""

    def __init__(self, messages: list[Any]) -> None:
        self._messages = messages

    def __len__(self) -> int:
        return len(self._messages)

    def __getitem__(self, index: int | slice) -> Any:
        if isinstance(index, slice):
            return _Headers(self._messages[index])
        return self._messages[index].headers()

    def __iter__(self) -> Iterator[Any]:
        return map(Message.headers, self._messages)
