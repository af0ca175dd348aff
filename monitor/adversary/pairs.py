"""Which features go together in training, and how well a row's values agree."""

from dataclasses import dataclass

import numpy as np

from monitor.adversary.scales import Singles
from monitor.arrays import Codes, Floats, Ints

_PARTNERS = 3
_SEARCH_ROWS = 3000
_SEARCH_COLUMNS = 600  # wide models are searched in coarser groups
_LEAST_DEPENDENCE = 0.02


@dataclass(frozen=True, eq=False)
class Pairs:
    ends: Ints  # two features for each pair: 2 by pairs
    tables: Singles  # pairs by groups by groups: the odds, 0 to 1, that a join mixed the two up
    gaps: Floats  # by pair: how much the mean of those odds rises when every row is mixed up

    @classmethod
    def fit(cls, groups: Codes, size: int) -> "Pairs":
        """From features by rows."""
        ends = _partners(groups[:, :_SEARCH_ROWS], size)
        joint = np.bincount(_cells(groups, ends, size).ravel(), minlength=len(ends.T) * size**2)
        joint = joint.reshape(-1, size, size)
        rows = groups.shape[1]
        apart = joint.sum(axis=2, keepdims=True) * joint.sum(axis=1, keepdims=True) / rows
        tables = (apart + 1) / (apart + joint + 2)
        gaps = ((apart - joint) * tables).sum(axis=(1, 2)) / rows
        return cls(ends, tables.astype(np.float32), gaps)

    def disagreement(self, groups: Codes) -> Singles:
        """Pairs by rows."""
        return self.tables.take(_cells(groups, self.ends, self.tables.shape[1]))


def _cells(groups: Codes, ends: Ints, size: int) -> Ints:
    within = groups[ends[0]] * np.uint16(size) + groups[ends[1]]
    return np.asarray(within + size**2 * np.arange(len(within))[:, None])


def _partners(groups: Codes, size: int) -> Ints:
    """Each feature with the few that it depends on most, by chi-square per row."""
    features, rows = groups.shape
    kept = min(max(_SEARCH_COLUMNS // features, 3), size)
    coarse = groups.astype(np.int16) * kept // size
    hot = (coarse[:, None] == np.arange(kept)[:, None]).reshape(-1, rows).astype(np.float32)
    counts = hot.sum(axis=1)
    hot /= np.sqrt(counts.clip(1))[:, None]
    squares = ((hot @ hot.T) ** 2).reshape(features, kept, features, kept).sum(axis=(1, 3))
    levels = (counts > 0).reshape(features, kept).sum(axis=1) - 1
    freedom = np.outer(levels, levels)
    dependence = squares - 1 - (freedom + 5 * np.sqrt(2 * freedom)) / rows
    np.fill_diagonal(dependence, 0)
    closest = np.argsort(-dependence, axis=1, kind="stable")[:, :_PARTNERS]
    chosen = np.zeros_like(dependence, bool)
    np.put_along_axis(chosen, closest, True, axis=1)
    return np.array(np.nonzero(np.triu(chosen | chosen.T) & (dependence > _LEAST_DEPENDENCE)))
