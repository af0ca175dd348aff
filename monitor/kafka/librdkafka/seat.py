"""A place in a consumer group."""

from collections.abc import Collection, Mapping

from confluent_kafka import (
    Consumer,
    KafkaException,
    TopicPartition,
)

from monitor.kafka import driver
from monitor.kafka.client import Partition
from monitor.kafka.librdkafka.config import CONSUMER, MISSING, at_offsets, config_of
from monitor.kafka.link import Link


class GroupConsumer:
    def __init__(self, link: Link, group_id: str, topics: Collection[str]) -> None:
        self.assigned: frozenset[Partition] | None = None
        own = {
            "group.id": group_id,
            "partition.assignment.strategy": "roundrobin",
            "session.timeout.ms": driver.SESSION_TIMEOUT_MS,
            "heartbeat.interval.ms": driver.heartbeat_ms(link),
            "topic.metadata.refresh.interval.ms": driver.NEW_PARTITIONS_CHECK_MS,
        }
        self._consumer = Consumer(config_of(link, CONSUMER | own))
        self._consumer.subscribe(list(topics), on_assign=self._assign, on_lost=self._lose)

    def _assign(self, consumer: Consumer, partitions: list[TopicPartition]) -> None:
        consumer.assign([])  # or it would fetch them
        self.assigned = frozenset(Partition(p.topic, p.partition) for p in partitions)

    def _lose(self, consumer: Consumer, partitions: list[TopicPartition]) -> None:
        self.assigned = frozenset()

    def hold(self, timeout_s: float) -> None:
        event = self._consumer.poll(timeout_s)
        if event is not None and (error := event.error()) and error.code() not in MISSING:
            raise KafkaException(error)

    def commit(self, offsets: Mapping[Partition, int]) -> None:
        self._consumer.commit(offsets=at_offsets(offsets), asynchronous=True)

    def close(self) -> None:
        self._consumer.close()
