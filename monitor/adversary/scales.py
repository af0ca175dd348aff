"""Each feature's codes as normal scores, and in a few groups."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray
from scipy.special import ndtri

from monitor.arrays import Codes, Ints
from monitor.features.schema import FIRST_VALUE, Feature, Numeric

Singles = NDArray[np.float32]
CODES = 256


def places_of(codes: Codes) -> Ints:
    """From rows by features to features by rows, as indexes into a table of features by CODES."""
    return codes.T + CODES * np.arange(codes.shape[1])[:, None]


def count_places(places: Ints) -> Ints:
    return np.bincount(places.ravel(), minlength=CODES * len(places)).reshape(-1, CODES)


@dataclass(frozen=True, eq=False)
class Scales:
    scores: Singles  # features by CODES; 0 for categories, and for missing and invalid values
    groups: Codes  # features by CODES; group 0 holds missing and invalid values
    group_count: int

    @classmethod
    def fit(cls, features: Sequence[Feature], places: Ints) -> "Scales":
        counts = count_places(places)[:, FIRST_VALUE:]
        rows = counts.sum(axis=1, keepdims=True)
        numeric = np.array([[isinstance(feature, Numeric)] for feature in features])
        ranks = (counts.cumsum(axis=1) - counts / 2 + 0.5) / (rows + 1)
        size = int(np.clip(np.sqrt(places.shape[1] / 8), 2, 23))
        commonest = np.argsort(np.argsort(-counts, axis=1, kind="stable"), axis=1)
        groups = np.where(numeric, ranks * size, commonest.clip(0, size - 1))
        pad = ((0, 0), (FIRST_VALUE, 0))
        return cls(
            np.pad(ndtri(ranks).clip(-3, 3) * numeric, pad).astype(np.float32),
            np.pad(groups.astype(np.uint8) + 1, pad),
            size + 1,
        )
