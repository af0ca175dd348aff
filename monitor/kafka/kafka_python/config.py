"""Our settings in the library's terms."""

import logging
import weakref
from collections.abc import Mapping
from typing import Any

import msgspec
from kafka import KafkaAdminClient, KafkaConsumer, KafkaProducer
from kafka.net.compat import KafkaNetClient
from kafka.net.sasl.oauth import AbstractTokenProvider
from kafka.structs import OffsetAndMetadata, TopicPartition

from monitor.kafka.client import Partition
from monitor.kafka.link import Link
from monitor.kafka.tokens import Tokens

_DEFAULTS = (
    KafkaAdminClient.DEFAULT_CONFIG | KafkaProducer.DEFAULT_CONFIG | KafkaConsumer.DEFAULT_CONFIG
)
_LINKS: weakref.WeakSet[Link] = weakref.WeakSet()


class _Complaints(logging.Handler):
    def emit(self, record: logging.LogRecord) -> None:
        for link in list(_LINKS):
            link.hear(record.args)


_log = logging.getLogger("kafka")
_log.addHandler(_Complaints())
_log.setLevel(logging.WARNING)
_log.propagate = False


def accepts(option: str, value: object) -> bool:
    try:
        _typed(option.replace(".", "_"), value)
    except (KeyError, msgspec.ValidationError):
        return False
    return True


def _typed(key: str, value: object) -> object:
    default = _DEFAULTS[key]
    kind = int if key.endswith("_bytes") else str if default is None else type(default)
    if kind not in (str, int, float, bool):
        raise KeyError(key)
    return msgspec.convert(value, kind, strict=False)


def opened(kind: Any, link: Link, **own: object) -> Any:
    networks = []

    def network(**config: object) -> Any:
        networks.append(client := KafkaNetClient(**config))
        client.cluster.config["allow_auto_create_topics"] = False  # the option never gets there
        return client

    options = {key.replace(".", "_"): value for key, value in link.settings.options.items()}
    config = _common(link) | own | {key: _typed(key, value) for key, value in options.items()}
    _LINKS.add(link)
    try:
        return kind(
            kafka_client=network, **{k: v for k, v in config.items() if k in kind.DEFAULT_CONFIG}
        )
    except BaseException:
        for client in networks:  # a failed bootstrap leaves its thread and sockets behind
            client.close()
        raise


def _common(link: Link) -> dict[str, object]:
    config: dict[str, object] = {
        "bootstrap_servers": list(link.settings.bootstrap_servers),
        "client_id": "skewd",
        "security_protocol": link.settings.security_protocol,
        "bootstrap_timeout_ms": link.timeout_ms,
        "request_timeout_ms": link.timeout_ms,
        "reconnect_backoff_ms": 200,
        "reconnect_backoff_max_ms": 2000,
        "metrics_enabled": False,
        "enable_auto_commit": False,
        "auto_offset_reset": "none",
    }
    if tls := link.settings.tls:
        config |= {
            "ssl_cafile": tls.ca_file,
            "ssl_certfile": tls.cert_file,
            "ssl_keyfile": tls.key_file,
            "ssl_password": tls.key_password or "",  # None would prompt on the terminal
            "ssl_check_hostname": tls.verify_hostname,
        }
    if sasl := link.settings.sasl:
        config |= {
            "sasl_mechanism": sasl.mechanism,
            "sasl_plain_username": sasl.username,
            "sasl_plain_password": sasl.password,
            "sasl_oauth_token_provider": link.tokens and _TokenProvider(link.tokens),
        }
    return config


class _TokenProvider(AbstractTokenProvider):  # type: ignore[misc]
    def __init__(self, tokens: Tokens) -> None:
        self._tokens = tokens

    def token(self) -> str:
        return self._tokens.current().value

    def extensions(self) -> dict[str, str]:
        return self._tokens.extensions


def committable(offsets: Mapping[Partition, int]) -> dict[Any, Any]:
    return {TopicPartition(*p): OffsetAndMetadata(int(at), "", -1) for p, at in offsets.items()}
