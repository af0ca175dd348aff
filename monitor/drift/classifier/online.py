"""One model's domain classifier: can its live rows be told from its training rows?"""

from collections import Counter
from functools import cached_property
from typing import NamedTuple

import numpy as np

from monitor.arrays import Codes, Floats
from monitor.baseline.model import Baseline
from monitor.drift.classifier.calibration import FLOOR, Calibration, calibrate
from monitor.drift.classifier.learner import LEAST_BATCH, LEAST_EVIDENCE, Evidence, Learner, Scored
from monitor.drift.classifier.reference import LEAST_REFERENCE_ROWS, Opponents, Pool
from monitor.drift.hours import coverage, usable_history
from monitor.drift.report import ClassifierReport
from monitor.drift.rules import Rules, watched_features
from monitor.durations import DAY_MS

_DEVIATIONS = 4.0
_OLDEST = 4  # evidence, in lengths of the model's longest window


class _Pane(NamedTuple):
    codes: Codes
    span_ms: tuple[int, int] | None


class DomainClassifier:
    """It costs nothing until the first batch of rows is there."""

    def __init__(self, baseline: Baseline, rules: Rules) -> None:
        self._baseline = baseline
        self._watched = watched_features(baseline.schema, rules)
        self._now = self._heard = 0  # on the model's timeline
        self._forget()

    def advance(self, now: int, longest_window: int) -> None:
        """Let evidence age. A silence that empties every window ends all of it."""
        patience, rows = max(longest_window, DAY_MS), self._evidence.rows
        self._now = now = max(now, self._now)  # late rows turn no clock back
        if now - self._heard > patience:
            self._forget()
        self._evidence.drop(now - _OLDEST * patience)
        if self._evidence.rows != rows:
            vars(self).pop("_report", None)

    def learn(self, codes: Codes, start_ms: int | None, end_ms: int | None) -> None:
        """Take one closed pane's sample: rows by features, in random order."""
        if not len(codes) or len(self._baseline.reference.codes) < LEAST_REFERENCE_ROWS:
            return
        self._heard = self._now
        span_ms = None if start_ms is None or end_ms is None else (start_ms, end_ms)
        self._waiting.append(_Pane(codes, span_ms))
        if sum(len(pane.codes) for pane in self._waiting) < LEAST_BATCH:
            return
        panes, self._waiting = self._waiting, []
        live = np.concatenate([pane.codes for pane in panes])[:, self._calibration.features]
        if live.size:
            spans_ms = [pane.span_ms for pane in panes if pane.span_ms]
            span_ms = (int(np.min(spans_ms)), int(np.max(spans_ms))) if spans_ms else None
            self._play(live, self._pool.opponents(live, self._hours(panes)), span_ms)

    def report(self) -> ClassifierReport | None:
        return self._report

    def _play(
        self, live: Codes, opponents: Opponents, span_ms: tuple[int, int] | None
    ) -> list[Scored]:
        self._learner = self._learner or Learner(self._pool)
        self._evidence.add(scored := self._learner.play(live, opponents), self._now, span_ms)
        vars(self).pop("_report", None)
        return scored

    def _forget(self) -> None:
        self._learner: Learner | None = None
        self._evidence = Evidence()
        self._waiting: list[_Pane] = []

    @cached_property
    def _calibration(self) -> Calibration:
        return calibrate(self._baseline, self._watched)

    @cached_property
    def _pool(self) -> Pool:
        return Pool.of(self._baseline, self._calibration.features)

    @cached_property
    def _report(self) -> ClassifierReport | None:
        learner, evidence = self._learner, self._evidence
        if not learner or evidence.rows < LEAST_EVIDENCE:
            return None
        names = [self._baseline.schema.columns[i] for i in self._calibration.features]
        importance: Counter[str] = Counter()
        for name, share in zip(names, learner.importance(evidence).tolist(), strict=True):
            importance[name] += share
        auc, pair = evidence.auc, learner.broken_pair(evidence)
        plain = min(max(FLOOR, 0.5 + _DEVIATIONS * evidence.noise), 1)
        # Calibration excuses ordinary drift, and a broken pair shows that this is not ordinary.
        threshold = plain if pair else max(plain, self._calibration.threshold)
        skewed = threshold < 1 and auc >= threshold
        both = (names[pair[0]], names[pair[1]]) if pair and skewed else None
        return ClassifierReport(
            auc,
            threshold,
            skewed,
            f"{both[0]} no longer agrees with {both[1]}"
            if both
            else _reason(auc, threshold, plain, skewed),
            dict(importance.most_common()),
            evidence.rows,
            both,
            span_ms=evidence.span_ms,
        )

    def _hours(self, panes: list[_Pane]) -> Floats | None:
        """How many of the rows are from each hour."""
        history = usable_history(self._baseline)
        spans_ms = np.array([pane.span_ms for pane in panes if pane.span_ms])
        if history is None or len(spans_ms) < len(panes):
            return None
        covered = coverage(history, *spans_ms.T)
        rows = np.array([len(pane.codes) for pane in panes])
        return np.asarray(rows / covered.sum(axis=1) @ covered)


def _reason(auc: float, threshold: float, plain: float, skewed: bool) -> str:
    if skewed:
        return f"AUC {auc:.2f} reaches {threshold:.2f}: live rows can be told from training rows"
    if auc >= plain:
        return "AUC is within the ordinary range of the training period"
    if auc >= FLOOR:
        return "AUC is within sampling noise"
    return "AUC is under the threshold"
