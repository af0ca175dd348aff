"""The driver for kafka-python."""

from monitor.kafka.kafka_python.admin import Admin
from monitor.kafka.kafka_python.config import accepts
from monitor.kafka.kafka_python.fetcher import Fetcher
from monitor.kafka.kafka_python.seat import GroupConsumer
from monitor.kafka.kafka_python.sender import Sender

__all__ = ["Admin", "Fetcher", "GroupConsumer", "Sender", "accepts"]
