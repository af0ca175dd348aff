"""From one byte per feature to columns in which a linear model can see skew.

Tables are features by CODES. A value's *place* is its index in such a table, so that a whole batch
is looked up at once.
"""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray
from scipy.special import ndtri

from monitor.arrays import Bools, Codes, Floats, Ints
from monitor.features.schema import FIRST_VALUE, Feature, Numeric

Singles = NDArray[np.float32]
CODES = 256
_BEFORE_VALUES = ((0, 0), (FIRST_VALUE, 0))
_OWN = 6  # columns for each feature
_RESIDUAL_SIZE = 3  # which of those
_RIDGE = 0.01
_BLOCK = 500  # features that are related to each other, which keeps memory linear in their number
_COARSE_GROUPS = 13
_MOST_GROUPS = 40
_CELL_ROWS = 2  # for each combination of two features' groups
_MOST_CELLS = 50_000  # in one such table for each feature
_PARTNERS = 3
_SEARCH_ROWS = 3000
_SEARCH_COLUMNS = 600  # wide models are searched in fewer groups
_LEAST_DEPENDENCE = 0.02
_EVEN_SHARE = 0.4


def places_of(codes: Codes) -> Ints:
    """From rows by features to features by rows."""
    return np.add(codes.T, CODES * np.arange(codes.shape[1])[:, None], order="C")


@dataclass(frozen=True, eq=False)
class Scales:
    """Codes as normal scores, and in groups. Missing and invalid score 0, and are group 0."""

    numeric: Bools  # features by 1
    counts: Ints  # features by the codes of values

    @classmethod
    def fit(cls, features: Sequence[Feature], codes: Codes) -> "Scales":
        counts = np.array([np.bincount(column, minlength=CODES) for column in codes.T])
        numeric = np.array([isinstance(feature, Numeric) for feature in features])
        return cls(numeric[:, None], counts[:, FIRST_VALUE:])

    def scores(self) -> Singles:
        """Categories have no order, and all score 0."""
        scores = ndtri(self._ranks()).clip(-3, 3) * self.numeric
        return np.pad(scores, _BEFORE_VALUES).astype(np.float32)

    def groups(self, size: int) -> Codes:
        """Quantiles of numbers; the commonest categories, and then all the others."""
        commonest = np.argsort(np.argsort(-self.counts, axis=1, kind="stable"), axis=1)
        groups = np.where(self.numeric, self._ranks() * (size - 1), commonest.clip(0, size - 2))
        return np.pad(groups.astype(np.uint8) + np.uint8(1), _BEFORE_VALUES)

    def flanked(self) -> tuple[Ints, ...]:
        """The features and codes of common values, which have an empty code on each side."""
        held = self.counts > 0
        features, before = np.nonzero(held[:, 1:-1] & ~held[:, :-2] & ~held[:, 2:] & self.numeric)
        return features, before + 1

    def _ranks(self) -> Floats:
        rows = self.counts.sum(axis=1, keepdims=True)
        ranks = (self.counts.cumsum(axis=1) - self.counts / 2 + 0.5) / (rows + 1)
        features, codes = self.flanked()
        for side in -1, 1:
            ranks[features, codes + side] = ranks[features, codes]
        return np.asarray(ranks)


class Encoding:
    """Each feature has columns of its own, and each dependent pair a fine and a coarse one."""

    def __init__(self, features: Sequence[Feature], codes: Codes) -> None:
        rows, self.features = codes.shape
        scales, places = Scales.fit(features, codes), places_of(codes)
        self._scores = scales.scores()
        self._blocks = [slice(at, at + _BLOCK) for at in range(0, self.features, _BLOCK)]
        self._to_residuals = [_residuals(self._scores.take(places[b])) for b in self._blocks]
        self.ends = np.hstack([b.start + _partners(scales, places[b]) for b in self._blocks])
        cells = min(rows / _CELL_ROWS, _MOST_CELLS / self.features)
        size = int(np.clip(np.sqrt(cells), 3, _MOST_GROUPS))
        self._fine = Pairs.fit(self.ends, scales, places, size)
        self.coarse = Pairs.fit(self.ends, scales, places, min(size, _COARSE_GROUPS))
        self.excess = Excess(self.coarse.groups, *_flanks(features, scales))
        # Training's own rows fit the tables better than any others do. Live rows that fit well
        # must therefore never count as skew: these columns may only raise a score.
        own = np.repeat(np.arange(_OWN) == _RESIDUAL_SIZE, self.features)
        self.misfits: Bools = np.append(own, np.ones(self.ends.size, bool))

    def columns(self, places: Ints) -> Singles:
        """Columns by rows."""
        score = self._scores.take(places)
        by_block = zip(self._blocks, self._to_residuals, strict=True)
        residual = np.concatenate([matrix @ score[block] for block, matrix in by_block])
        return np.concatenate(
            [
                score,
                np.square(score),
                residual,
                np.log1p(np.square(residual)),
                self.excess.of_codes.take(places),
                self.excess.of_groups.take(places),
                self._fine.disagreement(places),
                self.coarse.disagreement(places),
            ]
        )

    def split(self, by_column: Floats) -> tuple[Floats, Floats, Floats]:
        """Into a sum for each feature's own columns, and the pairs' fine and coarse columns."""
        own, paired = np.split(by_column, [_OWN * self.features])
        fine, coarse = np.split(paired, 2)
        return own.reshape(_OWN, -1).sum(axis=0), fine, coarse

    def by_feature(self, by_pair: Floats) -> Floats:
        both = np.broadcast_to(by_pair, self.ends.shape).ravel()
        return np.bincount(self.ends.ravel(), both, self.features).astype(np.float64)


class Excess:
    """Which values have lately been commoner in live rows than in the reference, or rarer."""

    def __init__(self, groups: Codes, flanks: Ints, widths: Floats) -> None:
        self._flanks, self._widths = flanks, widths
        self._group_of = groups + CODES * np.arange(len(groups))[:, None]
        self._counts = np.zeros((2, *groups.shape), np.float32)  # live and expected, fading
        self.of_codes = self.of_groups = np.zeros(groups.shape, np.float32)

    def observe(self, live: Ints, reference: Ints, kept: float) -> None:
        """Let older counts fade to `kept`, and add these places."""
        self._counts *= kept
        for counts, places in zip(self._counts, (live, reference), strict=True):
            seen = np.bincount(places.ravel(), minlength=counts.size).reshape(counts.shape)
            counts += seen * (live.shape[1] / places.shape[1])
        self.of_codes, self.of_groups = self._excess(self._rounded()), self._excess(self._group_of)

    def moved_shares(self) -> Floats:
        """By feature: the share of live rows that would have to change group to match."""
        live, expected = self._pooled(self._group_of)
        beyond_noise = np.sqrt(((live - expected) ** 2 - live - expected).clip(0))
        return np.asarray(beyond_noise.sum(axis=1) / (live + expected).sum(axis=1))

    def _rounded(self) -> Ints:
        """Where to count each place. Flanks that fill evenly are their common value, unrounded."""
        counts, flanks = self._counts[0], self._flanks
        held, features = counts.take(flanks), flanks[0] // CODES
        even = (held / self._widths).min(axis=0) * self._widths.sum(axis=0)
        surplus = np.bincount(features, even - _EVEN_SHARE * held.sum(axis=0))
        unrounded = flanks[:, surplus[features] >= 0]
        homes = np.arange(counts.size)
        homes[unrounded] = unrounded[0] + 1
        return homes.reshape(counts.shape)

    def _excess(self, homes: Ints) -> Singles:
        """From -1 (only in the reference) to 1 (only live), and 0 where chance explains it."""
        live, expected = self._pooled(homes)
        total, difference = live + expected + 1, live - expected
        signal = (1 - 2 * total / (difference**2 + 1e-9)).clip(0)
        return np.asarray((difference / total * signal).take(homes), np.float32)

    def _pooled(self, homes: Ints) -> Singles:
        sums = [np.bincount(homes.ravel(), own.ravel(), own.size) for own in self._counts]
        return np.array(sums, np.float32).reshape(self._counts.shape)


def _flanks(features: Sequence[Feature], scales: Scales) -> tuple[Ints, Floats]:
    """2 by common values: the places of the codes before and after each, and their widths."""
    places, widths = [], []
    for i, code in zip(*scales.flanked(), strict=True):
        feature = features[i]
        if isinstance(feature, Numeric) and 2 <= code <= len(feature.code_edges) - 2:
            places.append(CODES * i + FIRST_VALUE + code + np.array([-1, 1]))
            widths.append(np.diff(feature.code_edges[code - 2 : code + 2])[::2])
    return np.array(places, np.int64).reshape(-1, 2).T, np.reshape(widths, (-1, 2)).T


@dataclass(frozen=True, eq=False)
class Pairs:
    """How well the two values of each dependent pair of features agree."""

    ends: Ints  # 2 by pairs: their features
    groups: Codes  # features by CODES
    tables: Singles  # pairs by groups by groups: the chance that a join mixed the two values up

    @classmethod
    def fit(cls, ends: Ints, scales: Scales, places: Ints, size: int) -> "Pairs":
        """With `size` groups for each feature."""
        groups = scales.groups(size)
        grouped = groups.take(places)
        cells = (grouped[first] * np.uint16(size) + grouped[second] for first, second in ends.T)
        joint = np.reshape([np.bincount(own, minlength=size**2) for own in cells], (-1, size, size))
        apart = joint.sum(axis=2)[:, :, None] * joint.sum(axis=1)[:, None] / places.shape[1]
        return cls(ends, groups, ((apart + 1) / (apart + joint + 2)).astype(np.float32))

    def disagreement(self, places: Ints, mixed_up: bool = False) -> Singles:
        """Pairs by rows; if `mixed_up`, as if each pair's second value came from another row."""
        first, second = self.groups.take(places)[self.ends]
        second = np.roll(second, 1, axis=1) if mixed_up else second
        pairs, size, _ = self.tables.shape
        cells = first * np.uint16(size) + second + size**2 * np.arange(pairs)[:, None]
        return np.asarray(self.tables.take(cells))


def _partners(scales: Scales, places: Ints) -> Ints:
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


def _residuals(scores: Singles) -> Singles:
    """Maps normal scores to how far each is from what the others predict, in deviations."""
    features, rows = scores.shape
    ridge = _RIDGE * max(1, 20 * features / rows)
    precision = np.linalg.inv(scores @ scores.T / rows + ridge * np.eye(features))
    return np.asarray(precision / np.sqrt(precision.diagonal())[:, None], np.float32)
