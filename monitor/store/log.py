"""A log of records and its fold. Failures that may pass are raised as `Unavailable`."""

import os
from collections.abc import Iterator
from typing import NamedTuple, Protocol, TypeVar

import msgspec
import zstandard

from monitor.arrays import array_of, array_parts
from monitor.errors import InputError, Unavailable
from monitor.store.state import Fold, Record

FORMAT_VERSION = 2  # it only adds to format 1, which is read as it is

Content = TypeVar("Content")


class StoreUnavailable(Unavailable):
    """The store's own failure, as against the broker's."""


class Entry(NamedTuple):
    data: bytes
    snapshot: bool = False  # it stands for every entry before it


EMPTY = Entry(b"", snapshot=True)  # the snapshot of a log with no entries


class Log(Protocol):
    name: str  # for messages

    def read(self) -> Iterator[Entry]:
        """The entries not read yet, up to the end. The first read starts with a snapshot."""

    def append(self, data: bytes) -> None:
        """If it raises, the entry may or may not be in the log, but never a part of it."""

    def wants_snapshot(self) -> bool: ...

    def snapshot(self, data: bytes) -> None:
        """Store what stands for every entry read so far."""

    def close(self) -> None: ...


class Damaged(Exception):
    """Bytes that no release of skewd wrote."""


def encode(content: object) -> bytes:
    packed = msgspec.msgpack.encode(content, enc_hook=array_parts)
    return zstandard.ZstdCompressor(level=1, write_checksum=True).compress(packed)


def decode(data: bytes, kind: type[Content]) -> Content:
    try:
        return msgspec.msgpack.decode(zstandard.decompress(data), type=kind, dec_hook=array_of)
    except (zstandard.ZstdError, msgspec.DecodeError, MemoryError, TypeError) as error:
        raise Damaged(str(error)) from error


class _Write(msgspec.Struct, frozen=True):
    token: bytes  # by which its writer knows it among those of other replicas
    records: list[Record]


class Store:
    def __init__(self, log: Log) -> None:
        self.fold = Fold()
        self._log = log

    def sync(self) -> None:
        """Fold what is new in the log."""
        self._read(b"")

    def append(self, records: list[Record]) -> list[bool]:
        """Write, then fold the log. Say which of the records were accepted."""
        token = os.urandom(8)
        if records:
            self._log.append(encode(_Write(token, records)))
        return self._read(token) or [False] * len(records)

    def compact(self) -> None:
        if self._log.wants_snapshot():
            self._log.snapshot(encode(self.fold))

    def close(self) -> None:
        self._log.close()

    def _read(self, token: bytes) -> list[bool]:
        ours: list[bool] = []
        try:
            for entry in self._log.read():
                if entry.snapshot:
                    self.fold = Fold() if entry is EMPTY else decode(entry.data, Fold)
                    continue
                write = decode(entry.data, _Write)
                accepted = self.fold.apply(write.records)
                if write.token == token and not ours:  # a retry may have written it twice
                    ours = accepted
        except Damaged as error:
            raise InputError(
                f"{self._log.name} is damaged ({error}) and was left as it is. "
                "Move it away, or name another under `state`, and skewd rebuilds its windows"
            ) from error
        return ours
