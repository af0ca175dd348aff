"""Which training rows are not independent: copies of one row, or snapshots of one customer.

A model that has seen some of an entity's rows knows the rest. So whatever is fitted on reference
rows and tested on others must keep each entity on one side, or fresh rows will look like skew.
"""

import numpy as np
from numpy.typing import NDArray

from monitor.arrays import Codes, Floats, Ints
from monitor.features.keys import row_hashes
from monitor.features.schema import Batch

_COMMON_SHARE = 0.01  # of the rows; a commoner value identifies nobody
# With this many rows in common values, they are routes or products, which live traffic shares.
_CATALOGUE_SHARE = 0.25
_CANDIDATES = 12
_LEAST_EVIDENCE = 0.1  # in nats for each row
_BEYOND_CHANCE = 5


@np.errstate(over="ignore")
def entities_of(rows: Batch, codes: Codes) -> Ints | None:
    """A number for each row, equal within an entity. None where the rows are independent.

    The rows are in random order, and the entities are numbered at random.
    """
    values = np.hstack([rows.numbers, rows.categories], dtype=np.float32)
    bits = np.where(np.isnan(values), np.float32(np.nan), values).view(np.uint32)
    if (key := _key(bits, codes)) and (groups := _groups(bits[:, key])) is not None:
        return groups
    if (twins := _groups(bits)) is None:
        return None
    sizes, chance = np.bincount(twins), _agreement(bits, np.arange(len(bits))).prod()
    return twins if sizes @ (sizes - 1) > _BEYOND_CHANCE * chance * len(bits) ** 2 else None


def _key(bits: NDArray[np.uint32], codes: Codes) -> list[int]:
    """The column whose repeats tell most about the others, and those that repeat with it."""
    distinct = np.array([len(np.unique(column)) for column in bits.T])
    repeating = np.flatnonzero(distinct < 0.95 * len(bits))
    everyone = np.arange(len(bits))
    chance = _agreement(codes, everyone)
    best, most = None, _LEAST_EVIDENCE
    for column in repeating[np.argsort(-distinct[repeating], kind="stable")][:_CANDIDATES]:
        _, index, rows = np.unique(bits[:, column], return_inverse=True, return_counts=True)
        order = np.argsort(index, kind="stable")
        rare = rows < 2 * _COMMON_SHARE * len(bits)  # a column alone may join several entities
        tied = (np.diff(index[order]) == 0) & rare[index[order[1:]]]
        agreement = _agreement(codes, order, tied)
        gains = agreement * np.log(agreement / chance) * (agreement > 2 * chance)
        if (evidence := np.delete(gains, column).sum() * tied.sum() / len(bits)) > most:
            best, most = (int(column), order, tied), evidence
    if not best:
        return []
    column, order, tied = best
    agreement, chance = _agreement(bits, order, tied), _agreement(bits, everyone)
    # An entity's fixed columns all agree when two rows are the same entity's, so equally often.
    beyond = (agreement - chance) / (1 - chance + 1e-9)
    beyond[(agreement < 2 * chance) | (agreement < 0.01) | (np.arange(len(beyond)) == column)] = 0
    return [column, *np.flatnonzero(beyond > 0.8 * beyond.max()).tolist()]


def _agreement(
    values: NDArray[np.unsignedinteger], order: Ints, pairs: NDArray[np.bool_] | slice = slice(None)
) -> Floats:
    """By column: how often rows that are neighbours in this order are equal. Never 0."""
    equal = values[order[:-1][pairs]] == values[order[1:][pairs]]
    return np.asarray((equal.sum(axis=0) + 0.1) / (len(equal) + 0.1))


def _groups(bits: NDArray[np.uint32]) -> Ints | None:
    """Equal rows share a number, unless they are common. None for a catalogue."""
    _, first, index, rows = np.unique(row_hashes(bits), True, True, True)
    if (common := rows[index] > _COMMON_SHARE * len(bits)).mean() > _CATALOGUE_SHARE:
        return None
    groups = np.where(common, np.arange(len(bits)), first[index])
    return np.random.default_rng(0).permutation(len(bits))[groups]
