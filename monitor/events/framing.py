"""Sorting messages by the schema that wrote them."""

from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from functools import partial
from itertools import repeat
from typing import NamedTuple
from uuid import UUID

from monitor.arrays import Ints
from monitor.events.decoded import MALFORMED, UNKNOWN_SCHEMA, Faults
from monitor.events.schemas import Parse, Schemas
from monitor.kafka.client import Headers

ID_HEADER = "__value_schema_id"
_ID_ENDS = {b"\0": 5, b"\1": 17}  # by the first byte: a four-byte id, or a GUID
_PAST_FRAMES = b"\2"


class Bodies(NamedTuple):
    values: Sequence[bytes]
    indexes: Ints  # of their messages


def by_schema(
    bodies: Bodies, headers: Sequence[Headers | None], schemas: Schemas, json: Parse, faults: Faults
) -> Iterator[tuple[Parse, Bodies]]:
    """Bare payloads, with what parses them. A message that names no schema is JSON."""
    bodies = _with_header_ids(bodies, list(headers))
    if not bodies.values or min(bodies.values) >= _PAST_FRAMES:
        yield json, bodies
        return
    for frame, framed in _grouped(bodies, _frame):
        if not frame:
            yield json, framed
        elif len(frame) < _ID_ENDS[frame[:1]]:
            faults += zip(framed.indexes.tolist(), repeat(MALFORMED))
        elif not (format_ := schemas.format_of(_schema_id(frame), len(framed.values))):
            faults += zip(framed.indexes.tolist(), repeat(UNKNOWN_SCHEMA))
        else:
            for head, alike in _grouped(framed, partial(format_.head, len(frame))):
                if parse := format_.parser(head[len(frame) :]):
                    start = len(head)
                    yield parse, Bodies([value[start:] for value in alike.values], alike.indexes)
                else:
                    faults += zip(alike.indexes.tolist(), repeat(MALFORMED))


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


def _grouped(bodies: Bodies, part: Callable[[bytes], bytes]) -> list[tuple[bytes, Bodies]]:
    """By a part at their start."""
    values = bodies.values
    # What the first and the last in order start with, all do.
    if (first := part(min(values))) and first == part(max(values)):
        return [(first, bodies)]
    places = defaultdict(list)
    for place, key in enumerate(map(part, values)):
        places[key].append(place)
    return [
        (key, Bodies([values[i] for i in own], bodies.indexes[own])) for key, own in places.items()
    ]
