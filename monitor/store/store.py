"""A log and its fold."""

import os

import msgspec

from monitor.errors import InputError
from monitor.store.encoding import Damaged, decode, encode
from monitor.store.fold import Fold
from monitor.store.log import EMPTY, Log
from monitor.store.record import Record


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

    def append(self, records: list[Record]) -> set[str]:
        """Write, then fold the log. Give the fingerprints whose records were accepted."""
        token = os.urandom(8)
        if records:
            self._log.append(encode(_Write(token, records)))
        return self._read(token)

    def compact(self) -> None:
        if self._log.wants_snapshot():
            self._log.snapshot(encode(self.fold))

    def close(self) -> None:
        self._log.close()

    def _read(self, token: bytes) -> set[str]:
        ours: set[str] = set()
        try:
            for entry in self._log.read():
                if entry.snapshot:
                    self.fold = Fold() if entry is EMPTY else decode(entry.data, Fold)
                    continue
                write = decode(entry.data, _Write)
                accepted = self.fold.apply(write.records)
                if write.token == token:
                    ours |= accepted
        except Damaged as error:
            raise InputError(
                f"{self._log.name} is damaged ({error}) and was left as it is. "
                "Move it away, or name another under `state`, and skewd rebuilds its windows"
            ) from error
        return ours
