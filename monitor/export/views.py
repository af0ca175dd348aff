"""Reports as the data that the page's script draws. Sentences and scores are all made here."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from monitor.drift.explain import listed
from monitor.drift.report import (
    ClassifierReport,
    FeatureScore,
    SegmentScore,
    WindowReport,
    ranked,
)
from monitor.export.history import Moment, score_table

Data = dict[str, Any]

MOST_HISTORY_POINTS = 500_000  # beyond it, only the worst features keep their history
_MOST_PER_SEGMENT = 10
_MOST_FINDINGS = 4

_UNSCORED = {
    "too_few_events": ("Too few events to score", "A handful of events says nothing about skew."),
    "stalled": (
        "Scores are withheld",
        "The window is not moving: skewd is catching up, or cannot reach Kafka or its store.",
    ),
}


def window_view(window: WindowReport) -> Data:
    return summary(window) | {
        "features": [_feature(feature) for feature in ranked(window.features)],
        "segments": sorted(
            (_segment(segment) for segment in window.segments),
            key=lambda segment: (-segment["skewed"], -segment["events"]),
        ),
        "classifier": window.classifier and _classifier(window.classifier),
    }


def summary(window: WindowReport) -> Data:
    status = window.status
    skewed = [feature.name for feature in ranked(f for f in window.features if f.skewed)]
    lines = window.findings
    if status in _UNSCORED:
        headline, *lines = _UNSCORED[status]
    elif skewed:
        headline = f"{listed(skewed)} {'is' if len(skewed) == 1 else 'are'} skewed"
    elif segments := [s.name for s in window.segments if any(f.skewed for f in s.features)]:
        headline = f"Skew within {listed(segments)}"
    elif status == "skewed":
        headline = f"Rows differ from {window.reference}"
    elif window.state == "filling":
        headline, lines = "Still filling", ["It raises no skew until half of it is covered."]
    else:
        headline = "No skew"
    if len(lines) > _MOST_FINDINGS + 1:
        lines[_MOST_FINDINGS:] = [f"and {len(lines) - _MOST_FINDINGS:,} more"]
    return {
        "status": "filling" if status == "ok" and window.state == "filling" else status,
        "headline": headline,
        "findings": lines,
        "start": window.start_ms,
        "end": window.end_ms,
        "events": window.events,
        "skewed": len(skewed),
        "calibrated": window.calibrated,
    }


def history_view(moments: Sequence[Moment], names: Sequence[str]) -> Data:
    """`names` are the features, in the order of each moment's scores."""
    table = score_table(moments, len(names))
    psi, thresholds, flags = table["psi"], table["threshold"], table["level"] < 4
    aucs = [m.lines.get("classifier AUC", (None, None)) for m in moments]
    peaks = np.nan_to_num(psi / thresholds.clip(1e-9)).max(axis=1, initial=0)
    worst = np.lexsort((-peaks, -np.nansum(flags, axis=1)))
    return {
        "end": [moment.end_ms for moment in moments],
        "events": [moment.events for moment in moments],
        "status": [
            "too_few_events" if not m.level else "ok" if m.level == "ok" else "skewed"
            for m in moments
        ],
        "auc": [auc for auc, _ in aucs],
        "auc_threshold": [threshold for _, threshold in aucs],
        "features": [
            {
                "name": names[i],
                "psi": psi[i].round(3),
                "threshold": thresholds[i].round(3),
                "skewed": (flags[i] == 1).view(np.uint8),
            }
            for i in worst[: max(20, MOST_HISTORY_POINTS // (len(moments) or 1))]
        ],
    }


def _feature(feature: FeatureScore) -> Data:
    terms = feature.terms
    return {
        "name": feature.name,
        "psi": feature.psi,
        "threshold": feature.threshold,
        "level": "critical" if feature.critical else "skewed" if feature.skewed else "ok",
        "prediction": feature.prediction,
        "diagnosis": feature.finding,
        "reason": feature.reason,
        "bins": feature.bins,
        "expected": feature.expected.round(5),
        "counts": feature.counts,
        "shares": (terms / (terms.sum() or 1)).round(3),
        "below": feature.below_range_ratio,
        "above": feature.above_range_ratio,
    }


def _segment(segment: SegmentScore) -> Data:
    skewed = sum(feature.skewed for feature in segment.features)
    shown = ranked(segment.features)[: min(max(skewed, 3), _MOST_PER_SEGMENT)]
    return {
        "name": segment.name,
        "events": segment.events,
        "skewed": skewed,
        "features": [_feature(feature) for feature in shown],
    }


def _classifier(adversary: ClassifierReport) -> Data:
    return {
        "auc": adversary.auc,
        "threshold": adversary.threshold,
        "skewed": adversary.skewed,
        "diagnosis": adversary.finding,
        "reason": adversary.reason,
        "rows": adversary.rows,
        "importance": list(adversary.importance.items())[:6],
    }
