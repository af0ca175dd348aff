"""Settings to a client."""

import re
from importlib import import_module
from importlib.util import find_spec
from typing import cast

from monitor.errors import InputError
from monitor.kafka.client import Client
from monitor.kafka.cluster import Cluster
from monitor.kafka.driver import Driver
from monitor.kafka.link import Link
from monitor.kafka.settings import ClientName, KafkaSettings

_MODULES = {"kafka-python": "kafka_python", "librdkafka": "librdkafka"}

# Counting each event once rests on these.
_RESERVED = {
    "acks",
    "allow.auto.create.topics",
    "auto.offset.reset",
    "bootstrap.servers",
    "enable.auto.commit",
    "enable.idempotence",
    "enable.partition.eof",
    "group.id",
    "isolation.level",
    "transactional.id",
}


def client_name(settings: KafkaSettings) -> ClientName:
    """The library that these settings mean here."""
    fast = find_spec("confluent_kafka") is not None
    if settings.client == "auto":
        return "librdkafka" if fast else "kafka-python"
    if settings.client == "librdkafka" and not fast:
        raise InputError(
            "kafka.client: librdkafka is not installed. "
            "Install skewd with its [fast] extra, or write `client: auto`"
        )
    return settings.client


def connect(settings: KafkaSettings) -> Client:
    """Does no I/O. Options that the library would not take raise `InputError`."""
    name = client_name(settings)
    driver = cast(Driver, import_module(f"monitor.kafka.{_MODULES[name]}"))
    for option, value in settings.options.items():
        if "_" in option:
            raise InputError(f"kafka.options: write {option} as {option.replace('_', '.')}")
        if option in _RESERVED:
            raise InputError(f"kafka.options: skewd sets {option} itself. Remove it")
        if option.endswith("timeout.ms") and not re.fullmatch(r"[1-9][0-9]{2,8}", str(value)):
            raise InputError(f"kafka.options: {option} must be 100 or more milliseconds")
        if not driver.accepts(option, value):
            raise InputError(
                f"kafka.options: {name} has no option {option}, or does not take this value for "
                "it. Correct it, or pick the other library with kafka.client"
            )
    return Cluster(driver, Link(settings))
