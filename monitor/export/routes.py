"""What each path answers."""

from collections.abc import Callable
from http import HTTPStatus
from typing import NamedTuple
from urllib.parse import parse_qsl

from prometheus_client import CONTENT_TYPE_PLAIN_0_0_4

from monitor.export.exposition import Exposition
from monitor.export.live_view import live_view
from monitor.export.page import encode, page
from monitor.export.status import Status
from monitor.export.views import Data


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
        chosen = dict(parse_qsl(query))
        return live_view(self._status(), chosen.get("model"), chosen.get("window"))


def _probe(quality: str, problem: str | None) -> Response:
    if problem is None:
        return Response(HTTPStatus.OK, f"{quality}\n".encode())
    return Response(HTTPStatus.SERVICE_UNAVAILABLE, f"not {quality}: {problem}\n".encode())
