"""Pairing two tables' rows by key, in memory that grows only with the number of keys.

A first pass hashes the keys, and settles each row's partner. Then B is sorted into buckets by its
partners' places in A, and A streams past one bucket at a time.
"""

from collections.abc import Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from functools import partial

import numpy as np
import pyarrow as pa

from monitor.arrays import Ints, Keys
from monitor.features.keys import mix
from monitor.offline.compare.hashes import narrowing, row_hashes
from monitor.offline.compare.report import KeyCounts, Value
from monitor.offline.compare.scan import count_pairs, shown
from monitor.offline.compare.sides import Side, changed, changed_rows, stored_kind
from monitor.tables.columns import plain
from monitor.tables.table import Spill, Table

EXAMPLES = 5
BUCKET_BYTES = 64 << 20
MEMORY_BYTES = 512 << 20  # of B's rows, past which they wait on disk


@dataclass(frozen=True, eq=False)
class Pairing:
    keys: KeyCounts
    paired_rows: int  # in which a key that both sides repeat counts as often as both do
    a_rows: Ints  # in rising order, one for each matched key
    b_rows: Ints
    draws: Keys  # the keys' hashes, by which to sample pairs


class _Index:
    """One side's distinct keys. Of a repeated one, the copy with the least hash stands for all."""

    def __init__(self, keys: Keys, contents: Keys | None = None) -> None:
        order = np.argsort(keys) if contents is None else np.lexsort((contents, keys))
        self.sorted = keys[order]
        first = np.append(True, self.sorted[1:] != self.sorted[:-1])[: len(keys)]
        self.repeated = np.unique(self.sorted[~first])
        self.keys: Keys = self.sorted[first] if len(self.repeated) else self.sorted
        self.rows: Ints = order[first] if len(self.repeated) else order
        self.varied = self.variants = self.repeated[:0]
        if contents is not None and len(keys):
            contents = contents[order]
            new = np.append(False, contents[1:] != contents[:-1]) & ~first
            self.varied = np.unique(self.sorted[new])
            sums = np.add.reduceat(mix(contents) * (new | first), np.flatnonzero(first))
            self.variants = sums[self.keys.searchsorted(self.varied)] + self.varied

    def find(self, keys: Keys) -> Ints:
        """Each key's place in `self.keys`, or -1."""
        if not len(self.keys):
            return np.full(len(keys), -1)
        places = self.keys.searchsorted(keys)
        return np.where(self.keys.take(places, mode="clip") == keys, places, -1)


def pair(a: Side, b: Side, key: Sequence[str], shared: Sequence[str]) -> Pairing:
    tables = _with_keys_alike(a.table, b.table, key)
    with ThreadPoolExecutor(2) as threads:

        def hashes(names: Sequence[str]) -> Iterator[Keys]:
            return threads.map(partial(_hashes, names, *tables), tables)

        keys = list(hashes(key))
        in_a, in_b = threads.map(_Index, keys)
        if len(in_a.repeated) or len(in_b.repeated):
            in_a, in_b = threads.map(_Index, keys, hashes(shared))
    del keys
    places = in_b.find(in_a.keys)
    found = places >= 0
    lone_in_b = np.ones(len(in_b.keys), bool)
    lone_in_b[places[found]] = False
    conflicting = np.union1d(
        in_a.varied[~np.isin(in_a.variants, in_b.variants)],
        in_b.varied[~np.isin(in_b.variants, in_a.variants)],
    )
    repeats = [own.rows[own.find(own.repeated[:EXAMPLES])] for own in (in_a, in_b)]
    examples = {
        "only_in_a": _keys_at(a.table, key, in_a.rows[~found][:EXAMPLES]),
        "only_in_b": _keys_at(b.table, key, in_b.rows[lone_in_b][:EXAMPLES]),
        "repeated": _keys_at(b.table, key, repeats[1]) or _keys_at(a.table, key, repeats[0]),
    }
    matched, repeated = int(found.sum()), len(np.union1d(in_a.repeated, in_b.repeated))
    lone = len(in_a.keys) - matched, len(in_b.keys) - matched
    counts = KeyCounts(tuple(key), matched, *lone, repeated, len(conflicting), examples=examples)
    paired_rows = count_pairs(in_a.sorted, in_b.sorted) if repeated else matched
    order = np.flatnonzero(found)[np.argsort(in_a.rows[found])]
    return Pairing(
        counts, paired_rows, in_a.rows[order], in_b.rows[places[order]], in_a.keys[order]
    )


def paired_batches(
    pairing: Pairing, a: Iterator[pa.RecordBatch], b: Iterator[pa.RecordBatch], b_rows: int
) -> Iterator[tuple[pa.RecordBatch, pa.RecordBatch, Keys]]:
    """The matched rows of both sides in A's order, with their draws. Both are read to the end."""
    buckets = _buckets(pairing, b, b_rows)
    bucket, start, done = next(buckets, None), 0, 0
    for batch in a:
        first, start = start, start + len(batch)
        end = int(pairing.a_rows.searchsorted(start))
        if end - done < len(batch):
            batch = batch.take(pairing.a_rows[done:end] - first)
        while len(batch) and bucket is not None:
            size = min(len(batch), len(bucket))
            yield batch[:size], bucket[:size], pairing.draws[done : done + size]
            batch, done = batch[size:], done + size
            bucket = bucket[size:] if size < len(bucket) else next(buckets, None)


def _buckets(
    pairing: Pairing, batches: Iterator[pa.RecordBatch], rows: int
) -> Iterator[pa.RecordBatch]:
    ranks = np.full(rows, -1)
    ranks[pairing.b_rows] = np.arange(len(pairing.b_rows))
    spill, start, size = Spill(MEMORY_BYTES), 0, 0
    for batch in batches:
        size = size or max(BUCKET_BYTES * len(batch) // max(batch.nbytes, 1), 1)
        own, start = ranks[start : start + len(batch)], start + len(batch)
        groups = (own // size).astype(np.int32)
        order = np.argsort(groups, kind="stable")[np.count_nonzero(own < 0) :]
        if len(order) < len(own) or (np.diff(groups) < 0).any():
            batch = batch.take(order)
        numbers, firsts, counts = np.unique(groups[order], return_index=True, return_counts=True)
        for number, first, count in zip(numbers.tolist(), firsts, counts, strict=True):
            spill.add(batch.slice(first, count), number)
    del ranks
    for number, first in enumerate(range(0, len(pairing.b_rows), size or 1)):
        places = np.argsort(np.argsort(pairing.b_rows[first : first + size]))  # it is in B's order
        yield pa.concat_batches(list(spill.read(number))).take(places)


def _with_keys_alike(a: Table, b: Table, key: Sequence[str]) -> tuple[Table, Table]:
    """An id is often a number on one side and text on the other."""
    unlike = [name for name in key if {stored_kind(t, name) for t in (a, b)} == {"number", "text"}]
    as_text = dict.fromkeys(unlike, lambda column: plain(column).cast(pa.string()))
    return changed(a, as_text), changed(b, as_text)


def _hashes(names: Sequence[str], a: Table, b: Table, table: Table) -> Keys:
    narrowed = narrowing(a.schema, b.schema, names)
    batches = (changed_rows(batch, narrowed) for batch in table.batches(names, "Matching"))
    return np.concatenate([np.empty(0, np.uint64), *map(row_hashes, batches)])


def _keys_at(table: Table, key: Sequence[str], rows: Ints) -> tuple[dict[str, Value], ...]:
    found, start = {}, 0
    for batch in table.read(key) if len(rows) else ():
        for row in rows[(start <= rows) & (rows < start + len(batch))]:
            found[row] = key_of(batch, key, row - start)
        start += len(batch)
    return tuple(found[row] for row in rows)


def key_of(rows: pa.RecordBatch, key: Sequence[str], row: int) -> dict[str, Value]:
    return {name: shown(plain(rows[name][row : row + 1])[0]) for name in key}
