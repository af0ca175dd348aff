"""Messages onto topics: a backlog at once, or live for a while."""

import threading
import time
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from itertools import cycle

import numpy as np
from confluent_kafka import Producer

from benchmarks.speed.floor import PARTITIONS


def now_ms() -> int:
    return time.time_ns() // 1_000_000


def spread(start_ms: int, end_ms: int, count: int) -> list[int]:
    return np.linspace(start_ms, end_ms, count, endpoint=False, dtype=np.int64).tolist()


class Traffic:
    """Each topic gets the same messages, spread over its partitions in turn."""

    def __init__(
        self,
        bootstrap: str,
        topics: list[str],
        values: list[bytes],
        partitions: int = PARTITIONS,
        atomic: bool = False,
        ending: Callable[[int], bytes] = lambda _: b"",
    ) -> None:
        """With `atomic`, each `send` is a transaction, so that its messages appear at once."""
        config = {"bootstrap.servers": bootstrap, "enable.idempotence": True}
        if atomic:
            config |= {"transactional.id": topics[0], "transaction.timeout.ms": 600_000}
        self._producer, self._atomic = Producer(config | {"linger.ms": 20, "log_level": 3}), atomic
        if atomic:
            self._producer.init_transactions(60)
        self._topics, self._values, self._partitions = topics, cycle(values), partitions
        self._ending = ending  # of a message, from its time
        self.sent = 0  # to each topic

    def send(self, stamps_ms: Iterable[int]) -> None:
        if self._atomic:
            self._producer.begin_transaction()
        for stamp, value in zip(stamps_ms, self._values, strict=False):
            for topic in self._topics:
                self._produce(topic, value + self._ending(stamp), stamp)
            self.sent += 1
        self._producer.flush(300)
        if self._atomic:
            self._producer.commit_transaction(60)

    def _produce(self, topic: str, value: bytes, stamp: int) -> None:
        partition = self.sent % self._partitions
        try:
            self._producer.produce(topic, value, partition=partition, timestamp=stamp)
        except BufferError:
            self._producer.flush(300)
            self._producer.produce(topic, value, partition=partition, timestamp=stamp)

    @contextmanager
    def live(self, owed: Callable[[float], float]) -> Iterator[None]:
        """Meanwhile keep `owed(seconds since now)` more messages sent, stamped as they go."""
        stop, before, started = threading.Event(), self.sent, time.monotonic()

        def run() -> None:
            while not stop.wait(0.02):
                due = int(owed(time.monotonic() - started)) - (self.sent - before)
                self.send([now_ms()] * min(due, 5000))

        (thread := threading.Thread(target=run)).start()
        try:
            yield
        finally:
            stop.set()
            thread.join()
