"""Both samples as one matrix of numbers, by a coding that favours neither side."""

from collections import Counter

import numpy as np
import pyarrow as pa

from monitor.arrays import Floats
from monitor.features.schema import FIRST_VALUE, Categorical, Schema
from monitor.features.values import category_of
from monitor.tables.columns import distinct_of, numbers_of

_HUGE = 1e38


def matrix_of(a: pa.Table, b: pa.Table, schema: Schema) -> Floats:
    """A's rows and then B's, by features. A category is its rank, from 0 for the commonest."""
    numbers = [np.r_[numbers_of(a[f.name]), numbers_of(b[f.name])] for f in schema.numeric]
    categories = [_category_numbers(a[f.name], b[f.name], f) for f in schema.categorical]
    values = np.column_stack(numbers + categories).clip(-_HUGE, _HUGE)
    # Trees would tell 0.1 from the nearest 32-bit float to it, and no model cares.
    return values.astype(np.float32).astype(np.float64)


def _category_numbers(a: pa.Array, b: pa.Array, feature: Categorical) -> Floats:
    """Ranked over both sides: A's own codes would give away every rare value of B's."""
    sides = []
    counts: Counter[str | None] = Counter()
    for values, index in map(distinct_of, (a, b)):
        names = [
            category_of(v, feature.boolean) if feature.code_of(v) >= FIRST_VALUE else None
            for v in values
        ]
        sides.append((names, index))
        for name, count in zip(names, np.bincount(index).tolist(), strict=False):
            counts[name] += count
    commonest = sorted(counts, key=lambda name: (-counts[name], name or ""))
    ranks = {name: rank for rank, name in enumerate(commonest)}
    return np.concatenate(
        [np.array([ranks.get(n, 0) for n in names], float)[i] for names, i in sides]
    )
