"""Writing messages."""

from collections.abc import Sequence

from kafka import KafkaProducer

from monitor.kafka.client import Outgoing
from monitor.kafka.kafka_python.config import opened
from monitor.kafka.link import Link


class Sender:
    def __init__(self, link: Link) -> None:
        self._timeout_s = 2 * link.timeout_s
        self._producer = opened(
            KafkaProducer, link, max_block_ms=link.timeout_ms, linger_ms=5, batch_size=256 << 10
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
        # `close` alone gives up while messages are waiting, and leaves a thread to send them later.
        self._producer._sender.force_close()
        self._producer.close(timeout=1)
