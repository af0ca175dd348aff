"""One pass over one side: everything about it that must be exact, and a sample for the trees."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import pyarrow as pa

from monitor.arrays import Floats, Keys
from monitor.features.keys import RowSampler
from monitor.offline.compare.hashes import row_hashes
from monitor.offline.compare.profiles import Profiler
from monitor.offline.compare.report import Profile, Rows
from monitor.tables.table import Table

SAMPLE_VALUES = 2_000_000
SAMPLE_ROWS = (5_000, 50_000)


@dataclass(frozen=True, eq=False)
class Scan:
    profiles: dict[str, Profile]
    hashes: Keys  # of every row's shared columns, sorted
    sample: pa.Table  # of the shared columns, in an order that the table's own has no part in


def scan(table: Table, columns: Sequence[str], shared: Sequence[str]) -> Scan:
    profilers = {name: Profiler(table.schema.field(name).type) for name in columns}
    sampler = _Sampler(table, shared)
    hashes = [np.empty(0, np.uint64)]
    for batch in table.batches(columns, "Comparing"):
        for name, profiler in profilers.items():
            profiler.add(batch[name])
        hashes.append(row_hashes(batch.select(shared)))
        sampler.add(batch, hashes[-1])
    profiles = {name: profiler.profile() for name, profiler in profilers.items()}
    return Scan(profiles, np.sort(np.concatenate(hashes)), sampler.sample())


def count_rows(a: Keys, b: Keys) -> Rows:
    """The nth copy of a row in A has a partner if B has n copies."""
    copy = np.arange(len(a)) - a.searchsorted(a)
    paired = int(np.count_nonzero(copy < b.searchsorted(a, "right") - b.searchsorted(a)))
    return Rows(len(a), len(b), len(a) - paired, len(b) - paired)


class _Sampler:
    """The number of rows is known, so each can be taken or left as it goes by."""

    def __init__(self, table: Table, names: Sequence[str]) -> None:
        size = np.clip(SAMPLE_VALUES // max(len(names), 1), *SAMPLE_ROWS)
        self._share = size / max(table.rows, 1)
        self._schema = pa.schema([table.schema.field(name) for name in names])
        self._lottery = RowSampler()
        self._kept: list[pa.RecordBatch] = []
        self._draws: list[Floats] = [np.empty(0)]

    def add(self, batch: pa.RecordBatch, hashes: Keys) -> None:
        draws = self._lottery.draw(hashes)
        self._kept.append(batch.select(self._schema.names).filter(draws <= self._share))
        self._draws.append(draws[draws <= self._share])

    def sample(self) -> pa.Table:
        rows = pa.Table.from_batches(self._kept, self._schema)
        return rows.take(np.argsort(np.concatenate(self._draws))) if self._schema.names else rows
