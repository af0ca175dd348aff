"""How to reach Kafka, as it is written under `kafka:` in the config."""

import re
from pathlib import Path
from typing import Literal

import msgspec

from monitor.errors import InputError

ClientName = Literal["kafka-python", "librdkafka"]
Option = str | int | float | bool

_SERVER = re.compile(r"(?:\[[0-9A-Fa-f:.]+\]|[\w.-]+)(?::(\d{1,5}))?", re.ASCII)
_LOGIN = ("username", "password")
_GRANT = ("token_url", "client_id", "client_secret")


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

    def __post_init__(self) -> None:
        if (self.key_file or self.key_password) and not self.cert_file:
            raise InputError("a key needs its certificate: add `cert_file`")


class Sasl(Block, frozen=True):
    mechanism: Literal["PLAIN", "SCRAM-SHA-256", "SCRAM-SHA-512", "OAUTHBEARER", "AWS_MSK_IAM"]
    username: str | None = None
    password: str | None = None
    # OAUTHBEARER: OAuth's client credentials grant, or a file that something else keeps fresh.
    token_url: str | None = None
    client_id: str | None = None
    client_secret: str | None = None
    scope: str | None = None
    token_file: Path | None = None
    extensions: dict[str, str] = {}
    region: str | None = None  # AWS_MSK_IAM, which takes AWS's usual credentials

    def __post_init__(self) -> None:
        needed: tuple[str, ...] = _LOGIN
        optional: tuple[str, ...] = ()
        if self.mechanism == "OAUTHBEARER":
            needed = ("token_file",) if self.token_file else _GRANT
            optional = ("extensions",) if self.token_file else ("extensions", "scope")
        elif self.mechanism == "AWS_MSK_IAM":
            needed = ("region",)
        given = [name for name in self.__struct_fields__[1:] if getattr(self, name)]
        if absent := [name for name in needed if name not in given]:
            other = ", or else `token_file`" if needed == _GRANT else ""
            raise InputError(f"{self.mechanism} needs `{'` and `'.join(absent)}`{other}")
        if unused := [name for name in given if name not in needed + optional]:
            raise InputError(f"`{unused[0]}` does not go with `{needed[0]}`: remove it")
        if self.token_url and not re.fullmatch(r"https?://[\w.:\[\]-]+(/[!-~]*)?", self.token_url):
            raise InputError("`token_url` must be like https://host/path, with no credentials")
        if self.region and not re.fullmatch(r"[a-z]+(-[a-z]+)+-\d+", self.region):
            raise InputError("`region` must be like eu-west-1")

    @property
    def on_the_wire(self) -> str:
        """The mechanism that the broker is offered."""
        return "OAUTHBEARER" if self.region else self.mechanism


class KafkaSettings(Block, frozen=True):
    bootstrap_servers: tuple[str, ...]
    client: Literal["auto", ClientName] = "auto"
    tls: Tls | None = None
    sasl: Sasl | None = None
    options: dict[str, Option] = {}  # for the client, by Kafka's dotted names

    def __post_init__(self) -> None:
        servers = list(map(_SERVER.fullmatch, self.bootstrap_servers))
        if not servers or not all(s and 0 < int(s[1] or 9092) <= 65535 for s in servers):
            raise InputError(
                "write each of the bootstrap servers as HOST:PORT, like localhost:9092, "
                "with no protocol in front"
            )

    @property
    def security_protocol(self) -> str:
        return ("SASL_" if self.sasl else "") + ("SSL" if self.tls else "PLAINTEXT")
