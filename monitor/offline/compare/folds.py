"""Splitting both samples into folds without parting a row from its twin.

A tree that learns a row as A's and is then tested on its twin as B's does worse than chance.
"""

import numpy as np

from monitor.arrays import Bools, Floats, Ints, Keys
from monitor.features.keys import mix
from monitor.offline.compare.hashes import number_bits

COMMON_SHARE = 0.01
COMMON_COPIES = 10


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
