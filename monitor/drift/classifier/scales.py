"""Each feature's codes as normal scores, and in a few groups."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray
from scipy.special import ndtri

from monitor.arrays import Bools, Codes, Floats, Ints
from monitor.features.schema import FIRST_VALUE

Singles = NDArray[np.float32]
CODES = 256
_BEFORE_VALUES = ((0, 0), (FIRST_VALUE, 0))


def places_of(codes: Codes) -> Ints:
    """From rows by features to features by rows, as indexes into a table of features by CODES."""
    return np.add(codes.T, CODES * np.arange(codes.shape[1])[:, None], order="C")


def count_places(places: Ints) -> Ints:
    return np.bincount(places.ravel(), minlength=CODES * len(places)).reshape(-1, CODES)


@dataclass(frozen=True, eq=False)
class Scales:
    """Tables are features by CODES. Missing and invalid values score 0, and are group 0."""

    numeric: Bools  # features by 1
    counts: Ints  # features by the codes of values

    @classmethod
    def fit(cls, numeric: Bools, places: Ints) -> "Scales":
        return cls(numeric[:, None], count_places(places)[:, FIRST_VALUE:])

    def scores(self) -> Singles:
        """Categories have no order, and all score 0."""
        scores = ndtri(self._ranks()).clip(-3, 3) * self.numeric
        return np.pad(scores, _BEFORE_VALUES).astype(np.float32)

    def groups(self, size: int) -> Codes:
        """Quantiles of numbers; the commonest categories, and then all the others."""
        commonest = np.argsort(np.argsort(-self.counts, axis=1, kind="stable"), axis=1)
        groups = np.where(self.numeric, self._ranks() * (size - 1), commonest.clip(0, size - 2))
        return np.pad(groups.astype(np.uint8) + np.uint8(1), _BEFORE_VALUES)

    def _ranks(self) -> Floats:
        rows = self.counts.sum(axis=1, keepdims=True)
        return np.asarray((self.counts.cumsum(axis=1) - self.counts / 2 + 0.5) / (rows + 1))
