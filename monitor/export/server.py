"""The HTTP server. Each connection has a thread, so that a slow client holds up no other."""

import errno
import gzip
import logging
import re
import socket
import socketserver
import ssl
import sys
import threading
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from dataclasses import dataclass
from http import HTTPStatus
from http.server import BaseHTTPRequestHandler
from pathlib import Path
from typing import Any, NamedTuple
from urllib.parse import parse_qsl

from prometheus_client import CONTENT_TYPE_PLAIN_0_0_4
from prometheus_client.exposition import gzip_accepted

from monitor.errors import InputError
from monitor.export.exposition import Exposition
from monitor.export.live_view import live_view
from monitor.export.page import encode, page
from monitor.export.status import Status
from monitor.export.views import Data

log = logging.getLogger(__name__)

MAX_CONNECTIONS = 128  # one more closes the connection that has been quiet for longest
QUIET_TIMEOUT_S = 90
MAX_UNSENT_BYTES = 16_000_000  # beyond it the quietest readers are cut off, down to two
_CHUNK_BYTES = 65_536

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


def serve(listen: Listen, status: Callable[[], Status]) -> "Server":
    """Start serving in a thread. `status` is called for each request, on other threads."""
    try:
        return Server(listen, Routes(status))
    except OSError as error:
        fix = (
            "stop the program that holds the port, or choose another"
            if error.errno == errno.EADDRINUSE
            else "choose an address of this machine and a port that you may use"
        )
        raise InputError(
            f"cannot listen on {listen} ({error.strerror}): {fix}, "
            "with --listen or `listen` in the config"
        ) from error


class Response(NamedTuple):
    code: HTTPStatus
    body: bytes
    content_type: str = "text/plain; charset=utf-8"


class Routes:
    def __init__(self, status: Callable[[], Status]) -> None:
        self._status = status
        self._exposition = Exposition()

    def get(self, target: str) -> Response:
        path, _, query = target.partition("?")
        match path:
            case "/metrics":
                scrape = self._exposition.scrape(self._status())
                return Response(HTTPStatus.OK, scrape, CONTENT_TYPE_PLAIN_0_0_4)
            case "/-/healthy":
                return _probe("healthy", None if self._status().healthy else "the loop is stuck")
            case "/-/ready":
                return _probe("ready", self._status().problem)
            case "/":
                return Response(HTTPStatus.OK, page(self._view(query)), "text/html; charset=utf-8")
            case "/status.json":
                return Response(HTTPStatus.OK, encode(self._view(query)), "application/json")
        return Response(HTTPStatus.NOT_FOUND, b"not found: try /, /metrics, /-/healthy, /-/ready\n")

    def _view(self, query: str) -> Data:
        return live_view(self._status(), dict(parse_qsl(query)))


def _probe(quality: str, problem: str | None) -> Response:
    if problem is None:
        return Response(HTTPStatus.OK, f"{quality}\n".encode())
    return Response(HTTPStatus.SERVICE_UNAVAILABLE, f"not {quality}: {problem}\n".encode())


class Server(socketserver.ThreadingTCPServer):
    allow_reuse_address = True
    daemon_threads = True
    request_queue_size = MAX_CONNECTIONS

    def __init__(self, listen: Listen, routes: Routes) -> None:
        self.routes = routes
        self._certificate = listen.tls_cert and Certificate(listen.tls_cert, listen.tls_key)
        # The longest quiet first, with the size of the answer that each is being sent.
        self._connections: dict[socket.socket, int] = {}
        # One at a time and in one thread's heap, however many ask at once.
        self.answers = ThreadPoolExecutor(1, "answers")
        self._lock = threading.Lock()
        if ":" in listen.host or (not listen.host and socket.has_dualstack_ipv6()):
            self.address_family = socket.AF_INET6
        super().__init__((listen.host, listen.port), _Handler)
        self._thread = threading.Thread(
            target=self.serve_forever, args=(0.2,), name="http", daemon=True
        )
        self._thread.start()

    @property
    def port(self) -> int:
        return int(self.server_address[1])

    @property
    def alive(self) -> bool:
        return self._thread.is_alive()

    def close(self) -> None:
        self.shutdown()
        self.server_close()
        with self._lock:
            self._hang_up(list(self._connections))
        self.answers.shutdown(wait=False)

    def server_bind(self) -> None:
        if self.address_family == socket.AF_INET6:
            self.socket.setsockopt(socket.IPPROTO_IPV6, socket.IPV6_V6ONLY, False)
        super().server_bind()

    def get_request(self) -> tuple[socket.socket, Any]:
        connection, address = self.socket.accept()
        if self._certificate:  # the handshake waits for the connection's own thread
            connection = self._certificate.context().wrap_socket(
                connection, server_side=True, do_handshake_on_connect=False
            )
        self.heard_from(connection)
        return connection, address

    def heard_from(self, connection: socket.socket, holding_bytes: int = 0) -> None:
        with self._lock:
            self._connections.pop(connection, None)
            self._connections[connection] = holding_bytes
            self._hang_up(list(self._connections)[:-MAX_CONNECTIONS])
            for quietest in [each for each, size in self._connections.items() if size][:-2]:
                if sum(self._connections.values()) > MAX_UNSENT_BYTES:
                    self._hang_up([quietest])

    def shutdown_request(self, request: Any) -> None:
        with self._lock:
            self._connections.pop(request, None)
        super().shutdown_request(request)

    def handle_error(self, request: Any, client_address: Any) -> None:
        if not isinstance(sys.exception(), OSError):  # clients come and go
            log.exception("an HTTP connection failed")

    def _hang_up(self, connections: list[socket.socket]) -> None:
        for connection in connections:
            del self._connections[connection]
            with suppress(OSError):  # beneath TLS, whose state is the other thread's
                socket.socket.shutdown(connection, socket.SHUT_RDWR)


class _Handler(BaseHTTPRequestHandler):
    server: Server
    protocol_version = "HTTP/1.1"
    timeout = QUIET_TIMEOUT_S
    disable_nagle_algorithm = True

    def do_GET(self) -> None:
        self.server.heard_from(self.connection)
        compress = gzip_accepted(self.headers.get("Accept-Encoding", ""))
        if self.path.startswith("/-/"):  # a probe must not wait behind scrapes
            code, body, content_type = self._answer(compress)
        else:
            code, body, content_type = self.server.answers.submit(self._answer, compress).result()
        self.send_response(code)
        if compress:
            self.send_header("Content-Encoding", "gzip")
        self.send_header("Content-Type", content_type)
        self.send_header("Content-Length", str(len(body)))
        self.send_header("Cache-Control", "no-store")
        self.send_header("X-Content-Type-Options", "nosniff")
        self.end_headers()
        for start in range(0, len(body) if self.command == "GET" else 0, _CHUNK_BYTES):
            self.server.heard_from(self.connection, len(body))
            self.wfile.write(body[start : start + _CHUNK_BYTES])
        self.server.heard_from(self.connection)

    def _answer(self, compress: bool) -> Response:
        try:
            response = self.server.routes.get(self.path)
        except Exception:
            log.exception("an HTTP request failed")
            response = Response(HTTPStatus.INTERNAL_SERVER_ERROR, b"see the log\n")
        return response._replace(body=gzip.compress(response.body, 1)) if compress else response

    do_HEAD = do_GET

    def version_string(self) -> str:
        return "skewd"

    def log_message(self, format: str, *args: Any) -> None:
        """Scrapes and probes would drown the log."""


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
