"""Where a numeric feature is cut into codes, the one byte of a value that the classifier sees.

Codes must not show how many decimals a value was written with. So edges lie halfway between round
numbers, where rounding moves nothing across them.
"""

import numpy as np

from monitor.arrays import Floats, Ints

_QUANTILES = 64
_SLACK = 1.5  # quantiles, by which an edge may move to get fewer decimals
_MOST_EDGES = 250
# Rarer fractions share their codes, so that it does not show when they lose a decimal.
_COMMON_SHARE, _COMMON_WHOLE_SHARE = 0.006, 0.001
_COMMON_ROWS = 10
_LEAST_GAP = 0.0005  # of the range, between a common value and its neighbours
_EXACT = 0.02  # of that gap


@np.errstate(all="ignore")
def code_edges_of(values: Floats, shares: Floats, rows: Ints) -> list[float]:
    """From a column's distinct values in rising order, with the share and the rows of each."""
    if len(values) < 2:
        return []
    below = shares.cumsum()[:-1] * _QUANTILES
    gaps = np.diff(values)
    before, after = np.append(gaps[0], gaps), np.append(gaps, gaps[-1])
    # The range ends half a step past the last value, as far as rounding can have moved one.
    edges = np.append(_quantiles(values, below), values[[0, -1]] + [-gaps[0] / 2, gaps[-1] / 2])

    # A common value has a code to itself and an empty flank on each side, out to half the gap.
    # So 38.6 stands out among whole numbers, while unrounded values fill both flanks alike.
    nearest = np.minimum(before, after)
    low, high = values[below.searchsorted([0.5, _QUANTILES - 0.5])]
    least = _COMMON_WHOLE_SHARE if (values == np.floor(values)).all() else _COMMON_SHARE
    common = (shares >= least) & (rows >= _COMMON_ROWS)
    common &= nearest > _LEAST_GAP * (high - low)
    commonest = [i for i in np.argsort(-shares, kind="stable") if common[i]]
    middles = values[1:] / 2 + values[:-1] / 2
    borders = np.concatenate([edges[-2:-1], middles, edges[-1:]])  # before each value, and past all
    by_gap = dict(zip(values.searchsorted(edges).tolist(), edges.tolist(), strict=True))
    exact: list[float] = []
    for i in commonest:
        if len(by_gap) + len(exact) + 4 <= _MOST_EDGES:
            by_gap |= {i: borders[i], i + 1: borders[i + 1]}
            exact += [values[i] - _EXACT * nearest[i], values[i] + _EXACT * nearest[i]]
    return [float(edge) for edge in np.unique([*by_gap.values(), *exact]) if np.isfinite(edge)]


def _quantiles(values: Floats, below: Floats) -> Floats:
    """Each is moved to where it has few decimals and ends in 5: 0.125, and not 0.1237 or 0.12."""
    quantiles = np.arange(1, _QUANTILES)
    gap = np.rint(np.interp(quantiles, below, np.arange(len(below)))).astype(int)
    low = values[np.minimum(gap, below.searchsorted(quantiles - _SLACK))]
    high = values[np.maximum(gap + 1, below.searchsorted(quantiles + _SLACK))]
    edges = middle = values[gap] / 2 + values[gap + 1] / 2
    coarsest = 10 ** np.floor(np.log10(high - low) + 1e-3)
    for step in coarsest / 10, coarsest:
        halves = (np.floor(middle / step) + 0.5) * step
        after = values.searchsorted(halves).clip(1, len(below))
        room = np.minimum(halves - values[after - 1], values[after] - halves)
        clear = room > (values[after] - values[after - 1]) / 100
        halves = np.where(clear, halves, values[after] / 2 + values[after - 1] / 2)  # off a value
        edges = np.where((low < halves) & (halves < high), halves, edges)
    return np.asarray(edges)
