"""The one way in for a user's table: a path, a glob, a folder or a data frame."""

import os
from collections.abc import Collection, Iterator, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any, TypeAlias

import pyarrow as pa

from monitor.errors import InputError
from monitor.remote import shown
from monitor.tables.csv_file import csv_part
from monitor.tables.files import find_files, format_of
from monitor.tables.frames import frame_part
from monitor.tables.inference import infer
from monitor.tables.json_lines import json_part
from monitor.tables.meaning import without
from monitor.tables.options import ReadOptions
from monitor.tables.parquet import parquet_part
from monitor.tables.parts import Part, joined
from monitor.tables.shapes import Survey
from monitor.tables.table import Table, batch_rows, gathered, progress_bar

Source: TypeAlias = str | os.PathLike[str] | Table | Any  # or a pandas, Polars or Arrow table


def open_table(source: Source, options: ReadOptions | None = None) -> Table:
    """Files of text are read once through, so that no type rests on their first rows alone."""
    if isinstance(source, Table):
        return source
    options = options or ReadOptions()
    if isinstance(source, str | os.PathLike):
        return _typed(_files_part(os.fspath(source), options), options)
    return _typed(frame_part(source), options)


def _files_part(source: str, options: ReadOptions) -> Part:
    files = find_files(source)
    formats = {path: format_of(path) for path in files}
    if len(kinds := sorted(set(formats.values()))) > 1:
        raise InputError(
            f"{source} holds {' and '.join(kinds)} files: name one kind with a glob, "
            f"like '{Path(source, '**', '*' + next(iter(files)).suffix)}'"
        )
    read = {"CSV": csv_part, "JSON": json_part, "Parquet": parquet_part}
    parts = [(part, files[path]) for path in files if (part := read[kinds[0]](path, options))]
    if not parts:
        raise InputError(f"{source} is empty: export it again")
    return joined(shown(source), parts)


def _typed(part: Part, options: ReadOptions) -> Table:
    part = _with_nulls_for(options.missing or (), part)
    surveys, rows = _surveyed(part)
    meanings = infer(part, surveys, options)

    def read(names: Sequence[str]) -> Iterator[pa.RecordBatch]:
        for batch in part.read(names):
            columns = {n: meanings[n].of(batch[n]) if n in meanings else batch[n] for n in names}
            yield pa.record_batch(columns) if columns else batch.select([])

    return Table(
        part.name,
        pa.schema([(f.name, meanings.get(f.name, f).type) for f in part.schema]),
        rows,
        read,
        inferred=part.untyped,
        doubts={name: meaning.doubt for name, meaning in meanings.items() if meaning.doubt},
        notes={name: meaning.note for name, meaning in meanings.items() if meaning.note},
    )


def _with_nulls_for(words: Collection[str], part: Part) -> Part:
    def read(names: Sequence[str]) -> Iterator[pa.RecordBatch]:
        for batch in part.read(names):
            for name in part.untyped.intersection(names):
                place = batch.schema.get_field_index(name)
                batch = batch.set_column(place, name, without(words, batch[name]))
            yield batch

    return replace(part, read=read) if words else part


def _surveyed(part: Part) -> tuple[dict[str, Survey], int]:
    surveys = {name: Survey() for name in part.schema.names if name in part.untyped}
    if not surveys and part.rows is not None:
        return surveys, part.rows
    rows = 0
    with progress_bar() as bar:
        task = bar.add_task(f"Scanning {part.name}", total=part.rows)
        for batch in gathered(part.read(list(surveys)), batch_rows(len(surveys)) // 4):
            for name, survey in surveys.items():
                survey.add(batch[name], rows)
            rows += batch.num_rows
            bar.update(task, completed=rows, description=f"Scanning {part.name}: {rows:,} rows")
    return surveys, rows
