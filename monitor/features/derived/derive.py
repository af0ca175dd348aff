"""From raw columns to their parts, a batch at a time. It imports Arrow, so import it late."""

from collections.abc import Mapping, Sequence
from dataclasses import replace

import numpy as np
import pyarrow as pa

from monitor.features.schema import Batch, Schema

# A null is missing. A value of the wrong type is invalid. A list may also come as its JSON text.
Raw = pa.Array | pa.ChunkedArray | Sequence[object]


def derive(schema: Schema, plain: Batch, raw: Mapping[str, Raw]) -> Batch:
    """Widen a batch of `schema.plain` to one of `schema`. A column that `raw` lacks is missing."""
    numbers = [plain.numbers]
    for column in schema.derived:
        own = raw.get(column.name, [None] * len(plain))
        values = own if isinstance(own, Sequence) else own.to_pylist()
        numbers.append(np.array([[_length(value)] for value in values]).reshape(-1, 1))
    return replace(plain, numbers=np.hstack(numbers))


def _length(value: object) -> float:
    return len(value) if isinstance(value, str | list) else np.nan if value is None else np.inf
