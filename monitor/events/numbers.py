"""Columns of raw values to floats: `number_of`, without a Python call for each value."""

import base64
import math
from collections.abc import Iterator, Sequence
from contextlib import suppress

import msgspec
import numpy as np

from monitor.arrays import Floats
from monitor.events.columns import Column
from monitor.features.values import number_of

# MessagePack writes a float as this tag and its eight bytes, which NumPy can read in place.
_FLOAT_TAG = b"\xcb"
_WIDTH = 9
_pack = msgspec.msgpack.Encoder().encode
_MAX_DECIMAL_BYTES = 500


def numbers_of(columns: Sequence[Column], rows: int) -> Floats:
    """Rows by columns."""
    numbers = np.empty((len(columns), rows))
    if not numbers.size:
        return numbers.T
    arrays = [i for i, column in enumerate(columns) if type(column) is memoryview]
    if not arrays:
        numbers[:] = _floats(columns, rows)
        return numbers.T
    for i in arrays:
        numbers[i] = columns[i]
    if lists := [i for i, column in enumerate(columns) if type(column) is not memoryview]:
        numbers[lists] = _floats([columns[i] for i in lists], rows)
    return numbers.T


def _floats(columns: Sequence[Column], rows: int) -> Floats:
    """Columns by rows."""
    tags = _FLOAT_TAG * rows
    header = 1 if rows < 2**4 else 3 if rows < 2**16 else 5
    parts = []
    for column in columns:
        packed = _packed(column)
        if packed[header::_WIDTH] != tags:
            tries = map(_packed, _conversions(column))
            packed = next(packed for packed in tries if packed[header::_WIDTH] == tags)
        parts.append(packed)
    strides = header + _WIDTH * rows, _WIDTH
    return np.ndarray((len(columns), rows), ">f8", b"".join(parts), header + 1, strides)


def _packed(column: Column) -> bytes:
    try:
        return _pack(column)
    except (TypeError, ValueError, OverflowError, RecursionError):
        return b""


def _conversions(column: Column) -> Iterator[Column]:
    """Ever slower and more general. Any that holds only floats is right."""
    filled = [math.nan if value is None else value for value in column]
    yield filled
    with suppress(ValueError, OverflowError):
        floats = msgspec.convert(filled, list[float], strict=False)
        if math.isfinite(sum(floats)):
            yield floats
        # msgspec knows more spellings of NaN than we do.
        yield [a if a == a or a is b else number_of(b) for a, b in zip(floats, filled, strict=True)]
    yield list(map(number_of, column))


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
