"""How high the AUC goes on ordinary traffic, judging by the training period.

Counts by time show how single features swing from hour to hour. What they cannot show, such as
a timetable or a price list that slowly changes, shows when the classifier is set to tell the end
of the training period from its beginning.
"""

from dataclasses import replace
from functools import cached_property

import numpy as np
from scipy.special import ndtr, ndtri

from monitor.arrays import Floats, Ints
from monitor.baseline.model import Baseline, Reference
from monitor.drift.classifier.contest import LEAST_REFERENCE_ROWS, Contest
from monitor.drift.classifier.evidence import Evidence
from monitor.drift.hours import HOURS, hours_of
from monitor.drift.limits import MARGIN
from monitor.drift.norms import overall_norms, usable_history
from monitor.durations import DAY_MS

_CREEP_MARGIN = 4.0  # twice the distance: live rows are about twice as far on in time
_LONGEST_MS = DAY_MS  # the classifier follows each day within a longer span
_SATURATED = 0.98
_EARLY = 2 / 3
_LATE_ROWS = 3000
_BATCHES = 12


class OrdinaryAuc:
    def __init__(self, baseline: Baseline, watched: Ints) -> None:
        self._baseline = baseline
        self._watched = watched
        self._norms = overall_norms(baseline)

    def limit(self, evidence: Evidence, importance: Floats) -> float:
        """1 where ordinary traffic can be told apart so well that no AUC is unusual."""
        if evidence.span_ms is None:
            return 0.5
        start_ms, end_ms = evidence.span_ms
        distance = MARGIN * self._swing(end_ms - start_ms) + _CREEP_MARGIN * self._creep
        parts = np.array([start_ms]), np.array([end_ms])
        if slack := self._norms.slack(parts, end_ms - start_ms, evidence.rows):
            # The clock excuses a feature only as far as the classifier relies on it, or an
            # hour-of-day feature would excuse everything, always.
            relied_on = importance * _distance(evidence.auc)
            distance += MARGIN * np.minimum(slack.divergence[self._watched], relied_on).sum()
        limit = float(ndtr(np.sqrt(distance / 2)))
        return limit if limit < _SATURATED else 1.0

    def _swing(self, size_ms: int) -> float:
        """Every feature at its frequent divergence, and one of them at its recurring one."""
        if not (ordinary := self._norms.ordinary(min(size_ms, _LONGEST_MS))):
            return 0.0
        frequent = ordinary.divergence.frequent[self._watched]
        return float(
            frequent.sum() + (ordinary.divergence.recurring[self._watched] - frequent).max()
        )

    @cached_property
    def _creep(self) -> float:
        history, reference = usable_history(self._baseline), self._baseline.reference
        if history is None or (times_ms := reference.times_ms) is None:
            return 0.0
        early = times_ms < np.quantile(times_ms, _EARLY)
        late = np.flatnonzero(~early)[:_LATE_ROWS]
        if min(early.sum(), len(late) / _BATCHES) < LEAST_REFERENCE_ROWS:
            return 0.0
        beginning = Reference(reference.codes[early], times_ms[early])
        contest = Contest(replace(self._baseline, reference=beginning), self._watched)
        for rows in np.array_split(late[np.argsort(times_ms[late], kind="stable")], _BATCHES):
            hours = np.bincount(hours_of(history, times_ms[rows]), minlength=HOURS)
            contest.play(reference.codes[rows], hours.astype(np.float64), None)
        return _distance(contest.evidence.median_auc)  # so that a storm near the end does not count


def _distance(auc: float) -> float:
    """Two normal samples whose means are d apart have a PSI of d², and an AUC of Φ(d / √2)."""
    return float(2 * ndtri(np.clip(auc, 0.5, 0.999)) ** 2)
