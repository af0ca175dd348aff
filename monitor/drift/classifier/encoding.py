"""From one byte per feature to columns in which a linear model can see skew."""

import numpy as np

from monitor.arrays import Bools, Codes, Floats, Ints
from monitor.drift.classifier.excess import Excess
from monitor.drift.classifier.pairs import Pairs, find_partners
from monitor.drift.classifier.scales import Scales, Singles, places_of

_OWN = 6  # columns for each feature
_RIDGE = 0.01
_COARSE_GROUPS = 13
_MOST_GROUPS = 40
_CELL_ROWS = 2  # for each combination of two features' groups
_MOST_CELLS = 50_000  # in one such table for each feature


class Encoding:
    """Each feature has columns of its own, and each dependent pair a fine and a coarse one."""

    def __init__(self, numeric: Bools, codes: Codes) -> None:
        places = places_of(codes)
        scales = Scales.fit(numeric, places)
        self._scores = scales.scores()
        self._to_residuals = _residual_matrix(self._scores.take(places))
        cells = min(len(codes) / _CELL_ROWS, _MOST_CELLS / len(numeric))
        size = int(np.clip(np.sqrt(cells), 3, _MOST_GROUPS))
        ends = find_partners(scales, places)
        self._fine = Pairs.fit(ends, scales, places, size)
        self.coarse = Pairs.fit(ends, scales, places, min(size, _COARSE_GROUPS))
        self.excess = Excess(self.coarse.groups)
        self.features = len(numeric)
        self.width = _OWN * len(numeric) + 2 * ends.shape[1]

    def columns(self, places: Ints) -> Singles:
        """Columns by rows."""
        score = self._scores.take(places)
        residual = self._to_residuals @ score
        return np.concatenate(
            [
                score,
                np.square(score),
                residual,
                np.log1p(np.square(residual)),
                self.excess.of_codes().take(places),
                self.excess.of_groups().take(places),
                self._fine.disagreement(places),
                self.coarse.disagreement(places),
            ]
        )

    def split(self, by_column: Floats) -> tuple[Floats, Floats, Floats]:
        """Into a sum for each feature's own columns, and the pairs' fine and coarse columns."""
        own, paired = np.split(by_column, [_OWN * self.features])
        fine, coarse = np.split(paired, 2)
        return own.reshape(_OWN, -1).sum(axis=0), fine, coarse


def _residual_matrix(scores: Singles) -> Singles:
    """Maps normal scores to how far each is from what the others predict, in deviations."""
    features, rows = scores.shape
    ridge = _RIDGE * max(1, 20 * features / rows)
    precision = np.linalg.inv(scores @ scores.T / rows + ridge * np.eye(features))
    return np.asarray(precision / np.sqrt(precision.diagonal())[:, None], np.float32)
