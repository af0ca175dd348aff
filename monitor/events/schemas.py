"""Sorting messages by the schema that wrote them, with few requests to the registry."""

import importlib
import logging
import time
from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from functools import partial
from itertools import repeat
from operator import itemgetter
from typing import NamedTuple, Protocol
from uuid import UUID

from monitor.arrays import Ints
from monitor.errors import Unavailable
from monitor.events.columns import Column
from monitor.events.decoded import MALFORMED, UNKNOWN_SCHEMA, Faults
from monitor.events.registry import Registered, Registry, SchemaUnavailable
from monitor.kafka.client import Headers

log = logging.getLogger(__name__)

Parse = Callable[[Sequence[bytes]], tuple[Column, Faults]]

ID_HEADER = "__value_schema_id"
_ID_ENDS = {b"\0": 5, b"\1": 17}  # by the first byte: a four-byte id, or a GUID
_PAST_FRAMES = b"\2"
_MAX_REMEMBERED = 10_000
_FIRST_WAIT_S = 0.5
_LONGEST_MISS_WAIT_S = 600.0  # short at first: one replica of a registry may trail another
_LONGEST_OUTAGE_WAIT_S = 15.0
_NO_OUTAGE = (Unavailable(), 0.0, 0.0)
_PATIENCE_S = 60.0  # with one schema that cannot be had, once in every _LONGEST_MISS_WAIT_S
_MISSES_AT_ONCE = 20  # and then one a second
_NEAR = 1000
_FIRST_IDS = (0, 100_000)  # of a registry of one's own, and of Confluent Cloud


class Bodies(NamedTuple):
    values: Sequence[bytes]
    indexes: Ints  # of their messages


class Format(Protocol):
    def head(self, id_size: int, value: bytes) -> bytes:
        """A message up to its payload."""

    def parser(self, after_id: bytes) -> Parse | None:
        """For payloads with this between the schema's id and them."""


@dataclass(frozen=True)
class Headless:
    parse: Parse

    def head(self, id_size: int, value: bytes) -> bytes:
        return value[:id_size]

    def parser(self, after_id: bytes) -> Parse:
        return self.parse


class Schemas:
    def __init__(
        self, registry: Registry, json: Parse, clock: Callable[[], float] = time.monotonic
    ) -> None:
        self._registry = registry
        self._json = json
        self._clock = clock
        self._formats: dict[int | UUID, Format | None] = {}
        self._missed: dict[int | UUID, tuple[float, float]] = {}  # when to ask again, and the wait
        self._put_off: set[int | UUID] = set()
        self._misses_paid_at = 0.0
        self._outage = _NO_OUTAGE  # what is wrong, when to try again, and the wait
        self._patient_since = -_LONGEST_MISS_WAIT_S

    def split(
        self, bodies: Bodies, headers: Sequence[Headers | None], faults: Faults
    ) -> Iterator[tuple[Parse, Bodies]]:
        """Bare payloads, with what parses them. A message that names no schema is JSON."""
        bodies = _with_header_ids(bodies, list(headers))
        if not bodies.values or (least := min(bodies.values)) >= _PAST_FRAMES:
            yield self._json, bodies
            return
        ends = least, max(bodies.values)
        for frame, framed in _grouped(bodies, _frame, ends):
            if not frame:
                yield self._json, framed
            elif len(frame) < _ID_ENDS[frame[:1]]:
                faults += zip(framed.indexes.tolist(), repeat(MALFORMED))
            elif not (format_ := self.format_of(_schema_id(frame), len(framed.values))):
                faults += zip(framed.indexes.tolist(), repeat(UNKNOWN_SCHEMA))
            else:
                own_ends = ends if framed is bodies else (min(framed.values), max(framed.values))
                for head, alike in _grouped(framed, partial(format_.head, len(frame)), own_ends):
                    if parse := format_.parser(head[len(frame) :]):
                        payloads = map(itemgetter(slice(len(head), None)), alike.values)
                        yield parse, Bodies(list(payloads), alike.indexes)
                    else:
                        faults += zip(alike.indexes.tolist(), repeat(MALFORMED))

    def format_of(self, schema_id: int | UUID, messages: int) -> Format | None:
        """None for an id that the registry does not have, or a schema that cannot be used."""
        if schema_id in self._formats:
            return self._formats[schema_id]
        for remembered in (self._formats, self._missed, self._put_off):
            if len(remembered) > _MAX_REMEMBERED:
                remembered.clear()
        now = self._clock()
        ask_at, wait = self._missed.get(schema_id, (now, 0.0))
        if now < ask_at:
            return None
        flooded = self._misses_paid_at - now > _MISSES_AT_ONCE
        if flooded and messages == 1 and not self._is_likely(schema_id):
            self._put_off.add(schema_id)
            return None
        try:
            if self._fetch(schema_id):
                return self._formats[schema_id]
        except SchemaUnavailable as error:
            if schema_id not in self._missed and self._is_patient(now):
                raise
            self._outage = _NO_OUTAGE
            log.warning("messages of schema %s are rejected: %s", schema_id, error)
        except Unavailable:
            if schema_id not in self._missed:  # or it is junk, as the registry last said
                raise
        wait = _longer(wait, _LONGEST_MISS_WAIT_S)
        self._missed[schema_id] = self._clock() + wait, wait
        self._misses_paid_at = min(max(self._misses_paid_at, now) + 1, now + _MISSES_AT_ONCE + 1)
        return None

    def _fetch(self, schema_id: int | UUID) -> bool:
        """Say whether the registry has it. After a failure it is left alone for a while."""
        problem, retry_at, wait = self._outage
        if self._clock() < retry_at:
            raise problem.with_traceback(None)
        try:
            if schema := self._registry.schema(schema_id):
                self._missed.pop(schema_id, None)
                self._formats[schema_id] = self._compile(schema_id, schema)
        except Unavailable as error:
            wait = _longer(wait, _LONGEST_OUTAGE_WAIT_S)
            self._outage = error, self._clock() + wait, wait
            raise
        self._outage = _NO_OUTAGE
        return schema is not None

    def _is_patient(self, now: float) -> bool:
        """A passing fault should lose nothing, and a stray message must not stop its topic."""
        if now - self._patient_since >= _LONGEST_MISS_WAIT_S:
            self._patient_since = now
        return now - self._patient_since < _PATIENCE_S

    def _is_likely(self, schema_id: int | UUID) -> bool:
        """Stray bytes spell a new id each time. Real ids recur, and are handed out in order."""
        if schema_id in self._put_off or isinstance(schema_id, UUID):
            return schema_id in self._put_off
        known = (*_FIRST_IDS, *(other for other in self._formats if isinstance(other, int)))
        return any(abs(schema_id - other) <= _NEAR for other in known)

    def _compile(self, schema_id: int | UUID, schema: Registered) -> Format | None:
        kind = (schema.schema_type or "avro").lower()
        if kind == "json":
            return Headless(self._json)
        if kind not in ("avro", "protobuf"):
            return None
        try:
            module = importlib.import_module(f"monitor.events.{kind}")
        except ImportError:
            raise SchemaUnavailable(
                f"schema {schema_id} is {kind.title()}: pip install 'skewd[{kind}]'"
            ) from None
        texts = [*self._registry.referenced(schema), ("", schema.schema)]
        try:
            found: Format = module.format_of(texts)
        except ValueError as error:
            log.warning(
                "schema %s is not valid, so its messages are rejected: %s", schema_id, error
            )
            return None
        return found


def _longer(wait_s: float, longest_s: float) -> float:
    return min(max(2 * wait_s, _FIRST_WAIT_S), longest_s)


def _frame(value: bytes) -> bytes:
    return value[: _ID_ENDS.get(value[:1], 0)]


def _schema_id(frame: bytes) -> int | UUID:
    return UUID(bytes=frame[1:]) if frame[0] else int.from_bytes(frame[1:])


def _with_header_ids(bodies: Bodies, headers: list[Headers | None]) -> Bodies:
    """The header holds just what would otherwise start the message."""
    if not any(headers):
        return bodies
    ids = [dict(headers[i] or ()).get(ID_HEADER) or b"" for i in bodies.indexes.tolist()]
    return Bodies(list(map(bytes.__add__, ids, bodies.values)), bodies.indexes)


def _grouped(
    bodies: Bodies, part: Callable[[bytes], bytes], ends: tuple[bytes, bytes]
) -> list[tuple[bytes, Bodies]]:
    """By a part at their start. All start with what their `ends`, the least and greatest, do."""
    values = bodies.values
    if (first := part(ends[0])) and first == part(ends[1]):
        return [(first, bodies)]
    places = defaultdict(list)
    for place, key in enumerate(map(part, values)):
        places[key].append(place)
    return [
        (key, Bodies([values[i] for i in own], bodies.indexes[own])) for key, own in places.items()
    ]
