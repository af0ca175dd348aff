"""Reports as the data that the page's script draws. Times are written in the baseline's zone."""

from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import asdict, replace
from datetime import datetime, time
from typing import Any
from zoneinfo import ZoneInfo

import numpy as np

from monitor.drift.explain import listed
from monitor.drift.report import (
    LEVELS,
    CanaryReport,
    ClassifierReport,
    FeatureScore,
    Finding,
    QualityReport,
    SegmentScore,
    WindowReport,
    ranked,
)
from monitor.durations import DAY_MS, HOUR_MS
from monitor.export.history import Incident, Moment, score_table, worst_first
from monitor.export.wording import band, limit, prediction_figures, word

Data = dict[str, Any]

_NO_VERDICT = {
    "too_few_events": ("Too few events to score", "A handful of events says nothing about skew."),
    "stalled": ("Scores are withheld", "The window is not keeping up with the topic."),
    "filling": ("Still filling", "It gives no verdict until half of it is covered."),
}


def summary(window: WindowReport) -> Data:
    """What a report keeps of every window, however long it is."""
    flagged = window.flagged
    status = window.level or window.state
    headline, *notes = _NO_VERDICT.get(status) or [headline_of(flagged)]
    facts = [window.period, f"{window.events:,} events"]
    if window.features:
        skewed = sum(feature.skewed for feature in window.features)
        facts += [f"{skewed:,} of {len(window.features):,} features skewed"]
        facts += ["calibrated thresholds"] * window.calibrated
    facts += [f"{name} {figure}" for name, figure in prediction_figures(window).items()]
    return {"status": status, "headline": headline, "notes": notes, "facts": [*filter(None, facts)]}


def headline_of(flagged: Sequence[Finding]) -> str:
    """Names what shares the worst verdict."""
    if not flagged:
        return "No skew"
    worst = flagged[0]
    if worst.subject == "quality":
        return "Quality has fallen"
    if worst.subject == "classifier":
        return "Features no longer agree" if worst.broken else "Whole rows differ"
    names = [f.what for f in flagged if f.feature and f.broken == worst.broken]
    return f"{listed(names)} {'is' if len(names) == 1 else 'are'} {word(worst.level)}"


def window_view(
    window: WindowReport, segments: Iterable[str] | None = None, marked: Mapping[str, str] = {}
) -> Data:
    """With the features of `segments`, or of all. `marked` has other findings, by feature."""
    classifier = window.classifier
    blamed = dict.fromkeys(classifier.blamed, classifier.finding) if classifier else {}
    features = [_feature(feature, window) for feature in ranked(window.features)]
    for row in features:
        if row["level"] == "ok" and (finding := marked.get(row["name"], blamed.get(row["name"]))):
            row |= {
                "level": "different" if row["name"] in marked else "suspect",
                "finding": finding,
            }
    return summary(window) | {
        "findings": [_finding(finding) for finding in window.flagged],
        "features": sorted(features, key=lambda row: row["level"] == "ok"),
        "segments": [
            _segment(each, window, segments is None or each.name in segments)
            for each in window.segments
        ],
        "classifier": classifier and _classifier(classifier, window),
        "quality": window.quality and _quality(window.quality),
        "canary": canary_view(window.canary),
    }


def history_view(
    moments: Sequence[Moment], names: Sequence[str], like: WindowReport, most: int, wanted: str = ""
) -> Data:
    """Of the `most` worst features, and first those with `wanted` in their name."""
    table = score_table(moments, len(names))
    rows = worst_first(table)
    first = sorted(rows, key=lambda i: (names[i] != wanted, wanted.lower() not in names[i].lower()))
    kept = {*first[:most], *rows[:most]}
    windows = [replace(like, start_ms=m.start_ms, end_ms=m.end_ms) for m in moments]
    lines = dict.fromkeys(name for moment in moments for name in moment.lines)
    return _axis(moments) | {
        "zone": f"times in {like.timezone}" if like.end_ms else "",
        "periods": [w.period or f"window {n:,}" for n, w in enumerate(windows, 1)],
        "ticks": [_tick(w) if w.period else f"{n:,}" for n, w in enumerate(windows, 1)],
        "events": [moment.events for moment in moments],
        "levels": [moment.level for moment in moments],
        "names": LEVELS,  # of the features' levels
        "lines": [_line(name, moments) for name in lines],
        "features": [
            {
                "name": names[i],
                "psi": table["psi"][i].astype(float).round(3),
                "threshold": table["threshold"][i].astype(float).round(3),
                "level": table["level"][i],
            }
            for i in rows
            if i in kept
        ],
        "left_out": len(rows) - len(kept),
    }


def incident_view(incident: Incident, ongoing: bool, zone: str) -> Data:
    ended = local(incident.end_ms, zone) or f"window {incident.last + 1:,}"
    return _finding(incident.finding) | {
        "from": local(incident.start_ms, zone) or f"window {incident.first + 1:,}",
        "to": None if ongoing else ended,
    }


def canary_view(canary: CanaryReport | None) -> Data | None:
    return asdict(canary) | {"status": canary.verdict} if canary else None


def tally(statuses: Iterable[str]) -> str:
    """`1 broken, 2 skewed, 5 ok`, in the order given."""
    return ", ".join(f"{n:,} {status}" for status, n in Counter(map(word, statuses)).items())


def local(ms: int | None, zone: str, form: str = "%Y-%m-%d %H:%M:%S") -> str:
    if ms is None:
        return ""
    return f"{datetime.fromtimestamp(ms / 1000, ZoneInfo(zone)):{form}}".removesuffix(":00")


def _axis(moments: Sequence[Moment]) -> Data:
    """Each moment's place. Where windows by time are absent there is a gap, of limited width."""
    starts, ends = np.array([(m.start_ms or 0, m.end_ms or 0) for m in moments]).reshape(-1, 2).T
    spans, absent = ends - starts, np.zeros(len(moments), int)
    if len(moments) > 1 and spans.max() < 1.15 * spans.min():  # months differ a little
        step = max(min(np.diff(ends).min(), spans.min()), 1)
        absent[1:] = (np.diff(ends) / step - 0.5).astype(int).clip(0, len(moments) // 10 + 1)
    places = np.arange(len(moments)) + absent.cumsum()
    return {
        "places": places,
        "width": len(moments) + absent.sum(),
        "gaps": [(place - n, n) for place, n in zip(places, absent, strict=True) if n],
    }


def _tick(window: WindowReport) -> str:
    start_ms, end_ms, zone = window.start_ms or 0, window.end_ms or 0, window.timezone
    if window.name == "month":
        return window.period
    midnight = datetime.fromtimestamp(start_ms / 1000, ZoneInfo(zone)).time() == time()
    if midnight and abs(end_ms - start_ms - DAY_MS) <= HOUR_MS:
        return local(start_ms, zone, "%Y-%m-%d")
    return local(end_ms, zone).replace(" ", "\nto ")


def _line(name: str, moments: Sequence[Moment]) -> Data:
    points = [moment.lines.get(name, (None, None)) for moment in moments]
    values, limits = np.array(points, float).round(4).T
    return {"name": name, "values": values, "limits": limits}


def _finding(finding: Finding) -> Data:
    return {
        "level": finding.level,
        "what": finding.what if finding.feature else finding.what.replace("(", "").replace(")", ""),
        "feature": finding.feature,
        "segment": finding.segment,
        "text": finding.text,
    }


def _feature(feature: FeatureScore, window: WindowReport) -> Data:
    shares = {
        "importance": feature.importance,
        "below the range": feature.below_range_ratio or None,
        "above the range": feature.above_range_ratio or None,
    }
    facts = {
        "since": local(feature.since_ms, window.timezone),
        "impact": "" if feature.impact is None else f"{feature.impact:.3f}",
        **{name: f"{share:.1%}" for name, share in shares.items() if share is not None},
        **{name.replace("_", " "): f"{value:.4g}" for name, value in feature.distances.items()},
        "examples": "\n".join(f"partition {p}, offset {at}" for p, at in sorted(feature.examples)),
    }
    return {
        "name": feature.name,
        "psi": feature.psi,
        "band": band(feature.psi),
        "limit": limit(feature.threshold),
        "level": feature.level if window.state == "scored" else window.state,
        "prediction": feature.prediction,
        "kind": feature.kind,
        "finding": feature.finding or (feature.reason if feature.psi >= 0.1 else "stable"),
        "reason": feature.reason,
        "impact": feature.impact,
        "facts": [fact for fact in facts.items() if fact[1]],
        "bins": feature.bins,
        "expected": feature.expected.round(7),
        "counts": feature.counts,
        "terms": feature.terms.round(7),
    }


def _segment(segment: SegmentScore, window: WindowReport, whole: bool) -> Data:
    alone = replace(
        window, features=segment.features, quality=segment.quality, segments=(), classifier=None
    )
    flagged = alone.flagged
    lines = [headline_of(flagged)] if flagged else []
    if segment.quality and segment.quality.measured:
        lines += [f"{name} {value:.3g}" for name, value in segment.quality.measured.items()]
    return {
        "name": segment.name,
        "events": segment.events,
        "status": (alone.level or alone.state) if segment.features else "too_few_events",
        "text": "; ".join(lines),
        "features": [_feature(f, window) for f in ranked(segment.features) if whole],
    }


def _classifier(classifier: ClassifierReport, window: WindowReport) -> Data:
    note = ""
    if classifier.span_ms and classifier.span_ms[0] < (window.start_ms or 0):
        since = local(classifier.span_ms[0], window.timezone)
        note = f"Its rows reach back to {since}, before this window."
    return {
        "auc": classifier.auc,
        "limit": limit(classifier.threshold),
        "level": classifier.level,
        "reason": classifier.reason,
        "rows": classifier.rows,
        "importance": [(name, share) for name, share in classifier.importance.items() if share],
        "note": note,
    }


def _quality(quality: QualityReport) -> Data:
    sources = {name: values for name, values in quality.sources.items() if values}
    metrics = dict.fromkeys(metric for values in sources.values() for metric in values)
    return {
        "degraded": quality.degraded,
        "sources": list(sources),
        "metrics": [[name, *(values.get(name) for values in sources.values())] for name in metrics],
        "notes": quality.notes,
    }
