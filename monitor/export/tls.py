"""The HTTP port's certificate, read again when it is renewed."""

import logging
import ssl
from pathlib import Path

from monitor.errors import InputError

log = logging.getLogger(__name__)


class Certificate:
    def __init__(self, cert: Path, key: Path | None) -> None:
        self._cert, self._key = cert, key or cert
        self._loaded = self._versions()
        self._context = self._load()

    def context(self) -> ssl.SSLContext:
        if (versions := self._versions()) != self._loaded:
            self._loaded = versions
            try:
                self._context = self._load()
            except InputError as error:
                log.warning("keeping the old certificate: %s", error)
        return self._context

    def _versions(self) -> list[int] | None:
        try:
            return [path.stat().st_mtime_ns for path in (self._cert, self._key)]
        except OSError:
            return None

    def _load(self) -> ssl.SSLContext:
        context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
        try:
            # With no password at all, OpenSSL would stop and ask for one on the terminal.
            context.load_cert_chain(self._cert, self._key, password="")
        except OSError as error:
            raise InputError(
                f"cannot serve TLS with {self._cert} and {self._key} ({error.strerror}): "
                "give a PEM certificate and its own unencrypted PEM key"
            ) from error
        return context
