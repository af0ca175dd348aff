"""How far each feature's change moves the predictions, and which breaks matter."""

from dataclasses import replace

import numpy as np

from monitor.arrays import Floats, Ints
from monitor.baseline.model import Baseline
from monitor.drift.report import ClassifierReport, FeatureScore, WindowReport
from monitor.windows.timeline import Window

MATTERS = 0.008  # a break is critical once it is expected to change this share of the decisions


def with_impact(report: WindowReport, window: Window, baseline: Baseline) -> WindowReport:
    """Where importance is unknown every break is critical, and so is any in the prediction."""
    counts, training = window.counts, baseline.counts
    features = _weighed(report.features, counts.sum(axis=0), training.sum(axis=0), baseline)
    segments = tuple(
        replace(segment, features=_weighed(segment.features, counts[i], training[i], baseline))
        for i, segment in enumerate(report.segments, start=1)
    )
    classifier = report.classifier
    if classifier and classifier.broken:
        classifier = replace(classifier, critical=_dependence_matters(classifier, baseline))
    return replace(report, features=features, segments=segments, classifier=classifier)


def novelty(scores: tuple[FeatureScore, ...]) -> float:
    """From 0 to 1: the share of rows that moved, averaged over the features by importance."""
    return sum(_moved(score) * score.importance for score in scores if score.importance)


def _moved(score: FeatureScore) -> float:
    return float(_beyond_noise(score.counts, score.expected).clip(0).sum())


def _weighed(
    scores: tuple[FeatureScore, ...], live: Ints, training: Floats, baseline: Baseline
) -> tuple[FeatureScore, ...]:
    if not (importance := baseline.importance):
        return tuple(replace(score, critical=True) if score.broken else score for score in scores)
    effects = [_effect(score, live, training, baseline) for score in scores]
    # One lost table can break many features, each of which would matter little alone.
    flips = [own[1] for score, own in zip(scores, effects, strict=True) if own and score.broken]
    together = max(flips, default=0) < MATTERS <= sum(flips)
    return tuple(
        replace(
            score,
            importance=importance.shares.get(score.name),
            impact=own[0] if own else None,
            critical=score.broken and (not own or own[1] >= MATTERS or together),
        )
        for score, own in zip(scores, effects, strict=True)
    )


def _effect(
    score: FeatureScore, live: Ints, training: Floats, baseline: Baseline
) -> tuple[float, float] | None:
    """The mean change in predictions, and the share of decisions that change."""
    schema, importance = baseline.schema, baseline.importance
    if not importance or score.prediction or score.name not in importance.shares:
        return None
    hidden = importance.unexplained.get(score.name, 0) * _moved(score)
    if score.name not in importance.effects:
        impact = _moved(score) * importance.shares[score.name]
        return impact, impact + hidden
    i = schema.names.index(score.name)
    own = slice(*schema.cell_starts[i : i + 2])
    expected = score.before  # a break is weighed without any drift that came before it
    if expected is None:
        expected = _expected_cells(score, training[own], i, baseline)
    surplus = _beyond_noise(live[own], expected).clip(0)
    deficit = (expected - live[own] / live[own].sum()).clip(0)
    if not deficit.any():
        return 0.0, 0.0
    moved, flipped = deficit / deficit.sum() @ importance.effects[score.name].unpack() @ surplus
    return float(moved), float(flipped + hidden)


def _expected_cells(score: FeatureScore, training: Floats, i: int, baseline: Baseline) -> Floats:
    """The report's expected share of each bin, split among its cells as training had it."""
    feature = baseline.schema.features[i]
    bins = np.array([len(feature.labels), len(feature.labels) + 1, *feature.value_cell_bins])
    training = training + 1e-9
    return np.asarray(score.expected[bins] * training / np.bincount(bins, training)[bins])


def _beyond_noise(counts: Ints, expected: Floats) -> Floats:
    """Each share less what is expected, and less one standard error."""
    events = counts.sum()
    return np.asarray(
        counts / events - expected - np.sqrt(expected * (1 - expected).clip(0) / events)
    )


def _dependence_matters(classifier: ClassifierReport, baseline: Baseline) -> bool:
    """Either of the pair may be the one that is wrong, and wrong in every row."""
    schema, importance = baseline.schema, baseline.importance
    if not (importance and classifier.broken_pair):
        return True
    for name in classifier.broken_pair:
        if name == schema.prediction:
            return True
        flipped = importance.shares.get(name, 1.0)
        if name in importance.effects:
            i = schema.names.index(name)
            counts = baseline.counts.sum(axis=0)[slice(*schema.cell_starts[i : i + 2])]
            flipped = counts @ importance.effects[name].unpack()[1] @ counts / counts.sum() ** 2
        if flipped + importance.unexplained.get(name, 0) >= MATTERS:
            return True
    return False
