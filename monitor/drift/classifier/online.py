"""One model's adversary: can a classifier tell its live rows from its training rows?"""

from typing import NamedTuple

import numpy as np

from monitor.arrays import Codes, Floats
from monitor.baseline.model import Baseline
from monitor.drift.classifier.contest import LEAST_REFERENCE_ROWS, Contest
from monitor.drift.classifier.rehearsal import OrdinaryAuc
from monitor.drift.hours import coverage
from monitor.drift.norms import usable_history
from monitor.drift.report import ClassifierReport
from monitor.drift.rules import Rules, watched_features

THRESHOLD = 0.6
_LEAST_BATCH = 100
_FIRST_REPORT_ROWS = 500
_DEVIATIONS = 4.0


class _Pane(NamedTuple):
    codes: Codes
    span_ms: tuple[int, int] | None


class DomainClassifier:
    def __init__(self, baseline: Baseline, rules: Rules) -> None:
        self._baseline = baseline
        self._watched = watched_features(baseline.schema, rules)
        self._names = [baseline.schema.names[i] for i in self._watched]
        self._ordinary = OrdinaryAuc(baseline, self._watched)
        self._contest: Contest | None = None  # made when the first batch is there
        self._waiting: list[_Pane] = []
        self._waiting_rows = 0

    def learn(self, codes: Codes, start_ms: int | None, end_ms: int | None) -> None:
        """Take one closed pane's sample: rows by features, in random order."""
        if not len(codes) or len(self._baseline.reference.codes) < LEAST_REFERENCE_ROWS:
            return
        span_ms = None if start_ms is None or end_ms is None else (start_ms, end_ms)
        self._waiting.append(_Pane(codes, span_ms))
        self._waiting_rows += len(codes)
        if self._waiting_rows >= _LEAST_BATCH:
            panes, self._waiting, self._waiting_rows = self._waiting, [], 0
            self._contest = self._contest or Contest(self._baseline, self._watched)
            self._contest.play(np.concatenate([pane.codes for pane in panes]), *self._when(panes))

    def report(self) -> ClassifierReport | None:
        if not self._contest or self._contest.evidence.rows < _FIRST_REPORT_ROWS:
            return None
        evidence, blame = self._contest.evidence, self._contest.blame
        auc, pair, shares = evidence.auc, blame.broken_pair(evidence), blame.importance(evidence)
        plain = min(max(THRESHOLD, 0.5 + _DEVIATIONS * evidence.noise), 1)
        # Calibration excuses ordinary drift, and a broken pair shows that this is not ordinary.
        threshold = plain if pair else max(plain, self._ordinary.limit(evidence, shares))
        skewed = threshold < 1 and auc >= threshold
        names = (self._names[pair[0]], self._names[pair[1]]) if pair and skewed else None
        importance = {self._names[i]: float(shares[i]) for i in np.argsort(-shares, kind="stable")}
        reason = _reason(auc, threshold, plain, skewed, names)
        return ClassifierReport(auc, threshold, skewed, reason, importance, evidence.rows, names)

    def _when(self, panes: list[_Pane]) -> tuple[Floats | None, tuple[int, int] | None]:
        """How many of the rows are from each hour, and their span."""
        history = usable_history(self._baseline)
        spans_ms = np.array([pane.span_ms for pane in panes if pane.span_ms])
        if history is None or len(spans_ms) < len(panes):
            return None, None
        covered = coverage(history, *spans_ms.T)
        rows = np.array([len(pane.codes) for pane in panes])
        return rows / covered.sum(axis=1) @ covered, (int(spans_ms.min()), int(spans_ms.max()))


def _reason(
    auc: float, threshold: float, plain: float, skewed: bool, pair: tuple[str, str] | None
) -> str:
    if pair:
        return f"{pair[0]} no longer agrees with {pair[1]}"
    if skewed:
        return f"AUC {auc:.2f} reaches {threshold:.2f}: live rows can be told from training rows"
    if auc >= plain:
        return "AUC is within the ordinary range of the training period"
    if auc >= THRESHOLD:
        return "AUC is within sampling noise"
    return "AUC is under the threshold"
