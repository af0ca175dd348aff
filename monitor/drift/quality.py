"""What a window's predictions and outcomes say of the model's quality."""

from dataclasses import replace
from statistics import NormalDist

import numpy as np

from monitor.arrays import Floats
from monitor.baseline.metrics import (
    CHECKS,
    levels_of,
    metrics_of,
    noise_of,
    outcome_count,
    values_of,
)
from monitor.baseline.model import Baseline, History, Quality
from monitor.drift.impact import novelty
from monitor.drift.report import FeatureScore, PredictionReport, QualityReport, WindowReport
from monitor.features.task import OUTCOMES, PREDICTIONS, UNREADABLE, UNSAMPLED, Task
from monitor.windows.timeline import Window

# For each check: the share of windows that noise alone may flag, and the least fall worth saying.
# In its levels, 0.065 takes an AUC from 0.80 to 0.773, and 0.1 adds a tenth to an MAE.
LIMITS = {
    "auc": (0.004, 0.065),
    "recall": (0.0005, 0.1),
    "specificity": (0.0005, 0.1),
    "accuracy": (0.003, 0.05),
    "mae": (0.003, 0.1),
}
SEGMENTS_SHARE = 0.2  # all the segments together may flag this much as often again
_NAMES = {"auc": "AUC", "mae": "MAE"}


def with_quality(report: WindowReport, window: Window, baseline: Baseline) -> WindowReport:
    """Outcomes are measured even where there are too few events to score."""
    task, quality = baseline.schema.task, baseline.quality
    if task and report.features and PREDICTIONS in window.sums:
        report = replace(report, prediction=_prediction(task, window.sums[PREDICTIONS].sum(axis=0)))
    if not (task and quality):
        return report
    judge = _QualityJudge(task, quality, window, baseline.history)
    critical = _critical(report.features)
    if report.classifier and report.classifier.critical:
        critical.append(" with ".join(report.classifier.broken_pair or ["a dependence"]))
    in_segments = [name for segment in report.segments for name in _critical(segment.features)]
    overall, segments = judge.report(0, report.features, critical or in_segments, 1), []
    share = SEGMENTS_SHARE / max(len(report.segments), 1)
    for i, segment in enumerate(report.segments, start=1):
        own = judge.report(i, segment.features, critical or _critical(segment.features), share)
        segments.append(replace(segment, quality=own))
        if own.degraded and not overall.degraded:
            overall = replace(overall, degraded=True, finding=f"in {segment.name}, {own.finding}")
    return replace(report, quality=overall, segments=tuple(segments))


def _prediction(task: Task, sums: Floats) -> PredictionReport | None:
    if not (count := sums[:-1].sum()):
        return None
    positives = sums[task.first_positive_bin : -1].sum()
    return PredictionReport(
        None if task.kind == "classes" else float(task.centre + sums[-1] / count),
        float(positives / count) if task.kind == "binary" else None,
    )


class _QualityJudge:
    """Of one window. Scope 0 is all the traffic, and scope i is segment i."""

    def __init__(
        self, task: Task, quality: Quality, window: Window, history: History | None
    ) -> None:
        self._task, self._quality, self._sums = task, quality, window.sums
        self._training = quality.sums.unpack()
        self._outcomes = window.sums.get(OUTCOMES, np.zeros_like(self._training))
        self._size_ms: float = window.size_ms or 0
        if history and not self._size_ms:  # as long as training took to see as many
            share = outcome_count(self._outcomes).sum() / outcome_count(self._training).sum()
            self._size_ms = share * (history.end_ms - history.starts_ms[0])

    def report(
        self, scope: int, scores: tuple[FeatureScore, ...], broken: list[str], share: float
    ) -> QualityReport:
        task, quality = self._task, self._quality
        own = slice(scope, scope + 1) if scope else slice(None)
        sums, usual = self._outcomes[own].sum(axis=0), self._training[own].sum(axis=0)
        variance = _variance(quality.variances[scope], self._size_ms) + quality.noises[scope]
        finding = _fall(task, sums, usual, variance, share)
        labelled, estimated, notes = round(outcome_count(sums).item()), None, []
        if quality.chances and scores and broken:
            notes.append(_withheld(broken))
        elif quality.chances and scores and PREDICTIONS in self._sums:
            counts, chances = self._sums[PREDICTIONS][own, :-1], quality.chances.unpack()[own]
            estimated = _estimate(task, counts, chances, novelty(scores))
        if UNSAMPLED in self._sums and (more := self._sums[UNSAMPLED][own].sum()):
            notes.append(
                f"measured on a random sample of 1 in {1 + more / labelled:,.0f} outcomes, "
                "because more predictions were waiting than `outcomes.keep`"
            )
        if UNREADABLE in self._sums and (unread := self._sums[UNREADABLE][own].sum()):
            notes.append(f"{unread:,.0f} labels are left out: they are not written as in training")
        if quality.in_sample and labelled:
            notes.append("the baseline's predictions look in-sample, which flatters its quality")
        return QualityReport(
            labelled,
            metrics_of(task, usual) or None,
            metrics_of(task, sums) or None,
            estimated or None,
            bool(finding),
            finding,
            tuple(notes),
        )


def _estimate(task: Task, counts: Floats, chances: Floats, novel: float) -> dict[str, float]:
    """What these scores would bring if each still meant what it did in training.

    On rows unlike training's a model is surer than it should be, more than it ranks them worse. So
    for all but the AUC, the log odds are drawn towards their middle by how novel the rows are.
    """
    estimate = metrics_of(task, _expected_outcomes(task, counts, chances))
    if task.kind == "binary" and novel and counts.any():
        odds, middle = (
            np.log((own + 1e-6) / (1 - own + 1e-6))
            for own in (chances, np.average(chances, weights=counts))
        )
        chances = 1 / (1 + np.exp(-middle - (odds - middle) / (1 + novel)))
        humbler = metrics_of(task, _expected_outcomes(task, counts, chances))
        estimate |= {name: value for name, value in humbler.items() if name != "auc"}
    return estimate


def _expected_outcomes(task: Task, counts: Floats, chances: Floats) -> Floats:
    hits, misses = (counts * chances).sum(axis=0), (counts * (1 - chances)).sum(axis=0)
    bounds = np.clip([0, *task.edges, 1], 0, 1)
    scores = np.array([0.0, 1.0]) if task.classes else (bounds[:-1] + bounds[1:]) / 2
    return np.concatenate([misses, hits, [0, 0, hits @ (1 - scores) ** 2 + misses @ scores**2]])


def _critical(scores: tuple[FeatureScore, ...]) -> list[str]:
    return [score.name for score in scores if score.critical]


def _withheld(broken: list[str]) -> str:
    more = f" and {len(set(broken)) - 1} more are" if len(set(broken)) > 1 else " is"
    return (
        f"no estimate while {broken[0]}{more} broken: "
        "the model's scores no longer mean what they did in training"
    )


def _variance(by_size: dict[int, list[float]], size_ms: float) -> Floats:
    """Between the sizes that training shows. A longer window is like several of the longest."""
    sizes, longest = np.log1p(list(by_size)), max(by_size)
    by_check = np.array(list(by_size.values())).T
    variances = np.array([np.interp(np.log1p(size_ms), sizes, own) for own in by_check])
    return variances * (longest / size_ms if size_ms > longest > 0 else 1)


def _fall(task: Task, sums: Floats, usual: Floats, variance: Floats, share: float) -> str:
    """A sentence on the first check that is too low, or nothing."""
    falls = levels_of(task, usual) - levels_of(task, sums)
    errors = np.sqrt(variance + noise_of(task, sums, usual))
    for name, fall, error in zip(CHECKS[task.kind], falls, errors, strict=True):
        chance, least = LIMITS[name]
        if fall > least and fall > -NormalDist().inv_cdf(chance * share) * error:
            now, before = (values_of(task, own)[name] for own in (sums, usual))
            return (
                f"{_NAMES.get(name, name)} is {now:.3g} over {outcome_count(sums):,.0f} outcomes, "
                f"against {before:.3g} in the baseline"
            )
    return ""
