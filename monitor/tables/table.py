"""A user's table, wherever it came from, as a stream of Arrow batches."""

import logging
import threading
from collections.abc import Callable, Collection, Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from difflib import get_close_matches

import pyarrow as pa
from rich.console import Console
from rich.progress import BarColumn, Progress, TaskProgressColumn, TextColumn, TimeRemainingColumn

from monitor.errors import InputError

log = logging.getLogger(__name__)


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
            for batch in gathered(self.read(names), batch_rows(len(names)) // 4):
                yield batch
                bar.advance(task, batch.num_rows)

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


def batch_rows(columns: int) -> int:
    """Enough rows to keep Python's share of the time small, and few enough to bound memory."""
    return min(65_536, max(1024, 2_000_000 // max(columns, 1)))


def gathered(batches: Iterable[pa.RecordBatch], least_rows: int) -> Iterator[pa.RecordBatch]:
    """Thousands of small files would otherwise cost thousands of rounds over every column."""
    held, rows = [], 0
    for batch in batches:
        if batch.num_rows:
            held.append(batch)
            rows += batch.num_rows
        if rows >= least_rows:
            yield pa.concat_batches(held) if len(held) > 1 else held[0]
            held, rows = [], 0
    if held:
        yield pa.concat_batches(held)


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
