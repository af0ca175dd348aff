"""The one way in for a user's table: a path, a glob, a folder or a data frame."""

from os import PathLike
from typing import Any

import pyarrow as pa
import pyarrow.dataset as ds

from monitor.tables.options import ReadOptions
from monitor.tables.table import Table

Source = str | PathLike[str] | Table | Any  # or a pandas, Polars or Arrow table


def open_table(source: Source, options: ReadOptions | None = None) -> Table:
    if isinstance(source, Table):
        return source
    if isinstance(source, str | PathLike):
        name = str(source)
        data = ds.dataset(name, format="csv" if name.endswith(".csv") else "parquet")
    else:
        name, data = "the table", ds.dataset(pa.table(source))
    return Table(name, data.schema, data.count_rows(), lambda names: data.to_batches(list(names)))
