"""How high the AUC goes on ordinary traffic, judging by the training period.

Counts by time show how single features swing from hour to hour. What they cannot show, such as
a timetable or a price list that slowly changes, shows when the classifier is set to tell the end
of the training period from its beginning.
"""

from dataclasses import replace
from functools import cached_property

import numpy as np
from scipy.special import ndtr, ndtri

from monitor.adversary.contest import LEAST_REFERENCE_ROWS, Contest
from monitor.adversary.evidence import HORIZON_ROWS
from monitor.arrays import Ints
from monitor.baseline.model import Baseline, Reference
from monitor.durations import DAY_MS
from monitor.judging.hours import HOURS, hours_of
from monitor.judging.limits import MARGIN
from monitor.judging.norms import overall_norms, usable_history

_CREEP_MARGIN = 4.0  # twice the distance: live rows are about twice as far on in time
_LONGEST_MS = DAY_MS  # the classifier follows each day within a longer span
_EARLY = 2 / 3
_LATE_ROWS = 3000
_BATCHES = 12


class OrdinaryAuc:
    def __init__(self, baseline: Baseline, watched: Ints) -> None:
        self._baseline = baseline
        self._watched = watched
        self._norms = overall_norms(baseline)

    def limit(self, span_ms: tuple[int, int] | None) -> float:
        """For rows from this span. Two normal samples d apart have an AUC of Φ(d / √2)."""
        if span_ms is None:
            return 0.5
        squared = MARGIN * self._swing(*span_ms) + _CREEP_MARGIN * self._creep
        return float(ndtr(np.sqrt(squared / 2)))

    def _swing(self, start_ms: int, end_ms: int) -> float:
        """Every feature at its frequent divergence, and one of them at its recurring one."""
        swing, watched = 0.0, self._watched
        if ordinary := self._norms.ordinary(min(end_ms - start_ms, _LONGEST_MS)):
            frequent, recurring = ordinary.divergence.frequent, ordinary.divergence.recurring
            swing += frequent[watched].sum() + (recurring - frequent)[watched].max()
        parts = np.array([start_ms]), np.array([end_ms])
        if slack := self._norms.slack(parts, end_ms - start_ms, HORIZON_ROWS):
            swing += slack.divergence[watched].sum()
        return float(swing)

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
        # The median, so that a storm near the end does not count.
        return float(2 * ndtri(np.clip(contest.evidence.median_auc, 0.5, 0.999)) ** 2)
