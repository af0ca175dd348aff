"""How to reach Kafka, as it is written under `kafka:` in the config."""

from pathlib import Path
from typing import Literal

import msgspec

ClientName = Literal["kafka-python", "librdkafka"]
Option = str | int | float | bool


class Block(msgspec.Struct, frozen=True, forbid_unknown_fields=True):
    """Any value here may be a secret, so none is ever shown."""

    def __repr__(self) -> str:
        return f"{type(self).__name__}(...)"

    def __rich_repr__(self) -> list[tuple[str, object]]:
        return []


class Tls(Block, frozen=True):
    ca_file: Path | None = None  # the system's authorities by default
    cert_file: Path | None = None  # for mutual TLS
    key_file: Path | None = None
    key_password: str | None = None
    verify_hostname: bool = True


class Sasl(Block, frozen=True):
    mechanism: Literal["PLAIN", "SCRAM-SHA-256", "SCRAM-SHA-512", "OAUTHBEARER"]
    username: str | None = None
    password: str | None = None
    # OAUTHBEARER: OAuth's client credentials grant, or a file that something else keeps fresh.
    token_url: str | None = None
    client_id: str | None = None
    client_secret: str | None = None
    scope: str | None = None
    token_file: Path | None = None
    extensions: dict[str, str] = {}


class KafkaSettings(Block, frozen=True):
    bootstrap_servers: tuple[str, ...]
    client: Literal["auto", ClientName] = "auto"
    tls: Tls | None = None
    sasl: Sasl | None = None
    options: dict[str, Option] = {}  # for the client, by Kafka's dotted names

    @property
    def security_protocol(self) -> str:
        return ("SASL_" if self.sasl else "") + ("SSL" if self.tls else "PLAINTEXT")
