"""Tensors, as KServe V2, Seldon 1 and TensorFlow Serving write them, to rows."""

import math
from collections.abc import Sequence
from operator import itemgetter
from typing import Any, NamedTuple

from monitor.events.columns import flatten
from monitor.events.decoded import MAX_ROWS, TOO_MANY_ROWS, WRONG_SHAPE
from monitor.events.positional import Block, are_names

_MAX_AXES = 8


class _Tensor(NamedTuple):
    name: str
    values: list[Any]  # in row-major order
    length: int  # of its first axis


def tensor_block(tensors: Any, names: Sequence[str]) -> Block | str:
    """The rows of one message's tensors, or a reason to reject it.

    With `names`, the tensors stand side by side. Without, each is the column of its own name.
    """
    try:
        block = (not names and _plain_columns(tensors)) or _side_by_side(_read(tensors), names)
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
    return _Tensor(name, data, length)
