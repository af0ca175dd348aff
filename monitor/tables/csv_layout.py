"""Where a CSV file's table starts, how its fields are separated, and what its columns are named."""

import csv
import logging
import re
from collections import Counter
from collections.abc import Callable, Collection, Iterable, Iterator, Sequence
from dataclasses import dataclass
from itertools import islice
from pathlib import Path
from typing import NamedTuple

from monitor.errors import InputError
from monitor.tables.options import ReadOptions
from monitor.tables.shapes import is_marker

log = logging.getLogger(__name__)

LONGEST_ROW = 16 << 20
QUOTED = r'"(?:[^"]|"")*"'
_FIGURE = re.compile(r"\W{0,2}\d[\d\W]*([TeE][\d\W]+Z?)?")  # a number or a date, however dressed


class Dialect(NamedTuple):
    delimiter: str
    quotechar: str = '"'
    escapechar: str | None = None


class Row(NamedTuple):
    line: int  # counted from 1
    last_line: int
    cells: list[str] | None  # None where its quotes are wrong


@dataclass(frozen=True)
class Layout:
    dialect: Dialect
    names: tuple[str, ...]  # one for each field; empty for one that is no column
    header: tuple[str, ...] | None
    skip_lines: int  # before the first row of data
    as_expected: bool = False  # the first line names the expected columns, to the letter


def find_layout(
    path: Path, head: list[str], options: ReadOptions, expected: Collection[str] = ()
) -> Layout | None:
    """From the file's first lines. None if there is nothing in them."""
    skipped = max((options.header_line or 0) - 1, 0)
    if head and not head[skipped:]:
        raise InputError(f"--header-line must be one of the first {len(head):,} lines of {path}")
    declared = re.fullmatch(r"sep=([ -~\t])\s*", "".join(head[:1]))
    delimiters = options.delimiter or (declared[1] if declared else ",;\t|")
    dialects = [Dialect(delimiter) for delimiter in delimiters]
    if any('\\"' in line for line in head):  # as Spark writes a quote
        dialects += [Dialect(delimiter, escapechar="\\") for delimiter in delimiters]
    if "".join(head[skipped:])[:1] == "'" and not any(line.count("'") % 2 for line in head):
        dialects = [Dialect(delimiter, "'") for delimiter in delimiters]
    splits = {
        dialect: [
            *rows_of(map(without_padding(dialect.delimiter), head[skipped:]), dialect, skipped)
        ]
        for dialect in dialects
    }
    dialects.sort(key=lambda dialect: _evenness(splits[dialect]), reverse=True)
    if options.header_line is None and not options.column_names:
        for dialect in dialects:
            for row in islice(rows_of(head, dialect), 1):
                if row.cells and {*row.cells} == {*expected}:
                    return Layout(dialect, (*row.cells,), (*row.cells,), row.last_line, True)

    cells = {row: [c.strip() for c in row_cells] for row, row_cells in _filled(splits[dialects[0]])}
    if not (lines := list(cells)):
        return None
    rows = list(cells.values())
    first, is_header = 0, bool(options.header_line)
    if options.header_line is None:
        first, is_header = _find_header(path, rows, lines)
    if not options.delimiter:
        _check_delimiter(path, rows[first:])
    names = _names(path, rows[first], is_header, rows[first + 1 :], options)
    if is_header:
        return Layout(dialects[0], names, tuple(rows[first]), lines[first][1])
    return Layout(dialects[0], names, None, lines[first][0] - 1)


def rows_of(lines: Iterable[str], dialect: Dialect, skipped: int = 0) -> Iterator[Row]:
    """For the first lines, and to find the line of a fault. Arrow reads the table itself."""
    csv.field_size_limit(max(csv.field_size_limit(), LONGEST_ROW))
    reader = csv.reader(lines, **dialect._asdict(), strict=True)
    while True:
        line, cells = skipped + reader.line_num + 1, None
        try:
            if (cells := next(reader, None)) is None:
                return
        except csv.Error:
            pass
        yield Row(line, skipped + reader.line_num, cells)


def without_padding(delimiter: str) -> Callable[[str], str]:
    """Takes from a line the spaces that stand around its fields, outside of quotes."""
    gap = r"( ) *(?=[^\r\n ])" if delimiter == " " else f" *({re.escape(delimiter)}) *"
    pattern = re.compile(rf"({QUOTED})|^ +|(?<! )(?:{gap}| +(?=[\r\n]|$))")
    signs = (f" {delimiter}", f"{delimiter} ", " \r", " \n")
    return lambda line: (
        pattern.sub(r"\1\2", line)
        if any(sign in f"{delimiter}{line}\n" for sign in signs)
        else line
    )


def _filled(rows: list[Row]) -> list[tuple[tuple[int, int], list[str]]]:
    return [(row[:2], row.cells) for row in rows if row.cells and "".join(row.cells).strip()]


def _evenness(rows: list[Row]) -> tuple[int, int]:
    """The lines in rows of the usual width, and that width. The right dialect has the most."""
    widths: Counter[int] = Counter()
    for (line, last_line), cells in _filled(rows):
        widths[len(cells)] += last_line + 1 - line
    width, lines = max(widths.items(), key=lambda pair: pair[::-1], default=(0, 0))
    return (lines, width) if width > 1 else (0, 0)


def _find_header(
    path: Path, rows: list[list[str]], lines: list[tuple[int, int]]
) -> tuple[int, bool]:
    """Which row is the table's first, below any titles, and whether it is a header."""
    width = Counter(map(len, reversed(rows))).most_common(1)[0][0]
    table = [i for i, cells in enumerate(rows) if len(cells) == width]
    columns = list(zip(*(rows[i] for i in table[len(table) // 2 :]), strict=True))
    figures = [i for i, cells in enumerate(columns) if _mostly_figures(cells)]
    used = sum(map(any, columns))

    def is_data(row: int) -> bool:
        if not figures:  # words only: a header's do not come back in their columns, as values do
            later = [rows[i] for i in table if i > row]
            return all(any(o[i] == cell for o in later) for i, cell in enumerate(rows[row]))
        cells = [rows[row][i] for i in figures]
        numbered = _counts_up(cells) and not _counts_up([columns[i][-1] for i in figures])
        return _mostly_figures([cell for cell in cells if not is_marker(cell)]) and not numbered

    # A title fills few of its row's cells. pandas leaves the first cell of a header empty.
    first = next((i for i in table if 2 * (1 + _count(rows[i][1:])) > used), table[0])
    second = next((i for i in table if i > first), first)
    above = [i for i in range(first) if 2 * _count(rows[i]) >= max(used, 3)]
    if above and (is_data(first) or (not figures and len(rows[above[-1]]) != width)):
        return above[-1], True  # a header that is wider or narrower than its rows
    words = [rows[first][i] for i in figures if not _FIGURE.fullmatch(rows[first][i])]
    if is_data(first) and all(map(is_marker, words)):
        top = table[0]
        touches = top and lines[top - 1][1] == lines[top][0] - 1
        if touches and width == 2 and not rows[top - 1][0].startswith("#"):
            return top - 1, True  # one column of numbers, split at their decimal commas
        return top, False
    if figures and second != first and not is_data(second):
        if _count(rows[second]) > _count(rows[first]):
            return second, True  # below a row that names groups of columns
        units = {i: cell for i, cell in enumerate(rows[second]) if not is_marker(cell)}
        named = units.keys() & figures and not any(unit in columns[i] for i, unit in units.items())
        # A dash is the unit of a pure number, unless it is how this file marks its gaps.
        dashed = {*rows[second]} - {""} == {"-"} and sum("-" in cells for cells in rows) == 1
        if named or (dashed and width > 1):
            raise InputError(
                f"{path}: lines {lines[first][0]} and {lines[second][0]} both look like headers. "
                "Name the right one with --header-line, or delete the row of units"
            )
    return first, True


def _count(cells: Sequence[str]) -> int:
    return sum(map(bool, cells))


def _mostly_figures(cells: Sequence[str]) -> bool:
    return 2 * sum(bool(_FIGURE.fullmatch(cell)) for cell in cells) > _count(cells)


def _counts_up(cells: Sequence[str]) -> bool:
    """Like the names that pandas gives to an array's columns, or like a row of years."""
    names = [cell for cell in cells if cell]
    if not names or not re.fullmatch(r"0|(19|20)\d\d", names[0]):
        return False
    return names == [str(int(names[0]) + i) for i in range(len(names))]


def _check_delimiter(path: Path, rows: list[list[str]]) -> None:
    """One that is as frequent in every row as in the first, and yet splits none, was missed."""
    gaps = {"';'": ";", "tab": "\t", "'|'": r"\|"}
    if len(rows[0]) == 1 and re.search(" .* ", rows[0][0]):
        gaps["' '"] = " +"
    for name, gap in gaps.items():
        counts = [len(re.findall(gap, "".join(cells))) for cells in rows]
        even = counts.count(counts[0]) > max(1, 0.9 * len(rows))
        if counts[0] and (even or (gap == " +" and "  " in rows[0][0])):
            raise InputError(
                f"{path}: {name} seems to separate its columns. If so, pass --delimiter {name}"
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
