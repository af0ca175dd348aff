"""What a client library's driver must do, and the words for its failures.

A driver raises whatever its library raises, and the caller then closes it and makes a new one. The
library's own text may quote a secret or a message, so it only ever picks one of our sentences.
"""

import re
import time
from collections import deque
from collections.abc import Collection, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field
from typing import NamedTuple, Protocol

from monitor.errors import Unavailable
from monitor.kafka.client import Messages, Outgoing, Partition, TopicUnavailable
from monitor.kafka.settings import KafkaSettings
from monitor.kafka.tokens import Tokens

TIMEOUT_MS = 5000

_REFUSALS = {
    r"policy.?violation|invalid.?config": (
        "the cluster does not allow its settings. Create it yourself, with one partition, "
        "cleanup.policy=delete and the longest retention that is allowed"
    ),
    r"invalid.?replication": "too few brokers are up for the default replication factor",
    r"invalid.?topic|topic_exception": "its name is not allowed, or collides with another's",
    r"not.?enough.?replicas": "fewer replicas are in sync than its min.insync.replicas",
    r"invalid.?record|corrupt.?record|invalid_msg": "it is compacted: set cleanup.policy=delete",
}
# The first that matches is the cause.
_CAUSES = {
    r"unsupported.?sasl.?mechanism": "does not offer this SASL mechanism: check sasl.mechanism",
    r"illegal.?sasl.?state|not valid in current SASL state": (
        "does not use SASL on this port: check the port, or remove kafka.sasl"
    ),
    r"authentication.?(failed|error)|failed to authenticate|invalid_token": (
        "refused the credentials: check kafka.sasl"
    ),
    r"certificate.required|bad.certificate|unknown.ca|certificate.unknown": (
        "wants a client certificate that it trusts: check tls.cert_file and tls.key_file"
    ),
    r"certificate.verify.failed": (
        "has a TLS certificate that is not trusted, has expired or is for another host: "
        "check tls.ca_file and the broker's name"
    ),
    r"ssl.handshake|handshake failed|ssl\.\w+\.location": (
        "failed the TLS handshake: check that this port uses TLS, and the files in kafka.tls"
    ),
    r"resolve|DNS|name or service": (
        "has a host name that does not resolve: check bootstrap_servers and the names that the "
        "brokers advertise"
    ),
    r"connection refused|ECONNREFUSED": (
        "refused the connection: check that it is running, and the addresses that it advertises"
    ),
    r"disconnected|connection reset|InvalidReceive|Invalid response|ALL_BROKERS_DOWN": (
        "closed the connection: it {closing}, or is restarting"
    ),
    r"too.?large": "refused a message as too large: raise the topic's max.message.bytes",
    r"timed.?out|timeout|NodeNotReady|_TRANSPORT": (
        "did not answer in time: check that it is running, and the addresses that it advertises"
    ),
}


def denied(right: str, topics: Collection[str]) -> TopicUnavailable:
    text = "Kafka denies access to topic {!r}: grant this user {} on it"
    return TopicUnavailable("denied", {t: text.format(t, right) for t in sorted(topics)})


def unreadable(partition: Partition, error: str) -> TopicUnavailable:
    text = f"partition {partition.number} of topic {partition.topic!r} cannot be read ({error})"
    return TopicUnavailable("unreadable", {partition.topic: f"{text}: check its broker's disk"})


class Link:
    def __init__(self, settings: KafkaSettings) -> None:
        self.settings = settings
        self.timeout_ms = int(settings.options.get("request.timeout.ms", TIMEOUT_MS))
        self.timeout_s = self.timeout_ms / 1000
        sasl = settings.sasl
        self.tokens = Tokens(sasl) if sasl and sasl.on_the_wire == "OAUTHBEARER" else None
        self.outages = 0  # that have ended. Brokers may have moved, so connections start anew.
        self._heard: deque[tuple[float, str]] = deque(maxlen=100)

    def hear(self, complaint: object) -> None:
        """Libraries raise a bare timeout, and tell its cause only to a log or a callback."""
        self._heard.append((time.monotonic(), repr(complaint)))

    @contextmanager
    def explained(self, right: str, topics: Collection[str], group_id: str = "") -> Iterator[None]:
        """Raise any failure as `Unavailable`. The work needs that right on those topics."""
        started = time.monotonic()
        try:
            if self.tokens:
                self.tokens.current()  # fails more clearly here than inside a library
            yield
        except Unavailable:
            raise
        except Exception as error:
            text = f"{type(error).__name__} {error!r}"
            if re.search(r"group.?authorization", text, re.I):
                problem = f"Kafka denies access to group {group_id!r}: grant this user Read on it"
                raise Unavailable(problem) from None
            if re.search(r"(topic|cluster).?authorization", text, re.I) and topics:
                raise denied(right, topics) from None
            if right in ("Create", "Write") and (refusal := _cause(text, _REFUSALS)):
                problems = {topic: f"Kafka refuses topic {topic!r}: {refusal}" for topic in topics}
                raise TopicUnavailable("denied", problems) from None
            heard = [complaint for at, complaint in list(self._heard) if at >= started]
            servers = ",".join(self.settings.bootstrap_servers)
            cause = _cause(" ".join([text, *heard]), _CAUSES) or f"failed with {_name(error)}"
            cause = cause.format(closing=self._reasons_to_close())
            raise Unavailable(f"Kafka at {servers} {cause}") from None

    def _reasons_to_close(self) -> str:
        """Over TLS, kafka-python can lose a refusal that arrives together with the close."""
        sasl, tls = self.settings.sasl, self.settings.tls
        login = "refused the credentials in kafka.sasl" if sasl else "needs kafka.sasl"
        return login if tls else f"needs kafka.tls, {login}"


def _cause(text: str, causes: Mapping[str, str]) -> str | None:
    return next((cause for sign, cause in causes.items() if re.search(sign, text, re.I)), None)


def _name(error: Exception) -> str:
    code = re.search(r"KafkaError\{(?:FATAL,)?code=(\w+)", repr(error))
    return code[1] if code else type(error).__name__


EARLIEST, LATEST = -2, -1  # in place of a timestamp, as in Kafka's protocol

# The broker answers a fetch when it has this much or has waited this long, so that a trickle
# comes in a few batches a second.
FETCH_MIN_BYTES = 256 << 10
FETCH_WAIT_MS = 250
FETCH_MAX_BYTES = 2 << 20
SESSION_TIMEOUT_MS = 10_000
NEW_PARTITIONS_CHECK_MS = 5000
# Senders are not idempotent, which on MSK needs a right on the whole cluster. The store passes
# over what a retry repeats, and one request at a time keeps the order.
SEND_RETRIES = 3


def partition_fetch_bytes(partitions: int) -> int:
    """Every paused partition may hold one fetch, so many partitions get smaller ones."""
    return max(64 << 10, min(1 << 20, (32 << 20) // partitions))


def heartbeat_ms(link: Link) -> int:
    """Members learn of a rebalance from a heartbeat."""
    return int(link.settings.options.get("session.timeout.ms", SESSION_TIMEOUT_MS)) // 10


@dataclass
class Fetched:
    batches: list[Messages] = field(default_factory=list)
    positions: dict[Partition, int] = field(default_factory=dict)  # those that may have moved
    out_of_range: list[Partition] = field(default_factory=list)
    too_large: dict[Partition, int] = field(default_factory=dict)  # where the batch starts


class Described(NamedTuple):
    topic_id: str
    leaders: list[int]  # a broker's id for each partition; negative where there is none


class Admin(Protocol):
    def describe(self, topics: Collection[str]) -> dict[str, Described]:
        """Those that exist."""

    def offsets(
        self, partitions: Collection[Partition], timestamp_ms: int, committed: bool = True
    ) -> dict[Partition, int]:
        """Negative where there is none."""

    def create(self, topic: str, partitions: int, config: Mapping[str, str]) -> None: ...

    def commit(self, group_id: str, offsets: Mapping[Partition, int]) -> None: ...

    def close(self) -> None: ...


class Sender(Protocol):
    def send(self, topic: str, messages: Sequence[Outgoing]) -> None: ...

    def close(self) -> None: ...


class Fetcher(Protocol):
    batch_bytes: int  # what one fetch should aim for

    def pause(self, partitions: Collection[Partition]) -> None: ...

    def resume(self, positions: Mapping[Partition, int]) -> None: ...

    def fetch(self, most: int, timeout_s: float) -> Fetched: ...

    def close(self) -> None: ...


class GroupConsumer(Protocol):
    assigned: frozenset[Partition] | None  # None until the group has answered

    def hold(self, timeout_s: float) -> None:
        """Take part in the group for that long."""

    def commit(self, offsets: Mapping[Partition, int]) -> None: ...

    def close(self) -> None: ...


class Driver(Protocol):
    """A library's module."""

    def accepts(self, option: str, value: object) -> bool: ...

    def Admin(self, link: Link) -> Admin: ...

    def Sender(self, link: Link) -> Sender: ...

    def Fetcher(self, link: Link, positions: Mapping[Partition, int], eager: bool) -> Fetcher:
        """With every partition paused."""

    def GroupConsumer(
        self, link: Link, group_id: str, topics: Collection[str]
    ) -> GroupConsumer: ...
