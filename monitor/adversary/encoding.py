"""From one byte per feature to columns in which a linear model can see skew."""

from collections.abc import Sequence

import numpy as np

from monitor.adversary.pairs import Pairs
from monitor.adversary.scales import CODES, Scales, Singles, count_places, places_of
from monitor.arrays import Codes, Floats
from monitor.features.schema import Feature

_RIDGE = 0.02
KINDS = 6  # of column that every feature has; the pairs' columns follow them


class Encoding:
    """Fixed columns come from the baseline. The excess columns follow the live counts."""

    def __init__(self, features: Sequence[Feature], codes: Codes) -> None:
        places = places_of(codes)
        self._scales = Scales.fit(features, places)
        self._to_residuals = _residual_matrix(self._scales.scores.take(places))
        self.pairs = Pairs.fit(self._scales.groups.take(places), self._scales.group_count)
        self.features = len(features)
        self.width = KINDS * len(features) + len(self.pairs.gaps)
        self._group_of = (self._scales.groups + CODES * np.arange(len(features))[:, None]).ravel()
        self._live = np.zeros((len(features), CODES), np.float32)
        self._expected = np.zeros_like(self._live)

    def columns(self, codes: Codes) -> Singles:
        """Columns by rows."""
        places = places_of(codes)
        columns = np.empty((self.width, len(codes)), np.float32)
        own, paired = np.split(columns, [KINDS * self.features])
        score, square, residual, misfit, fine, coarse = np.split(own, KINDS)
        self._scales.scores.take(places, out=score, mode="clip")
        np.square(score, out=square)
        np.matmul(self._to_residuals, score, out=residual)
        np.log1p(np.square(residual), out=misfit)
        _excess(self._live, self._expected).take(places, out=fine, mode="clip")
        grouped = _excess(self._by_group(self._live), self._by_group(self._expected))
        grouped.take(self._group_of).take(places, out=coarse, mode="clip")
        paired[:] = self.pairs.disagreement(self._scales.groups.take(places))
        return columns

    def observe(self, live: Codes, reference: Codes, kept: float) -> None:
        """Let older counts fade to `kept`, and add these rows'."""
        self._live *= kept
        self._expected *= kept
        self._live += count_places(places_of(live))
        self._expected += count_places(places_of(reference)) * (len(live) / len(reference))

    def _by_group(self, counts: Singles) -> Floats:
        return np.bincount(self._group_of, counts.ravel(), counts.size)


def _excess(live: Singles | Floats, expected: Singles | Floats) -> Singles:
    """From -1 (only in training) to 1 (only live), shrunk to 0 where chance explains it."""
    total, difference = live + expected + 1, live - expected
    signal = (1 - 2 * total / (difference**2 + 1e-9)).clip(0)
    return np.asarray(difference / total * signal, np.float32)


def _residual_matrix(scores: Singles) -> Singles:
    """Maps normal scores to how far each is from what the others predict, in deviations."""
    features, rows = scores.shape
    ridge = _RIDGE * max(1, 10 * features / rows)
    precision = np.linalg.inv(scores @ scores.T / rows + ridge * np.eye(features))
    return np.asarray(precision / np.sqrt(precision.diagonal())[:, None], np.float32)
