"""Reports as the data that the page's script draws. Sentences and scores are all made here."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from monitor.export.diagnosis import TRAINING, diagnose, diagnose_rows, findings, listed
from monitor.export.results import is_critical, ranked, verdict
from monitor.export.status import Moment
from monitor.judging.report import AdversaryReport, FeatureScore, SegmentScore, WindowReport
from monitor.psi import psi_terms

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


def window_view(
    window: WindowReport, adversary: AdversaryReport | None, reference: str = TRAINING
) -> Data:
    return summary(window, adversary, reference) | {
        "features": [_feature(feature, reference) for feature in ranked(window.features)],
        "segments": sorted(
            (_segment(segment, reference) for segment in window.segments),
            key=lambda segment: (-segment["skewed"], -segment["events"]),
        ),
        "classifier": adversary and _classifier(window, adversary, reference),
    }


def summary(
    window: WindowReport, adversary: AdversaryReport | None, reference: str = TRAINING
) -> Data:
    status = verdict(window, adversary)
    skewed = [feature.name for feature in ranked(f for f in window.features if f.skewed)]
    lines = findings(window, adversary, reference)
    if status in _UNSCORED:
        headline, *lines = _UNSCORED[status]
    elif skewed:
        headline = f"{listed(skewed)} {'is' if len(skewed) == 1 else 'are'} skewed"
    elif segments := [s.name for s in window.segments if any(f.skewed for f in s.features)]:
        headline = f"Skew within {listed(segments)}"
    elif status == "skewed":
        headline = f"Rows differ from {reference}"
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
    psi, thresholds, flags = np.full((3, len(names), len(moments)), np.nan)
    for i, moment in enumerate(moments):
        if moment.psi is not None and names:
            psi[:, i], thresholds[:, i], flags[:, i] = moment.psi, moment.thresholds, moment.flags
    peaks = np.nan_to_num(psi / thresholds.clip(1e-9)).max(axis=1, initial=0)
    worst = np.lexsort((-peaks, -np.nansum(flags, axis=1)))
    return {
        "end": [moment.end_ms for moment in moments],
        "events": [moment.events for moment in moments],
        "status": [
            "too_few_events" if m.psi is None else "skewed" if m.skewed else "ok" for m in moments
        ],
        "auc": [moment.auc and round(moment.auc, 3) for moment in moments],
        "auc_threshold": [m.auc_threshold and round(m.auc_threshold, 3) for m in moments],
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


def _feature(feature: FeatureScore, reference: str) -> Data:
    terms = psi_terms(feature.expected, feature.counts / feature.counts.sum())
    return {
        "name": feature.name,
        "psi": feature.psi,
        "threshold": feature.threshold,
        "level": "critical" if is_critical(feature) else "skewed" if feature.skewed else "ok",
        "prediction": feature.prediction,
        "diagnosis": diagnose(feature, reference) if feature.skewed else "",
        "reason": feature.reason,
        "bins": feature.bins,
        "expected": feature.expected.round(5),
        "counts": feature.counts,
        "shares": (terms / (terms.sum() or 1)).round(3),
        "below": feature.below_range_ratio,
        "above": feature.above_range_ratio,
    }


def _segment(segment: SegmentScore, reference: str) -> Data:
    skewed = sum(feature.skewed for feature in segment.features)
    shown = ranked(segment.features)[: min(max(skewed, 3), _MOST_PER_SEGMENT)]
    return {
        "name": segment.name,
        "events": segment.events,
        "skewed": skewed,
        "features": [_feature(feature, reference) for feature in shown],
    }


def _classifier(window: WindowReport, adversary: AdversaryReport, reference: str) -> Data:
    return {
        "auc": adversary.auc,
        "threshold": adversary.threshold,
        "skewed": adversary.skewed,
        "diagnosis": diagnose_rows(window, adversary, reference) if adversary.skewed else "",
        "reason": adversary.reason,
        "rows": adversary.rows,
        "importance": list(adversary.importance.items())[:6],
    }
