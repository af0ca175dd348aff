"""Telling a CSV file's header from titles above it and from data below it."""

import re
from collections import Counter
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

from monitor.errors import InputError
from monitor.tables.spellings import is_marker

_FIGURE = re.compile(r"\W{0,2}\d[\d\W]*([TeE][\d\W]+Z?)?")  # a number or a date, however dressed


class Row(NamedTuple):
    line: int  # counted from 1
    last_line: int
    cells: list[str]


def find_header(path: Path, rows: list[Row]) -> tuple[Row | None, Row]:
    """The header if there is one, and the table's first row whether or not it is the header."""
    width = Counter(len(row.cells) for row in reversed(rows)).most_common(1)[0][0]
    table = [row for row in rows if len(row.cells) == width]
    columns = list(zip(*(row.cells for row in table[len(table) // 2 :]), strict=True))
    figures = [i for i, cells in enumerate(columns) if _mostly_figures(cells)]
    used = sum(map(any, columns))

    def is_data(row: Row) -> bool:
        if not figures:  # words only: a header's do not come back in their columns, as values do
            later = [other.cells for other in table if other.line > row.line]
            return all(any(o[i] == cell for o in later) for i, cell in enumerate(row.cells))
        cells = [row.cells[i] for i in figures]
        numbered = _counts_up(cells) and not _counts_up([columns[i][-1] for i in figures])
        return _mostly_figures([cell for cell in cells if not is_marker(cell)]) and not numbered

    # A title fills few of its row's cells. pandas leaves the first cell of a header empty.
    full = [row for row in table if 2 * (1 + _filled(row.cells[1:])) > used] or table
    first = full[0]
    second = next((row for row in table if row.line > first.line), first)
    above = [
        row for row in rows if row.line < first.line and 2 * _filled(row.cells) >= max(used, 3)
    ]
    if above and (is_data(first) or (not figures and len(above[-1].cells) != width)):
        return above[-1], above[-1]  # a header that is wider or narrower than its rows
    words = [first.cells[i] for i in figures if not _FIGURE.fullmatch(first.cells[i])]
    if is_data(first) and all(is_marker(word) for word in words if word):
        before = [row for row in rows if row.last_line == table[0].line - 1]
        if before and width == 2 and not before[0].cells[0].startswith("#"):
            return before[0], before[0]  # one column of numbers, split at their decimal commas
        return None, table[0]
    if figures and second is not first and not is_data(second):
        if _filled(second.cells) > _filled(first.cells):
            return second, second  # below a row that names groups of columns
        units = {i: cell for i, cell in enumerate(second.cells) if cell and not is_marker(cell)}
        named = units.keys() & figures and not any(unit in columns[i] for i, unit in units.items())
        # A dash is the unit of a pure number, unless it is how this file marks its gaps.
        dashed = {*second.cells} - {""} == {"-"} and sum("-" in row.cells for row in table) == 1
        if named or (dashed and width > 1):
            raise InputError(
                f"{path}: lines {first.line} and {second.line} both look like headers. Name the "
                "right one with --header-line, or delete the row of units"
            )
    return first, first


def _filled(cells: Sequence[str]) -> int:
    return sum(map(bool, cells))


def _mostly_figures(cells: Sequence[str]) -> bool:
    return 2 * sum(bool(_FIGURE.fullmatch(cell)) for cell in cells) > _filled(cells)


def _counts_up(cells: Sequence[str]) -> bool:
    """Like the names that pandas gives to an array's columns, or like a row of years."""
    names = [cell for cell in cells if cell]
    if not names or not re.fullmatch(r"0|(19|20)\d\d", names[0]):
        return False
    return names == [str(int(names[0]) + i) for i in range(len(names))]
