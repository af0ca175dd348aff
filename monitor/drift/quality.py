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
from monitor.baseline.model import Baseline, Quality
from monitor.drift.report import FeatureScore, PredictionReport, QualityReport, WindowReport
from monitor.features.task import OUTCOMES, PREDICTIONS, UNSAMPLED, Task
from monitor.windows.timeline import Window

# For each check: the share of windows that noise alone may flag, and the least fall worth saying.
# In its levels, 0.05 takes an AUC from 0.80 to 0.78, and 0.1 adds a tenth to an MAE.
LIMITS = {
    "auc": (0.004, 0.05),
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
    if not task:
        return report
    segments = baseline.schema.counts_shape[0]
    predictions = window.sums.get(PREDICTIONS, np.zeros((segments, task.bins + 1)))
    if report.features:
        report = replace(report, prediction=_prediction(task, predictions.sum(axis=0)))
    if not quality:
        return report
    outcomes = window.sums.get(OUTCOMES, np.zeros((segments, task.outcome_width)))
    expected = _expected_outcomes(task, quality, predictions[:, :-1])
    training, critical = quality.sums.unpack(), _critical(report.features)
    if report.classifier and report.classifier.critical:
        critical.append(" with ".join(report.classifier.broken_pair or ["a dependence"]))

    def judged(scope: int, scored: bool, critical: list[str], share: float) -> QualityReport:
        own = slice(scope, scope + 1) if scope else slice(None)
        sums, usual = outcomes[own].sum(axis=0), training[own].sum(axis=0)
        variance = _variance(quality.variances[scope], window.size_ms)
        finding = _fall(task, sums, usual, variance, share)
        estimated, notes = None, []
        if expected is not None and scored and critical:
            notes.append(_withheld(critical))
        elif expected is not None and scored:
            estimated = metrics_of(task, expected[own].sum(axis=0)) or None
        labelled = round(outcome_count(sums).item())
        if UNSAMPLED in window.sums and (more := window.sums[UNSAMPLED][own].sum()):
            notes.append(
                f"measured on a random sample of 1 in {1 + more / labelled:,.0f} outcomes, "
                "because more predictions are waiting than `outcomes.keep`"
            )
        if quality.in_sample and labelled:
            notes.append("the baseline's predictions look in-sample, which flatters its quality")
        measured = metrics_of(task, sums) or None
        usual_metrics = metrics_of(task, usual) or None
        return QualityReport(
            labelled, usual_metrics, measured, estimated, bool(finding), finding, tuple(notes)
        )

    share, parts = SEGMENTS_SHARE / max(len(report.segments), 1), []
    in_segments = [name for segment in report.segments for name in _critical(segment.features)]
    overall = judged(0, bool(report.features), critical or in_segments, 1)
    for i, segment in enumerate(report.segments, start=1):
        own = judged(i, bool(segment.features), critical or _critical(segment.features), share)
        parts.append(replace(segment, quality=own))
        if own.degraded and not overall.degraded:
            overall = replace(overall, degraded=True, finding=f"in {segment.name}, {own.finding}")
    return replace(report, quality=overall, segments=tuple(parts))


def _prediction(task: Task, sums: Floats) -> PredictionReport | None:
    if not (count := sums[:-1].sum()):
        return None
    positives = sums[task.first_positive_bin : -1].sum()
    return PredictionReport(
        None if task.kind == "classes" else float(task.centre + sums[-1] / count),
        float(positives / count) if task.kind == "binary" else None,
    )


def _expected_outcomes(task: Task, quality: Quality, counts: Floats) -> Floats | None:
    """The sums that these scores would bring if each still meant what it did in training."""
    if not quality.chances:
        return None
    hits = counts * quality.chances.unpack()
    misses = counts - hits
    bounds = np.clip([0, *task.edges, 1], 0, 1)
    scores = (bounds[:-1] + bounds[1:]) / 2
    if task.classes:  # a decision, and no probability
        scores = np.array([0.0, 1.0])
    squared = hits @ (1 - scores) ** 2 + misses @ scores**2
    return np.column_stack([misses, hits, np.zeros((len(counts), 2)), squared])


def _critical(scores: tuple[FeatureScore, ...]) -> list[str]:
    return [score.name for score in scores if score.critical]


def _withheld(broken: list[str]) -> str:
    more = f" and {len(set(broken)) - 1} more are" if len(set(broken)) > 1 else " is"
    return (
        f"no estimate while {broken[0]}{more} broken: "
        "the model's scores no longer mean what they did in training"
    )


def _variance(by_size: dict[int, list[float]], size_ms: int | None) -> Floats:
    """Of the longest training windows that are no longer than this one, or else the shortest."""
    fitting = [size for size in by_size if size <= (size_ms or 0)]
    return np.array(by_size[max(fitting, default=min(by_size))])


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
