"""What the store needs of a log. Failures that may pass are raised as `Unavailable`."""

from collections.abc import Iterator
from typing import NamedTuple, Protocol

from monitor.errors import Unavailable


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
