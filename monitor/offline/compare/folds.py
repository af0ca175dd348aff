"""Both samples as one matrix for the trees, in folds that part no row from its twin.

A tree that learns a row as A's and is then tested on its twin as B's does worse than chance.
"""

from collections import Counter

import numpy as np
import pyarrow as pa

from monitor.arrays import Bools, Floats, Ints, Keys
from monitor.features.keys import mix
from monitor.features.schema import FIRST_VALUE, Categorical, Schema
from monitor.features.values import category_of
from monitor.offline.compare.hashes import number_bits
from monitor.tables.columns import distinct_of, numbers_of

COMMON_SHARE = 0.01
COMMON_COPIES = 10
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


def units_of(values: Floats, in_b: Bools) -> Ints:
    """Number the rows, from 0 and in no order, so that those which belong together agree."""
    salts = mix(np.arange(1, values.shape[1] + 1, dtype=np.uint64))
    columns = [mix(number_bits(c) + salt) for c, salt in zip(values.T, salts, strict=True)]
    whole = np.sum(columns, axis=0)
    own = mix(np.arange(1, len(whole) + 1, dtype=np.uint64))
    keys = np.where(_is_frequent(whole, in_b), own, _twin_keys(whole, columns, in_b))
    return np.unique(keys, return_inverse=True)[1]


def _is_frequent(keys: Keys, in_b: Bools) -> Bools:
    """Where a few patterns make up a table, how often each occurs is all there is to learn."""
    _, pattern, copies = np.unique(keys, return_inverse=True, return_counts=True)
    of_b = np.bincount(pattern, in_b)
    of_a = copies - of_b
    frequent = copies >= max(COMMON_COPIES, COMMON_SHARE * len(keys))
    frequent |= np.minimum(of_a, of_b) >= COMMON_COPIES
    return np.asarray(frequent & (of_a != of_b))[pattern]


def _twin_keys(whole: Keys, columns: list[Keys], in_b: Bools) -> Keys:
    """Twins may differ in any one column, or in all the columns that changed."""
    unchanged = [column for column in columns if column[in_b].sum() == column[~in_b].sum()]
    candidates = [np.sum(unchanged, axis=0)] if unchanged else []
    candidates += [whole - column for column in columns]

    best, (distinct, most) = whole, _distinct_and_twins(whole, in_b)
    for keys in candidates:
        apart, twins = _distinct_and_twins(keys, in_b)
        if twins > most and apart >= 0.9 * distinct:  # it must still tell a side's rows apart
            best, most = keys, twins
    return np.asarray(best)


def _distinct_and_twins(keys: Keys, in_b: Bools) -> tuple[int, int]:
    a, b, both = (
        1 + int(np.count_nonzero(np.diff(np.sort(some))))
        for some in (keys[~in_b], keys[in_b], keys)
    )
    return a + b, a + b - both
