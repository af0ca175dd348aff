"""From settings to a `Client`, on either library."""

import re
import time
from collections.abc import Callable, Collection, Iterable, Mapping
from concurrent.futures import Future, ThreadPoolExecutor, wait
from contextlib import suppress
from importlib import import_module
from importlib.util import find_spec
from itertools import islice
from typing import TypeVar, cast

from monitor.errors import InputError, Unavailable
from monitor.kafka.client import (
    Client,
    Member,
    Outgoing,
    Partition,
    Reader,
    TopicOffsets,
    TopicUnavailable,
)
from monitor.kafka.consumers import AssignedReader, GroupMember
from monitor.kafka.driver import EARLIEST, LATEST, Admin, Described, Driver, Link, Sender
from monitor.kafka.settings import ClientName, KafkaSettings

T = TypeVar("T")

_SEND_AT_ONCE = 2000
_RETRY_S = 0.2
_MODULES = {"kafka-python": "kafka_python", "librdkafka": "librdkafka"}

# Counting each event once rests on these.
_RESERVED = {
    "acks",
    "allow.auto.create.topics",
    "auto.offset.reset",
    "bootstrap.servers",
    "enable.auto.commit",
    "enable.idempotence",
    "enable.partition.eof",
    "group.id",
    "isolation.level",
    "transactional.id",
}


def client_name(settings: KafkaSettings) -> ClientName:
    """The library that these settings mean here."""
    fast = find_spec("confluent_kafka") is not None
    if settings.client == "auto":
        return "librdkafka" if fast else "kafka-python"
    if settings.client == "librdkafka" and not fast:
        raise InputError(
            "kafka.client: librdkafka is not installed. "
            "Install skewd with its [fast] extra, or write `client: auto`"
        )
    return settings.client


def connect(settings: KafkaSettings) -> Client:
    """Does no I/O. Options that the library would not take raise `InputError`."""
    name = client_name(settings)
    driver = cast(Driver, import_module(f"monitor.kafka.{_MODULES[name]}"))
    for option, value in settings.options.items():
        if "_" in option:
            raise InputError(f"kafka.options: write {option} as {option.replace('_', '.')}")
        if option in _RESERVED:
            raise InputError(f"kafka.options: skewd sets {option} itself. Remove it")
        if option.endswith("timeout.ms") and not re.fullmatch(r"[1-9][0-9]{2,8}", str(value)):
            raise InputError(f"kafka.options: {option} must be 100 or more milliseconds")
        if not driver.accepts(option, value):
            raise InputError(
                f"kafka.options: {name} has no option {option}, or does not take this value for "
                "it. Correct it, or pick the other library with kafka.client"
            )
    if settings.sasl and settings.sasl.region and not find_spec("aws_msk_iam_sasl_signer"):
        raise InputError("kafka.sasl: AWS_MSK_IAM needs a library: install skewd[msk]")
    return Cluster(driver, Link(settings))


class Cluster:
    def __init__(self, driver: Driver, link: Link) -> None:
        self._driver = driver
        self._link = link
        self._admin: Admin | None = None
        self._sender: Sender | None = None
        self._down = False
        self._suspects: set[int] = set()  # leaders that may not be answering
        self._committer = ThreadPoolExecutor(1, "kafka-commit")
        self._commits: dict[str, Future[None]] = {}

    def extents(self, topics: Collection[str]) -> dict[str, TopicOffsets]:
        return self._ask("Describe", topics, lambda admin: self._extents(admin, topics))

    def offsets_at(self, topic: str, timestamp_ms: int) -> dict[int, int]:
        def look_up(admin: Admin) -> dict[Partition, int]:
            partitions = _partitions(admin.describe([topic]))
            return admin.offsets(partitions, max(timestamp_ms, 0)) if partitions else {}

        offsets = self._ask("Describe", [topic], look_up)
        return {partition.number: offset for partition, offset in offsets.items() if offset >= 0}

    def create_topic(self, topic: str, partitions: int, config: Mapping[str, str]) -> None:
        def create(admin: Admin) -> None:
            if not admin.describe([topic]):
                admin.create(topic, partitions, config)
            leaders = _partitions(admin.describe([topic])).values()
            if min(leaders, default=-1) < 0 or not self._extents(admin, [topic]):
                raise TimeoutError  # brokers learn of a new topic a moment later

        self._ask("Create", [topic], create)

    def send(self, topic: str, messages: Iterable[Outgoing]) -> None:
        if not self._ask("Write", [topic], lambda admin: admin.describe([topic])):
            raise Unavailable(f"Kafka has no topic {topic!r}: create it")
        rest = iter(messages)
        while some := list(islice(rest, _SEND_AT_ONCE)):
            try:
                with self._link.explained("Write", [topic]):
                    self._sender = self._sender or self._driver.Sender(self._link)
                    self._sender.send(topic, some)
            except Unavailable:
                self._close_sender()  # or what it still holds would be written later
                raise

    def commit(self, group_id: str, offsets: Mapping[Partition, int]) -> None:
        if offsets and self._admin:
            if waiting := self._commits.get(group_id):
                waiting.cancel()
            commit = self._admin.commit
            self._commits[group_id] = self._committer.submit(commit, group_id, dict(offsets))

    def reader(self, eager: bool = False) -> Reader:
        return AssignedReader(self._driver, self._link, eager)

    def join(self, group_id: str, topics: Collection[str]) -> Member:
        return GroupMember(self._driver, self._link, group_id, topics)

    def close(self) -> None:
        wait(self._commits.values(), timeout=1)
        self._committer.shutdown(wait=False, cancel_futures=True)
        self._close_sender()
        self._close_admin()

    def _extents(self, admin: Admin, topics: Collection[str]) -> dict[str, TopicOffsets]:
        found = admin.describe(topics) if topics else {}
        if not (leaders := _partitions(found)):
            return {}
        if leaderless := [partition for partition, leader in leaders.items() if leader < 0]:
            raise _leaderless(leaderless, "has no leader")
        self._try_suspects(admin, leaders)
        try:
            # The watermarks come before the ends, so that only an open transaction lies between.
            asked = (EARLIEST, True), (LATEST, False), (LATEST, True)
            begins, watermarks, ends = (admin.offsets(leaders, *each) for each in asked)
        except Exception:
            if len(set(leaders.values())) > 1:
                self._suspects = set(leaders.values())
                self._try_suspects(admin, leaders)
            raise

        def of(topic: str, offsets: Mapping[Partition, int]) -> tuple[int, ...]:
            return tuple(offsets[Partition(topic, n)] for n in range(len(found[topic].leaders)))

        return {
            t: TopicOffsets(found[t].topic_id, of(t, begins), of(t, ends), of(t, watermarks))
            for t in found
        }

    def _try_suspects(self, admin: Admin, leaders: Mapping[Partition, int]) -> None:
        for broker in sorted(self._suspects.intersection(leaders.values())):
            own = [partition for partition, leader in leaders.items() if leader == broker]
            try:
                admin.offsets(own, LATEST)
            except Exception:
                raise _leaderless(own, f"is led by broker {broker}, which is silent") from None
            self._suspects.remove(broker)

    def _ask(self, right: str, topics: Collection[str], question: Callable[[Admin], T]) -> T:
        """A quick failure is tried again, since a change of leader causes one."""
        deadline = time.monotonic() + self._link.timeout_s / 2
        while True:
            try:
                with self._link.explained(right, topics):
                    self._admin = self._admin or self._driver.Admin(self._link)
                    answer = question(self._admin)
            except TopicUnavailable:
                raise
            except Unavailable:
                if time.monotonic() < deadline:
                    time.sleep(_RETRY_S)
                    continue
                self._down = True
                self._close_sender()
                self._close_admin()
                raise
            self._link.outages += self._down
            self._down = False
            return answer

    def _close_sender(self) -> None:
        sender, self._sender = self._sender, None
        if sender:
            with suppress(Exception):
                sender.close()

    def _close_admin(self) -> None:
        admin, self._admin = self._admin, None
        if admin:
            with suppress(Exception):
                admin.close()


def _partitions(found: Mapping[str, Described]) -> dict[Partition, int]:
    """With their leaders."""
    return {Partition(t, n): leader for t in found for n, leader in enumerate(found[t].leaders)}


def _leaderless(partitions: Iterable[Partition], why: str) -> TopicUnavailable:
    text = "partition {0.number} of topic {0.topic!r} {1}: bring its broker back"
    first = sorted(partitions, reverse=True)
    return TopicUnavailable("no_leader", {p.topic: text.format(p, why) for p in first})
