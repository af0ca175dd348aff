"""Columns of raw values to floats: `number_of`, without a Python call for each value."""

import base64
import math
from collections.abc import Iterator, Sequence
from contextlib import suppress
from decimal import Decimal

import msgspec
import numpy as np

from monitor.arrays import Floats
from monitor.events.columns import Column
from monitor.features.values import number_of

# MessagePack writes a float as this tag and its eight bytes, which NumPy can read in place.
_FLOAT_TAG = b"\xcb"
_WIDTH = 9
_pack = msgspec.msgpack.Encoder().encode
_MAX_DECIMAL_TEXT = 200


def numbers_of(columns: Sequence[Column], rows: int) -> Floats:
    """Rows by columns."""
    if not rows or not columns:
        return np.empty((rows, len(columns)))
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
    view = np.ndarray((len(columns), rows), ">f8", b"".join(parts), header + 1, strides)
    return view.astype(np.float64).T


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
    if isinstance(value, str) and 0 < len(value) <= _MAX_DECIMAL_TEXT:
        with suppress(ValueError, ArithmeticError):
            return scaled(base64.b64decode(value, validate=True), scale)
    return value


def scaled(digits: bytes, scale: int) -> float:
    return float(Decimal(f"{int.from_bytes(digits, signed=True)}e{-scale}"))
