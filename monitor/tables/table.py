"""A user's table, wherever it came from, as a stream of Arrow batches."""

import logging
import threading
import weakref
from collections import defaultdict
from collections.abc import Callable, Collection, Iterable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field
from difflib import get_close_matches
from io import BufferedRandom
from tempfile import TemporaryFile
from typing import TypeVar

import pyarrow as pa
import pyarrow.compute as pc
from rich.console import Console
from rich.progress import BarColumn, Progress, TaskProgressColumn, TextColumn, TimeRemainingColumn

from monitor.errors import InputError
from monitor.tables.columns import kind_of
from monitor.tables.files import temporary_space

log = logging.getLogger(__name__)

T = TypeVar("T")
_BATCH_BYTES = 32 << 20


@dataclass(frozen=True, eq=False)
class Table:
    """Nested fields are columns of their own, with dotted names."""

    name: str
    schema: pa.Schema
    rows: int
    read: Callable[[Sequence[str]], Iterator[pa.RecordBatch]]
    inferred: frozenset[str] = frozenset()  # the columns whose type their source does not declare
    # By column. Both are kept until the column is read, so one that is left out troubles nobody.
    doubts: dict[str, str] = field(default_factory=dict)
    notes: dict[str, str] = field(default_factory=dict)

    def batches(
        self, columns: Iterable[str] | None = None, label: str = "Reading"
    ) -> Iterator[pa.RecordBatch]:
        """These columns in this order, in the table's row order. No batch is empty."""
        names = list(dict.fromkeys(self.schema.names if columns is None else columns))
        self.check(names)
        for name in names:
            if note := self.notes.pop(name, None):
                log.warning("%s: column %r %s", self.name, name, note)
        with progress_bar() as bar:
            task = bar.add_task(f"{label} {self.name}", total=self.rows)
            for batch in ahead(gathered(self.read(names), batch_rows(len(names)) // 4)):
                yield batch
                bar.advance(task, batch.num_rows)

    def holds(self, name: str, words: Sequence[str | None]) -> set[str | None]:
        """Those of the words that a column has. None stands for null."""
        found: set[str | None] = set()
        for batch in self.read([name]) if words else ():
            column = batch[name]
            if None in words and pc.is_null(column, nan_is_null=True).true_count:
                found.add(None)
            if kind_of(column.type) == "text" or column.type == pa.binary():
                asked = pa.array(words, pa.string())
                text = column if column.type == pa.binary() else column.cast(pa.string())
                found.update(asked.filter(pc.is_in(asked.cast(text.type), text)).to_pylist())
        return found

    def check(self, columns: Collection[str]) -> None:
        """Refuse columns that are absent or cannot be read without a guess."""
        self.require(columns)
        if doubts := [f"column {n!r} {self.doubts[n]}" for n in columns if n in self.doubts]:
            raise InputError(f"{self.name}: " + "\n".join(doubts[:10]))

    def require(self, columns: Collection[str], advice: str = "") -> None:
        present = set(self.schema.names)
        if absent := [name for name in columns if name not in present]:
            spare = [name for name in self.schema.names if name not in columns]
            wanted = ", ".join(_with_likeliest(name, spare) for name in absent[:10])
            more = f" and {len(absent) - 10} more" if len(absent) > 10 else ""
            advice = advice or f"It has {listed(self.schema.names)}"
            raise InputError(f"{self.name} has no column {wanted}{more}. {advice}")


def _with_likeliest(name: str, candidates: Sequence[str]) -> str:
    by_leaf = {other.rpartition(".")[2].lower(): other for other in candidates}
    close = get_close_matches(name.lower(), by_leaf, n=1, cutoff=0.8)
    return f"{name!r} (is it {by_leaf[close[0]]!r}?)" if close else repr(name)


def listed(names: Sequence[str], most: int = 12) -> str:
    more = f" and {len(names) - most} more" if len(names) > most else ""
    return ", ".join(map(repr, names[:most])) + more


def batch_rows(columns: int, row_bytes: float = 0) -> int:
    """Enough rows to keep Python's share of the time small, and few enough to bound memory."""
    fitting = max(int(_BATCH_BYTES / max(row_bytes, 1)), 16)
    return min(65_536, max(1024, 2_000_000 // max(columns, 1)), fitting)


def gathered(batches: Iterable[pa.RecordBatch], least_rows: int) -> Iterator[pa.RecordBatch]:
    """Thousands of small files would otherwise cost thousands of rounds over every column."""
    held, rows, size = [], 0, 0
    for batch in batches:
        if batch.num_rows:
            held.append(batch)
            rows, size = rows + batch.num_rows, size + batch.nbytes
        if rows >= least_rows or size >= _BATCH_BYTES // 2:
            yield pa.concat_batches(held) if len(held) > 1 else held[0]
            held, rows, size = [], 0, 0
    if held:
        yield pa.concat_batches(held)


def ahead(items: Iterator[T]) -> Iterator[T]:
    """Each item is made on a second core while the one before it is put to use."""
    with ThreadPoolExecutor(1) as thread:
        coming = thread.submit(next, items, None)
        while (item := coming.result()) is not None:
            coming = thread.submit(next, items, None)
            yield item


class Spill:
    """Batches to be read again. Past `memory` bytes, they wait in a temporary file."""

    def __init__(self, memory: int = 64 << 20) -> None:
        self._room, self._lock = memory, threading.Lock()
        self._file: BufferedRandom | None = None
        self._schema = None
        self._groups: dict[int, list[pa.RecordBatch | tuple[int, int]]] = defaultdict(list)

    def add(self, batch: pa.RecordBatch, group: int = 0) -> None:
        self._room -= batch.nbytes
        if self._room >= 0:
            self._groups[group].append(batch)
            return
        with temporary_space():
            if not self._file:
                self._file, self._schema = TemporaryFile(), batch.schema  # noqa: SIM115
                weakref.finalize(self, self._file.raw.close)
            start = self._file.tell()
            self._groups[group].append((start, self._file.write(batch.serialize())))
            self._file.flush()

    def read(self, group: int = 0) -> Iterator[pa.RecordBatch]:
        for batch in self._groups[group]:
            if isinstance(batch, tuple) and self._file:
                buffer = pa.allocate_buffer(batch[1])
                with self._lock:
                    self._file.seek(batch[0])
                    self._file.readinto(buffer)
                batch = pa.ipc.read_record_batch(buffer, self._schema)
            yield batch


def progress_bar() -> Progress:
    """On standard error, for terminals only, and gone when it is done. One thread draws."""
    console = Console(stderr=True)
    return Progress(
        TextColumn("{task.description}", markup=False),
        BarColumn(),
        TaskProgressColumn(),
        TimeRemainingColumn(),
        console=console,
        transient=True,
        redirect_stdout=False,
        disable=not console.file.isatty() or threading.current_thread() != threading.main_thread(),
    )
