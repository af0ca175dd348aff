"""Reports and statuses made to order."""

import numpy as np

from monitor.drift.report import (
    CanaryReport,
    ClassifierReport,
    FeatureScore,
    PredictionReport,
    QualityReport,
    SegmentScore,
    WindowReport,
)
from monitor.export.status import ModelStatus, Status
from monitor.psi import psi_terms

HOUR_MS = 3_600_000
APRIL_MS = 1_364_774_400_000
AWKWARD = '</script><img src=x onerror="window.ran=1">[red]%s {{x}} \\ \x1b[2J\n é 0.0\n'


def feature(name="age", counts=(25, 25, 25, 25, 0, 0), expected=None, **changes):
    """Skewed from a PSI of 0.2. The last two counts are of missing and invalid values."""
    counts = np.array(counts)
    values = len(counts) - 2
    expected = np.array(expected or [1 / values] * values + [0, 0], float)
    live = counts / counts.sum()
    psi = float(psi_terms(expected, live).sum())
    numeric = "unseen_ratio" not in changes
    fields = {
        "name": name,
        "psi": psi,
        "threshold": 0.2,
        "skewed": psi >= 0.2,
        "cause": "distribution" if psi >= 0.2 else None,
        "reason": "PSI reaches the threshold" if psi >= 0.2 else "PSI is under the threshold",
        "bins": (*(f"{i} to {i + 1}" for i in range(values)), "missing", "invalid"),
        "expected": expected,
        "counts": counts,
        "terms": psi_terms(expected, live),
        "missing_ratio": live[-2],
        "invalid_ratio": live[-1],
        "unseen_ratio": None,
        "below_range_ratio": 0.0 if numeric else None,
        "above_range_ratio": 0.0 if numeric else None,
    }
    if (fields | changes)["skewed"]:
        fields |= {"kind": "shape", "finding": "values run higher than in training"}
    return FeatureScore(**fields | changes)


def shifted(name="income", **changes):
    return feature(name, (5, 10, 40, 45, 0, 0), **changes)


def broken(name="income", **changes):
    fields = {
        "broken": True,
        "critical": True,
        "kind": "scale",
        "finding": "about 100 times larger since 00:05",
        "since_ms": APRIL_MS + 300_000,
    }
    return shifted(name, **fields | changes)


def quality(auc=0.9, **changes):
    fields = {
        "labelled": 5000,
        "baseline": {"auc": 0.9, "accuracy": 0.85},
        "measured": {"auc": auc, "accuracy": 0.84},
        "estimated": {"auc": 0.89, "accuracy": 0.85},
        "degraded": auc < 0.85,
        "finding": f"auc fell from 0.90 to {auc:.2f}" if auc < 0.85 else "",
    }
    return QualityReport(**fields | changes)


def window(*features, hour=0, **changes):
    fields = {
        "name": "1h",
        "start_ms": APRIL_MS + hour * HOUR_MS,
        "end_ms": APRIL_MS + (hour + 1) * HOUR_MS,
        "events": int(features[0].counts.sum()) if features else 12,
        "state": "scored" if features else "too_few_events",
        "features": features,
        "baseline": "9f2c41d0",
    }
    return WindowReport(**fields | changes)


def adversary(auc=0.5, **changes):
    fields = {
        "auc": auc,
        "threshold": 0.6,
        "skewed": auc >= 0.6,
        "reason": "AUC reaches the threshold" if auc >= 0.6 else "AUC is under the threshold",
        "importance": {"income": 0.9, "age": 0.1},
        "rows": 2000,
        "finding": "whole rows differ from training, mostly in income" if auc >= 0.6 else "",
    }
    return ClassifierReport(**fields | changes)


def model(*windows, **changes):
    fields = {
        "name": "fraud",
        "topic": "fraud-features",
        "labels": {},
        "checksum": "9f2c41d0",
        "calibrated": True,
        "windows": windows,
        "history": {},
        "events_total": 1234,
        "rejected_total": {"malformed": 0},
        "last_event_ms": APRIL_MS + HOUR_MS,
        "expect_events_within_ms": HOUR_MS,
    }
    return ModelStatus(**fields | changes)


def status(*models, **changes):
    fields = {
        "models": models,
        "lag": {("fraud-features", 0): 7},
        "offset_resets_total": {("fraud-features", "retention"): 0},
        "healthy": True,
        "problem": None,
        "broker_up": True,
        "store_up": True,
        "reload_ok": True,
        "external_url": None,
    }
    return Status(**fields | changes)


def everything(name=AWKWARD):
    """A status with something for every metric."""
    features = (
        feature(importance=0.25, impact=0.0, distances={"l_infinity": 0.0, "wasserstein": 0.0}),
        broken(prediction=True, above_range_ratio=0.25, below_range_ratio=0.125),
        feature(name, (20, 20, 20, 9, 31, 0), cause="missing", unseen_ratio=0.09),
    )
    segments = (SegmentScore("EU", 100, features, quality()), SegmentScore("US", 3, ()))
    scored = window(
        *features,
        segments=segments,
        classifier=adversary(0.9),
        prediction=PredictionReport(0.2, 0.12),
        quality=quality(0.7),
    )
    fraud = model(
        scored,
        distances=("l_infinity",),
        outcomes_total={"joined": 5},
        canary=CanaryReport("stable", 5000, True, False, "income is broken"),
    )
    return status(fraud, external_url="https://skewd.example/")
