"""The floor: a client library's fetch, and a typed parse that keeps nothing. Run as a process."""

import gc
import sys
import time
from collections import deque
from collections.abc import Callable, Iterator
from operator import attrgetter

import msgspec

from benchmarks.speed.formats import Shape, parser

PARTITIONS = 4
_DEADLINE_S = 900


class Job(msgspec.Struct):
    bootstrap: str
    topic: str
    client: str
    messages: int
    shape: Shape


class Done(msgspec.Struct):
    messages: int
    cpu_s: float


def _librdkafka(job: Job) -> Iterator[list[bytes]]:
    from confluent_kafka import Consumer, Message, TopicPartition

    consumer = Consumer(
        {
            "bootstrap.servers": job.bootstrap,
            "group.id": "floor",
            "enable.auto.commit": False,
            "enable.auto.offset.store": False,
            "fetch.queue.backoff.ms": 10,
            "queued.max.messages.kbytes": 8192,
        }
    )
    consumer.assign([TopicPartition(job.topic, number, 0) for number in range(PARTITIONS)])
    yield []
    most = max(100, 250_000 // (job.shape.rows * (job.shape.features + job.shape.unused)))
    most = 1000 if job.shape.holds else most
    while True:
        yield list(map(Message.value, consumer.consume(most, 0.1)))


def _kafka_python(job: Job) -> Iterator[list[bytes]]:
    from kafka import KafkaConsumer, TopicPartition

    consumer = KafkaConsumer(bootstrap_servers=job.bootstrap, metrics_enabled=False)
    consumer.assign(partitions := [TopicPartition(job.topic, n) for n in range(PARTITIONS)])
    for partition in partitions:
        consumer.seek(partition, 0)
    yield []
    while True:
        for records in consumer.poll(100, 20_000).values():
            yield list(map(attrgetter("value"), records))


def measure(job: Job, handle: Callable[[list[bytes]], object], window: int = 1) -> None:
    """Print what it costs to read the messages and hand them on, at least `window` at a time."""
    batches = (_librdkafka if job.client == "librdkafka" else _kafka_python)(job)
    held = next(batches)  # set-up is not counted, here or for skewd
    gc.freeze()
    gc.set_threshold(100_000)
    started, deadline, messages = time.process_time(), time.monotonic() + _DEADLINE_S, 0
    while messages < job.messages and time.monotonic() < deadline:
        held += next(batches)[: job.messages - messages - len(held)]
        if len(held) >= min(window, job.messages - messages):
            handle(held)
            messages, held = messages + len(held), []
    print(msgspec.json.encode(Done(messages, time.process_time() - started)).decode())


if __name__ == "__main__":
    job = msgspec.json.decode(sys.argv[1], type=Job)
    parse = parser(job.shape)
    measure(job, lambda values: deque(map(parse, values), 0))
