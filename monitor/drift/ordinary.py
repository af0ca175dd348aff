"""How far the training period's own windows strayed from the rest of it.

Ordinary is what recurs. The period is cut into stretches (weeks, where there are enough), each
gives its worst window, and the worst few stretches are set aside: a weekly pattern counts, and
one storm does not. Sampling noise is taken out first, so a thin sample does not look volatile.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np

from monitor.arrays import Bools, Floats, Ints
from monitor.baseline.model import History
from monitor.drift.hours import LEAST_PERIOD_MS, WEEK_MS, Profile, coverage, period_ms
from monitor.drift.noise import Samples, rows_of
from monitor.durations import DAY_MS, HOUR_MS, MINUTE_MS
from monitor.features.schema import Schema

LEAST_STRETCHES = 6
_MOST_STRETCHES = 26
_MOST_WINDOWS = 84  # tried in one stretch
_SET_ASIDE = 0.2  # of the stretches, and at least two, as a storm may straddle a border
_FREQUENT = 0.9  # the quantile over all windows
_ENOUGH_ROWS = 50  # in a typical window; thinner ones are widened
_QUIET = 0.3  # of a typical window's rows; the few rows of quieter windows set no limits
_CHANCE = 0.05
_FAR = 1.0  # a divergence
_MOST_WIDENING = 16
_SIZES_MS = [
    *(minutes * MINUTE_MS for minutes in (1, 5, 15, 30)),
    *(hours * HOUR_MS for hours in (1, 2, 3, 6, 12)),
    *(days * DAY_MS for days in (1, 2, 4, 7, 14, 28, 91)),
]


@dataclass(frozen=True, eq=False)
class Range:
    """How high some measures went in training."""

    frequent: Floats  # reached by one window in ten, and recurring
    recurring: Floats
    worst: Floats

    @classmethod
    def of(cls, stretches: Sequence[Floats]) -> "Range":
        """From each stretch's windows by measures."""
        worst = np.sort([windows.max(axis=0) for windows in stretches], axis=0)
        recurring = worst[-1 - max(2, int(_SET_ASIDE * len(worst)))]
        ordered = np.sort(np.concatenate(stretches).T)
        frequent = np.minimum(ordered[:, int(_FREQUENT * len(ordered.T))], recurring)
        return cls(frequent, recurring.copy(), worst[-1].copy())

    def times(self, factor: float | Bools) -> "Range":
        return Range(self.frequent * factor, self.recurring * factor, self.worst * factor)


@dataclass(frozen=True, eq=False)
class Ordinary:
    size_ms: int  # of the training windows that it was learned from
    divergence: Range  # by feature
    shift: Range  # by feature
    flood: Range  # by cell
    typical_flood: Floats  # by feature: of its most flooded cell, whichever that is
    typical_psi: Floats  # by feature; 0 unless its windows always differ, as a weekday's do

    def for_size(self, size_ms: int) -> "Ordinary":
        """Windows that are shorter than those measured swing further."""
        swing = min(max(self.size_ms / size_ms, 1), _MOST_WIDENING) ** 0.25
        return Ordinary(
            self.size_ms,
            self.divergence.times(swing**2),
            self.shift.times(swing),
            self.flood.times(swing),
            self.typical_flood * swing,
            self.typical_psi,
        )


def nearest_size_ms(size_ms: int) -> int:
    """One of a few sizes, so that windows of ever-changing span share a calibration."""
    return max((size for size in _SIZES_MS if size <= size_ms), default=_SIZES_MS[0])


def measurable_size_ms(history: History, rows: Floats, asked_ms: int) -> int:
    """The first size whose windows hold enough to show more than noise, given each slot's rows."""
    asked_ms, longest_ms = max(asked_ms, history.slot_ms), period_ms(history) // LEAST_STRETCHES
    for size_ms in [asked_ms, *(size for size in _SIZES_MS if asked_ms < size <= longest_ms)]:
        held = np.bincount((history.starts_ms - history.starts_ms[0]) // size_ms, rows)
        if _typical(held) >= _ENOUGH_ROWS:
            break
    return size_ms


def learn_ordinary(
    schema: Schema, history: History, counts: Floats, size_ms: int
) -> Ordinary | None:
    """From slots by cells; None where the period is too short for windows of this size."""
    if period_ms(history) < max(LEAST_PERIOD_MS, LEAST_STRETCHES * size_ms):
        return None
    measures = [
        (
            own.divergence(),
            own.noise(_CHANCE),
            own.shift(),
            own.flood(),
            own.by_feature(own.psi_by_bin()),
        )
        for own in _stretches(schema, history, counts, size_ms)
    ]
    if len(measures) < LEAST_STRETCHES:
        return None
    divergences, noises, shifts, floods, psis = zip(*measures, strict=True)
    pairs = list(zip(divergences, noises, strict=True))
    beyond = [(divergence - noise).clip(0) for divergence, noise in pairs]
    always = np.median(np.concatenate(beyond), axis=0) > _FAR
    ratios = [divergence / noise for divergence, noise in pairs]
    peaks = np.maximum.reduceat(np.concatenate(floods), schema.cell_starts[:-1], axis=1)
    return Ordinary(
        size_ms,
        Range.of(beyond).times(_volatile(ratios, period_ms(history) // size_ms)),
        Range.of(shifts),
        Range.of(floods),
        np.median(peaks, axis=0),
        np.median(np.concatenate(psis), axis=0) * always,
    )


def _volatile(ratios: Sequence[Floats], windows: int) -> Bools:
    """The worst of many windows passes the noise by luck. Real drift does so often, or by far."""
    passing = np.concatenate(ratios) > 1
    often = passing.mean(axis=0) > _CHANCE + 3 * np.sqrt(_CHANCE / min(windows, len(passing)))
    return np.asarray(often | (Range.of(ratios).recurring > 2))


def _stretches(schema: Schema, history: History, counts: Floats, size_ms: int) -> Iterator[Samples]:
    """Each stretch's windows, against the same hours of the other stretches."""
    period = period_ms(history)
    stretch_ms = max(size_ms, period // _MOST_STRETCHES, min(WEEK_MS, period // LEAST_STRETCHES))
    stretch_of = (history.starts_ms - history.starts_ms[0]) * (period // stretch_ms) // period
    whole = Profile.of(schema, history, counts)
    for stretch in np.unique(stretch_of):
        slots_ms, own = history.starts_ms[stretch_of == stretch], counts[stretch_of == stretch]
        starts_ms = _window_starts(slots_ms, history.slot_ms, size_ms)
        holds = (slots_ms >= starts_ms[:, None]) & (slots_ms < starts_ms[:, None] + size_ms)
        rows = holds @ rows_of(schema, own)[:, 0]
        busy = rows >= _QUIET * _typical(rows)
        covered = coverage(history, starts_ms[busy], starts_ms[busy] + size_ms)
        expected = whole.without(history, slots_ms, own).expected(covered)
        yield Samples(schema, (holds[busy].astype(np.float32) @ own).astype(float), expected)


def _window_starts(slots_ms: Ints, slot_ms: int, size_ms: int) -> Ints:
    """Of overlapping windows that fit within these slots."""
    step_ms = max(size_ms // 4, (slots_ms[-1] - slots_ms[0]) // _MOST_WINDOWS)
    fitting = slots_ms[slots_ms <= max(slots_ms[0], slots_ms[-1] + slot_ms - size_ms)]
    return np.asarray(fitting[np.unique((fitting - fitting[0]) // step_ms, return_index=True)[1]])


def _typical(rows: Floats | Ints) -> float:
    """How many rows share a window with the average row."""
    return float(rows @ rows / rows.sum())
