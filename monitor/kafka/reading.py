"""A `Reader` on either library.

The positions are kept here, and move only when `poll` returns. Whatever goes wrong below, a new
connection starts from them, so no message is skipped or given twice.
"""

import time
from collections.abc import Collection, Mapping
from contextlib import suppress

from monitor.errors import Unavailable
from monitor.kafka.client import MOST_MESSAGES, Messages, Partition
from monitor.kafka.driver import Driver, Fetcher
from monitor.kafka.link import Link

_FIRST_MESSAGES = 32  # until their size is known
_OUT_OF_RANGE_RETRY_S = 2.0


class Reading:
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
        except Unavailable:
            self.close()
            raise
        self._positions.update(fetched.positions)
        for partition in fetched.out_of_range:
            self._retry_at[partition] = time.monotonic() + _OUT_OF_RANGE_RETRY_S
        if fetched.batches:
            fitting = int(self._fetcher.batch_bytes / _mean_bytes(fetched.batches))
            self._most = max(1, min(fitting, MOST_MESSAGES))
        return fetched.batches

    def positions(self) -> dict[Partition, int]:
        return dict(self._positions)

    def close(self) -> None:
        fetcher, self._fetcher = self._fetcher, None
        self._running: set[Partition] = set()
        if fetcher:
            with suppress(Exception):
                fetcher.close()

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
