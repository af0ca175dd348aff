"""The driver for librdkafka, through confluent-kafka."""

import re
import struct
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from concurrent.futures import Future, wait
from itertools import filterfalse, groupby
from operator import itemgetter
from typing import Any
from uuid import UUID

import numpy as np
from confluent_kafka import (
    Consumer,
    ConsumerGroupTopicPartitions,
    IsolationLevel,
    KafkaError,
    KafkaException,
    Message,
    Producer,
    TopicCollection,
    TopicPartition,
)
from confluent_kafka.admin import AdminClient, OffsetSpec  # type: ignore[attr-defined]
from confluent_kafka.cimpl import NewTopic

from monitor.kafka import driver
from monitor.kafka.client import Messages, Outgoing, Partition
from monitor.kafka.driver import Described, Link, denied, unreadable

_MISSING = {
    KafkaError.UNKNOWN_TOPIC_OR_PART,
    KafkaError._UNKNOWN_TOPIC,
    KafkaError._UNKNOWN_PARTITION,
}
_DAMAGED = {
    KafkaError._BAD_MSG,
    KafkaError._NOT_IMPLEMENTED,
    KafkaError.INVALID_MSG,
    KafkaError.MSG_SIZE_TOO_LARGE,
}
_CONSUMER = {"enable.auto.commit": False, "enable.auto.offset.store": False}


def accepts(option: str, value: object) -> bool:
    try:
        Producer({option: value, "log_level": 0})  # with no broker to connect to
    except KafkaException as error:
        # Other complaints are about the options that must come with this one.
        return not re.match(
            "No such|Invalid|Expected|Configuration prop|Unsupported", error.args[0].str()
        )
    except (TypeError, ValueError):
        return False
    return True


def _config(link: Link, own: Mapping[str, object]) -> dict[str, Any]:
    config: dict[str, Any] = {
        "bootstrap.servers": ",".join(link.settings.bootstrap_servers),
        "client.id": "skewd",
        "security.protocol": link.settings.security_protocol,
        "allow.auto.create.topics": False,
        "reconnect.backoff.max.ms": 2000,
        "socket.keepalive.enable": True,
        "enable.metrics.push": False,
        "log_level": 0,
        "error_cb": link.hear,
    }
    if tls := link.settings.tls:
        config |= {
            "ssl.ca.location": tls.ca_file,
            "ssl.certificate.location": tls.cert_file,
            "ssl.key.location": tls.key_file or tls.cert_file,
            "ssl.key.password": tls.key_password,
            "ssl.endpoint.identification.algorithm": "https" if tls.verify_hostname else "none",
        }
    if sasl := link.settings.sasl:
        config |= {
            "sasl.mechanism": sasl.on_the_wire,
            "sasl.username": sasl.username,
            "sasl.password": sasl.password,
        }
    if tokens := link.tokens:

        def token(_: str) -> tuple[str, float, str, dict[str, str]]:
            current = tokens.current()
            return current.value, current.expires_at, "skewd", tokens.extensions

        config["oauth_cb"] = token
    config |= {**own, **link.settings.options}
    return {key: value for key, value in config.items() if value is not None}


def _at_offsets(offsets: Mapping[Partition, int]) -> list[TopicPartition]:
    return [TopicPartition(*partition, int(offset)) for partition, offset in offsets.items()]


class Admin:
    def __init__(self, link: Link) -> None:
        self._timeout_s = link.timeout_s
        self._admin = AdminClient(_config(link, {}))

    def describe(self, topics: Collection[str]) -> dict[str, Described]:
        asked = TopicCollection(list(topics))
        found = {}
        for name, answer in self._done(
            self._admin.describe_topics(asked, request_timeout=self._timeout_s)
        ):
            try:
                topic = answer.result(0)
            except KafkaException as error:
                if error.args[0].code() == KafkaError.TOPIC_AUTHORIZATION_FAILED:
                    raise denied("Describe and Read", [name]) from None
                if error.args[0].code() != KafkaError.UNKNOWN_TOPIC_OR_PART:
                    raise
            else:
                ordered = sorted(topic.partitions, key=lambda partition: partition.id)
                leaders = [p.leader.id if p.leader else -1 for p in ordered]
                found[name] = Described(_spelled(topic.topic_id), leaders)
        return found

    def offsets(
        self, partitions: Collection[Partition], timestamp_ms: int, committed: bool = True
    ) -> dict[Partition, int]:
        answers = self._admin.list_offsets(
            {TopicPartition(*p): OffsetSpec.for_timestamp(timestamp_ms) for p in partitions},
            isolation_level=IsolationLevel["READ_COMMITTED" if committed else "READ_UNCOMMITTED"],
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
        asked = [ConsumerGroupTopicPartitions(group_id, _at_offsets(offsets))]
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


class Sender:
    def __init__(self, link: Link) -> None:
        self._timeout_s = 2 * link.timeout_s
        own = {"acks": "all", "max.in.flight": 1, "retries": driver.SEND_RETRIES}
        self._producer = Producer(_config(link, own))

    def send(self, topic: str, messages: Sequence[Outgoing]) -> None:
        reports: list[KafkaError | None] = []
        for message in messages:
            self._producer.produce(
                topic,
                message.value,
                partition=-1 if message.partition is None else message.partition,
                timestamp=message.timestamp_ms or 0,
                headers=list(message.headers),
                on_delivery=lambda error, _: reports.append(error),
            )
        waiting = self._producer.flush(self._timeout_s)
        if error := next(filter(None, reports), None):
            raise KafkaException(error)
        if waiting:
            raise TimeoutError

    def close(self) -> None:
        self._producer.purge()
        del self._producer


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
        self._consumer = Consumer(_config(link, _CONSUMER | own))

    def pause(self, partitions: Collection[Partition]) -> None:
        self._consumer.incremental_unassign([TopicPartition(*p) for p in partitions])

    def resume(self, positions: Mapping[Partition, int]) -> None:
        self._consumer.incremental_assign(_at_offsets(positions))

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
        raise denied("Read", [partition.topic])
    elif code == KafkaError._BAD_COMPRESSION:  # it unpacks no batch to over 100 MB
        fetched.too_large.setdefault(partition, event.offset())
    elif code in _DAMAGED:
        raise unreadable(partition, event.error().name())
    elif code not in _MISSING and code != KafkaError.GROUP_AUTHORIZATION_FAILED:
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
        self._consumer = Consumer(_config(link, _CONSUMER | own))
        self._consumer.subscribe(list(topics), on_assign=self._assign, on_lost=self._lose)

    def _assign(self, consumer: Consumer, partitions: list[TopicPartition]) -> None:
        consumer.assign([])  # or it would fetch them
        self.assigned = frozenset(Partition(p.topic, p.partition) for p in partitions)

    def _lose(self, consumer: Consumer, partitions: list[TopicPartition]) -> None:
        self.assigned = frozenset()

    def hold(self, timeout_s: float) -> None:
        event = self._consumer.poll(timeout_s)
        if event is not None and (error := event.error()) and error.code() not in _MISSING:
            raise KafkaException(error)

    def commit(self, offsets: Mapping[Partition, int]) -> None:
        self._consumer.commit(offsets=_at_offsets(offsets), asynchronous=True)

    def close(self) -> None:
        self._consumer.close()
