"""Schema ids to ways of parsing, with as few requests to the registry as is safe."""

import importlib
import logging
import time
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any, Protocol
from uuid import UUID

from monitor.errors import Unavailable
from monitor.events.decoded import Faults
from monitor.events.registry import Registered, Registry

log = logging.getLogger(__name__)

Parse = Callable[[Sequence[bytes]], tuple[list[Any], Faults]]

_MAX_REMEMBERED = 10_000
_FIRST_WAIT_S = 0.5
_LONGEST_MISS_WAIT_S = 600.0  # short at first: one replica of a registry may trail another
_LONGEST_OUTAGE_WAIT_S = 15.0
_NO_OUTAGE = ("", 0.0, 0.0)
_MISSES_AT_ONCE = 20  # and then one a second
_NEAR = 1000
_FIRST_IDS = (0, 100_000)  # of a registry of one's own, and of Confluent Cloud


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
            raise Unavailable(problem)
        try:
            if schema := self._registry.schema(schema_id):
                self._missed.pop(schema_id, None)
                self._formats[schema_id] = self._compile(schema_id, schema)
        except Unavailable as error:
            wait = _longer(wait, _LONGEST_OUTAGE_WAIT_S)
            self._outage = str(error), self._clock() + wait, wait
            raise
        self._outage = _NO_OUTAGE
        return schema is not None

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
            raise Unavailable(
                f"schema {schema_id} is {kind.title()}: pip install 'skewd[{kind}]'"
            ) from None
        texts = [other.schema for other in (*self._registry.referenced(schema), schema)]
        found: Format | None = module.format_of(texts)
        if found is None:
            log.warning("schema %s is not valid %s: its messages are rejected", schema_id, kind)
        return found


def _longer(wait_s: float, longest_s: float) -> float:
    return min(max(2 * wait_s, _FIRST_WAIT_S), longest_s)
