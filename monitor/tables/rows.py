"""A table's rows as the batches that a baseline's schema describes."""

from collections.abc import Collection, Iterator
from dataclasses import replace

import numpy as np
import pyarrow as pa

from monitor.arrays import Ints
from monitor.features.schema import MISSING, Batch, Schema
from monitor.tables.columns import codes_of, numbers_of
from monitor.tables.derived import with_parts
from monitor.tables.options import ReadOptions
from monitor.tables.source import Source, open_table
from monitor.tables.table import Table
from monitor.tables.times import NO_TIME, times_ms

__all__ = ["NO_TIME", "batch_of", "open_for", "read_batches", "times_ms"]


def open_for(source: Source, schema: Schema, options: ReadOptions | None = None) -> Table:
    """Open a table to be scored. The baseline has settled which columns are numbers."""
    plain, label = schema.plain, schema.of_label
    numeric = frozenset(feature.name for feature in (*plain.numeric, *label.numeric))
    known = {f.name: f.codes for f in (*plain.categorical, *label.categorical)}
    known |= {column.name: {} for column in schema.derived}
    options = replace(
        options or ReadOptions(), numeric=numeric, categorical=frozenset(known), categories=known
    )
    return open_table(source, options)


def read_batches(
    table: Table,
    schema: Schema,
    time_column: str | None = None,
    timezone: str = "UTC",
    ignore: Collection[str] = (),
) -> Iterator[tuple[Batch, Ints | None]]:
    """Each batch with its rows' times. Only the features to `ignore` may lack a column."""
    table.require(
        [name for name in dict.fromkeys(schema.columns) if name not in ignore],
        "The baseline needs each of its features: rename the column, "
        "or build the baseline again with --exclude",
    )
    table = with_parts(table, schema.derived)
    present = set(table.schema.names)
    columns = [name for name in (*schema.names, *schema.of_label.names) if name in present]
    for batch in table.batches([*columns, time_column] if time_column else columns):
        times = times_ms(batch[time_column], timezone) if time_column else None
        yield batch_of(batch, schema), times


def batch_of(rows: pa.RecordBatch | pa.Table, schema: Schema) -> Batch:
    """A feature with no column is missing in every row, like a key that no event has."""
    columns = dict(zip(rows.schema.names, rows.columns, strict=True))
    numbers = np.full((len(schema.numeric), rows.num_rows), np.nan)
    for i, numeric in enumerate(schema.numeric):
        if numeric.name in columns:
            numbers[i] = numbers_of(columns[numeric.name])
    categories = np.full((len(schema.categorical), rows.num_rows), MISSING, np.uint8)
    for i, categorical in enumerate(schema.categorical):
        if categorical.name in columns:
            categories[i] = codes_of(columns[categorical.name], categorical)
    labelled = schema.label and schema.label.name in columns
    labels = schema.labels_of(batch_of(rows, schema.of_label)) if labelled else None
    return Batch(numbers.T, categories.T, labels=labels)
