"""What each path answers."""

from collections.abc import Callable
from http import HTTPStatus
from typing import NamedTuple

from prometheus_client import CONTENT_TYPE_PLAIN_0_0_4

from monitor.export.exposition import Exposition
from monitor.export.status import Status


class Response(NamedTuple):
    code: HTTPStatus
    body: bytes
    content_type: str = "text/plain; charset=utf-8"


class Routes:
    def __init__(self, status: Callable[[], Status]) -> None:
        self._status = status
        self._exposition = Exposition()

    def get(self, target: str) -> Response:
        path, _, _query = target.partition("?")
        match path:
            case "/metrics":
                scrape = self._exposition.scrape(self._status())
                return Response(HTTPStatus.OK, scrape, CONTENT_TYPE_PLAIN_0_0_4)
            case "/-/healthy":
                return _probe("healthy", None if self._status().healthy else "the loop is stuck")
            case "/-/ready":
                return _probe("ready", self._status().problem)
        return Response(HTTPStatus.NOT_FOUND, b"not found: try /, /metrics, /-/healthy, /-/ready\n")


def _probe(quality: str, problem: str | None) -> Response:
    if problem is None:
        return Response(HTTPStatus.OK, f"{quality}\n".encode())
    return Response(HTTPStatus.SERVICE_UNAVAILABLE, f"not {quality}: {problem}\n".encode())
