"""How to reach a Schema Registry, as it is written under `schema_registry:` in the config."""

from pathlib import Path
from urllib.parse import urlsplit

from monitor.errors import InputError
from monitor.kafka.settings import Block


class RegistrySettings(Block, frozen=True):
    url: str
    username: str | None = None
    password: str | None = None
    token: str | None = None  # a bearer token, in place of the two above
    ca_file: Path | None = None  # the system's authorities by default
    cert_file: Path | None = None  # for mutual TLS
    key_file: Path | None = None
    key_password: str | None = None

    def __post_init__(self) -> None:
        if "@" in self.url:
            raise InputError("`url` holds credentials: move them to `username` and `password`")
        if not _is_web_address(self.url):
            raise InputError("`url` is not a registry's address: write one like https://host:8081")
        if (self.username is None) != (self.password is None):
            raise InputError("give both `username` and `password`, or neither")
        if self.token is not None and self.username is not None:
            raise InputError("give `token`, or `username` and `password`, and not both")
        if self.token is not None and not (self.token.isascii() and self.token.isprintable()):
            raise InputError("`token` must be one line of ASCII text")
        if self.key_file and not self.cert_file:
            raise InputError("`key_file` needs its `cert_file`")
        if (self.ca_file or self.cert_file) and urlsplit(self.url).scheme != "https":
            raise InputError("certificates are given, so `url` must start with https://")


def _is_web_address(url: str) -> bool:
    try:
        parts = urlsplit(url)
        usable = bool(parts.hostname) and parts.port != 0 and not (parts.query or parts.fragment)
    except ValueError:
        return False
    return usable and parts.scheme in ("http", "https") and url.isascii() and url.split() == [url]
