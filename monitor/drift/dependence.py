"""A bad join: a feature's values look right, and no longer go with those of the others.

Each feature's partners are found in training's sampled rows. Its *dependence* in a window is its
strongest correlation with one of them, and the check is how far that has fallen.
"""

from collections import defaultdict
from collections.abc import Iterator
from functools import cached_property
from typing import NamedTuple

import numpy as np
from msgspec.structs import replace
from scipy import sparse
from scipy.special import ndtri

from monitor.arrays import Bools, Codes, Floats, Ints
from monitor.baseline.model import Baseline
from monitor.drift.checks import NEVER, Measures
from monitor.drift.hours import usable_history
from monitor.drift.past import BreakDetector, Reference, Verdict, backtest, known_time
from monitor.drift.rules import Rules
from monitor.drift.training import FOLDS, usual_size_ms
from monitor.drift.verdicts import FALSE_ALARMS, KEPT_WINDOWS
from monitor.durations import DAY_MS
from monitor.windows.timeline import Window

FLOOR = 0.12
LEFT = 0.25  # of its lowest known dependence, at most, in a feature that has lost it
PARTNERS = 3
LEAST_CORRELATION = 0.2
MOST_FEATURES = 500  # the most dependent ones
_SEARCH_ROWS = 3000
_CHUNK_ROWS = 400  # of training's sample, which stand for one window
_CODES = 256


class BrokenPair(NamedTuple):
    names: tuple[str, str]  # the likelier culprit comes first
    since_ms: int | None


class Pairs(NamedTuple):
    ends: Ints  # 2 by checked features by PARTNERS: the feature, and its partners, closest first
    scores: Floats  # the same by codes

    def scored(self, codes: Codes) -> Floats:
        """The same by rows."""
        return np.take_along_axis(self.scores, codes.T[self.ends], axis=-1)


class DependenceJudge:
    def __init__(self, baseline: Baseline, rules: Rules, watched: Ints) -> None:
        self._baseline, self._rules, self._watched = baseline, rules, watched
        self._references: dict[int | None, Reference] = {}
        self.detectors = defaultdict[str, BreakDetector](self._detector)  # by window name

    def _detector(self) -> BreakDetector:
        floors, most = np.full((1, self._pairs.ends.shape[1]), FLOOR), KEPT_WINDOWS[1]
        accept_after_ms = self._rules.accept_after_ms
        return BreakDetector(2 * floors.size, floors, floors * NEVER, accept_after_ms, most)

    def judge(self, window: Window, worth: float, broken: Bools) -> Verdict | None:
        """A feature that is `broken` itself excuses its partners: nulls agree with nothing."""
        sample, ends = window.sample, self._pairs.ends
        if sample is None or len(sample) < 2 or window.filling or not ends.size:
            return None
        size_ms = window.size_ms and usual_size_ms(int(window.size_ms * window.sampled))
        shares = _dependence(self._pairs.scored(sample))
        verdict = self.detectors[window.name].judge(
            window, min(float(len(sample)), worth), shares, self._reference(size_ms), _compare
        )
        sound = np.isin(ends[..., 0], self._watched).all(axis=0) & ~broken[ends].any(axis=(0, 2))
        return replace(verdict, significant=verdict.significant & sound)

    def worst(self, window: Window, verdict: Verdict) -> BrokenPair | None:
        if not (failing := verdict.broken).any():
            return None
        # The culprit has lost every partner, and each of those has lost only the culprit.
        (own, partners), columns = self._pairs.ends, self._baseline.schema.columns
        mourned = np.bincount(partners[failing, 0], minlength=len(columns))[own[:, 0]]
        blame = np.where(failing, mourned + verdict.sizes[0] - verdict.shares[: len(own)], -np.inf)
        i = int(blame.argmax())
        since_ms = self.detectors[window.name].past(window).broken_since(verdict)[i]
        names = columns[own[i, 0]], columns[partners[i, 0]]
        return BrokenPair(names, known_time(since_ms))

    def _reference(self, size_ms: int | None) -> Reference:
        if size_ms not in self._references:
            codes, times_ms = self._baseline.reference.codes, self._baseline.reference.times_ms
            shares = _dependence(self._pairs.scored(codes[:_SEARCH_ROWS]))[None]
            levels = np.full((1, shares.size // 2), np.nan)
            enough = usable_history(self._baseline) and len(codes) >= FOLDS * _CHUNK_ROWS / 4
            if enough and size_ms and times_ms is not None:
                windows = np.array([*self._windows(codes, times_ms, size_ms)])
                # Stand-ins are noisy, and the lowest of many would excuse anything.
                windows = np.maximum(windows, np.quantile(np.nan_to_num(windows), 0.1, axis=0))
                levels = backtest(windows, np.full(len(windows), _CHUNK_ROWS), _compare)
                shares = np.vstack([shares, windows])
            exact = np.full((len(shares), 1), np.inf)
            self._references[size_ms] = Reference(shares, exact, levels, np.ones((1, 1, 1), bool))
        return self._references[size_ms]

    def _windows(self, codes: Codes, times_ms: Ints, size_ms: int) -> Iterator[Floats]:
        """The sample is too thin to hold a short window, so longer stretches of it stand in.

        Two features that only move together over time do not correlate within a window. So it is
        the differences between neighbouring rows that are correlated.
        """
        rows = len(codes) * size_ms // (int(np.ptp(times_ms)) + 1)  # in a window
        chunks = max(FOLDS, len(codes) // max(rows, _CHUNK_ROWS))
        keys = [times_ms // size_ms]
        if size_ms < DAY_MS:  # such a window also holds only one time of the day
            keys.append(times_ms % DAY_MS)
        for key in keys:
            for chunk in np.array_split(np.argsort(key, kind="stable"), chunks):
                yield _dependence(np.diff(self._pairs.scored(codes[chunk])))

    @cached_property
    def _pairs(self) -> Pairs:
        """Among all the features, so that a change to `ignore` keeps the stored past."""
        schema = self._baseline.schema
        columns = np.unique(schema.columns, return_inverse=True)[1]
        return find_pairs(self._baseline.reference.codes, len(schema.numeric), columns)


@np.errstate(all="ignore")
def _dependence(scored: Floats) -> Floats:
    """Each feature's, and then the share of the rows that show it: few, where few values differ.

    It is unknown while the feature or its closest partner holds a single value.
    """
    scored = scored - scored.mean(axis=-1, keepdims=True)
    squares = np.square(scored)
    variances = squares.mean(axis=-1)
    variances[variances < 1e-8] = np.nan
    evenness = (3 * variances**2 / np.square(squares).mean(axis=-1)).min(axis=0).clip(max=1)
    correlations = np.abs(scored.prod(axis=0).mean(axis=-1)) / np.sqrt(variances.prod(axis=0))
    beyond_noise = (correlations - 1 / np.sqrt(scored.shape[-1] * evenness)).clip(0)
    dependence = np.fmax.reduce(beyond_noise, axis=-1) + 0 * evenness[:, 0]
    return np.append(dependence, evenness[:, 0])


def _compare(now: Floats, then: Floats, rows: Floats) -> Measures:
    (dependence, evenness), (before, _) = np.split(now, 2), np.split(then, 2, axis=1)
    noise = -ndtri(FALSE_ALARMS / len(dependence)) / np.sqrt(rows * evenness)
    sizes, significant = Measures.of([(before - dependence, noise)])
    return Measures(sizes, significant & ~(dependence > LEFT * before))


def find_pairs(codes: Codes, numeric: int, columns: Ints) -> Pairs:
    """From rows by features, the first of which are `numeric`. No pair lies within one column."""
    ranks = np.stack([_ranked(np.arange(_CODES), own) for own in codes.T])
    sample = codes[:_SEARCH_ROWS].T
    scores = np.take_along_axis(ranks, sample, axis=1)
    scores -= scores.mean(axis=1, keepdims=True)
    scores /= np.linalg.norm(scores, axis=1, keepdims=True) + 1e-9
    partners, closeness = np.empty((len(ranks), PARTNERS), np.int64), np.empty(len(ranks))
    for i, strengths in enumerate(_strengths(scores, sample, numeric)):
        strengths[columns == columns[i]] = 0
        closest = np.resize(np.argsort(-strengths, kind="stable")[:PARTNERS], PARTNERS)
        partners[i] = np.where(strengths[closest] >= LEAST_CORRELATION, closest, closest[0])
        closeness[i] = strengths[closest[0]]
    checked = np.argsort(-closeness, kind="stable")[:MOST_FEATURES]
    checked = checked[closeness[checked] >= LEAST_CORRELATION]
    ends = np.stack(np.broadcast_arrays(checked[:, None], partners[checked]))
    tables = ranks[ends]
    for side, i, j in np.tile(np.argwhere(ends >= numeric), (2, 1)).tolist():
        # Categories have no order of their own, so they take their partner's.
        own, other = codes[:, ends[side, i, j]], codes[:, ends[1 - side, i, j]]
        sums = np.bincount(own, tables[1 - side, i, j, other], _CODES)
        tables[side, i, j] = _ranked(sums / (np.bincount(own, minlength=_CODES) + 2), own)
    return Pairs(ends, tables)


def _strengths(scores: Floats, codes: Codes, numeric: int) -> Iterator[Floats]:
    """For each feature, how much it tells of every other, as a correlation."""
    explained = np.zeros((len(codes) - numeric, len(codes)), scores.dtype)
    for i, own in enumerate(codes[numeric:]):
        counts, rows = np.bincount(own), np.arange(len(own))
        sums = sparse.csr_array((np.ones(len(own), np.float32), (own, rows))) @ scores.T
        by_chance = np.count_nonzero(counts) / len(own)
        explained[i] = np.sqrt(((sums**2).T @ (1 / counts.clip(1)) - by_chance).clip(0))
    for block in np.array_split(np.arange(numeric), numeric // 256 + 1):
        yield from np.hstack([np.abs(scores[block] @ scores[:numeric].T), explained[:, block].T])
    explained[:, numeric:] = np.maximum(explained[:, numeric:], explained[:, numeric:].T)
    yield from explained


def _ranked(values: Floats | Ints, codes: Codes) -> Floats:
    """By code: where its value lies among those of these rows, from -0.5 to 0.5."""
    order = np.argsort(values, kind="stable")
    shares = np.bincount(codes, minlength=_CODES)[order] / len(codes)
    ranks = np.empty(_CODES, np.float32)
    ranks[order] = shares.cumsum() - shares / 2 - 0.5
    return np.asarray(ranks)
