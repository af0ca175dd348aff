"""Verdicts put into words and figures, feature by feature."""

from dataclasses import replace

import numpy as np

from monitor.arrays import Bools, Ints
from monitor.drift.checks import CHECKS, ROW, Layout
from monitor.drift.distances import Distances
from monitor.drift.explain import Change, listed, since
from monitor.drift.past import known_time
from monitor.drift.report import Cause, FeatureScore
from monitor.drift.verdicts import Verdicts
from monitor.features.schema import INVALID, MISSING, bin_labels
from monitor.windows.tally import Examples
from monitor.windows.timeline import Window

MOST_EXAMPLES = 3


class Scorer:
    def __init__(self, layout: Layout, reference: str, timezone: str) -> None:
        self._layout, self._reference, self._timezone = layout, reference, timezone
        self._distances = Distances(layout)
        self._labels = [bin_labels(feature) for feature in layout.schema.features]

    def scores(
        self, window: Window, verdicts: Verdicts, watched: Ints, segment: int | None
    ) -> tuple[FeatureScore, ...]:
        layout, schema = self._layout, self._layout.schema
        now, then = verdicts.counts / verdicts.breaks.rows, verdicts.expected[: layout.cells]
        expected, distances = schema.bin_counts(then), self._distances.between(now, then)
        counts = schema.bin_counts(verdicts.counts).round().astype(np.int64)
        lost = np.add.outer(layout.starts, [MISSING, INVALID])
        ratios, starts = now[np.hstack([lost, layout.novel])].tolist(), schema.bin_starts.tolist()
        psis, limits = verdicts.psi.tolist(), verdicts.limits
        scores = []
        for i in watched.tolist():
            name, bins, numeric = schema.names[i], slice(*starts[i : i + 2]), i < layout.numeric
            missing, invalid, below, above = ratios[i]
            threshold = float(limits.psi[i])
            score = FeatureScore(
                name=name,
                psi=psis[i],
                threshold=threshold,
                skewed=False,
                cause=None,
                reason=_why_not(psis[i], threshold, limits.plain_psi[i], window.filling),
                bins=self._labels[i],
                expected=expected[bins],
                counts=counts[bins],
                terms=verdicts.terms[bins],
                missing_ratio=missing,
                invalid_ratio=invalid,
                unseen_ratio=None if numeric else below,
                below_range_ratio=below if numeric else None,
                above_range_ratio=above if numeric else None,
                prediction=name == schema.prediction,
                distances=distances[i],
            )
            if verdicts.breaks.skewed[i]:
                score = self._flagged(score, i, verdicts, window.examples, segment)
            scores.append(score)
        return _with_inputs_named(scores, schema.columns, watched)

    def _flagged(
        self,
        score: FeatureScore,
        i: int,
        verdicts: Verdicts,
        examples: Examples | None,
        segment: int | None,
    ) -> FeatureScore:
        breaks, past = verdicts.breaks, verdicts.past
        broken = bool((failed := breaks.failed[:, i]).any())
        before = past.newest_known(i) if broken else None
        change = Change.of(
            self._layout,
            i,
            breaks.shares,
            verdicts.expected if before is None else before,
            f"in {self._reference}" if before is None else "before",
            _names(failed if broken else verdicts.skew_failed[:, i]),
            examples,
            segment,
        )
        kind, finding, showing = change.explained()
        since_ms = known_time((past.broken_since if broken else past.skewed_since)(breaks)[i])
        cause: Cause = kind if kind == "missing" or kind == "invalid" else "distribution"
        reason = f"it is unlike every known window: {finding}" if broken else finding
        if verdicts.skew_failed[ROW["shape"], i]:
            if not broken and cause == "distribution":
                reason = f"PSI {score.psi:.3g} reaches {score.threshold:.3g}, beyond sampling noise"
        else:  # calibration excuses ordinary drift, and another check shows that this is not
            score = replace(score, threshold=float(verdicts.limits.plain_psi[i]))
        places = examples.places[showing].tolist() if examples and broken else []
        return replace(
            score,
            skewed=True,
            broken=broken,
            cause=cause,
            reason=reason,
            kind=kind,
            before=None if before is None else change.then.cells,
            finding=finding + since(since_ms, self._timezone) * broken,
            since_ms=since_ms,
            examples=tuple((p, offset) for p, offset in places if p >= 0)[:MOST_EXAMPLES],
        )


def _names(failed: Bools) -> list[str]:
    return [name for name, own in zip(CHECKS, failed.tolist(), strict=True) if own]


def _why_not(psi: float, threshold: float, plain: float, filling: bool) -> str:
    if psi >= threshold and filling:
        return "the window is still filling"
    if psi >= threshold > plain:
        return "PSI is over the threshold, but sampling noise and ordinary drift can explain it"
    if psi >= threshold:
        return "PSI is over the threshold, but sampling noise can explain it"
    if psi >= plain:
        return "PSI is within the ordinary range of training's own windows"
    return "PSI is under the threshold"


def _with_inputs_named(
    scores: list[FeatureScore], columns: tuple[str, ...], watched: Ints
) -> tuple[FeatureScore, ...]:
    """Whoever is paged for a broken prediction wants to know which inputs broke with it."""
    pairs = zip(scores, watched.tolist(), strict=True)
    inputs = [*dict.fromkeys(columns[i] for s, i in pairs if s.broken and not s.prediction)]
    note = f"; {listed(inputs)} broke with it" if inputs else "; no input is broken"
    return tuple(
        replace(s, finding=s.finding + note) if s.prediction and s.broken else s for s in scores
    )
