"""Reports as the JSON that scripts read."""

import sys
from collections.abc import Iterable, Sequence
from typing import Any, Literal

import msgspec

from monitor.durations import format_instant
from monitor.judging.report import AdversaryReport, FeatureScore, WindowReport

Result = tuple[WindowReport, AdversaryReport | None]
Verdict = Literal["ok", "skewed", "too_few_events", "stalled"]


def verdict(window: WindowReport, adversary: AdversaryReport | None) -> Verdict:
    if window.state == "too_few_events" or window.state == "stalled":
        return window.state
    in_segments = (feature for segment in window.segments for feature in segment.features)
    flagged = any(feature.skewed for feature in (*window.features, *in_segments))
    return "skewed" if flagged or (adversary and adversary.skewed) else "ok"


def ranked(features: Iterable[FeatureScore]) -> list[FeatureScore]:
    """Worst first: skewed features, with broken data and the prediction ahead of other drift."""
    return sorted(features, key=lambda f: (not f.skewed, not is_critical(f), -excess(f)))


def is_critical(feature: FeatureScore) -> bool:
    return feature.skewed and (feature.prediction or feature.cause != "distribution")


def excess(feature: FeatureScore) -> float:
    """The PSI in thresholds, which makes calibrated features comparable."""
    return feature.psi / max(feature.threshold, 1e-9)


def print_json(results: Iterable[Result], checksum: str) -> None:
    """One line on stdout for each window, as it comes."""
    for window, adversary in results:
        line = msgspec.json.encode(window_json(window, adversary, checksum))
        sys.stdout.buffer.write(line + b"\n")
        sys.stdout.flush()


def window_json(
    window: WindowReport, adversary: AdversaryReport | None, checksum: str
) -> dict[str, Any]:
    status = verdict(window, adversary)
    line = {
        "window": window.name,
        "start": None if window.start_ms is None else format_instant(window.start_ms),
        "end": None if window.end_ms is None else format_instant(window.end_ms),
        "events": window.events,
        "status": status,
        "filling": window.state == "filling",
        "calibrated": window.calibrated,
        "baseline": checksum,
        "features": features_json(window.features),
        "adversarial": adversary_json(adversary if status in ("ok", "skewed") else None),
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


def adversary_json(adversary: AdversaryReport | None) -> dict[str, Any] | None:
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
