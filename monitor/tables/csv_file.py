"""A CSV file as columns of text, parsed by Arrow. What the text stands for is settled later.

A bare empty field is null, and a quoted one is empty text.
"""

import logging
import re
from collections.abc import Iterator, Sequence
from functools import cache
from itertools import islice
from pathlib import Path

import pyarrow as pa
import pyarrow.compute as pc
from pyarrow import csv

from monitor.errors import InputError
from monitor.tables.csv_layout import (
    LONGEST_ROW,
    QUOTED,
    Layout,
    find_layout,
    rows_of,
    without_padding,
)
from monitor.tables.files import PlainText, not_text, open_text, reading
from monitor.tables.options import ReadOptions
from monitor.tables.parts import Part
from monitor.tables.table import Table

log = logging.getLogger(__name__)

_BLOCK_BYTES = 1 << 20
_HEAD_LINES = 1000
_TOTALS = re.compile(r"\s*(grand )?totals?:?\s*", re.IGNORECASE)


def csv_part(path: Path, options: ReadOptions, like: Table | None) -> Part | None:
    """None for a file with nothing in it."""
    with open_text(path, options.encoding, newline="") as text:
        head = [text.readline(LONGEST_ROW), *text.readlines(_BLOCK_BYTES)][:_HEAD_LINES]
    if "\0" in head[0][:20]:
        raise not_text(path, options.encoding)
    layout = find_layout(path, head, options, like.schema.names if like else ())
    if layout is None:
        return None
    # Spaces are padding if the header has them too, or if they stand outside of quotes.
    tidy, first = without_padding(layout.dialect.delimiter), max(layout.skip_lines - 1, 0)
    row = "".join(head[first : first + 3])
    spaced_quote = re.search(r' "|" ', re.sub(QUOTED, '"', row))
    spaced = options.delimiter == " " or tidy(head[first]) != head[first] or spaced_quote
    padded = bool(spaced and not layout.as_expected)
    plain = PlainText(path, options.encoding, tidy if padded else None)
    data = "".join(head[layout.skip_lines :])
    # Where all text is in quotes, as R writes it, a bare NA is no text.
    quoted = all(f'"{name}"' in head[first] for name in layout.names if name)
    quoted &= all('"' in line for line in head[layout.skip_lines :][:3])
    file = _File(plain, layout, ["", "NA"] if quoted else [""], like, options.exact)
    schema = pa.schema([(name, pa.string()) for name in layout.names if name])
    meant = any(text[1:-1] != text[1:-1].strip() for text in re.findall(QUOTED, data))
    return Part(
        str(path),
        schema,
        file.read,
        untyped=frozenset(schema.names),
        # Semicolons are how spreadsheets save where the decimal mark is a comma.
        decimal=None if layout.dialect.delimiter == ";" else ".",
        by_hand=True,
        stray_spaces=not (padded or quoted or meant or options.exact),
    )


class _File:
    def __init__(
        self, text: PlainText, layout: Layout, nulls: list[str], like: Table | None, exact: bool
    ) -> None:
        self._text, self._layout, self._nulls, self._like = text, layout, nulls, like
        self._fields = [name or f"\n{i}" for i, name in enumerate(layout.names)]
        self._blank_is_null = exact and layout.as_expected and len(self._fields) == 1
        self._say_once = cache(lambda what: log.warning("%s: skipped %s", text.path, what))

    def read(self, names: Sequence[str]) -> Iterator[pa.RecordBatch]:
        held = None
        for rows in filter(len, self._parsed()):
            if held is not None:
                yield self._without_junk(held, last=False)
            held = rows
        if held is not None:
            # Arrow lets a quote that is never closed take in the rest of the file.
            if "\n" in (held.columns[-1][-1].as_py() or "") and (fault := self._first_fault()):
                raise fault
            yield self._without_junk(held, last=True)

    def _parsed(self) -> Iterator[pa.RecordBatch]:
        """Small blocks are quicker, but a row must fit in one."""
        delimiter, quote, escape = self._layout.dialect
        parse = csv.ParseOptions(
            delimiter=delimiter,
            quote_char=quote,
            escape_char=escape or False,
            newlines_in_values=True,
            ignore_empty_lines=not self._blank_is_null,
            invalid_row_handler=lambda row: "skip" if self._is_remark(row.text) else "error",
        )
        convert = csv.ConvertOptions(
            column_types=dict.fromkeys(self._fields, pa.string()),
            null_values=self._nulls,
            strings_can_be_null=True,
            quoted_strings_can_be_null=False,
        )
        done, skip = 0, self._layout.skip_lines
        for size in (min(max(_BLOCK_BYTES, 2000 * len(self._fields)), LONGEST_ROW), LONGEST_ROW):
            blocks = csv.ReadOptions(
                use_threads=False, block_size=size, skip_rows=skip, column_names=self._fields
            )
            with reading(self._text.path), self._text.open() as stream:
                try:
                    seen = 0
                    for rows in csv.open_csv(stream, blocks, parse, convert):
                        yield rows[max(done - seen, 0) :]
                        seen += len(rows)
                        done = max(done, seen)
                    return
                except pa.ArrowInvalid as error:
                    if fault := self._first_fault():
                        raise fault from None
                    if not any(islice(self._lines(), skip, skip + 1)):
                        return
                    problem = error
        raise InputError(f"{self._text.path} has a row of over 16 MB, or is no CSV ({problem})")

    def _lines(self) -> Iterator[str]:
        with open_text(self._text.readable, "utf-8", newline="") as text:
            yield from text

    def _is_remark(self, text: str) -> bool:
        return text.startswith("#") or not text.strip().strip(self._layout.dialect.delimiter)

    def _first_fault(self) -> InputError | None:
        """Arrow counts rows, and people look for lines."""
        path, dialect, width = self._text.path, self._layout.dialect, len(self._fields)
        unclosed = None
        for line, last_line, cells in rows_of(self._lines(), dialect):
            unclosed = line if cells is None else None
            if unclosed and last_line > line:
                break
            ragged = cells and len(cells) != width and not self._is_remark("".join(cells))
            if ragged and line > self._layout.skip_lines:
                return InputError(
                    f"{path}: line {line} has {len(cells or ())} field(s), not {width}. The file "
                    f"may be cut short, or a value that holds {dialect.delimiter!r} may lack "
                    "quotes: mend or delete the line, or see --delimiter and --header-line"
                )
        message = f"{path}: the quote opened on line {unclosed} is never closed"
        return InputError(message) if unclosed else None

    def _without_junk(self, rows: pa.RecordBatch, last: bool) -> pa.RecordBatch:
        if header := self._layout.header:
            rows = self._keep(_unlike(rows, header), rows, "repeats of the header", header)
        if rows.num_columns == 1:
            return rows
        blank = [""] * rows.num_columns
        if len(filled := _unlike(rows, blank)) < len(rows):
            # Where every column has gaps, a row of nothing but gaps is to be expected.
            gaps = (_unlike(filled.select([name]), [""]) for name in self._layout.names if name)
            if any(len(rest) == len(filled) for rest in gaps):
                rows = self._keep(filled, rows, "rows with no values", blank)
        label = rows[0][-1].as_py() if last and len(rows) > 1 else None
        if _TOTALS.fullmatch(label or "") and pc.index(rows[0], label).as_py() == len(rows) - 1:
            rows = self._keep(rows[:-1], rows, "the last row, of totals", [label or ""])
        return rows

    def _keep(
        self, kept: pa.RecordBatch, rows: pa.RecordBatch, skipped: str, cells: Sequence[str]
    ) -> pa.RecordBatch:
        """A row is no junk if the table that this one should be like has such cells too."""
        if len(kept) == len(rows):
            return rows
        if (like := self._like) and self._layout.as_expected:
            pairs = zip(self._fields, cells, strict=False)
            if all(like.holds(name, (cell, cell or None)) for name, cell in pairs):
                return rows
        self._say_once(skipped)
        return kept


def _unlike(rows: pa.RecordBatch, cells: Sequence[str]) -> pa.RecordBatch:
    alike = pa.repeat(True, rows.num_rows)
    for place, cell in enumerate(cells[: rows.num_columns]):
        same = pc.equal(pc.utf8_trim(rows.column(place), " \t\ufeff"), cell).fill_null(not cell)
        if not (alike := pc.and_(alike, same)).true_count:
            return rows
    return rows.filter(pc.invert(alike))
