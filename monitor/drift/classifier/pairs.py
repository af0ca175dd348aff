"""Which features go together in training, and how well a row's values agree."""

from dataclasses import dataclass

import numpy as np

from monitor.arrays import Codes, Ints
from monitor.drift.classifier.scales import Scales, Singles

_PARTNERS = 3
_SEARCH_ROWS = 3000
_SEARCH_COLUMNS = 600  # wide models are searched in fewer groups
_LEAST_DEPENDENCE = 0.02


@dataclass(frozen=True, eq=False)
class Pairs:
    ends: Ints  # 2 by pairs: their features
    groups: Codes  # features by CODES
    tables: Singles  # pairs by groups by groups: the chance that a join mixed the two values up

    @classmethod
    def fit(cls, ends: Ints, scales: Scales, places: Ints, size: int) -> "Pairs":
        """With `size` groups for each feature."""
        groups = scales.groups(size)
        first, second = groups.take(places)[ends]
        cells = _cells(first, second, size)
        joint = np.bincount(cells.ravel(), minlength=len(cells) * size**2).reshape(-1, size, size)
        apart = joint.sum(axis=2)[:, :, None] * joint.sum(axis=1)[:, None] / places.shape[1]
        return cls(ends, groups, ((apart + 1) / (apart + joint + 2)).astype(np.float32))

    def disagreement(self, places: Ints, mixed_up: bool = False) -> Singles:
        """Pairs by rows; if `mixed_up`, as if each pair's second value came from another row."""
        first, second = self.groups.take(places)[self.ends]
        second = np.roll(second, 1, axis=1) if mixed_up else second
        return self.tables.take(_cells(first, second, self.tables.shape[1]))


def find_partners(scales: Scales, places: Ints) -> Ints:
    """2 by pairs: each feature with the few that it depends on most, by chi-square per row."""
    size = int(np.clip(_SEARCH_COLUMNS // len(places), 4, 24))
    groups = scales.groups(size).take(places[:, :_SEARCH_ROWS])
    features, rows = groups.shape
    hot = (groups[:, None] == np.arange(size)[:, None]).reshape(-1, rows).astype(np.float32)
    counts = hot.sum(axis=1)
    hot /= np.sqrt(counts.clip(1))[:, None]
    squares = np.square(hot @ hot.T).reshape(features, size, features, size).sum(axis=(1, 3))
    levels = (counts > 0).reshape(features, size).sum(axis=1) - 1
    freedom = np.outer(levels, levels)
    dependence = squares - 1 - (freedom + 5 * np.sqrt(2 * freedom)) / rows
    np.fill_diagonal(dependence, 0)
    closest = np.argsort(-dependence, axis=1, kind="stable")[:, :_PARTNERS]
    chosen = np.zeros_like(dependence, bool)
    np.put_along_axis(chosen, closest, True, axis=1)
    return np.array(np.nonzero(np.triu(chosen | chosen.T) & (dependence > _LEAST_DEPENDENCE)))


def _cells(first: Codes, second: Codes, size: int) -> Ints:
    return np.asarray(first * np.uint16(size) + second + size**2 * np.arange(len(first))[:, None])
