"""What bins cannot show of a numeric feature: how large its values are, and whether one floods.

A sketch is a row of sums, so sketches add in any order. It needs nothing from the baseline:
- Finite values other than zero are counted in BUCKETS buckets, by a hash of their 32-bit form.
- ZERO counts the zeros, and NOT_FINITE the rest.
- LOGS and SQUARES add up log2 of the bucketed values' sizes, in whole LOG_UNITs, and its square.
"""

import numpy as np
from numpy.typing import NDArray

from monitor.arrays import Bools, Floats, Ints

BUCKETS = 16
ZERO, NOT_FINITE, LOGS, SQUARES, SKETCH_WIDTH = range(BUCKETS, BUCKETS + 5)
LOG_UNIT = 1 / 64
_RESIDUE = 1e-12  # what arithmetic leaves of a zero, such as a standardised mean, counts as one
_BLOCK_VALUES = 30_000  # that go through every step while they are in the CPU's cache


@np.errstate(all="ignore")
def buckets_of(numbers: Floats | NDArray[np.float32]) -> NDArray[np.uint32]:
    singles = numbers.astype(np.float32, copy=False)
    bits = singles.view(np.uint32)
    buckets = bits >> np.uint32(15)
    buckets ^= bits
    buckets *= np.uint32(0x9E3779B1)
    buckets >>= np.uint32(28)
    # Arithmetic, since a masked write costs several times as much.
    for bucket, held in ((ZERO, np.abs(singles) < _RESIDUE), (NOT_FINITE, ~np.isfinite(singles))):
        if held.any():
            np.maximum(buckets, held.view(np.uint8) * np.uint8(bucket), out=buckets)
    return buckets


@np.errstate(all="ignore")
def sketch(numbers: Floats, groups: Ints, size: int, weights: Floats | None = None) -> Floats:
    """From rows by features to groups by features by SKETCH_WIDTH."""
    rows, features = numbers.shape
    sums = np.zeros((features, size, SKETCH_WIDTH))
    if not rows:
        return sums.swapaxes(0, 1)
    # Each group's rows are put side by side, where they add up quickest.
    order = np.argsort(groups, kind="stable") if (groups[1:] < groups[:-1]).any() else slice(None)
    groups, weights = groups[order], None if weights is None else weights[order]
    starts = np.flatnonzero(np.diff(groups, prepend=-1))
    step = max(1, min(_BLOCK_VALUES // rows, features))
    places = SKETCH_WIDTH * (size * np.arange(step)[:, None] + groups)
    for first in range(0, features, step):
        own = sums[first : first + step]
        singles = numbers.T[first : first + step].astype(np.float32, "C")
        singles = singles if isinstance(order, slice) else singles.take(order, axis=1)
        buckets = buckets_of(singles)
        spread = None if weights is None else np.tile(weights, len(own))
        own += np.bincount((places[: len(own)] + buckets).ravel(), spread, own.size).reshape(
            own.shape
        )
        logs = _logs(singles, buckets < BUCKETS)
        weighted = logs if weights is None else logs * weights
        own[:, groups[starts], LOGS] = np.add.reduceat(weighted, starts, axis=1)
        own[:, groups[starts], SQUARES] = np.add.reduceat(weighted * logs, starts, axis=1)
    return np.ascontiguousarray(sums.swapaxes(0, 1))


def _logs(singles: NDArray[np.float32], bucketed: Bools) -> Floats:
    """Zero for the values that are in no bucket. It overwrites `singles`."""
    np.abs(singles, out=singles)
    if not bucketed.all():
        np.multiply(bits := singles.view(np.uint32), bucketed, out=bits)
        singles += ~bucketed
    np.log2(singles, out=singles)
    singles *= 1 / LOG_UNIT
    return np.rint(singles, out=singles).astype(np.float64)
