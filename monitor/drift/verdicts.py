"""Which features are skewed and which are broken, in all the traffic or in one segment."""

from collections import defaultdict
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from msgspec.structs import replace

from monitor.arrays import Bools, Floats, Ints
from monitor.baseline.model import Baseline
from monitor.drift.checks import (
    BREAK_FLOORS,
    CHECKS,
    MARGIN,
    PLAIN_FLOORS,
    ROW,
    SKEW_FLOORS,
    Layout,
    rows_of,
)
from monitor.drift.past import ENOUGH_WINDOWS, BreakDetector, Past, Verdict
from monitor.drift.rules import Rules
from monitor.drift.training import Training
from monitor.psi import THRESHOLD, psi_terms
from monitor.windows.tally import SKETCH
from monitor.windows.timeline import Window

FALSE_ALARMS = 0.001  # the share of windows that noise alone may flag; segments get as much again
KEPT_WINDOWS = (12, 96)  # of each size, from training and again from the stream
KEPT_SHARES = 400_000  # in those windows, which makes them fewer for a wide model
_LOST_VALUES = [ROW["missing"], ROW["invalid"]]


class SkewLimits(NamedTuple):
    """The arrays end with the features."""

    plain_psi: Floats  # the user's threshold
    psi: Floats  # the same after calibration
    checks: Floats
    calibrated: bool


@dataclass(frozen=True, eq=False)
class Verdicts:
    """On one window's features."""

    counts: Floats  # by cell
    expected: Floats  # training's shares at the same hours
    terms: Floats  # by bin: its part of the PSI
    psi: Floats
    limits: SkewLimits
    skew_failed: Bools  # checks by features
    breaks: Verdict
    past: Past  # that it was judged against
    worth: float  # as how many independent rows the window counts


class FeatureJudge:
    def __init__(
        self, baseline: Baseline, rules: Rules, layout: Layout, watched: Ints, segment: int | None
    ) -> None:
        schema = layout.schema
        self.watched, self.segment, self._layout, self._rules = watched, segment, layout, rules
        streams = 1 if segment is None else schema.counts_shape[0] - 1
        self.chance = FALSE_ALARMS / streams / len(CHECKS) / max(len(watched), 1)
        self._most = int(np.clip(KEPT_SHARES // (streams * layout.width), *KEPT_WINDOWS))
        self.training = Training(baseline, layout, segment, self.chance, self._most)
        self._is_watched = np.isin(np.arange(len(schema.features)), watched)
        self._is_users = np.array([name in rules.thresholds for name in schema.columns])
        own = [rules.thresholds.get(name, np.nan) for name in schema.columns]
        self._plain_psi = np.where(self._is_users, own, rules.threshold * schema.strictness[0])
        # The predictions that a model is run for are often the rare ones.
        self._has_floor = np.ones((len(CHECKS), len(schema.names)), bool)
        self._has_floor[ROW["gone"]] = [name != schema.prediction for name in schema.names]
        self.detectors = defaultdict[str, BreakDetector](self._detector)  # by window name

    def _detector(self) -> BreakDetector:
        schema, accept_after_ms = self._layout.schema, self._rules.accept_after_ms
        scales = schema.strictness[1]
        floors, plain = BREAK_FLOORS * scales, PLAIN_FLOORS * scales
        return BreakDetector(
            self._layout.width, floors * self._has_floor, plain, accept_after_ms, self._most
        )

    def skew_limits(self, size_ms: int | None) -> SkewLimits:
        plain = self._plain_psi
        # Floors rise with the user's threshold, but no threshold hides lost values.
        floors = SKEW_FLOORS * np.where(plain > THRESHOLD, plain / THRESHOLD, self._has_floor)
        floors[_LOST_VALUES] = SKEW_FLOORS[_LOST_VALUES]
        if not (levels := self.training.skew_levels(size_ms)):
            return SkewLimits(plain, plain, floors, False)
        checks = np.fmax(floors, MARGIN * levels[0])
        shape = checks[ROW["shape"]]
        shape[self._is_users] = 0
        # The PSI is near four times the squared distance, until bins that are always empty lift it.
        raised = np.where(shape < 1, 4 * shape**2, MARGIN * levels[1])
        return SkewLimits(plain, np.maximum(plain, raised), checks, True)

    def judge(self, window: Window) -> Verdicts:
        layout, schema, training = self._layout, self._layout.schema, self.training
        totals = training.totals(window.counts, window.sums.get(SKETCH))
        rows, shares = rows_of(schema, totals).item(), layout.shares(totals)
        expected = training.expected(window)
        then = layout.shares(expected)

        counts, training_counts = totals[: layout.cells], expected[0, : layout.cells]
        training_counts = training_counts / rows_of(schema, training_counts)
        before, now = schema.bin_counts(training_counts), schema.bin_counts(counts) / rows
        with np.errstate(divide="ignore", invalid="ignore"):  # empty bins, where eps is 0
            terms = np.where(before == now, 0.0, psi_terms(before, now, self._rules.eps))
        psi = np.add.reduceat(terms, schema.bin_starts[:-1])

        limits = self.skew_limits(window.size_ms)
        noise_rows = 1 / (1 / rows + 1 / rows_of(schema, expected))
        sizes, significant = training.compare(shares, then, noise_rows).nearest()
        judged = self._is_watched & (not window.filling)
        failed = (sizes > limits.checks) & significant & judged
        failed[ROW["shape"]] &= psi >= limits.psi

        detector = self.detectors[window.name]
        reference = training.reference(expected, window.size_ms)
        past = detector.past(window)
        breaks = detector.judge(window, rows, shares, reference, training.compare)
        significant = breaks.significant & judged
        worth = 1 / (1 / rows + _burst(layout, breaks, past) ** 2)
        if worth < 0.99 * rows and breaks.broken.any():
            again = detector.judge(window, worth, shares, reference, training.compare)
            significant &= again.significant | (past.run > 0)
        breaks = replace(breaks, significant=significant)
        breaks = replace(breaks, skewed=breaks.broken | failed.any(axis=0))
        exact = np.append(training_counts, then[0, layout.cells :])
        return Verdicts(counts, exact, terms, psi, limits, failed, breaks, past, worth)


def _burst(layout: Layout, verdict: Verdict, past: Past) -> float:
    """The share of the rows that may all come from one user, and so count as one.

    A fault overwrites rows. A burst adds them, and swells a cell of several features at once,
    by far more than they usually swing.
    """
    rows, cells = past.rows[-ENOUGH_WINDOWS:], past.shares[-ENOUGH_WINDOWS:, : layout.cells]
    if not len(rows) or len(layout.starts) < 2:
        return 0.0
    usual = np.argsort(rows)[len(rows) // 2]
    swings = layout.largest(np.vstack([cells, verdict.shares[: layout.cells]]) - cells[usual])
    beyond_usual = (swings[-1] - 2 * np.median(swings[:-1], axis=0)).clip(0)
    swollen = np.sort(np.fmax(beyond_usual, verdict.sizes[ROW["flood"]]))
    return float(np.clip(1 - rows[usual] / verdict.rows, 0, swollen[-2]))
