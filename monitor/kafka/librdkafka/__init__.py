"""The driver for librdkafka, through confluent-kafka."""

from monitor.kafka.librdkafka.admin import Admin
from monitor.kafka.librdkafka.config import accepts
from monitor.kafka.librdkafka.fetcher import Fetcher
from monitor.kafka.librdkafka.seat import GroupConsumer
from monitor.kafka.librdkafka.sender import Sender

__all__ = ["Admin", "Fetcher", "GroupConsumer", "Sender", "accepts"]
