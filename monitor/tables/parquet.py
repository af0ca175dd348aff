"""A Parquet file, read page by page so that the size of its row groups does not matter."""

from collections.abc import Iterator, Sequence
from functools import lru_cache
from pathlib import Path

import pyarrow as pa
import pyarrow.parquet as pq

from monitor.tables.files import reading
from monitor.tables.options import ReadOptions
from monitor.tables.parts import Part, flattened
from monitor.tables.table import batch_rows

_BUFFER_BYTES = 64 * 1024  # for each column


def parquet_part(path: Path, options: ReadOptions) -> Part:
    with reading(path), _open(path) as file:
        stored, rows = file.schema_arrow, file.metadata.num_rows
    schema, roots = _leaves(stored.remove_metadata())

    def read(names: Sequence[str]) -> Iterator[pa.RecordBatch]:
        columns = list(dict.fromkeys(roots[name] for name in names))
        with reading(path), _open(path) as file:
            for batch in file.iter_batches(
                batch_rows(len(names)), columns=columns, use_threads=False
            ):
                yield from flattened(pa.table(batch)).to_batches() if columns else [batch]

    return Part(str(path), schema, read, rows)


@lru_cache(maxsize=8)
def _leaves(stored: pa.Schema) -> tuple[pa.Schema, dict[str, str]]:
    """The flattened columns, and the stored column that each lies in."""
    leaves = [
        (leaf, field.name)
        for field in stored
        if not field.name.startswith("__index_level_")  # a pandas index that has no name
        for leaf in flattened(pa.schema([field]).empty_table()).schema
    ]
    return pa.schema([leaf for leaf, _ in leaves]), {leaf.name: root for leaf, root in leaves}


def _open(path: Path) -> pq.ParquetFile:
    return pq.ParquetFile(path, buffer_size=_BUFFER_BYTES, pre_buffer=False)
