"""Log entries of any size as Kafka messages that fit the broker's default limit."""

import os
import struct
from dataclasses import dataclass

from monitor.errors import InputError
from monitor.store.encoding import FORMAT_VERSION

CHUNK_BYTES = 900_000
SPAN = 1024  # an entry whose chunks lie further apart than this many offsets is void

_MAGIC = b"SKWD"
_HEADER = struct.Struct(">4sH8sHHq")  # magic, version, entry, chunk, chunks, `Whole.stands_for`


@dataclass(frozen=True)
class Whole:
    data: bytes
    offset: int  # of its last chunk: that is its place in the log
    stands_for: int | None  # for a snapshot, the offset before which it holds every entry


def split(data: bytes, stands_for: int = -1) -> list[bytes]:
    entry, starts = os.urandom(8), range(0, len(data), CHUNK_BYTES)
    return [
        _HEADER.pack(_MAGIC, FORMAT_VERSION, entry, i, len(starts), stands_for)
        + data[start : start + CHUNK_BYTES]
        for i, start in enumerate(starts)
    ]


def is_chunk(message: bytes) -> bool:
    return len(message) > _HEADER.size and message.startswith(_MAGIC)


class Joiner:
    """Puts entries together, though the chunks of several writers alternate."""

    def __init__(self, name: str) -> None:
        self._name = name
        self._begun: dict[bytes, tuple[int, dict[int, bytes]]] = {}

    def add(self, offset: int, message: bytes) -> Whole | None:
        _, version, entry, index, total, stands_for = _HEADER.unpack_from(message)
        if version > FORMAT_VERSION:
            raise InputError(
                f"{self._name} has format {version}, and this skewd reads up to {FORMAT_VERSION}. "
                "Upgrade skewd, or name another topic in `state.topic`"
            )
        self._begun = {key: part for key, part in self._begun.items() if offset - part[0] <= SPAN}
        if index == 0:
            self._begun[entry] = (offset, {})
        if entry not in self._begun:
            return None
        chunks = self._begun[entry][1]
        chunks[index] = message[_HEADER.size :]
        if len(chunks) < total:
            return None
        del self._begun[entry]
        data = b"".join(chunk for _, chunk in sorted(chunks.items()))
        return Whole(data, offset, stands_for if stands_for >= 0 else None)
