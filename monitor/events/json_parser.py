"""JSON messages to columns, with the `NaN` and `Infinity` that real producers write.

msgspec parses the wanted paths and skips the rest. Its type takes any JSON value at any place, so
what a value means is decided later, in one way for every format.
"""

import json
import math
import re
from collections.abc import Callable, Iterable, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from enum import Enum
from functools import lru_cache
from typing import Any, Literal, cast

import msgspec
import numpy as np

from monitor.events.columns import ABSENT, Column, Record
from monitor.events.decoded import (
    MALFORMED,
    MAX_CONTAINERS,
    MAX_DEPTH,
    TOO_DEEP,
    TOO_LARGE,
    UNKNOWN_SCHEMA,
    Faults,
)
from monitor.events.mapping import Path

# A number's integers are parsed as floats, and "text" is left as the JSON that it was.
# A tuple is a scalar, with the texts that it usually is.
Use = Literal["number", "scalar", "whole", "text"] | tuple[str, ...]

_REFIT_MESSAGES = 20_000
_MOST_USUAL = 100  # with more categories, new ones are common, and each of those costs a call
_UNREADABLE = (ValueError, RecursionError)
_INVALID = "[]"  # no number and no category, like an infinity
_TOKEN = re.compile(
    r'"(?:[^"\\]++|\\.)*+"?|NaN|-?Infinity|-?(?:0|[1-9]\d*+)(?:\.\d++)?(?:[eE][+-]?\d++)?',
    re.ASCII | re.DOTALL,
)
_NOT_STRUCTURE = bytes(set(range(256)) - set(b'"[]{}'))
_NEEDS_ESCAPE = re.compile(r'["\\\x00-\x1f\ud800-\udfff]')  # in a key that no Struct can have


@dataclass
class Layout:
    uses: set[Use] = field(default_factory=set)
    members: dict[str, "Layout"] = field(default_factory=dict)
    item: "Layout | None" = None
    floats: set[int] = field(default_factory=set)  # that of its `Record`

    @classmethod
    def of(cls, needs: Iterable[tuple[Path, Use]]) -> "Layout":
        root = cls()
        for path, use in needs:
            node = root
            for step in path:
                if isinstance(step, str):
                    node = node.members.setdefault(step, cls())
                else:
                    node.item = node = node.item or cls()
            node.uses.add(use)
        return root

    def follow(self, sample: object) -> bool:
        """Put keys in the sample's order, and say whether that moved any.

        msgspec looks for each key from where it found the last, so another order costs the
        square of their number.
        """
        if isinstance(sample, list) and sample and self.item:
            return self.item.follow(sample[0])
        if not isinstance(sample, dict):
            return False
        self.floats.update(range(len(self.members)))  # or one null would slow a column for good
        seen = {key: self.members[key] for key in sample if key in self.members}
        moved = [node.follow(sample[key]) for key, node in seen.items()]
        if list(seen) == [key for key in self.members if key in seen]:
            return any(moved)
        self.members = seen | self.members
        return True

    def parsed_type(self) -> Any:
        if self.uses == {"text"} and not self.members and not self.item:
            return msgspec.Raw
        if self.uses & {"whole", "text"} or any(map(_NEEDS_ESCAPE.search, self.members)):
            return Any
        usual = frozenset().union(*(use for use in self.uses if isinstance(use, tuple)))
        scalar: Any = float | bool | None | _text_type(usual)
        if self.uses - {"number"}:
            scalar |= int
        item = self.item.parsed_type() if self.item else Any
        return scalar | list[item] | (self._record() if self.members else dict)  # type: ignore[valid-type]

    def _record(self) -> type:
        keys = {f"field{i}": key for i, key in enumerate(self.members)}
        places = {key: i for i, key in enumerate(self.members)}
        self.floats.update(places.values())
        return msgspec.defstruct(
            "Record",
            [(name, self.members[key].parsed_type(), ABSENT) for name, key in keys.items()],
            bases=(Record,),
            namespace={"places": places, "floats": self.floats},
            rename=keys,
        )


class _Text(str, Enum):  # noqa: UP042
    """Any text. A member is parsed with no new object, and its hash is known already."""

    __hash__ = str.__hash__
    __str__ = str.__str__

    @classmethod
    def _missing_(cls, value: object) -> "_Text":
        other = str.__new__(cls, value)
        other._value_ = other._name_ = str(value)
        return other


@lru_cache(1000)
def _text_type(usual: frozenset[str]) -> Any:
    members = [(f"text{i}", text) for i, text in enumerate(usual) if text.isprintable()]
    return cast(Any, _Text)("Text", members) if 0 < len(members) <= _MOST_USUAL else str


class JsonParser:
    def __init__(self, layout: Layout) -> None:
        self._layout = layout
        self._decode = msgspec.json.Decoder(layout.parsed_type()).decode
        self._until_refit = 0

    def parse(self, bodies: Sequence[bytes]) -> tuple[Column, Faults]:
        """The documents of the messages that have no fault."""
        faults = _past_limits(bodies)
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
        return Column(documents), faults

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


def _past_limits(bodies: Sequence[bytes]) -> Faults:
    if max(map(len, bodies)) <= 2 * MAX_DEPTH:  # too short to open and close more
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
