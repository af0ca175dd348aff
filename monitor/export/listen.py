"""Where the HTTP server listens."""

import re
from dataclasses import dataclass
from pathlib import Path

from monitor.errors import InputError

_ADDRESS = re.compile(r"(?:\[([0-9A-Fa-f:.]+(?:%[\w.-]+)?)\]|([\w.-]*)):(\d{1,5})", re.ASCII)


@dataclass(frozen=True)
class Listen:
    host: str  # without brackets; empty for every interface
    port: int  # 0 picks a free one
    tls_cert: Path | None = None
    tls_key: Path | None = None

    def __str__(self) -> str:
        return f"[{self.host}]:{self.port}" if ":" in self.host else f"{self.host}:{self.port}"


def parse_listen(text: str) -> Listen:
    """Read `127.0.0.1:12774`, `[::1]:12774`, or `:12774` for every interface."""
    address = _ADDRESS.fullmatch(text.strip())
    if not address or int(address[3]) > 65535:
        raise InputError(
            f"{text!r} is not an address to listen on: write HOST:PORT with a port up to 65535, "
            "like 127.0.0.1:12774 or [::1]:12774, or :12774 for every interface"
        )
    return Listen(address[1] or address[2], int(address[3]))
