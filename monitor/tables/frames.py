"""A pandas, Polars or Arrow table that is already in memory."""

from collections.abc import Iterator, Sequence
from typing import Any

import pyarrow as pa

from monitor.errors import InputError
from monitor.tables.parts import Part, flattened
from monitor.tables.table import batch_rows

NAME = "the table"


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
        size = batch_rows(len(names))
        for start in range(0, rows.num_rows, size):
            yield from rows.slice(start, size).select(names).combine_chunks().to_batches()

    return Part(NAME, rows.schema, read, rows.num_rows, frozenset(mixed), by_hand=True)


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
