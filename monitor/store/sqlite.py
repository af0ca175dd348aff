"""The log as one SQLite table, for a single daemon."""

import sqlite3
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from monitor.errors import InputError
from monitor.store.log import EMPTY, FORMAT_VERSION, Damaged, Entry, StoreUnavailable

FILE_NAME = "skewd.sqlite"
SNAPSHOT_AFTER_BYTES = 2_000_000

_APPLICATION_ID = int.from_bytes(b"SKWD")
_CREATE = f"""
    BEGIN;
    CREATE TABLE log (position INTEGER PRIMARY KEY AUTOINCREMENT, snapshot INTEGER, data BLOB);
    PRAGMA application_id = {_APPLICATION_ID};
    PRAGMA user_version = {FORMAT_VERSION};
    COMMIT;
"""


class SqliteLog:
    def __init__(self, folder: Path) -> None:
        self._path = folder / FILE_NAME
        self.name = f"the state in {self._path}"
        self._connection: sqlite3.Connection | None = None
        self._position = self._version = 0
        self._snapshot_bytes = self._entry_bytes = 0

    def read(self) -> Iterator[Entry]:
        query = "SELECT * FROM log WHERE position > ? ORDER BY position"
        with self._database() as database:
            if not self._position:
                yield EMPTY
            for position, snapshot, data in database.execute(query, (self._position,)):
                yield Entry(data, bool(snapshot))
                self._position = position
                if snapshot:
                    self._snapshot_bytes = len(data)
                else:
                    self._entry_bytes += len(data)

    def append(self, data: bytes) -> None:
        with self._database() as database:
            database.execute("INSERT INTO log VALUES (NULL, 0, ?)", (data,))
            if self._version < FORMAT_VERSION:  # so that an earlier release refuses it
                database.execute(f"PRAGMA user_version = {FORMAT_VERSION}")
        self._version = FORMAT_VERSION

    def wants_snapshot(self) -> bool:
        return self._entry_bytes > max(SNAPSHOT_AFTER_BYTES, self._snapshot_bytes)

    def snapshot(self, data: bytes) -> None:
        with self._database() as database:
            database.execute("DELETE FROM log WHERE position <= ?", (self._position,))
            database.execute("INSERT INTO log VALUES (?, 1, ?)", (self._position, data))
        self._snapshot_bytes, self._entry_bytes = len(data), 0

    def close(self) -> None:
        if self._connection:
            self._connection.close()

    @contextmanager
    def _database(self) -> Iterator[sqlite3.Connection]:
        """One transaction."""
        try:
            self._connection = self._connection or self._open()
            with self._connection:
                yield self._connection
        except OSError as error:
            raise InputError(
                f"cannot make the state folder {self._path.parent}: {error.strerror}. "
                "Set `state.path` or SKEWD_STATE_PATH to a folder that skewd can write"
            ) from error
        except (sqlite3.DatabaseError, UnicodeDecodeError) as error:  # text quoted from the file
            raise self._explained(error) from error

    def _open(self) -> sqlite3.Connection:
        self._path.parent.mkdir(parents=True, exist_ok=True)
        database = sqlite3.connect(self._path, timeout=1)
        try:
            # The lock is held until the process ends, however it ends.
            database.executescript("PRAGMA locking_mode = EXCLUSIVE; BEGIN EXCLUSIVE; COMMIT")
            if not database.execute("SELECT 1 FROM sqlite_schema").fetchone():
                database.executescript(_CREATE)
            self._check(database)
            # A power cut may lose the last entries. Their offsets go with them, so no count is.
            database.executescript("PRAGMA journal_mode = WAL; PRAGMA synchronous = NORMAL")
        except BaseException:
            database.close()
            raise
        return database

    def _check(self, database: sqlite3.Connection) -> None:
        query = "SELECT * FROM pragma_application_id, pragma_user_version, pragma_quick_check(1)"
        application, version, health = database.execute(query).fetchone()
        if application != _APPLICATION_ID:
            raise Damaged("it is another program's database")
        if version > FORMAT_VERSION:
            raise InputError(
                f"{self.name} has format {version}, and this skewd reads up to {FORMAT_VERSION}. "
                "Upgrade skewd, or name another folder in `state.path`"
            )
        if health != "ok":
            raise Damaged("it fails SQLite's check")

    def _explained(self, error: Exception) -> Exception:
        match getattr(error, "sqlite_errorcode", 0) & 0xFF:
            case sqlite3.SQLITE_BUSY:
                return InputError(
                    f"another skewd is using {self._path.parent}. Give each its own `state.path`, "
                    "or share the work with `state: {backend: kafka}`"
                )
            case sqlite3.SQLITE_CANTOPEN | sqlite3.SQLITE_READONLY:
                return InputError(f"cannot write {self._path}: {error}. Check its permissions")
            case sqlite3.SQLITE_FULL | sqlite3.SQLITE_IOERR:
                return StoreUnavailable(f"cannot write {self._path}: {error}. Is the disk full?")
        return Damaged(str(error))
