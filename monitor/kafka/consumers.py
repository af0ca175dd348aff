"""A `Reader` and a group `Member`, on either library."""

import threading
import time
from collections.abc import Collection, Mapping
from contextlib import closing, suppress

import numpy as np

from monitor.errors import Unavailable
from monitor.kafka.client import MOST_MESSAGES, Messages, Partition, TopicUnavailable
from monitor.kafka.driver import Driver, Fetcher, GroupConsumer, Link

_STAND_IN_BYTES = 16 << 20  # more than any decoder takes
_FIRST_MESSAGES = 32  # until their size is known
_OUT_OF_RANGE_RETRY_S = 2.0
_UNREADABLE_RETRY_S = 10.0
_HOLD_S = 0.5
_RETRY_S = 2.0
_ABANDONED_S = 60.0  # a caller silent for this long is stuck, and its share goes to the others


class AssignedReader:
    """The positions are kept here, and move only when `poll` returns.

    Whatever goes wrong below, a new connection starts from them, so no message is skipped or given
    twice.
    """

    def __init__(self, driver: Driver, link: Link, eager: bool) -> None:
        self._eager = eager
        self._driver = driver
        self._link = link
        self._fetcher: Fetcher | None = None
        self._outages = link.outages
        self._most = _FIRST_MESSAGES
        self.read_from({})

    def read_from(self, offsets: Mapping[Partition, int]) -> None:
        self.close()
        self._positions = {partition: int(offset) for partition, offset in offsets.items()}
        self._topics = {partition.topic for partition in offsets}
        self._paused: set[Partition] = set()
        self._retry_at: dict[Partition, float] = {}

    def pause(self, partitions: Collection[Partition]) -> None:
        self._paused = set(partitions)

    def poll(self, timeout_s: float, most: int = MOST_MESSAGES) -> list[Messages]:
        if not self._positions:
            time.sleep(timeout_s)
            return []
        if self._outages != self._link.outages:
            self._outages = self._link.outages
            self.close()
        try:
            with self._link.explained("Read", self._topics):
                self._fetcher = self._fetcher or self._driver.Fetcher(
                    self._link, self._positions, self._eager
                )
                self._steer(self._fetcher)
                fetched = self._fetcher.fetch(min(self._most, most), timeout_s)
        except Unavailable as error:
            self.close()
            if isinstance(error, TopicUnavailable):
                failed = (p for p in self._positions if p.topic in error.problems)
                self._retry_at |= dict.fromkeys(failed, time.monotonic() + _UNREADABLE_RETRY_S)
            raise
        self._positions.update(fetched.positions)
        for partition in fetched.out_of_range:
            self._retry_at[partition] = time.monotonic() + _OUT_OF_RANGE_RETRY_S
        if fetched.batches:
            fitting = int(self._fetcher.batch_bytes / _mean_bytes(fetched.batches))
            self._most = max(1, min(fitting, MOST_MESSAGES))
        return fetched.batches + [self._pass_over(*each) for each in fetched.too_large.items()]

    def positions(self) -> dict[Partition, int]:
        return dict(self._positions)

    def close(self) -> None:
        fetcher, self._fetcher = self._fetcher, None
        self._running: set[Partition] = set()
        if fetcher:
            with suppress(Exception):
                fetcher.close()

    def _pass_over(self, partition: Partition, batch_offset: int) -> Messages:
        """Stand in for the next message of a batch that is too large to unpack."""
        offset = max(batch_offset, self._positions[partition])
        self._positions[partition], self._retry_at[partition] = offset + 1, 0
        number, offsets, stamps = np.array([[partition.number], [offset], [0]])
        return Messages(partition.topic, number, offsets, stamps, [bytes(_STAND_IN_BYTES)], [None])

    def _steer(self, fetcher: Fetcher) -> None:
        wanted = self._positions.keys() - self._paused - self._retry_at.keys()
        if stop := self._running - wanted:
            fetcher.pause(stop)
        if start := wanted - self._running:
            fetcher.resume({partition: self._positions[partition] for partition in sorted(start)})
        self._running = wanted
        now = time.monotonic()
        self._retry_at = {partition: at for partition, at in self._retry_at.items() if at > now}


def _mean_bytes(batches: list[Messages]) -> float:
    """Of the topic with the largest messages, from a sample of each."""
    samples = (batch.values[:: 1 + len(batch.values) // 64] for batch in batches)
    return 1 + max(sum(map(len, filter(None, sample))) / len(sample) for sample in samples)


class GroupMember:
    """It has a thread of its own.

    kafka-python throws away a join that ends between two polls and starts another, so short polls
    from the daemon's loop would keep a group rebalancing for ever.
    """

    def __init__(self, driver: Driver, link: Link, group_id: str, topics: Collection[str]) -> None:
        self._driver = driver
        self._link = link
        self._group_id = group_id
        self._topics = sorted(topics)
        self._share: frozenset[Partition] = frozenset()
        self._problem: str | None = None
        self._offsets: Mapping[Partition, int] = {}
        self._asked_at = time.monotonic()
        self._closed = threading.Event()
        self._thread = threading.Thread(target=self._run, name="kafka-member", daemon=True)
        self._thread.start()

    def share(self) -> frozenset[Partition]:
        self._asked_at = time.monotonic()
        if problem := self._problem:
            raise Unavailable(problem)
        return self._share

    def commit(self, offsets: Mapping[Partition, int]) -> None:
        self._offsets = dict(offsets)

    def close(self) -> None:
        self._closed.set()
        self._thread.join(self._link.timeout_s)

    def _run(self) -> None:
        while not self._closed.is_set():
            if not self._wanted():
                self._share = frozenset()
                self._closed.wait(_HOLD_S)
                continue
            try:
                with (
                    self._link.explained("Describe", self._topics, self._group_id),
                    closing(
                        self._driver.GroupConsumer(self._link, self._group_id, self._topics)
                    ) as consumer,
                ):
                    self._hold(consumer)
            except Unavailable as error:
                self._problem = str(error)
                self._closed.wait(_RETRY_S)

    def _hold(self, consumer: GroupConsumer) -> None:
        outages, committed = self._link.outages, self._offsets
        while self._wanted() and outages == self._link.outages:
            consumer.hold(_HOLD_S)
            if consumer.assigned is None:
                continue
            self._share, self._problem = consumer.assigned, None
            if self._offsets is not committed:
                committed = self._offsets
                if ours := {p: offset for p, offset in committed.items() if p in self._share}:
                    with suppress(Exception):
                        consumer.commit(ours)

    def _wanted(self) -> bool:
        return not self._closed.is_set() and time.monotonic() - self._asked_at < _ABANDONED_S
