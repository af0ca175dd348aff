"""The driver for kafka-python.

It reaches into the library in three places, each marked "private", where no public call does the
job. That is why pyproject.toml bounds the version.
"""

import logging
import re
import time
import weakref
from collections.abc import Collection, Mapping, Sequence
from contextlib import suppress
from itertools import chain
from operator import attrgetter
from typing import Any

import msgspec
import numpy as np
from kafka import KafkaAdminClient, KafkaConsumer, KafkaProducer, errors
from kafka.consumer.subscription_state import ConsumerRebalanceListener
from kafka.coordinator.assignors.roundrobin import RoundRobinPartitionAssignor
from kafka.net.compat import KafkaNetClient
from kafka.net.sasl.oauth import AbstractTokenProvider
from kafka.structs import MemberState, OffsetAndMetadata, TopicPartition

from monitor.kafka import driver
from monitor.kafka.client import Messages, Outgoing, Partition
from monitor.kafka.driver import Described, Link, denied, unreadable
from monitor.kafka.tokens import Tokens

_DEFAULTS = (
    KafkaAdminClient.DEFAULT_CONFIG | KafkaProducer.DEFAULT_CONFIG | KafkaConsumer.DEFAULT_CONFIG
)
_LINKS: weakref.WeakSet[Link] = weakref.WeakSet()


class _Complaints(logging.Handler):
    def emit(self, record: logging.LogRecord) -> None:
        for link in list(_LINKS):
            link.hear(record.args)


_log = logging.getLogger("kafka")
_log.addHandler(_Complaints())
_log.setLevel(logging.WARNING)
_log.propagate = False


def accepts(option: str, value: object) -> bool:
    try:
        _typed(option.replace(".", "_"), value)
    except (KeyError, msgspec.ValidationError):
        return False
    return True


def _typed(key: str, value: object) -> object:
    default = _DEFAULTS[key]
    kind = int if key.endswith("_bytes") else str if default is None else type(default)
    if kind not in (str, int, float, bool):
        raise KeyError(key)
    return msgspec.convert(value, kind, strict=False)


def _opened(kind: Any, link: Link, **own: object) -> Any:
    networks = []

    def network(**config: object) -> Any:
        networks.append(client := KafkaNetClient(**config))
        # Private: the option of this name never gets there.
        client.cluster.config["allow_auto_create_topics"] = False
        return client

    options = {key.replace(".", "_"): value for key, value in link.settings.options.items()}
    config = _common(link) | own | {key: _typed(key, value) for key, value in options.items()}
    _LINKS.add(link)
    try:
        return kind(
            kafka_client=network, **{k: v for k, v in config.items() if k in kind.DEFAULT_CONFIG}
        )
    except BaseException:
        for client in networks:  # a failed bootstrap leaves its thread and sockets behind
            client.close()
        raise


def _common(link: Link) -> dict[str, object]:
    config: dict[str, object] = {
        "bootstrap_servers": list(link.settings.bootstrap_servers),
        "client_id": "skewd",
        "security_protocol": link.settings.security_protocol,
        "bootstrap_timeout_ms": link.timeout_ms,
        "request_timeout_ms": link.timeout_ms,
        "reconnect_backoff_ms": 200,
        "reconnect_backoff_max_ms": 2000,
        "metrics_enabled": False,
        "enable_auto_commit": False,
        "auto_offset_reset": "none",
    }
    if tls := link.settings.tls:
        config |= {
            "ssl_cafile": tls.ca_file,
            "ssl_certfile": tls.cert_file,
            "ssl_keyfile": tls.key_file,
            "ssl_password": tls.key_password or "",  # None would prompt on the terminal
            "ssl_check_hostname": tls.verify_hostname,
        }
    if sasl := link.settings.sasl:
        config |= {
            "sasl_mechanism": sasl.on_the_wire,
            "sasl_plain_username": sasl.username,
            "sasl_plain_password": sasl.password,
            "sasl_oauth_token_provider": link.tokens and _TokenProvider(link.tokens),
        }
    return config


class _TokenProvider(AbstractTokenProvider):  # type: ignore[misc]
    def __init__(self, tokens: Tokens) -> None:
        self._tokens = tokens

    def token(self) -> str:
        return self._tokens.current().value

    def extensions(self) -> dict[str, str]:
        return self._tokens.extensions


def _committable(offsets: Mapping[Partition, int]) -> dict[Any, Any]:
    return {TopicPartition(*p): OffsetAndMetadata(int(at), "", -1) for p, at in offsets.items()}


class Admin:
    def __init__(self, link: Link) -> None:
        self._admin = _opened(KafkaAdminClient, link)

    def describe(self, topics: Collection[str]) -> dict[str, Described]:
        found = {}
        for topic in self._admin.describe_topics(list(topics)):
            error = errors.for_code(topic["error_code"])
            if error is errors.NoError:
                leaders = sorted(
                    (p["partition_index"], p["leader_id"]) for p in topic["partitions"]
                )
                topic_id = str(topic.get("topic_id") or "")
                found[topic["name"]] = Described(topic_id, [leader for _, leader in leaders])
            elif error is errors.TopicAuthorizationFailedError:
                raise denied("Describe and Read", [topic["name"]])
            elif error is not errors.UnknownTopicOrPartitionError:
                raise error
        return found

    def offsets(
        self, partitions: Collection[Partition], timestamp_ms: int, committed: bool = True
    ) -> dict[Partition, int]:
        asked = {TopicPartition(*partition): timestamp_ms for partition in partitions}
        isolation = "read_committed" if committed else "read_uncommitted"
        answers = self._admin.list_partition_offsets(asked, isolation)
        return {Partition(*partition): answer.offset for partition, answer in answers.items()}

    def create(self, topic: str, partitions: int, config: Mapping[str, str]) -> None:
        with suppress(errors.TopicAlreadyExistsError):
            self._admin.create_topics({topic: {"num_partitions": partitions, "configs": config}})

    def commit(self, group_id: str, offsets: Mapping[Partition, int]) -> None:
        self._admin.alter_group_offsets(group_id, _committable(offsets))

    def close(self) -> None:
        self._admin.close()


class Sender:
    def __init__(self, link: Link) -> None:
        self._timeout_s = 2 * link.timeout_s
        self._producer = _opened(
            KafkaProducer,
            link,
            max_block_ms=link.timeout_ms,
            linger_ms=5,
            batch_size=256 << 10,
            acks=-1,
            enable_idempotence=False,
            max_in_flight_requests_per_connection=1,
            retries=driver.SEND_RETRIES,
        )

    def send(self, topic: str, messages: Sequence[Outgoing]) -> None:
        sent = [
            self._producer.send(
                topic,
                message.value,
                key=b"" if message.value is None else None,  # it wants one or the other
                headers=list(message.headers),
                partition=message.partition,
                timestamp_ms=message.timestamp_ms,
            )
            for message in messages
        ]
        self._producer.flush(self._timeout_s)
        for future in sent:
            future.get(self._timeout_s)

    def close(self) -> None:
        # Private: `close` gives up while messages wait, and leaves a thread to send them later.
        self._producer._sender.force_close()
        self._producer.close(timeout=1)


class Fetcher:
    # Room for a whole fetch even when it is compressed: a partition with records left over is
    # not in the next fetch, which may then wait on idle partitions alone.
    batch_bytes = 8 * driver.FETCH_MAX_BYTES

    def __init__(self, link: Link, positions: Mapping[Partition, int], eager: bool) -> None:
        self._consumer = _opened(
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
            raise denied("Read", error.args[0]) from None
        except errors.CorruptRecordError as error:
            if not (named := re.search(r"topic='(.+?)', partition=(\d+)", str(error))):
                raise
            raise unreadable(Partition(named[1], int(named[2])), "a bad checksum") from None
        by_topic: dict[str, list[list[Any]]] = {}
        for partition, records in polled.items():
            by_topic.setdefault(partition.topic, []).append(records)
        # Private: `position` may block, and walks every partition for each that it is asked about.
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


class GroupConsumer(ConsumerRebalanceListener):  # type: ignore[misc]
    def __init__(self, link: Link, group_id: str, topics: Collection[str]) -> None:
        self.assigned: frozenset[Partition] | None = None
        self._consumer = _opened(
            KafkaConsumer,
            link,
            group_id=group_id,
            partition_assignment_strategy=[RoundRobinPartitionAssignor],
            session_timeout_ms=driver.SESSION_TIMEOUT_MS,
            heartbeat_interval_ms=driver.heartbeat_ms(link),
            metadata_max_age_ms=driver.NEW_PARTITIONS_CHECK_MS,
            request_timeout_ms=30_000,
        )
        self._consumer.subscribe(list(topics), listener=self)

    def on_partitions_assigned(self, assigned: Collection[Any]) -> None:
        for partition in assigned:
            self._consumer.seek(partition, 0)  # or it would look for a position
        self._consumer.pause(*assigned)
        self.assigned = frozenset(map(Partition._make, assigned))

    def on_partitions_revoked(self, revoked: Collection[Any]) -> None:
        pass

    def on_partitions_lost(self, lost: Collection[Any]) -> None:
        self.assigned = frozenset()

    def hold(self, timeout_s: float) -> None:
        # A long poll is needed to see a join through, but spins while a heartbeat is overdue.
        if self._settled():
            time.sleep(timeout_s)
            self._consumer.poll(0)
        if not self._settled():
            self._consumer.poll(timeout_s * 1000)

    def _settled(self) -> bool:
        return self._consumer.group_metadata().state is MemberState.STABLE

    def commit(self, offsets: Mapping[Partition, int]) -> None:
        self._consumer.commit(_committable(offsets), timeout_ms=1000)

    def close(self) -> None:
        self._consumer.close(timeout_ms=1000)
