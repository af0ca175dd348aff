"""Reports as the JSON that scripts read."""

import sys
from collections.abc import Iterable, Sequence
from typing import Any

import msgspec

from monitor.drift.report import ClassifierReport, FeatureScore, WindowReport
from monitor.durations import format_instant


def print_json(windows: Iterable[WindowReport]) -> None:
    """One line on stdout for each window, as it comes."""
    for window in windows:
        line = msgspec.json.encode(window_json(window))
        sys.stdout.buffer.write(line + b"\n")
        sys.stdout.flush()


def window_json(window: WindowReport) -> dict[str, Any]:
    line = {
        "window": window.name,
        "start": None if window.start_ms is None else format_instant(window.start_ms),
        "end": None if window.end_ms is None else format_instant(window.end_ms),
        "events": window.events,
        "status": window.status,
        "filling": window.state == "filling",
        "calibrated": window.calibrated,
        "baseline": window.baseline,
        "features": features_json(window.features),
        "adversarial": adversary_json(window.classifier),
    }
    if window.segments:
        line["segments"] = {
            segment.name: {"events": segment.events, "features": features_json(segment.features)}
            for segment in window.segments
        }
    return line


def features_json(features: Sequence[FeatureScore]) -> dict[str, Any]:
    return {
        feature.name: {
            "psi": float(feature.psi),
            "threshold": float(feature.threshold),
            "skewed": bool(feature.skewed),
            "cause": feature.cause,
            "reason": feature.reason,
            "prediction": feature.prediction,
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
    return {
        "auc": float(adversary.auc),
        "threshold": float(adversary.threshold),
        "skewed": bool(adversary.skewed),
        "reason": adversary.reason,
        "rows": int(adversary.rows),
        "importance": {name: float(share) for name, share in adversary.importance.items()},
        "broken_pair": list(adversary.broken_pair) if adversary.broken_pair else None,
    }


def _plain(ratio: float | None) -> float | None:
    return None if ratio is None else float(ratio)
