"""Writing messages."""

from collections.abc import Sequence

from confluent_kafka import (
    KafkaError,
    KafkaException,
    Producer,
)

from monitor.kafka.client import Outgoing
from monitor.kafka.librdkafka.config import config_of
from monitor.kafka.link import Link


class Sender:
    def __init__(self, link: Link) -> None:
        self._timeout_s = 2 * link.timeout_s
        self._producer = Producer(config_of(link, {"enable.idempotence": True}))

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
