"""What bins cannot show of a numeric feature: how large its values are, and whether one floods.

A sketch is a row of sums, so sketches add in any order. It needs nothing from the baseline:
- Finite values other than zero are counted in BUCKETS buckets, by a hash of their 32-bit form.
- ZERO counts the zeros, and NOT_FINITE the rest.
- LOGS and SQUARES add up log2 of the bucketed values' sizes, in whole LOG_UNITs, and its square.
"""

import numpy as np
from numpy.typing import NDArray
from scipy import sparse

from monitor.arrays import Floats, Ints

BUCKETS = 16
ZERO, NOT_FINITE, LOGS, SQUARES, SKETCH_WIDTH = range(BUCKETS, BUCKETS + 5)
LOG_UNIT = 1 / 64


@np.errstate(all="ignore")
def buckets_of(numbers: Floats | NDArray[np.float32]) -> NDArray[np.uint32]:
    singles = numbers.astype(np.float32, copy=False)
    bits = singles.view(np.uint32)
    buckets = (bits ^ (bits >> np.uint32(15))) * np.uint32(0x9E3779B1) >> np.uint32(28)
    np.putmask(buckets, singles == 0, ZERO)
    np.putmask(buckets, ~np.isfinite(singles), NOT_FINITE)
    return buckets


@np.errstate(all="ignore")
def sketch(numbers: Floats, groups: Ints, size: int, weights: Floats | None = None) -> Floats:
    """From rows by features to groups by features by SKETCH_WIDTH."""
    rows, features = numbers.shape
    singles = numbers.astype(np.float32)
    buckets = buckets_of(singles)
    index = buckets + SKETCH_WIDTH * (features * groups[:, None] + np.arange(features))
    spread = None if weights is None else np.repeat(weights, features)
    counts = np.bincount(index.ravel(), spread, size * features * SKETCH_WIDTH)
    sums = counts.reshape(size, features, SKETCH_WIDTH).astype(np.float64)
    logs = np.where(buckets < BUCKETS, np.rint(np.log2(np.abs(singles)) / LOG_UNIT), 0.0)
    logs = logs.astype(np.float64)
    weights = np.ones(rows) if weights is None else weights
    in_group = sparse.csc_array((weights, groups, np.arange(rows + 1)), (size, rows))
    sums[..., LOGS], sums[..., SQUARES] = in_group @ logs, in_group @ np.square(logs)
    return sums
