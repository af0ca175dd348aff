"""Our settings in the library's terms."""

import re
from collections.abc import Mapping
from typing import Any

from confluent_kafka import (
    KafkaError,
    KafkaException,
    Producer,
    TopicPartition,
)

from monitor.kafka.client import Partition
from monitor.kafka.link import Link

MISSING = {
    KafkaError.UNKNOWN_TOPIC_OR_PART,
    KafkaError._UNKNOWN_TOPIC,
    KafkaError._UNKNOWN_PARTITION,
}
CONSUMER = {"enable.auto.commit": False, "enable.auto.offset.store": False}


def accepts(option: str, value: object) -> bool:
    try:
        Producer({option: value, "log_level": 0})  # with no broker to connect to
    except KafkaException as error:
        # Other complaints are about the options that must come with this one.
        return not re.match(
            "No such|Invalid|Expected|Configuration prop|Unsupported", error.args[0].str()
        )
    except (TypeError, ValueError):
        return False
    return True


def config_of(link: Link, own: Mapping[str, object]) -> dict[str, Any]:
    config: dict[str, Any] = {
        "bootstrap.servers": ",".join(link.settings.bootstrap_servers),
        "client.id": "skewd",
        "security.protocol": link.settings.security_protocol,
        "allow.auto.create.topics": False,
        "reconnect.backoff.max.ms": 2000,
        "socket.keepalive.enable": True,
        "enable.metrics.push": False,
        "log_level": 0,
        "error_cb": link.hear,
    }
    if tls := link.settings.tls:
        config |= {
            "ssl.ca.location": tls.ca_file,
            "ssl.certificate.location": tls.cert_file,
            "ssl.key.location": tls.key_file or tls.cert_file,
            "ssl.key.password": tls.key_password,
            "ssl.endpoint.identification.algorithm": "https" if tls.verify_hostname else "none",
        }
    if sasl := link.settings.sasl:
        config |= {
            "sasl.mechanism": sasl.mechanism,
            "sasl.username": sasl.username,
            "sasl.password": sasl.password,
        }
    if tokens := link.tokens:

        def token(_: str) -> tuple[str, float, str, dict[str, str]]:
            current = tokens.current()
            return current.value, current.expires_at, "skewd", tokens.extensions

        config["oauth_cb"] = token
    config |= {**own, **link.settings.options}
    return {key: value for key, value in config.items() if value is not None}


def at_offsets(offsets: Mapping[Partition, int]) -> list[TopicPartition]:
    return [TopicPartition(*partition, int(offset)) for partition, offset in offsets.items()]
