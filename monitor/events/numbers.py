"""Columns of raw values to floats: `number_of`, without a Python call for each value."""

import base64
import math
from collections.abc import Sequence
from contextlib import suppress

import msgspec
import numpy as np

from monitor.arrays import Floats
from monitor.events.columns import Column, Grid
from monitor.features.values import number_of

# MessagePack writes a float as this tag and its eight bytes, which NumPy can read in place.
_FLOAT_TAG = b"\xcb"
_WIDTH = 9
_pack = msgspec.msgpack.Encoder().encode
_MAX_DECIMAL_BYTES = 500


def numbers_of(columns: Sequence[Column], rows: int) -> Floats:
    """Rows by columns. Of a grid, the cells of other columns are overwritten."""
    if rows and columns and isinstance(columns, Grid):
        zeros = [0.0] * rows
        for place in set(range(columns.width)).difference(columns.places):
            columns.cells[place :: columns.width] = zeros
        if (floats := _quickly(columns.cells)) is not None:
            return floats.reshape(rows, -1).T[columns.places].T
    numbers = np.empty((len(columns), rows))
    for own, column in zip(numbers, columns, strict=True):
        if isinstance(column, memoryview) or not rows:
            own[:] = column
        else:
            floats = _quickly(column)
            own[:] = list(map(number_of, column)) if floats is None else floats
    return numbers.T


def _quickly(values: Column) -> Floats | None:
    """Ever slower ways. None if any value is neither null, a number nor a number's plain text."""
    if (floats := _as_floats(values)) is not None:
        return floats
    filled = [math.nan if value is None else value for value in values]
    if (floats := _as_floats(filled)) is not None:
        return floats
    try:
        floats = _as_floats(msgspec.convert(filled, list[float], strict=False))
    except (ValueError, OverflowError):
        return None
    if floats is not None:  # msgspec knows more spellings of NaN than we do
        odd = np.flatnonzero(np.isnan(floats))
        floats[odd] = [number_of(values[i]) for i in odd.tolist()]
    return floats


def _as_floats(values: Column) -> Floats | None:
    """None unless every one is a float."""
    try:
        packed = _pack(values)
    except (TypeError, ValueError, OverflowError, RecursionError):
        return None
    count = len(values)
    header = 1 if count < 2**4 else 3 if count < 2**16 else 5
    if len(packed) != header + _WIDTH * count or packed[header::_WIDTH] != _FLOAT_TAG * count:
        return None
    return np.ndarray(count, ">f8", packed, header + 1, (_WIDTH,)).astype(np.float64)


def connect_decimal(value: object, scale: int) -> object:
    """Kafka Connect's JSON form of a decimal: its digits as one integer, in base64."""
    if isinstance(value, dict) and type(own := value.get("scale")) is int:
        value, scale = value.get("value"), own  # Debezium's, for a column with no fixed scale
    if isinstance(value, str) and value:
        with suppress(ValueError):
            value = base64.b64decode(value, validate=True)
    return scaled(value, scale) if isinstance(value, bytes) else value


def scaled(digits: bytes, scale: int) -> float:
    if len(digits) > _MAX_DECIMAL_BYTES:
        return math.inf
    return float(f"{int.from_bytes(digits, signed=True)}e{-scale}")
