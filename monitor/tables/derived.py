"""Embeddings, texts and lists in a table: which columns look like one, and their parts."""

from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import replace

import numpy as np
import pyarrow as pa

from monitor.features.derived.derive import parts_of
from monitor.features.derived.lists import items_in
from monitor.features.derived.model import Derived, Kind
from monitor.features.derived.text import is_prose
from monitor.features.derived.vectors import numbers_in
from monitor.tables.table import Table

LOOKED_AT = 500  # values
_LEAST_TEXTS = 50  # in fewer, any column can look unique


def with_parts(table: Table, derived: Sequence[Derived]) -> Table:
    """The table with a column of floats for each part of the `derived` columns that it has."""
    owners = {part: own for own in derived if own.name in table.schema.names for part in own.parts}
    if not owners:
        return table

    def read(names: Sequence[str]) -> Iterator[pa.RecordBatch]:
        needed = {owners[name].name: owners[name] for name in names if name in owners}
        sources = list(dict.fromkeys([*needed, *(name for name in names if name not in owners)]))
        table.check(sources)
        for batch in table.read(sources):
            columns = dict(zip(sources, batch.columns, strict=True))
            for name, column in needed.items():
                columns |= zip(column.parts, parts_of(column, batch[name]).T.copy(), strict=True)
            yield pa.record_batch([columns[name] for name in names], list(names))

    kept = [column for column in table.schema if column.name not in owners]
    schema = pa.schema([*kept, *(pa.field(name, pa.float64()) for name in owners)])
    return replace(table, schema=schema, read=read)


def kinds_in(table: Table, names: Sequence[str]) -> dict[str, Kind]:
    """Which of these columns look like an embedding, a text or a list, by their first values."""
    heads: dict[str, list[object]] = {
        name: [] for name in names if _may_be_derived(table.schema.field(name).type)
    }
    rows = 0
    for batch in table.read(list(heads)) if heads else ():
        for head, column in zip(heads.values(), batch.columns, strict=True):
            if len(head) < LOOKED_AT:
                head += column.drop_null()[: LOOKED_AT - len(head)].to_pylist()
        rows += batch.num_rows
        if rows > 100 * LOOKED_AT or all(len(head) == LOOKED_AT for head in heads.values()):
            break
    return {name: kind for name, head in heads.items() if (kind := looks_like(head))}


def looks_like(values: Sequence[object]) -> Kind | None:
    """From some of a column's values, none of them null."""
    if not values:
        return None
    lengths = Counter(map(_vector_length, values))
    length, count = lengths.most_common(1)[0]
    if length > 1 and count > len(values) / 2:
        return "embedding"
    if sum(not isinstance(items_in(value), float) for value in values) > len(values) / 2:
        return "list"
    texts = {value for value in values if isinstance(value, str)}
    varied = len(values) >= _LEAST_TEXTS and len(texts) > len(values) / 2
    return "text" if varied and is_prose(sorted(texts)).mean() > 0.5 else None


def _may_be_derived(type_: pa.DataType) -> bool:
    return "list" in str(type_) or "string" in str(type_) or "tensor" in str(type_)


def _vector_length(value: object) -> int:
    """0 unless it lists numbers, of which some are fractions."""
    numbers = numbers_in(value)
    if isinstance(numbers, float) or not all(isinstance(own, int | float) for own in numbers):
        return 0
    return len(numbers) if any(np.isfinite(float(own)) and own % 1 for own in numbers) else 0
