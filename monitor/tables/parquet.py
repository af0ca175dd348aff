"""A Parquet file, read page by page so that the size of its row groups does not matter."""

from collections.abc import Iterator, Sequence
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
    # pandas stores an index that has no name under this one.
    fields = [field for field in stored if not field.name.startswith("__index_level_")]
    leaves = [
        (leaf, field.name)
        for field in fields
        for leaf in flattened(pa.schema([field]).empty_table()).schema
    ]
    roots = {leaf.name: root for leaf, root in leaves}

    def read(names: Sequence[str]) -> Iterator[pa.RecordBatch]:
        columns = list(dict.fromkeys(roots[name] for name in names))
        with reading(path), _open(path) as file:
            for batch in file.iter_batches(batch_rows(len(names)), columns=columns):
                yield from flattened(pa.table(batch)).to_batches() if columns else [batch]

    return Part(str(path), pa.schema([leaf for leaf, _ in leaves]), read, rows)


def _open(path: Path) -> pq.ParquetFile:
    return pq.ParquetFile(path, buffer_size=_BUFFER_BYTES, pre_buffer=False)
