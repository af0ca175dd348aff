"""What the connections to one cluster share, and the words for their failures.

A library's own text may quote a secret or a message, so it only ever picks one of our sentences.
"""

import re
import time
from collections import deque
from collections.abc import Collection, Iterator
from contextlib import contextmanager

from monitor.errors import Unavailable
from monitor.kafka.settings import KafkaSettings
from monitor.kafka.tokens import Tokens

TIMEOUT_MS = 5000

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


class Denied(Unavailable):
    """The cluster answers, but a right is missing."""

    def __init__(self, right: str, kind: str, names: Collection[str]) -> None:
        quoted = ", ".join(map(repr, sorted(names)))
        super().__init__(f"Kafka denies access to {kind} {quoted}: grant this user {right} on it")


class Link:
    def __init__(self, settings: KafkaSettings) -> None:
        self.settings = settings
        self.timeout_ms = int(settings.options.get("request.timeout.ms", TIMEOUT_MS))
        self.timeout_s = self.timeout_ms / 1000
        sasl = settings.sasl
        self.tokens = Tokens(sasl) if sasl and sasl.mechanism == "OAUTHBEARER" else None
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
                raise Denied("Read", "group", [group_id]) from None
            if re.search(r"(topic|cluster).?authorization", text, re.I):
                raise Denied(right, "topic", topics) from None
            heard = [complaint for at, complaint in list(self._heard) if at >= started]
            servers = ",".join(self.settings.bootstrap_servers)
            cause = _cause(" ".join([text, *heard])) or f"failed with {_name(error)}"
            cause = cause.format(closing=self._reasons_to_close())
            raise Unavailable(f"Kafka at {servers} {cause}") from None

    def _reasons_to_close(self) -> str:
        """Over TLS, kafka-python can lose a refusal that arrives together with the close."""
        sasl, tls = self.settings.sasl, self.settings.tls
        login = "refused the credentials in kafka.sasl" if sasl else "needs kafka.sasl"
        return login if tls else f"needs kafka.tls, {login}"


def _cause(text: str) -> str | None:
    return next((cause for sign, cause in _CAUSES.items() if re.search(sign, text, re.I)), None)


def _name(error: Exception) -> str:
    code = re.search(r"KafkaError\{(?:FATAL,)?code=(\w+)", repr(error))
    return code[1] if code else type(error).__name__
