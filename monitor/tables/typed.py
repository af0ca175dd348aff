"""The sources that declare their types: Parquet files, and pandas, Polars or Arrow tables."""

import os
from collections.abc import Iterator, Sequence
from functools import lru_cache
from pathlib import Path
from typing import Any

import pyarrow as pa
import pyarrow.parquet as pq

from monitor.errors import InputError
from monitor.tables.files import reading
from monitor.tables.options import ReadOptions
from monitor.tables.parts import Part, flattened
from monitor.tables.table import Table, batch_rows

FRAME_NAME = "the table"
_BUFFER_BYTES = 64 * 1024  # for each column


def parquet_part(path: Path, options: ReadOptions, like: Table | None) -> Part:
    """Read page by page, so that the size of its row groups does not matter."""
    with reading(path), _open(path) as file:
        stored, rows = file.schema_arrow, file.metadata.num_rows
    schema, roots = _leaves(stored.remove_metadata())

    def read(names: Sequence[str]) -> Iterator[pa.RecordBatch]:
        columns = list(dict.fromkeys(roots[name] for name in names))
        with reading(path), _open(path) as file:
            size = batch_rows(len(names), _row_bytes(file, columns))
            for batch in file.iter_batches(size, columns=columns, use_threads=False):
                yield from flattened(pa.table(batch)).to_batches() if columns else [batch]

    return Part(str(path), schema, read, rows)


@lru_cache(maxsize=8)
def _leaves(stored: pa.Schema) -> tuple[pa.Schema, dict[str, str]]:
    """The flattened columns, and the stored column that each lies in."""
    leaves = [
        (leaf, field.name)
        for field in stored
        if not field.name.startswith("__index_level_")  # a pandas index that has no name
        for leaf in flattened(pa.Table.from_batches([], pa.schema([field]))).schema
    ]
    return pa.schema([leaf for leaf, _ in leaves]), {leaf.name: root for leaf, root in leaves}


def _row_bytes(file: pq.ParquetFile, columns: list[str]) -> float:
    """Going by the first row group. Vectors and long text make for large rows."""
    if not file.num_row_groups or not (group := file.metadata.row_group(0)).num_rows:
        return 0
    wanted, chunks = {name.partition(".")[0] for name in columns}, range(group.num_columns)
    own = (c for c in map(group.column, chunks) if c.path_in_schema.partition(".")[0] in wanted)
    size = sum(max(chunk.total_uncompressed_size, 8 * chunk.num_values) for chunk in own)
    return float(size / group.num_rows)


def _open(path: Path) -> pq.ParquetFile:
    return pq.ParquetFile(
        pa.OSFile(os.fsencode(path)),
        buffer_size=_BUFFER_BYTES,
        pre_buffer=False,
        coerce_int96_timestamp_unit="us",  # Spark's 9999-12-31 does not fit in nanoseconds
    )


def frame_part(frame: Any) -> Part:
    mixed: set[str] = set()
    try:
        if hasattr(frame, "iloc") and hasattr(frame, "columns"):
            rows, mixed = _from_pandas(frame)
        else:
            rows = pa.table(
                frame.collect()
                if hasattr(frame, "collect_schema") and hasattr(frame, "collect")
                else frame
            )
    except (TypeError, ValueError) as error:
        raise InputError(
            f"a {type(frame).__name__} cannot be read as a table ({error}): "
            "pass a path, or a pandas, Polars or Arrow table"
        ) from None
    rows = flattened(rows)

    def read(names: Sequence[str]) -> Iterator[pa.RecordBatch]:
        own = rows.select(names)
        size = batch_rows(len(names), own.nbytes / max(rows.num_rows, 1))
        for start in range(0, rows.num_rows, size):
            yield from own.slice(start, size).combine_chunks().to_batches()

    return Part(FRAME_NAME, rows.schema, read, rows.num_rows, frozenset(mixed), by_hand=True)


def _from_pandas(frame: Any) -> tuple[pa.Table, set[str]]:
    """With the names of the columns that Arrow has no type for, and so became text."""
    index = frame.index
    named = [(n, index.get_level_values(n)) for n in index.names if n and n not in frame.columns]
    names, columns, mixed = [], [], set()
    for label, series in [*named, *frame.items()]:
        names.append(str(label))
        try:
            column = pa.array(series, from_pandas=True)
        except (pa.ArrowException, OverflowError):
            column = None
        if column is None or "extension<pandas." in str(column.type):  # periods and intervals
            column = pa.array(series.map(str, na_action="ignore").astype("string"))
            mixed.add(str(label))
        columns.append(column)
    return pa.table(columns, names=names), mixed
