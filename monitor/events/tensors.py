"""Values that are told apart by their place: lists, and the tensors of KServe V2, Seldon 1 and
TensorFlow Serving."""

import math
from collections.abc import Collection, Iterable, Sequence
from itertools import groupby
from operator import attrgetter, itemgetter
from typing import Any, NamedTuple

from monitor.events.columns import ABSENT, Column, flatten
from monitor.events.decoded import MAX_ROWS, TOO_MANY_ROWS, WRONG_SHAPE

_MAX_AXES = 8


class Block(NamedTuple):
    """Whole rows, one after another."""

    names: Sequence[str]
    values: list[Any]

    @property
    def rows(self) -> int:
        return len(self.values) // len(self.names)


class _Tensor(NamedTuple):
    name: str
    values: list[Any]  # in row-major order
    length: int  # of its first axis
    axes: int


def columns_of(blocks: Iterable[Block], wanted: Sequence[str]) -> list[Column]:
    columns: list[list[Any]] = [[] for _ in wanted]
    for names, alike in groupby(blocks, attrgetter("names")):
        values = flatten(map(attrgetter("values"), alike))
        places, width = dict(zip(names, range(len(names)), strict=True)), len(names)
        absent = [ABSENT] * (len(values) // width)
        for column, name in zip(columns, wanted, strict=True):
            column += values[places[name] :: width] if name in places else absent
    return list(map(Column, columns))


def are_names(value: object) -> bool:
    return isinstance(value, list | tuple) and set(map(type, value)) == {str}


def tensor_block(tensors: Any, names: Sequence[str], lists: Collection[str]) -> Block | str:
    """The rows of one message's tensors, or a reason to reject it.

    With `names`, the tensors stand side by side. Without, each is the column of its own name.
    One that is named in `lists` gives each row a list.
    """
    try:
        block = (not names and not lists and _plain_columns(tensors)) or _side_by_side(
            [_in_rows(own) if own.name in lists else own for own in _read(tensors)], names
        )
    except (TypeError, KeyError, IndexError, ValueError):
        return WRONG_SHAPE
    return block if block.rows <= MAX_ROWS else TOO_MANY_ROWS


def _plain_columns(tensors: Any) -> Block | None:
    """The usual named tensors, all flat and one value wide, with no Python loop over them."""
    if type(tensors) is not list:
        return None
    names, shapes, columns = zip(*map(itemgetter("name", "shape", "data"), tensors), strict=True)
    rows = len(columns[0])
    if shapes.count(shapes[0]) < len(shapes) or shapes[0] not in ([rows], [rows, 1]):
        return None
    if (
        set(map(type, columns)) != {list}
        or set(map(len, columns)) != {rows}
        or not are_names(names)
    ):
        return None
    values = flatten(columns if rows == 1 else zip(*columns, strict=True))
    return None if list in set(map(type, values[: len(names)])) else Block(names, values)


def _side_by_side(tensors: list[_Tensor], names: Sequence[str]) -> Block:
    size = sum(len(tensor.values) for tensor in tensors)
    rows = size // len(names) if names else tensors[0].length
    if not size and tensors:
        return Block(names or [""], [])
    if names and size == len(names):  # one row may come with no axis for rows
        return Block(names, flatten(tensor.values for tensor in tensors))
    if not rows or any(t.length != rows for t in tensors) or (names and size % len(names)):
        raise ValueError
    if not names:
        tensors = [tensor for tensor in tensors if len(tensor.values) == rows]
        names = [tensor.name for tensor in tensors]
    if not names:
        raise ValueError
    if len(tensors) == 1:
        return Block(names, tensors[0].values)
    widths = [len(tensor.values) // rows for tensor in tensors]
    columns = [t.values[i::n] for t, n in zip(tensors, widths, strict=True) for i in range(n)]
    return Block(names, flatten(zip(*columns, strict=True)))


def _in_rows(tensor: _Tensor) -> _Tensor:
    rows = tensor.length if tensor.axes > 1 else 1
    width = len(tensor.values) // max(rows, 1)
    values = [tensor.values[i * width : (i + 1) * width] for i in range(min(rows, MAX_ROWS + 1))]
    return _Tensor(tensor.name, values, len(values), 1)


def _read(tensors: Any) -> list[_Tensor]:
    if not isinstance(tensors, dict):
        return [_tensor(own["name"], own["shape"], own["data"]) for own in tensors]
    if "shape" in tensors:  # Seldon's
        return [_tensor("", tensors["shape"], tensors["values"])]
    return [_tensor(name, [len(data), -1], data) for name, data in tensors.items()]


def _tensor(name: Any, shape: Any, data: Any) -> _Tensor:
    if type(name) is not str or type(data) is not list or len(shape) > _MAX_AXES:
        raise TypeError
    while data and type(data[0]) is list:
        if set(map(type, data)) != {list} or len(set(map(len, data))) > 1:
            raise ValueError
        data = flatten(data)
    if set(map(type, shape)) - {int}:
        raise TypeError
    known = math.prod(axis for axis in shape if axis != -1)  # one axis may be left open
    if known < 0 or (known != len(data) and (-1 not in shape or not known or len(data) % known)):
        raise ValueError
    length = 1 if not shape else len(data) // max(known, 1) if shape[0] == -1 else shape[0]
    return _Tensor(name, data, length, len(shape))
