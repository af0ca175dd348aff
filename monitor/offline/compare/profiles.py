"""Each column's exact nulls, minimum and maximum, gathered batch by batch."""

import math
import re
from decimal import Decimal

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from monitor.offline.compare.report import Bound, Profile
from monitor.tables.columns import kind_of, numbers_of, plain

_LONGEST_BOUND = 80  # characters


class Profiler:
    def __init__(self, type_: pa.DataType) -> None:
        self._type = type_
        self._nulls = 0
        self._bounds: list[pa.Scalar] = []

    def add(self, column: pa.Array) -> None:
        column = plain(column)
        if pa.types.is_floating(column.type):  # NumPy does this several times as fast
            numbers = numbers_of(column)
            self._nulls += int(np.count_nonzero(np.isnan(numbers)))
            self._bounds += map(pa.scalar, (np.fmin.reduce(numbers), np.fmax.reduce(numbers)))
            return
        self._nulls += column.null_count
        if kind_of(column.type) != "other":
            self._bounds += pc.min_max(column).values()

    def profile(self) -> Profile:
        low = high = None
        if self._bounds:
            low, high = map(_plain, pc.min_max(pa.array(self._bounds)).values())
        return Profile(type_name(self._type), self._nulls, low, high)


def type_name(type_: pa.DataType) -> str:
    if pa.types.is_dictionary(type_):
        return type_name(type_.value_type)
    names = {"double": "float64", "float": "float32", "halffloat": "float16", "date32[day]": "date"}
    return names.get(str(type_), str(type_))


def _plain(bound: pa.Scalar) -> Bound:
    """What JSON can hold without loss."""
    if not bound.is_valid:
        return None
    if kind_of(bound.type) == "time":
        if getattr(bound.type, "tz", None):
            bound = bound.cast(pa.timestamp(bound.type.unit, "UTC"))
        return re.sub(r"\.0+(?=Z|$)", "", bound.cast(pa.string()).as_py()).replace(" ", "T")
    value: Bound | Decimal = bound.as_py()
    if isinstance(value, Decimal):
        return float(value) if Decimal(repr(float(value))) == value else str(value)
    if isinstance(value, float) and not math.isfinite(value):
        return None if math.isnan(value) else str(value)
    if isinstance(value, str) and len(value) > _LONGEST_BOUND:
        return value[:_LONGEST_BOUND] + "..."
    return value
