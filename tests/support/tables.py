"""Reading a whole table, for tests that look at its values."""

import pyarrow as pa

from monitor.tables.options import ReadOptions
from monitor.tables.source import open_table


def read(source, **options):
    table = open_table(source, ReadOptions(**options))
    rows = pa.Table.from_batches(table.batches(), table.schema)
    assert len(rows) == table.rows
    return rows


def read_text(folder, text, name="data.csv", **options):
    """Columns as lists."""
    path = folder / name
    path.write_bytes(text if isinstance(text, bytes) else text.encode())
    return read(path, **options).to_pydict()
