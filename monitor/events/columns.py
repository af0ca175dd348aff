"""Parsed messages turned on their side: the values at one path, in all of them at once.

Everything here and downstream loops over columns in Python and over messages in C.
"""

import math
from collections.abc import Callable, Iterable, Sequence
from functools import reduce
from itertools import repeat
from operator import attrgetter, iconcat
from typing import Any, ClassVar

import msgspec
from msgspec.structs import astuple

from monitor.events.limits import MAX_ROWS
from monitor.events.paths import EACH, Path

Column = Sequence[Any]
Members = Callable[[str], Column]

ABSENT = math.nan  # told from null by identity, and already what a missing number is


class Record(msgspec.Struct, gc=False):
    """A JSON object, parsed for the wanted keys alone."""

    places: ClassVar[dict[str, int]]


def is_object(kind: type) -> bool:
    return issubclass(kind, Record | dict)


def flatten(lists: Iterable[Iterable[Any]]) -> list[Any]:
    return reduce(iconcat, lists, [])


def rows_in(value: object) -> list[Any]:
    return value if type(value) is list and len(value) <= MAX_ROWS else []


class Columns:
    """`wanted` is about how many columns will be asked for. It changes only the speed."""

    def __init__(self, documents: Column, wanted: int = 1) -> None:
        self._wanted = wanted
        self._columns: dict[Path, Column] = {(): documents}
        self._members: dict[Path, Members] = {}

    def at(self, path: Path) -> Column:
        """One value a message or, past `[]`, one a row. ABSENT where the path leads nowhere."""
        if (column := self._columns.get(path)) is None:
            parent, step = path[:-1], path[-1]
            if isinstance(step, str):
                column = self.members(parent)(step)
            elif step is EACH:
                column = flatten(map(rows_in, self.at(parent)))
            else:
                lists = self.at(parent)
                column = [v[step] if type(v) is list and len(v) > step else ABSENT for v in lists]
            self._columns[path] = column
        return column

    def members(self, path: Path) -> Members:
        if path not in self._members:
            self._members[path] = _members_of(self.at(path), self._wanted)
        return self._members[path]


def _members_of(objects: Column, wanted: int) -> Members:
    kinds = set(map(type, objects))
    kind: Any = next(filter(is_object, kinds), None)  # a parser makes one kind at one path
    if kind is None:
        nothing = [ABSENT] * len(objects)
        return lambda key: nothing
    if len(kinds) > 1:
        blank = kind()
        objects = [value if type(value) is kind else blank for value in objects]
    if kind is dict:
        return lambda key: list(map(dict.get, objects, repeat(key), repeat(ABSENT)))
    places, names = kind.places, kind.__struct_fields__
    if len(places) > 4 * wanted:
        return lambda key: list(map(attrgetter(names[places[key]]), objects))
    values, width = flatten(map(astuple, objects)), len(places)
    return lambda key: values[places[key] :: width]


def first_present(first: Column, second: Column) -> Column:
    for one, other in ((first, second), (second, first)):
        if len(one) and one[0] is ABSENT and one.count(ABSENT) == len(one):
            return other
    return [b if a is ABSENT else a for a, b in zip(first, second, strict=True)]
