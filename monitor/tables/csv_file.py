"""A CSV file as columns of text. What the text stands for is settled later."""

import re
from collections.abc import Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from itertools import islice
from pathlib import Path
from typing import IO

import pyarrow as pa
from pyarrow import csv

from monitor.errors import InputError
from monitor.tables.csv_junk import Junk, trimmed
from monitor.tables.csv_layout import Layout, find_layout
from monitor.tables.files import not_text, open_text
from monitor.tables.options import ReadOptions
from monitor.tables.parts import Part

LONGEST_LINE = 16_000_000  # characters
_CHUNK = 8_000_000  # characters
_HEAD = 1_000_000  # characters
_MOST_LINES_IN_A_VALUE = 10_000


def csv_part(path: Path, options: ReadOptions) -> Part | None:
    """None for a file with nothing in it."""
    with open_text(path, options.encoding) as text:
        head = _whole_lines(path, text, _HEAD)
    if "\0" in head[:20]:
        raise not_text(path, options.encoding)
    layout = find_layout(path, re.findall(r".*\n", head)[:1000], options)
    if layout is None:
        return None
    file = _File(path, options.encoding, layout, head)
    schema = pa.schema([(name, pa.string()) for name in layout.names if name])
    # Semicolons are how spreadsheets save where the decimal mark is a comma, and not only there.
    decimal = None if layout.dialect.delimiter == ";" else "."
    return Part(str(path), schema, file.read, None, frozenset(schema.names), decimal, by_hand=True)


def _whole_lines(path: Path, text: IO[str], size: int) -> str:
    """About `size` characters, ending at a line end that is not inside quotes."""
    lines = [text.read(size), text.readline(LONGEST_LINE)]
    if len(lines[1]) == LONGEST_LINE:
        raise InputError(f"{path} has a line of over {LONGEST_LINE:,} characters: is it a table?")
    quotes = sum(line.count('"') for line in lines)
    while quotes % 2 and lines[-1] and len(lines) < _MOST_LINES_IN_A_VALUE:
        lines.append(text.readline(LONGEST_LINE))
        quotes += lines[-1].count('"')
    chunk = "".join(lines)
    return chunk if not chunk or chunk.endswith("\n") else chunk + "\n"


class _File:
    def __init__(self, path: Path, encoding: str, layout: Layout, head: str) -> None:
        self._path, self._encoding, self._layout = path, encoding, layout
        self._padded = f'{layout.dialect.delimiter} "' in head
        # Where all text is in quotes, as R writes it, a bare NA is no text.
        quoted = all(f'"{name}"' in head for name in layout.names if name)
        quoted &= all('"' in line for line in head.splitlines()[layout.skip_lines :][:3])
        self._nulls = ["NA"] if quoted else []
        self._junk = Junk(path, layout)

    def read(self, names: Sequence[str]) -> Iterator[pa.RecordBatch]:
        """Each chunk is parsed on a second core while the one before it is put to use."""
        with open_text(self._path, self._encoding) as text, ThreadPoolExecutor(1) as parser:
            line = 1 + sum(1 for _ in islice(text, self._layout.skip_lines))
            chunk = _whole_lines(self._path, text, _CHUNK)
            parsing = parser.submit(self._parsed, chunk, line) if chunk else None
            while parsing:
                line += chunk.count("\n")
                chunk, parsed = _whole_lines(self._path, text, _CHUNK), parsing.result()
                parsing = parser.submit(self._parsed, chunk, line) if chunk else None
                rows = self._junk.removed_from(parsed, last=not chunk)
                yield pa.record_batch({n: trimmed(rows[n]) for n in names}) if names else rows

    def _parsed(self, chunk: str, first_line: int) -> pa.RecordBatch:
        delimiter, quote, escape = self._layout.dialect
        fields = [name or f"\n{i}" for i, name in enumerate(self._layout.names)]
        if self._padded:
            chunk = re.sub(r' *("[^"]*")', r"\1", chunk)
        ragged: list[csv.InvalidRow] = []

        def on_ragged(row: csv.InvalidRow) -> str:
            if row.text.strip().strip(delimiter) and not row.text.startswith("#"):
                ragged.append(row)
            return "error" if ragged else "skip"

        data = chunk.encode()
        try:
            rows = csv.read_csv(
                pa.py_buffer(data),
                csv.ReadOptions(use_threads=False, block_size=len(data) + 1, column_names=fields),
                csv.ParseOptions(
                    delimiter=delimiter,
                    quote_char=quote,
                    escape_char=escape or False,
                    newlines_in_values=True,
                    invalid_row_handler=on_ragged,
                ),
                csv.ConvertOptions(
                    column_types=dict.fromkeys(fields, pa.string()),
                    null_values=self._nulls,
                    strings_can_be_null=bool(self._nulls),
                    quoted_strings_can_be_null=False,
                    check_utf8=False,
                ),
            )
        except pa.ArrowInvalid:
            if not ragged:
                raise
            row = ragged[0]
            line = first_line + chunk.count("\n", 0, max(f"\n{chunk}".find(f"\n{row.text}\n"), 0))
            raise InputError(
                f"{self._path}: line {line} has {row.actual_columns} field(s), not "
                f"{row.expected_columns}. The file may be cut short, or a value that holds "
                f"{delimiter!r} may lack quotes: mend or delete the line, or see --delimiter and "
                "--header-line"
            ) from None
        batch = pa.record_batch([column.combine_chunks() for column in rows.columns], fields)
        last = (batch.columns[-1][-1].as_py() or "") if batch.num_rows else ""
        if last.endswith("\n") and not chunk.rstrip().endswith(quote):
            line = first_line + chunk.count("\n") - last.count("\n")
            raise InputError(f"{self._path}: the quote opened on line {line} is never closed")
        return batch
