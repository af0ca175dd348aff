"""Topics and offsets."""

import struct
from collections.abc import Collection, Iterable, Mapping
from concurrent.futures import Future, wait
from typing import Any
from uuid import UUID

from confluent_kafka import (
    ConsumerGroupTopicPartitions,
    IsolationLevel,
    KafkaError,
    KafkaException,
    TopicCollection,
    TopicPartition,
)
from confluent_kafka.admin import AdminClient, OffsetSpec  # type: ignore[attr-defined]
from confluent_kafka.cimpl import NewTopic

from monitor.kafka.client import Partition
from monitor.kafka.librdkafka.config import at_offsets, config_of
from monitor.kafka.link import Denied, Link


class Admin:
    def __init__(self, link: Link) -> None:
        self._timeout_s = link.timeout_s
        self._admin = AdminClient(config_of(link, {}))

    def describe(self, topics: Collection[str]) -> dict[str, tuple[str, int]]:
        asked = TopicCollection(list(topics))
        found = {}
        for name, answer in self._done(
            self._admin.describe_topics(asked, request_timeout=self._timeout_s)
        ):
            try:
                topic = answer.result(0)
            except KafkaException as error:
                if error.args[0].code() == KafkaError.TOPIC_AUTHORIZATION_FAILED:
                    raise Denied("Describe and Read", "topic", [name]) from None
                if error.args[0].code() != KafkaError.UNKNOWN_TOPIC_OR_PART:
                    raise
            else:
                found[name] = (_spelled(topic.topic_id), len(topic.partitions))
        return found

    def offsets(self, partitions: Collection[Partition], timestamp_ms: int) -> dict[Partition, int]:
        answers = self._admin.list_offsets(
            {TopicPartition(*p): OffsetSpec.for_timestamp(timestamp_ms) for p in partitions},
            isolation_level=IsolationLevel.READ_COMMITTED,
            request_timeout=self._timeout_s,
        )
        return {
            Partition(p.topic, p.partition): answer.result(0).offset
            for p, answer in self._done(answers)
        }

    def create(self, topic: str, partitions: int, config: Mapping[str, str]) -> None:
        new = NewTopic(topic, partitions, config=dict(config))
        [(_, answer)] = self._done(
            self._admin.create_topics([new], request_timeout=self._timeout_s)
        )
        error = answer.exception(0)
        if error and error.args[0].code() != KafkaError.TOPIC_ALREADY_EXISTS:
            raise error

    def commit(self, group_id: str, offsets: Mapping[Partition, int]) -> None:
        asked = [ConsumerGroupTopicPartitions(group_id, at_offsets(offsets))]
        self._done(self._admin.alter_consumer_group_offsets(asked, request_timeout=self._timeout_s))

    def close(self) -> None:
        del self._admin

    def _done(self, answers: Mapping[Any, Future[Any]]) -> Iterable[tuple[Any, Future[Any]]]:
        wait(answers.values(), self._timeout_s + 1)
        self._admin.poll(0)  # passes on the library's complaints
        return answers.items()


def _spelled(topic_id: Any) -> str:
    """As kafka-python spells it. Brokers before 2.8 send zeros."""
    halves = topic_id.get_most_significant_bits(), topic_id.get_least_significant_bits()
    return str(UUID(bytes=struct.pack(">qq", *halves))) if any(halves) else ""
