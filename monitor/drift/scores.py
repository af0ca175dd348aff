"""Verdicts put into words and figures, feature by feature."""

from dataclasses import replace

import numpy as np

from monitor.arrays import Ints
from monitor.drift.explain import diagnose
from monitor.drift.limits import broken_cells, novel_cells
from monitor.drift.noise import Samples
from monitor.drift.report import Cause, FeatureScore
from monitor.drift.verdict import Verdicts
from monitor.features.schema import FIRST_VALUE, INVALID, MISSING, Numeric, bin_labels

_CAUSES: dict[int, Cause] = {MISSING: "missing", INVALID: "invalid"}


def feature_scores(
    samples: Samples, verdicts: Verdicts, watched: Ints, filling: bool, reference: str
) -> tuple[FeatureScore, ...]:
    schema = samples.schema
    expected = samples.training_bins / samples.training_rows
    counts = samples.live_bins.round().astype(np.int64)
    cells = np.hstack([broken_cells(schema), novel_cells(schema)])
    ratios = (samples.live / samples.live_rows)[cells].tolist()
    starts, psis = schema.bin_starts.tolist(), verdicts.psi.tolist()
    thresholds, bases = verdicts.threshold.tolist(), verdicts.limits.base.tolist()
    scores = []
    for i in watched.tolist():
        feature, bins = schema.features[i], slice(starts[i], starts[i + 1])
        missing, invalid, below, above = ratios[i]
        numeric = isinstance(feature, Numeric)
        cause: Cause | None = None
        if not verdicts.skewed[i]:
            reason = _why_not(psis[i], thresholds[i], bases[i])
        elif filling:
            reason = "the window is still filling"
        else:
            cause, reason = _why(samples, verdicts, i)
        scores.append(
            FeatureScore(
                name=feature.name,
                psi=psis[i],
                threshold=thresholds[i],
                skewed=cause is not None,
                cause=cause,
                reason=reason,
                bins=bin_labels(feature),
                expected=expected[bins],
                counts=counts[bins],
                terms=verdicts.terms[bins],
                missing_ratio=missing,
                invalid_ratio=invalid,
                unseen_ratio=None if numeric else below,
                below_range_ratio=below if numeric else None,
                above_range_ratio=above if numeric else None,
                prediction=feature.name == schema.prediction,
            )
        )
    return tuple(replace(s, finding=diagnose(s, reference)) if s.skewed else s for s in scores)


def _why_not(psi: float, threshold: float, base: float) -> str:
    if psi >= threshold > base:
        return "PSI is over the threshold, but sampling noise and ordinary drift can explain it"
    if psi >= threshold:
        return "PSI is over the threshold, but sampling noise can explain it"
    if psi >= base:
        return "PSI is within the ordinary range of training's own windows"
    return "PSI is under the threshold"


def _why(samples: Samples, verdicts: Verdicts, i: int) -> tuple[Cause, str]:
    first, last = samples.schema.cell_starts[i : i + 2]
    flooded = verdicts.flooded[first:last]
    broken_terms = verdicts.terms[: samples.schema.bin_starts[i + 1]][-2:]
    if flooded[:FIRST_VALUE].any():
        cell = int(flooded[:FIRST_VALUE].argmax())
    elif flooded.any() and verdicts.limits.thresholds[i] > verdicts.threshold[i]:
        cell = int(flooded.argmax())
    elif broken_terms.max() > verdicts.psi[i] / 2 and _rose(samples, first + broken_terms.argmax()):
        cell = int(broken_terms.argmax())
    else:
        psi, threshold = verdicts.psi[i], verdicts.threshold[i]
        return "distribution", f"PSI {psi:.2f} reaches {threshold:.2f}, beyond sampling noise"
    live, expected = _shares(samples, first + cell)
    place = _CAUSES.get(cell) or _place(samples, i, cell)
    reason = f"{live:.1%} of values are {place}, against {expected:.1%} in training"
    return _CAUSES.get(cell, "distribution"), reason


def _shares(samples: Samples, cell: int) -> tuple[float, float]:
    live, training = samples.live[cell], samples.training[cell]
    return live / samples.live_rows.item(), training / samples.training_rows.item()


def _rose(samples: Samples, cell: int) -> bool:
    live, expected = _shares(samples, cell)
    return live > expected


def _place(samples: Samples, i: int, cell: int) -> str:
    feature = samples.schema.features[i]
    below, above = novel_cells(samples.schema)[i] - samples.schema.cell_starts[i]
    if cell not in (below, above):
        return f"in the bin {feature.labels[feature.value_cell_bins[cell - FIRST_VALUE]]!r}"
    if isinstance(feature, Numeric):
        return f"{'below' if cell == below else 'above'} the training range"
    return "unseen categories"
