"""The one way in for a user's table: a path, a glob, a folder or a data frame."""

import os
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any, TypeAlias

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from monitor.errors import InputError
from monitor.remote import shown
from monitor.tables.csv_file import csv_part
from monitor.tables.exports import as_declared, declared_type, needs_text
from monitor.tables.files import find_files, format_of
from monitor.tables.inference import Inference, plain_type, without
from monitor.tables.json_lines import json_part
from monitor.tables.options import USUAL, ReadOptions
from monitor.tables.parts import Part, joined
from monitor.tables.shapes import MARKERS, ShapeCounter, is_marker
from monitor.tables.table import Spill, Table, ahead, batch_rows, gathered, progress_bar
from monitor.tables.typed import frame_part, parquet_part

Source: TypeAlias = str | os.PathLike[str] | Table | Any  # or a pandas, Polars or Arrow table

_READERS = {"Parquet": parquet_part, "JSON": json_part, "CSV": csv_part}  # best typed first


def open_table(
    source: Source, options: ReadOptions | None = None, like: Table | None = None
) -> Table:
    """Files of text are read once through, so that no type rests on their first rows alone.

    Where such a file cannot tell what it holds, it is taken to be `like` another table.
    """
    if isinstance(source, Table):
        return source
    options = options or USUAL
    is_path = isinstance(source, str | os.PathLike)
    part = _files_part(os.fspath(source), options, like) if is_path else frame_part(source)
    try:
        part, counters = _scanned(part, options, like, hasty=True)
    except _NotPlain:
        part, counters = _scanned(part, options, like, hasty=False)
    inference = Inference(part, counters, options)
    found = {name: inference.conversion(name) for name in counters}
    if like:
        words = options.missing is None
        for name in found.keys() - options.numeric - options.categorical:
            found[name] = as_declared(part, name, counters[name].shapes, found[name], like, words)

    def read(names: Sequence[str]) -> Iterator[pa.RecordBatch]:
        for batch in part.read(names):
            columns = {n: found[n].of(batch[n]) if n in found else batch[n] for n in names}
            yield pa.record_batch(columns) if columns else batch.select([])

    schema = pa.schema([(field.name, found.get(field.name, field).type) for field in part.schema])
    return Table(
        os.fsencode(part.name).decode(errors="backslashreplace"),
        schema,
        part.rows or 0,
        read,
        inferred=part.untyped - {n for n in part.quoted if schema.field(n).type == pa.string()},
        doubts={name: each.doubt for name, each in found.items() if each.doubt},
        notes={name: each.note for name, each in found.items() if each.note},
    )


def typedness(source: Source) -> int:
    """Higher for a source that knows more of its own types."""
    if not isinstance(source, str | os.PathLike):
        return 0
    return -list(_READERS).index(format_of(next(iter(find_files(os.fspath(source))))))


def _files_part(source: str, options: ReadOptions, like: Table | None) -> Part:
    files = find_files(source)
    if len(kinds := sorted(set(map(format_of, files)))) > 1:
        raise InputError(
            f"{source} holds {' and '.join(kinds)} files: name one kind with a glob, "
            f"like '{Path(source, '**', '*' + next(iter(files)).suffix)}'"
        )
    read = _READERS[kinds[0]]
    parts = [
        (part, values) for path, values in files.items() if (part := read(path, options, like))
    ]
    if not parts:
        raise InputError(f"{source} is empty: export it again")
    return joined(shown(source), parts)


class _NotPlain(Exception):
    """A column that began with plain numbers holds something else further down."""


def _scanned(
    part: Part, options: ReadOptions, like: Table | None, hasty: bool
) -> tuple[Part, dict[str, ShapeCounter]]:
    """Count the shapes of the untyped columns. Text is parsed once, and kept for later passes.

    A `hasty` scan casts the columns that begin with plain numbers, which is several times quicker.
    """
    counters = {name: ShapeCounter() for name in part.schema.names if name in part.untyped}
    if not counters and part.rows is not None:
        return part, counters
    spill = Spill() if part.rows is None else None
    names = part.schema.names if spill else list(counters)

    def with_nulls(names: Sequence[str]) -> Iterator[pa.RecordBatch]:
        for batch in part.read(names):
            for name in part.untyped.intersection(names) if options.missing else ():
                column = without(options.missing or (), batch[name])
                batch = batch.set_column(batch.schema.get_field_index(name), name, column)
            yield batch

    rows, plain = 0, dict[str, pa.DataType]()
    with progress_bar() as bar:
        task = bar.add_task(f"Scanning {part.name}", total=part.rows)
        for batch in ahead(gathered(with_nulls(names), batch_rows(len(names)) // 2)):
            for name in counters.keys() - plain.keys():
                counters[name].add(batch[name], rows)
            if hasty and not rows and part.by_hand and spill and options.decimal != ",":
                plain = _plain_types(counters, options, like)
            if spill:
                cast = {name: _cast(batch[name], type_) for name, type_ in plain.items()}
                spill.add(pa.record_batch({n: cast.get(n, batch[n]) for n in names}))
            rows += batch.num_rows
            bar.update(task, completed=rows, description=f"Scanning {part.name}: {rows:,} rows")
    return replace(
        part, rows=rows, read=(lambda _: spill.read()) if spill else with_nulls
    ), counters


def _plain_types(
    counters: Mapping[str, ShapeCounter], options: ReadOptions, like: Table | None
) -> dict[str, pa.DataType]:
    types = {
        name: plain_type(counter.shapes.where(lambda shape: not is_marker(shape)))
        for name, counter in counters.items()
        if name not in options.categorical and not needs_text(declared_type(like, name))
    }
    return {name: type_ for name, type_ in types.items() if type_}


def _cast(text: pa.Array, type_: pa.DataType) -> pa.Array:
    try:
        numbers = text.cast(type_)
    except pa.ArrowInvalid:
        text = pc.ascii_trim_whitespace(text)
        text = pc.if_else(pc.is_in(pc.ascii_lower(text), pa.array(list(MARKERS))), None, text)
        try:
            numbers = text.cast(type_)
        except pa.ArrowInvalid:
            raise _NotPlain from None
    if type_ == pa.float64():
        nan = pc.is_nan(numbers)
        return pc.if_else(nan, None, numbers) if nan.true_count else numbers
    lengths = np.asarray(pc.binary_length(text).fill_null(0))
    zeros = np.asarray(pc.starts_with(text, "0").fill_null(False)) & (lengths > 1)
    if zeros.any() or lengths.max() > 18:  # 007 is a code, and so is a number of 19 digits
        raise _NotPlain
    return numbers
