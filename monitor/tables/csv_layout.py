"""Where a CSV file's table starts, how its fields are separated, and what its columns are named."""

import csv
import logging
import re
from collections import Counter
from dataclasses import dataclass
from pathlib import Path
from tempfile import NamedTemporaryFile
from typing import NamedTuple

import duckdb

from monitor.errors import InputError
from monitor.tables.csv_header import Row, find_header
from monitor.tables.options import ReadOptions
from monitor.tables.sql import connect

log = logging.getLogger(__name__)


class Dialect(NamedTuple):
    delimiter: str
    quote: str = '"'
    escape: str | None = None


@dataclass(frozen=True)
class Layout:
    dialect: Dialect
    names: tuple[str, ...]  # one for each field; empty for one that is no column
    header: tuple[str, ...] | None
    skip_lines: int  # before the first row of data


def find_layout(path: Path, head: list[str], options: ReadOptions) -> Layout | None:
    """From the file's first lines. None if there is nothing in them."""
    skipped = max((options.header_line or 0) - 1, 0)
    lines = head[skipped:]
    if head and not lines:
        raise InputError(f"--header-line must be one of the first {len(head):,} lines of {path}")
    dialects = _sniffed(lines, options.delimiter)
    try:
        splits = {dialect: _split(lines, dialect, skipped) for dialect in dialects}
    except csv.Error as error:
        raise InputError(f"{path} cannot be read as CSV ({error}): check its quotes") from None
    dialect = max(splits, key=lambda dialect: _evenness(splits[dialect]))
    if not (rows := splits[dialect]):
        return None
    if options.header_line is None:
        header, first = find_header(path, rows)
    else:
        header, first = (rows[0], rows[0]) if options.header_line else (None, rows[0])
    if not options.delimiter:
        _check_delimiter(path, [row.cells for row in rows if row.line >= first.line])
    data = [row.cells for row in rows if row.line > first.line]
    names = _names(path, first.cells, header is not None, data, options)
    if header is None:
        return Layout(dialect, names, None, first.line - 1)
    return Layout(dialect, names, tuple(header.cells), header.last_line)


def _sniffed(lines: list[str], delimiter: str | None) -> list[Dialect]:
    """DuckDB's guesses. Its strict one fails on a ragged row, and its lenient one on a title."""
    if declared := re.fullmatch(r"sep=([ -~\t])\s*", "".join(lines[:1])):
        delimiter = delimiter or declared[1]
    dialects = []
    with NamedTemporaryFile("w", encoding="utf-8") as sample, connect() as database:
        sample.writelines(line for line in lines[:200] if line.strip() and line[0] != "#")
        sample.flush()
        for lenient in (False, True):
            try:
                ((found, quote, escape),) = database.execute(
                    "SELECT Delimiter, Quote, Escape FROM sniff_csv($path, all_varchar = true, "
                    "ignore_errors = $lenient, strict_mode = NOT $lenient, max_line_size = 16e6)",
                    {"path": sample.name, "lenient": lenient},
                ).fetchall()
            except duckdb.Error:
                continue
            # An apostrophe that opens a value (the '90s) must not swallow the lines after it.
            single = quote == "'" and not any(line.count("'") % 2 for line in lines)
            escape = escape if escape == "\\" else None
            dialects.append(Dialect(delimiter or found, "'" if single else '"', escape))
    return dialects or [Dialect(delimiter or ",")]


def _split(lines: list[str], dialect: Dialect, skipped: int) -> list[Row]:
    csv.field_size_limit(max(csv.field_size_limit(), sum(map(len, lines))))
    reader = csv.reader(
        lines,
        delimiter=dialect.delimiter,
        quotechar=dialect.quote,
        escapechar=dialect.escape,
        skipinitialspace=dialect.delimiter != " ",
    )
    rows, line = [], skipped
    for cells in reader:
        if any(stripped := [cell.strip() for cell in cells]):
            rows.append(Row(line + 1, skipped + reader.line_num, stripped))
        line = skipped + reader.line_num
    return rows


def _evenness(rows: list[Row]) -> int:
    widths = Counter(len(row.cells) for row in rows if len(row.cells) > 1)
    return max(widths.values(), default=0)


def _check_delimiter(path: Path, rows: list[list[str]]) -> None:
    """One that is as frequent in every row as in the first, and yet splits none, was missed."""
    for other, name in ((";", "';'"), ("\t", "tab"), ("|", "'|'"), (" ", "' '")):
        counts = Counter("".join(cells).count(other) for cells in rows)
        usual, times = counts.most_common(1)[0]
        enough = usual > 0 if other != " " else usual > 1 and len(rows[0]) == 1
        if enough and usual == "".join(rows[0]).count(other) and times > max(1, 0.9 * len(rows)):
            raise InputError(
                f"{path}: it is unclear what separates the fields. Say so, like --delimiter {name}"
            )


def _names(
    path: Path, first: list[str], is_header: bool, data: list[list[str]], options: ReadOptions
) -> tuple[str, ...]:
    names = list(first) if is_header else [""] * len(first)
    if data and all(len(cells) == len(names) + 1 for cells in data):
        if not any(cells[-1] for cells in data):
            names.append("")  # every row ends with a delimiter, and the header does not
        elif [cells[0] for cells in data] == [str(i + 1) for i in range(len(data))]:
            names.insert(0, "")  # R numbers its rows, and gives the numbers no heading
    if given := options.column_names:
        if len(given) != len(names):
            raise InputError(f"--column-names has {len(given)} names, {path} {len(names)} columns")
        return given
    if not is_header:
        log.warning("%s has no header: name its columns with --column-names", path)
    for i, name in enumerate(names):
        if re.fullmatch(r"Unnamed: 0(\.\d+)?", name):
            names[i] = ""  # a pandas index, read and saved once more
        elif not name and (i or not is_header) and any(any(c[i : i + 1]) for c in [first, *data]):
            names[i] = f"column{i + 1}"
    return tuple(names)
