"""Parsed messages turned on their side: the values at one path, in all of them at once.

Everything here and downstream loops over columns in Python and over messages in C.
"""

import math
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import reduce
from itertools import repeat
from operator import attrgetter, iconcat
from typing import Any, ClassVar

import msgspec
from msgspec.structs import astuple

from monitor.events.decoded import MAX_ROWS
from monitor.events.paths import EACH, Path

Column = Sequence[Any]  # a list, or a memoryview of numbers
Members = Callable[[Sequence[str]], Sequence[Column]]  # a column of objects, asked for some keys

ABSENT = math.nan  # told from null by identity, and already what a missing number is


class Record(msgspec.Struct, gc=False):
    """A JSON object, parsed for the wanted keys alone."""

    places: ClassVar[dict[str, int]]


class Row(msgspec.Struct, gc=False):
    """An object of a format that is parsed straight into columns."""

    table: Any = None  # has `keys`, `column(key)` and `columns(keys, places)`
    place: int = -1  # the default stands for no object


@dataclass(frozen=True, eq=False)
class Grid(Sequence[Column]):
    """Some of the columns of rows that lie end to end. None is cut out until it is asked for."""

    cells: list[Any]
    width: int
    places: list[int]

    def __len__(self) -> int:
        return len(self.places)

    def __getitem__(self, index: Any) -> Any:
        if isinstance(index, slice):
            return Grid(self.cells, self.width, self.places[index])
        return self.cells[self.places[index] :: self.width]

    def __iter__(self) -> Iterator[Column]:
        return iter([self.cells[place :: self.width] for place in self.places])


def is_object(kind: type) -> bool:
    return issubclass(kind, (Record, Row, dict))


def flatten(lists: Iterable[Iterable[Any]]) -> list[Any]:
    return reduce(iconcat, lists, [])


def rows_in(value: object) -> list[Any]:
    return value if type(value) is list and len(value) <= MAX_ROWS else []


class Columns:
    def __init__(self, documents: Column) -> None:
        self._columns: dict[Path, Column] = {(): documents}
        self._kinds: dict[Path, set[type]] = {}
        self._members: dict[Path, Members] = {}

    def at(self, path: Path) -> Column:
        """One value a message or, past `[]`, one a row. ABSENT where the path leads nowhere."""
        if (column := self._columns.get(path)) is None:
            parent, step = path[:-1], path[-1]
            if isinstance(step, str):
                [column] = self.members(parent, [step])
            elif step is EACH:
                column = flatten(map(rows_in, self.at(parent)))
            else:
                lists = self.at(parent)
                column = [v[step] if type(v) is list and len(v) > step else ABSENT for v in lists]
            self._columns[path] = column
        return column

    def kinds(self, path: Path) -> set[type]:
        if path not in self._kinds:
            self._kinds[path] = set(map(type, self.at(path)))
        return self._kinds[path]

    def members(self, path: Path, keys: Sequence[str]) -> Sequence[Column]:
        if path not in self._members:
            self._members[path] = _members_of(self.at(path), self.kinds(path))
        return self._members[path](keys)


def _members_of(values: Column, kinds: set[type]) -> Members:
    kind: Any = next(filter(is_object, kinds), None)  # a parser makes one kind at one path
    if kind is None:
        return lambda keys: [[ABSENT] * len(values)] * len(keys)
    blank = kind()
    objects = values if len(kinds) == 1 else [v if type(v) is kind else blank for v in values]
    if kind is dict:
        return lambda keys: [list(map(dict.get, objects, repeat(k), repeat(ABSENT))) for k in keys]
    if kind is Row:
        table = next(row.table for row in objects if row is not blank)
        rows = list(map(attrgetter("place"), objects))
        return lambda keys: table.columns(keys, rows)

    def members(keys: Sequence[str]) -> Sequence[Column]:
        places, width = kind.places, len(kind.places)
        if width > 4 * len(keys):
            names = kind.__struct_fields__
            return [list(map(attrgetter(names[places[key]]), objects)) for key in keys]
        return Grid(flatten(map(astuple, objects)), width, list(map(places.__getitem__, keys)))

    return members


def first_present(first: Column, second: Column) -> Column:
    for one, other in ((first, second), (second, first)):
        if len(one) and one[0] is ABSENT and one.count(ABSENT) == len(one):
            return other
    return [b if a is ABSENT else a for a, b in zip(first, second, strict=True)]
