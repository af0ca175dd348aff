"""A `Client` on either library."""

import time
from collections.abc import Callable, Collection, Iterable, Mapping
from concurrent.futures import Future, ThreadPoolExecutor, wait
from contextlib import suppress
from itertools import islice
from typing import TypeVar

from monitor.errors import Unavailable
from monitor.kafka.client import Member, Outgoing, Partition, Reader, TopicOffsets
from monitor.kafka.driver import EARLIEST, LATEST, Admin, Driver, Sender
from monitor.kafka.link import Denied, Link
from monitor.kafka.membership import Membership
from monitor.kafka.reading import Reading

T = TypeVar("T")

_SEND_AT_ONCE = 2000
_RETRY_S = 0.2


class Cluster:
    def __init__(self, driver: Driver, link: Link) -> None:
        self._driver = driver
        self._link = link
        self._admin: Admin | None = None
        self._sender: Sender | None = None
        self._down = False
        self._committer = ThreadPoolExecutor(1, "kafka-commit")
        self._commits: dict[str, Future[None]] = {}

    def extents(self, topics: Collection[str]) -> dict[str, TopicOffsets]:
        return self._ask("Describe", topics, lambda admin: _extents(admin, topics))

    def offsets_at(self, topic: str, timestamp_ms: int) -> dict[int, int]:
        def look_up(admin: Admin) -> dict[Partition, int]:
            return _offsets(admin, admin.describe([topic]), max(timestamp_ms, 0))

        offsets = self._ask("Describe", [topic], look_up)
        return {partition.number: offset for partition, offset in offsets.items() if offset >= 0}

    def create_topic(self, topic: str, partitions: int, config: Mapping[str, str]) -> None:
        def create(admin: Admin) -> None:
            if not admin.describe([topic]):
                admin.create(topic, partitions, config)
            if not _extents(admin, [topic]):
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
        return Reading(self._driver, self._link, eager)

    def join(self, group_id: str, topics: Collection[str]) -> Member:
        return Membership(self._driver, self._link, group_id, topics)

    def close(self) -> None:
        wait(self._commits.values(), timeout=1)
        self._committer.shutdown(wait=False, cancel_futures=True)
        self._close_sender()
        self._close_admin()

    def _ask(self, right: str, topics: Collection[str], question: Callable[[Admin], T]) -> T:
        """A quick failure is tried again, since a change of leader causes one."""
        deadline = time.monotonic() + self._link.timeout_s / 2
        while True:
            try:
                with self._link.explained(right, topics):
                    self._admin = self._admin or self._driver.Admin(self._link)
                    answer = question(self._admin)
            except Denied:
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


def _extents(admin: Admin, topics: Collection[str]) -> dict[str, TopicOffsets]:
    found = admin.describe(topics) if topics else {}
    begins, ends = _offsets(admin, found, EARLIEST), _offsets(admin, found, LATEST)
    return {
        topic: TopicOffsets(
            topic_id,
            tuple(begins[Partition(topic, number)] for number in range(count)),
            tuple(ends[Partition(topic, number)] for number in range(count)),
        )
        for topic, (topic_id, count) in found.items()
    }


def _offsets(admin: Admin, found: Mapping[str, tuple[str, int]], at: int) -> dict[Partition, int]:
    partitions = [Partition(topic, n) for topic, (_, count) in found.items() for n in range(count)]
    return admin.offsets(partitions, at) if partitions else {}
