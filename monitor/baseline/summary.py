"""What a baseline holds, in plain values."""

from typing import Any

import numpy as np

from monitor.arrays import Floats
from monitor.baseline.model import Baseline, History
from monitor.durations import format_duration, format_instant
from monitor.features.schema import Categorical, Feature, bin_labels


def summary(baseline: Baseline) -> dict[str, Any]:
    schema = baseline.schema
    by_segment = schema.bin_counts(baseline.counts)
    by_feature = np.split(by_segment.sum(axis=0), schema.bin_starts[1:-1])
    segments = None
    if schema.segments:
        shares = by_segment.sum(axis=1)[1:] / by_segment.sum()
        segments = {
            "feature": schema.segments.feature,
            "shares": dict(zip(schema.segments.names, shares.tolist(), strict=True)),
        }
    return {
        "checksum": baseline.checksum,
        "rows": baseline.rows,
        "effective_rows": round(baseline.effective_rows),
        "reference_rows": len(baseline.reference.codes),
        "time": _time(baseline.history) if baseline.history else None,
        "prediction": schema.prediction,
        "segments": segments,
        "features": {
            feature.name: _feature(feature, counts)
            for feature, counts in zip(schema.features, by_feature, strict=True)
        },
        "left_out": baseline.left_out,
        "notes": list(baseline.notes),
    }


def _time(history: History) -> dict[str, Any]:
    return {
        "column": history.column,
        "timezone": history.timezone,
        "start": format_instant(int(history.starts_ms[0])),
        "end": format_instant(history.end_ms),
        "slot": format_duration(history.slot_ms),
    }


def _feature(feature: Feature, counts: Floats) -> dict[str, Any]:
    expected = (counts / counts.sum()).tolist()
    if isinstance(feature, Categorical):
        kind = "boolean" if feature.boolean else "categorical"
        own: dict[str, Any] = {"categories": len(feature.codes)}
    else:
        bins = feature.interval_bins
        kind = "numeric"
        own = {"edges": [edge for i, edge in enumerate(feature.edges) if bins[i] != bins[i + 1]]}
    return {
        "kind": kind,
        "bins": list(bin_labels(feature)),
        "expected": expected,
        "missing_ratio": expected[-2],
        "invalid_ratio": expected[-1],
        **own,
    }
