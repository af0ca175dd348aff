"""A `Member` on either library.

It has a thread of its own: kafka-python throws away a join that ends between two polls and starts
another, so short polls from the daemon's loop would keep a group rebalancing for ever.
"""

import threading
import time
from collections.abc import Collection, Mapping
from contextlib import closing, suppress

from monitor.errors import Unavailable
from monitor.kafka.client import Partition
from monitor.kafka.driver import Driver, GroupConsumer
from monitor.kafka.link import Link

_HOLD_S = 0.5
_RETRY_S = 2.0
_ABANDONED_S = 60.0  # a caller silent for this long is stuck, and its share goes to the others


class Membership:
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
                    ) as seat,
                ):
                    self._hold(seat)
            except Unavailable as error:
                self._problem = str(error)
                self._closed.wait(_RETRY_S)

    def _hold(self, seat: GroupConsumer) -> None:
        outages, committed = self._link.outages, self._offsets
        while self._wanted() and outages == self._link.outages:
            seat.hold(_HOLD_S)
            if seat.assigned is None:
                continue
            self._share, self._problem = seat.assigned, None
            if self._offsets is not committed:
                committed = self._offsets
                if ours := {p: offset for p, offset in committed.items() if p in self._share}:
                    with suppress(Exception):
                        seat.commit(ours)

    def _wanted(self) -> bool:
        return not self._closed.is_set() and time.monotonic() - self._asked_at < _ABANDONED_S
