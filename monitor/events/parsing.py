"""Messages of any format to documents, a few hundred at a time."""

from collections.abc import Iterator, Sequence
from typing import cast

import numpy as np

from monitor.arrays import Bools, Ints
from monitor.events.columns import Column
from monitor.events.decoded import MAX_BYTES, TOMBSTONE, TOO_LARGE, Faults
from monitor.events.framing import Bodies, by_schema
from monitor.events.json_parser import JsonParser
from monitor.events.layout import Layout
from monitor.events.registry import Registry
from monitor.events.registry_settings import RegistrySettings
from monitor.events.schemas import Parse, Schemas
from monitor.kafka.client import Messages

# A chunk's values become arrays and are freed while they are still in the CPU's cache.
_CHUNK_BYTES = 400_000
_CHUNK_MESSAGES = range(64, 1024)
_CHUNK_BYTES_AT_MOST = 2_000_000


class Parser:
    def __init__(self, layout: Layout, registry: RegistrySettings | None, shares: int = 1) -> None:
        """Each chunk will be shared out among this many filters."""
        self._json = JsonParser(layout).parse
        self._schemas = registry and Schemas(Registry(registry), self._json)
        self._shares = shares

    def parse(
        self, messages: Messages, wanted: Bools | None, faults: Faults
    ) -> Iterator[tuple[Column, Ints]]:
        """Documents with the indexes of their messages. Those with none are added to `faults`."""
        bodies = _bodies(messages.values, wanted, faults)
        groups: list[tuple[Parse, Bodies]] = [(self._json, bodies)]
        if self._schemas:
            groups = list(by_schema(bodies, messages.headers, self._schemas, self._json, faults))
        for parse, (values, indexes) in groups:
            for chunk in self._chunks(values):
                parsed = indexes[chunk]
                if len(values[chunk.start]) > MAX_BYTES:  # then it is alone in its chunk
                    faults.append((int(parsed[0]), TOO_LARGE))
                    continue
                documents, failed = parse(values[chunk])
                if failed:
                    faults += [(int(parsed[place]), reason) for place, reason in failed]
                    parsed = np.delete(parsed, [place for place, _ in failed])
                if documents:
                    yield documents, parsed

    def _chunks(self, bodies: Sequence[bytes]) -> Iterator[slice]:
        start = 0
        while start < len(bodies):
            size = _CHUNK_BYTES // (1 + len(bodies[start]))
            size = self._shares * min(max(size, _CHUNK_MESSAGES.start), _CHUNK_MESSAGES.stop)
            while size > 1 and sum(map(len, bodies[start : start + size])) > _CHUNK_BYTES_AT_MOST:
                size //= 2
            yield slice(start, start + size)
            start += size


def _bodies(values: Sequence[bytes | None], wanted: Bools | None, faults: Faults) -> Bodies:
    if wanted is None and all(values):
        return Bodies(cast(Sequence[bytes], values), np.arange(len(values)))
    indexes = range(len(values)) if wanted is None else np.flatnonzero(wanted).tolist()
    faults += [(i, TOMBSTONE) for i in indexes if values[i] is None]
    kept = [i for i in indexes if values[i] is not None]
    return Bodies(cast(list[bytes], [values[i] for i in kept]), np.array(kept, np.int64))
