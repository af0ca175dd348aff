"""Rows whose values are told apart by their place: plain lists, and tensors."""

import math
from collections.abc import Iterable, Sequence
from itertools import groupby
from typing import Any, NamedTuple

from monitor.events.columns import ABSENT, Column, flatten
from monitor.events.decoded import TOO_MANY_ROWS, WRONG_SHAPE
from monitor.events.limits import MAX_ROWS


class Block(NamedTuple):
    """Whole rows, one after another."""

    names: Sequence[str]
    values: list[Any]

    @property
    def rows(self) -> int:
        return len(self.values) // len(self.names)


def columns_of(blocks: Iterable[Block], wanted: Iterable[str]) -> dict[str, Column]:
    columns: dict[str, list[Any]] = {name: [] for name in wanted}
    for names, alike in groupby(blocks, lambda block: block.names):
        values = flatten(block.values for block in alike)
        places, width = dict(zip(names, range(len(names)), strict=True)), len(names)
        for name, column in columns.items():
            column += (
                values[places[name] :: width]
                if name in places
                else [ABSENT] * (len(values) // width)
            )
    return dict(columns)


def are_names(value: object) -> bool:
    return isinstance(value, list | tuple) and set(map(type, value)) == {str}


def tensor_block(tensors: Any, names: Sequence[str]) -> Block | str:
    """The rows of one message's tensors, or a reason to reject it.

    With `names`, the tensors stand side by side. Without, each is the column of its own name.
    """
    try:
        named = _named_values(tensors)
        size = sum(len(values) for _, values, _ in named)
        rows = size // len(names) if names else named[0][2]
    except (TypeError, KeyError, IndexError, ValueError):
        return WRONG_SHAPE
    if rows > MAX_ROWS:
        return TOO_MANY_ROWS
    if not rows:
        return WRONG_SHAPE if size else Block(names or [""], [])
    if names and len(named) == 1:
        return Block(names, named[0][1]) if len(named[0][1]) % len(names) == 0 else WRONG_SHAPE
    if rows > 1 and any(length != rows for _, _, length in named):
        return WRONG_SHAPE
    own_names, columns = [], []
    for name, values, _ in named:
        width, rest = divmod(len(values), rows)
        if rest or not width:
            return WRONG_SHAPE
        if width == 1:
            own_names.append(name)
            columns.append(values)
        elif names:
            columns += [values[i::width] for i in range(width)]
    if len(columns) != len(names or own_names) or not columns:
        return WRONG_SHAPE
    return Block(names or own_names, flatten(zip(*columns, strict=True)))


def _named_values(tensors: Any) -> list[tuple[str, list[Any], int]]:
    """Each tensor's name, its values in row-major order, and the length of its first axis."""
    if isinstance(tensors, dict):
        if "shape" not in tensors:  # TensorFlow Serving's columns
            return [(name, _flat(data), len(data)) for name, data in tensors.items()]
        tensors = [{"name": "", "shape": tensors["shape"], "data": tensors["values"]}]  # Seldon's
    named = []
    for tensor in tensors:
        name, shape, values = tensor["name"], tensor["shape"], _flat(tensor["data"])
        if type(name) is not str or not _fits(shape, len(values)):
            raise ValueError
        named.append((name, values, shape[0] if shape and shape[0] >= 0 else len(values)))
    return named


def _fits(shape: Any, size: int) -> bool:
    if type(shape) is not list or len(shape) > 8 or set(map(type, shape)) - {int}:
        return False
    if shape and shape[0] == -1:  # as many rows as there are
        shape[0] = size // max(math.prod(shape[1:]), 1)
    return bool(math.prod(shape) == size)


def _flat(data: Any) -> list[Any]:
    if type(data) is not list:
        raise TypeError
    while data and type(data[0]) is list:
        if set(map(type, data)) != {list} or len(set(map(len, data))) > 1:
            raise ValueError
        data = flatten(data)
    return data  # type: ignore[no-any-return]
