"""One model's domain classifier: can its live rows be told from those of its reference?"""

import math
from collections import Counter
from collections.abc import Iterator
from functools import cached_property
from typing import NamedTuple

import numpy as np

from monitor.arrays import Codes, Floats
from monitor.baseline.model import Baseline
from monitor.drift.classifier.calibration import FLOOR, Calibration, calibrate
from monitor.drift.classifier.learner import (
    LEAST_BATCH,
    LEAST_EVIDENCE,
    Evidence,
    Learner,
    Scored,
    rows_for,
)
from monitor.drift.classifier.reference import LEAST_REFERENCE_ROWS, Opponents, Pool
from monitor.drift.hours import coverage, usable_history
from monitor.drift.report import TRAINING, ClassifierReport
from monitor.drift.rules import Rules, watched_features
from monitor.durations import DAY_MS
from monitor.windows.timeline import Timeline

_DEVIATIONS = 4.0
_OLDEST = 4  # evidence, in lengths of the model's longest window

Span = tuple[int, int]


class _Pane(NamedTuple):
    codes: Codes
    span_ms: Span | None


class _Classifier:
    """It costs nothing until the first batch of rows is there."""

    def __init__(self, baseline: Baseline, rules: Rules, reference: str = TRAINING) -> None:
        self._baseline, self._reference = baseline, reference
        self._watched = watched_features(baseline.schema, rules)
        self.usable = len(baseline.reference.codes) >= LEAST_REFERENCE_ROWS
        self._now = self._heard = 0  # on the model's timeline
        self._report: ClassifierReport | None
        self.forget()

    def advance(self, now: int, longest_window: int) -> None:
        """Let evidence age. A silence that empties every window ends all of it."""
        patience = max(longest_window, DAY_MS)
        self._now = now
        if now - self._heard > patience:
            self.forget()
        elif self._evidence.drop(now - _OLDEST * patience):
            self._report = None

    def forget(self) -> None:
        self._learner: Learner | None = None
        self._evidence = Evidence()
        self._waiting: list[_Pane] = []
        self._report = None

    def report(self) -> ClassifierReport | None:
        learner, evidence = self._learner, self._evidence
        if self._report or not learner or evidence.rows < LEAST_EVIDENCE:
            return self._report
        names = [self._baseline.schema.columns[i] for i in self._calibration.features]
        importance: Counter[str] = Counter()
        for name, share in zip(names, learner.importance(evidence).tolist(), strict=True):
            importance[name] += share
        auc, plain = evidence.auc, min(max(FLOOR, 0.5 + _DEVIATIONS * evidence.noise), 1)
        ends = learner.broken_pair(evidence)
        pair = (
            (names[ends[0]], names[ends[1]]) if ends and names[ends[0]] != names[ends[1]] else None
        )
        # Calibration excuses ordinary drift, and a broken pair shows that this is not ordinary.
        threshold = plain if pair else max(plain, self._calibration.threshold)
        skewed = threshold <= auc and threshold < 1
        pair = pair if skewed else None
        self._report = ClassifierReport(
            auc,
            threshold,
            skewed,
            _reason(auc, threshold, plain, skewed, pair, self._reference),
            dict(importance.most_common()),
            evidence.rows,
            pair,
            span_ms=evidence.span_ms,
        )
        return self._report

    @cached_property
    def _calibration(self) -> Calibration:
        return Calibration(self._watched, self._watched[:0], FLOOR)

    @cached_property
    def _pool(self) -> Pool:
        return Pool.of(self._baseline, self._calibration.features)

    def _started(self) -> Learner:
        self._learner = self._learner or Learner(self._pool)
        return self._learner

    def _batch(self, pane: _Pane) -> list[_Pane]:
        """The panes that have been waiting, once they hold enough rows."""
        self._heard = self._now
        self._waiting.append(pane)
        if sum(len(each.codes) for each in self._waiting) < LEAST_BATCH:
            return []
        panes, self._waiting = self._waiting, []
        return panes

    def _rows(self, panes: list[_Pane]) -> Codes:
        """A wide model takes fewer of a busy pane's rows, so that it keeps up."""
        return np.concatenate([pane.codes for pane in panes])[: rows_for(len(self._watched))]

    def _record(self, scored: list[Scored], panes: list[_Pane]) -> None:
        spans_ms = [pane.span_ms for pane in panes if pane.span_ms]
        span_ms = (int(np.min(spans_ms)), int(np.max(spans_ms))) if spans_ms else None
        self._evidence.add(scored, self._now, span_ms)
        self._report = None


class DomainClassifier(_Classifier):
    """Against training's rows from the same hours."""

    def learn(self, codes: Codes, start_ms: int | None, end_ms: int | None) -> None:
        """Take one closed pane's sample: rows by features, in random order."""
        span_ms = None if start_ms is None or end_ms is None else (start_ms, end_ms)
        if not (len(codes) and self.usable and (panes := self._batch(_Pane(codes, span_ms)))):
            return
        live = self._rows(panes)[:, self._calibration.features]
        if live.size:
            opponents = self._pool.opponents(live, self._hours(panes))
            self._record(self._started().play(live, opponents), panes)

    @cached_property
    def _calibration(self) -> Calibration:
        return calibrate(self._baseline, self._watched)

    def _hours(self, panes: list[_Pane]) -> Floats | None:
        """How many of the rows are from each hour."""
        history = usable_history(self._baseline)
        spans_ms = np.array([pane.span_ms for pane in panes if pane.span_ms])
        if history is None or len(spans_ms) < len(panes):
            return None
        covered = coverage(history, *spans_ms.T)
        rows = np.array([len(pane.codes) for pane in panes])
        return np.asarray(rows / covered.sum(axis=1) @ covered)


class ArmClassifier(_Classifier):
    """Against another model's rows from the same panes. Training only shapes its inputs."""

    def __init__(self, baseline: Baseline, rules: Rules, against: str) -> None:
        super().__init__(baseline, rules, against)
        # A new model may well give the same inputs another score, so only inputs are looked at.
        inputs = np.array([name != baseline.schema.prediction for name in baseline.schema.names])
        self._watched = self._watched[inputs[self._watched]]
        self.usable &= len(self._watched) > 0
        self._followed_ms = 0

    def follow(
        self, own: Timeline, other: Timeline, until_ms: int
    ) -> Iterator[tuple[int, int, Floats]]:
        """Take in the panes up to then. Gives for each batch its last pane's start, its rows, and
        the share of each arm's rows that were taken for this arm's."""
        since_ms, self._followed_ms = self._followed_ms, until_ms
        ours, theirs = (
            {
                s.start_ms: s.codes
                for s in reversed(arm.lessons)
                if since_ms <= s.start_ms < until_ms
            }
            for arm in (own, other)
        )
        for start_ms in sorted(ours.keys() & theirs.keys()) if self.usable else ():
            end_ms = start_ms + own.plan.pane_ms
            self.advance(end_ms, own.plan.reach_ms)
            rows = min(len(ours[start_ms]), len(theirs[start_ms]))
            both = np.hstack([arm[start_ms][:rows, self._watched] for arm in (ours, theirs)])
            if not (panes := self._batch(_Pane(both, (start_ms, end_ms)))):
                continue
            live, others = np.hsplit(self._rows(panes), 2)
            # All are scored before any is learned, or one user's burst would give its arm away.
            self._record(scored := self._started().score(live, others), panes)
            self._started().play(live, Opponents(others, others, others, math.inf))
            if scored:
                taken = np.hstack([[batch.live, batch.reference] for batch in scored]) > 0
                yield start_ms, len(live), taken.mean(axis=1)


def _reason(
    auc: float,
    threshold: float,
    plain: float,
    skewed: bool,
    pair: tuple[str, str] | None,
    reference: str,
) -> str:
    if pair:
        return f"{pair[0]} no longer agrees with {pair[1]}"
    if skewed:
        return f"AUC {auc:.2f} reaches {threshold:.2f}: live rows can be told from {reference} rows"
    if auc >= plain:
        return "AUC is within the ordinary range of the training period"
    return "AUC is within sampling noise" if auc >= FLOOR else "AUC is under the threshold"
