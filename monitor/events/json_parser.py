"""JSON messages to documents, with the `NaN` and `Infinity` that real producers write."""

import json
import math
import re
from collections.abc import Callable, Sequence
from contextlib import suppress
from typing import Any

import msgspec
import numpy as np

from monitor.events.decoded import (
    MALFORMED,
    MAX_CONTAINERS,
    MAX_DEPTH,
    TOO_DEEP,
    TOO_LARGE,
    UNKNOWN_SCHEMA,
    Faults,
)
from monitor.events.layout import Layout

_REFIT_MESSAGES = 20_000
_UNREADABLE = (ValueError, RecursionError)
_INVALID = "[]"  # no number and no category, like an infinity
_TOKEN = re.compile(
    r'"(?:[^"\\]++|\\.)*+"?|NaN|-?Infinity|-?(?:0|[1-9]\d*+)(?:\.\d++)?(?:[eE][+-]?\d++)?',
    re.ASCII | re.DOTALL,
)
_NOT_STRUCTURE = bytes(set(range(256)) - set(b'"[]{}'))


class JsonParser:
    def __init__(self, layout: Layout) -> None:
        self._layout = layout
        self._decode = msgspec.json.Decoder(layout.parsed_type()).decode
        self._until_refit = 0

    def parse(self, bodies: Sequence[bytes]) -> tuple[list[Any], Faults]:
        """The documents of the messages that have no fault."""
        faults = past_limits(bodies, max(map(len, bodies)))
        refused = {place for place, _ in faults}
        if refused:
            bodies = [b"null" if i in refused else body for i, body in enumerate(bodies)]
        self._refit(bodies)
        documents: list[Any] = []
        remaining = iter(bodies)
        while len(documents) < len(bodies):
            try:
                documents.extend(map(self._decode, remaining))  # keeps those before an error
            except _UNREADABLE:
                body = bodies[len(documents)]
                try:
                    documents.append(_decode_loosely(body, self._decode))
                except _UNREADABLE:
                    framed = len(body) > 5 and body[0] == 0
                    faults.append((len(documents), UNKNOWN_SCHEMA if framed else MALFORMED))
                    documents.append(None)
        for place, _ in sorted(faults, reverse=True):
            del documents[place]
        return documents, faults

    def _refit(self, bodies: Sequence[bytes]) -> None:
        if self._until_refit <= 0:
            with suppress(*_UNREADABLE):
                if self._layout.follow(_decode_loosely(bodies[-1], msgspec.json.decode)):
                    self._decode = msgspec.json.Decoder(self._layout.parsed_type()).decode
                self._until_refit = _REFIT_MESSAGES
        self._until_refit -= len(bodies)


def _decode_loosely(body: bytes, decode: Callable[[bytes | str], Any]) -> Any:
    # No string may hold a raw tab, so these replacements fail where they would change one.
    quick = body.replace(b"NaN", b"\tnull")
    if b"Infinity" in quick:
        invalid = b"\t" + _INVALID.encode()
        quick = quick.replace(b"-Infinity", invalid).replace(b"Infinity", invalid)
    try:
        return decode(quick)
    except ValueError as error:
        out_of_range = isinstance(error, msgspec.ValidationError)
        if not out_of_range and quick == body and body.isascii() and b"\\u" not in body:
            raise
        return decode(_TOKEN.sub(_strict_token, body.decode("utf-8-sig", "replace")))


def _strict_token(match: re.Match[str]) -> str:
    token = match[0]
    if token[0] != '"':
        number = float(token)
        return token if math.isfinite(number) else " null" if math.isnan(number) else _INVALID
    if "\\u" in token:  # half a surrogate pair, as left by cutting a string short
        return json.dumps(json.loads(token).encode(errors="replace").decode())
    return token


def past_limits(bodies: Sequence[bytes], longest: int) -> Faults:
    if longest <= 2 * MAX_DEPTH:  # too short to open and close more
        return []
    return [
        (i, reason)
        for i, body in enumerate(bodies)
        if len(body) > 2 * MAX_DEPTH
        and len(body) - len(body.replace(b"{", b"").replace(b"[", b"")) > MAX_DEPTH  # beats count
        and (reason := _limit_passed(body))
    ]


def _limit_passed(body: bytes) -> str | None:
    if b"\\" in body:
        body = body.replace(b"\\\\", b"").replace(b'\\"', b"")
    marks = np.frombuffer(body.translate(None, _NOT_STRUCTURE), np.uint8)
    quotes = marks == ord('"')
    opens = marks[~(np.logical_xor.accumulate(quotes) | quotes)] | 0x20 == ord("{")
    depths = np.cumsum(np.where(opens[: 2 * MAX_CONTAINERS], 1, -1))
    if depths.max(initial=0) > MAX_DEPTH:
        return TOO_DEEP
    return TOO_LARGE if np.count_nonzero(opens) > MAX_CONTAINERS else None
