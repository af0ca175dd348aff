"""Messages onto topics: a backlog at once, or live for a while."""

import threading
import time
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from itertools import cycle

from confluent_kafka import Producer

from benchmarks.speed.floor import PARTITIONS


class Traffic:
    """Each topic gets the same messages, spread over its partitions in turn."""

    def __init__(
        self, bootstrap: str, topics: list[str], values: list[bytes], partitions: int = PARTITIONS
    ) -> None:
        config = {"bootstrap.servers": bootstrap, "enable.idempotence": True}
        self._producer = Producer(config | {"linger.ms": 20})
        self._topics, self._values, self._partitions = topics, cycle(values), partitions
        self.sent = 0  # to each topic

    def send(self, stamps_ms: Iterable[int]) -> None:
        for stamp, value in zip(stamps_ms, self._values, strict=False):
            for topic in self._topics:
                self._produce(topic, value, stamp)
            self.sent += 1
        self._producer.flush(300)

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
                self.send([time.time_ns() // 1_000_000] * min(due, 5000))

        (thread := threading.Thread(target=run)).start()
        try:
            yield
        finally:
            stop.set()
            thread.join()
