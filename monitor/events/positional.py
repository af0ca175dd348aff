"""Rows whose values are told apart by their place."""

from collections.abc import Iterable, Sequence
from itertools import groupby
from operator import attrgetter
from typing import Any, NamedTuple

from monitor.events.columns import ABSENT, Column, Grid, flatten


class Block(NamedTuple):
    """Whole rows, one after another."""

    names: Sequence[str]
    values: list[Any]

    @property
    def rows(self) -> int:
        return len(self.values) // len(self.names)


def columns_of(blocks: Iterable[Block], wanted: Sequence[str]) -> Sequence[Column]:
    grids: list[Sequence[Column]] = []
    for names, alike in groupby(blocks, attrgetter("names")):
        values = flatten(map(attrgetter("values"), alike))
        places, width = dict(zip(names, range(len(names)), strict=True)), len(names)
        if places.keys() >= set(wanted):
            grids.append(Grid(values, width, list(map(places.__getitem__, wanted))))
        else:
            absent = [ABSENT] * (len(values) // width)
            grids.append([values[places[n] :: width] if n in places else absent for n in wanted])
    if len(grids) == 1:
        return grids[0]
    return list(map(flatten, zip(*grids, strict=True))) if grids else [[] for _ in wanted]


def are_names(value: object) -> bool:
    return isinstance(value, list | tuple) and set(map(type, value)) == {str}
