"""Reports as the JSON that scripts read."""

import sys
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import asdict
from typing import Any

import msgspec

from monitor.drift.report import ClassifierReport, FeatureScore, QualityReport, WindowReport
from monitor.durations import optional_instant


def print_json(windows: Iterable[WindowReport]) -> None:
    """One line on stdout for each window, as it comes."""
    for window in windows:
        line = msgspec.json.encode(window_json(window))
        sys.stdout.buffer.write(line + b"\n")
        sys.stdout.flush()


def window_json(window: WindowReport) -> dict[str, Any]:
    prediction = window.prediction
    line = {
        "window": window.name,
        "start": optional_instant(window.start_ms),
        "end": optional_instant(window.end_ms),
        "events": window.events,
        "status": window.status,
        "broken": window.broken,
        "filling": window.state == "filling",
        "calibrated": window.calibrated,
        "baseline": window.baseline,
        "reference": window.reference,
        "features": features_json(window.features),
        "adversarial": adversary_json(window.classifier),
        "prediction": prediction
        and {"mean": _plain(prediction.mean), "positive_rate": _plain(prediction.positive_rate)},
        "quality": _quality_json(window.quality),
    }
    if window.canary:
        line["canary"] = asdict(window.canary)
    if window.segments:
        line["segments"] = {
            segment.name: {
                "events": segment.events,
                "features": features_json(segment.features),
                "quality": _quality_json(segment.quality),
            }
            for segment in window.segments
        }
    return line


def features_json(features: Sequence[FeatureScore]) -> dict[str, Any]:
    return {
        feature.name: {
            "psi": float(feature.psi),
            "threshold": float(feature.threshold),
            "skewed": bool(feature.skewed),
            "broken": bool(feature.broken),
            "critical": bool(feature.critical),
            "kind": feature.kind,
            "since": optional_instant(feature.since_ms),
            "finding": feature.finding or None,
            "cause": feature.cause,
            "reason": feature.reason,
            "prediction": feature.prediction,
            "importance": _plain(feature.importance),
            "impact": _plain(feature.impact),
            "distances": _figures(feature.distances),
            "missing_ratio": float(feature.missing_ratio),
            "invalid_ratio": float(feature.invalid_ratio),
            "unseen_ratio": _plain(feature.unseen_ratio),
            "below_range_ratio": _plain(feature.below_range_ratio),
            "above_range_ratio": _plain(feature.above_range_ratio),
            "bins": list(feature.bins),
            "expected": feature.expected.tolist(),
            "counts": feature.counts.tolist(),
        }
        for feature in features
    }


def adversary_json(adversary: ClassifierReport | None) -> dict[str, Any] | None:
    if adversary is None:
        return None
    start_ms, end_ms = adversary.span_ms or (None, None)
    return {
        "auc": float(adversary.auc),
        "threshold": float(adversary.threshold),
        "skewed": bool(adversary.skewed),
        "broken": bool(adversary.broken),
        "critical": bool(adversary.critical),
        "since": optional_instant(adversary.since_ms),
        "finding": adversary.finding or None,
        "reason": adversary.reason,
        "rows": int(adversary.rows),
        "start": optional_instant(start_ms),
        "end": optional_instant(end_ms),
        "importance": _figures(adversary.importance),
        "broken_pair": list(adversary.broken_pair) if adversary.broken_pair else None,
    }


def _quality_json(quality: QualityReport | None) -> dict[str, Any] | None:
    if quality is None:
        return None
    return {
        "labelled": int(quality.labelled),
        **{source: values and _figures(values) for source, values in quality.sources.items()},
        "degraded": bool(quality.degraded),
        "finding": quality.finding or None,
        "notes": list(quality.notes),
    }


def _figures(values: Mapping[Any, float]) -> dict[str, float]:
    return {name: float(value) for name, value in values.items()}


def _plain(figure: float | None) -> float | None:
    return None if figure is None else float(figure)
