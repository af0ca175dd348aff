"""Arrow columns to numbers and codes, with the meaning that live events get value by value."""

from functools import lru_cache
from typing import TYPE_CHECKING, Any, Literal

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from monitor.arrays import Codes, Floats, Ints
from monitor.features.values import NUMBER, number_of

if TYPE_CHECKING:  # it would load SciPy
    from monitor.features.schema import Categorical

Kind = Literal["number", "boolean", "text", "time", "other"]
PER_SECOND = {"s": 1, "ms": 10**3, "us": 10**6, "ns": 10**9}


@lru_cache(maxsize=256)
def kind_of(type_: pa.DataType) -> Kind:
    """A column that holds nothing is a number's. A dictionary says that it holds categories."""
    types = pa.types
    if types.is_dictionary(type_):
        inner = kind_of(type_.value_type)
        return "text" if inner == "number" else inner
    if any(is_(type_) for is_ in (types.is_integer, types.is_floating, types.is_decimal)):
        return "number"
    if types.is_null(type_) or types.is_duration(type_):
        return "number"
    if types.is_boolean(type_):
        return "boolean"
    if types.is_string(type_) or types.is_large_string(type_):
        return "text"
    return "time" if types.is_timestamp(type_) or types.is_date(type_) else "other"


def plain(column: pa.Array) -> pa.Array:
    """In one piece, and with a dictionary's values written out."""
    if isinstance(column, pa.ChunkedArray):
        column = column.combine_chunks()
    return column.dictionary_decode() if pa.types.is_dictionary(column.type) else column


def numbers_of(column: pa.Array) -> Floats:
    """`number_of` for a whole column. Durations are in seconds. The result may be read-only."""
    column = plain(column)
    kind = kind_of(column.type)
    if kind == "text":
        return _parsed(column)
    if kind != "number":
        return np.where(column.is_null().to_numpy(zero_copy_only=False), np.nan, np.inf)
    if pa.types.is_duration(column.type):
        return numbers_of(column.cast(pa.int64())) / PER_SECOND[column.type.unit]
    if pa.types.is_decimal(column.type):
        column = column.cast(pa.string())  # Arrow's direct cast can be off by the last digit
    if column.type != pa.float64():
        column = column.cast(pa.float64(), safe=False)
    return np.asarray(column.to_numpy(zero_copy_only=False))


def _parsed(text: pa.Array) -> Floats:
    usual = pc.match_substring_regex(text, f"^(?:{NUMBER.pattern})$")
    numbers = pc.if_else(usual, text, None).cast(pa.float64())
    parsed: Floats = numbers.to_numpy(zero_copy_only=False, writable=True)
    odd = pc.invert(usual).fill_null(False)
    values, index = distinct_of(text.filter(odd))
    parsed[odd.to_numpy(zero_copy_only=False)] = np.array([number_of(v) for v in values])[index]
    return parsed


def distinct_of(column: pa.Array) -> tuple[list[Any], Ints]:
    """The values as an event would hold them, and each row's place among them. None is last."""
    column = plain(column)
    kind = kind_of(column.type)
    if kind == "other" or pa.types.is_null(column.type):
        return [[], None], column.is_null().to_numpy(zero_copy_only=False).astype(np.int64)
    if kind == "time":
        column = column.cast(pa.string())
    elif pa.types.is_duration(column.type):
        column = pa.array(numbers_of(column), from_pandas=True)
    elif pa.types.is_floating(column.type) and column.type != pa.float64():
        column = column.cast(pa.float32())
    encoded = column.dictionary_encode()
    values = encoded.dictionary
    if values.type == pa.float32():
        values = values.cast(pa.string()).cast(pa.float64())  # 0.1, not 0.10000000149
    index = encoded.indices.fill_null(len(values)) if column.null_count else encoded.indices
    return [*values.to_pylist(), None], index.to_numpy().astype(np.int64)


def codes_of(column: pa.Array, feature: "Categorical") -> Codes:
    """`Categorical.code_of` for a whole column."""
    values, index = distinct_of(column)
    return np.array([feature.code_of(value) for value in values], np.uint8).take(index)
