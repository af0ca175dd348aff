"""The coded training rows that the classifier tells live rows from."""

import numpy as np

from monitor.arrays import Codes, Floats, Ints
from monitor.baseline.model import Reference
from monitor.baseline.sampling import Lottery
from monitor.features.keys import mix

REFERENCE_BYTES = 1_000_000
REFERENCE_ROWS = (5_000, 20_000)
MOST_GIANTS = 50


def draw_reference(
    codes: Codes, weights: Floats, times_ms: Ints | None, period_ms: Ints
) -> Reference:
    """Thin the sample by weight. No row is drawn twice, or it could be both learned and scored.

    The draw is on the codes, so columns that were left out have no part in it.
    """
    hashes = np.zeros(len(codes), np.uint64) if times_ms is None else times_ms.view(np.uint64)
    for column in codes.T:
        hashes = mix(hashes + column + 1)
    keys = Lottery().draw(hashes + weights.view(np.uint64)) / weights
    # The heaviest rows are simply kept, or a few giants would thin the rest out to nothing.
    heaviest = np.quantile(weights, 0.99, weights=weights, method="inverted_cdf")
    sure = min(heaviest, np.sort(weights)[-MOST_GIANTS:][0])
    most = np.clip(REFERENCE_BYTES // codes.shape[1], *REFERENCE_ROWS)
    rows = np.argsort(keys)[: min(most, np.count_nonzero(keys * sure <= 1))]
    if times_ms is None:
        return Reference(codes[rows], None)

    times_ms = times_ms[rows]
    stray = (times_ms < period_ms[0]) | (times_ms > period_ms[-1])
    times_ms[stray] = period_ms[hashes[rows][stray] % len(period_ms)]
    return Reference(codes[rows], times_ms)
