"""From raw columns to their parts, a batch at a time."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import TYPE_CHECKING, Union

import numpy as np

from monitor.arrays import Floats
from monitor.features.derived import lists, text, vectors
from monitor.features.derived.model import NEW, Derived, Embedding, Text
from monitor.features.schema import INVALID, MISSING, UNSEEN, Batch, Schema

if TYPE_CHECKING:
    import pyarrow as pa

# A null is missing. A value of the wrong type is invalid. A list may also come as its JSON text.
Raw = Union["pa.Array", Sequence[object]]

_BLOCK_ROWS = 1024  # so that memory is bounded, however large the batch


def derive(schema: Schema, plain: Batch, raw: Mapping[str, Raw]) -> Batch:
    """Widen a batch of `schema.plain` to one of `schema`. A column that `raw` lacks is missing."""
    numbers, categories = [plain.numbers], [plain.categories]
    for column in schema.derived:
        parts = parts_of(column, raw.get(column.name, [None] * len(plain)))
        numeric, indexes = np.hsplit(parts, [len(column.NUMERIC)])
        codes = np.nan_to_num(indexes - NEW + UNSEEN, nan=MISSING, posinf=INVALID)
        numbers.append(numeric)
        categories.append(codes.astype(np.uint8))
    return replace(plain, numbers=np.hstack(numbers), categories=np.hstack(categories))


def parts_of(column: Derived, raw: Raw) -> Floats:
    """Rows by `column.parts`."""
    parts = np.empty((len(raw), len(column.parts)))
    for start in range(0, len(raw), _BLOCK_ROWS):
        block = slice(start, start + _BLOCK_ROWS)
        values = values_of(raw[block])
        if isinstance(column, Embedding):
            parts[block] = vectors.parts_of(column, values)
        elif isinstance(column, Text):
            parts[block] = text.parts_of(column, values)
        else:
            parts[block] = lists.parts_of(column, values)
    return parts


def values_of(raw: Raw) -> Sequence[object]:
    """An Arrow list of floats becomes an array, which is far cheaper than a Python list."""
    if isinstance(raw, Sequence):
        return raw
    inner = str(getattr(raw.type, "value_type", ""))
    floats = inner in ("halffloat", "float", "double") and "list" in str(raw.type)
    return list(raw.to_numpy(zero_copy_only=False) if floats else raw.to_pylist())
