"""How far the training period's own windows strayed from the rest of it.

Ordinary is what recurs. The period is cut into stretches (weeks, where there are enough), each
gives its worst window, and the worst few stretches are set aside: a weekly pattern counts, and
one storm does not. Sampling noise is taken out first, so a thin sample does not look volatile.
"""

from dataclasses import dataclass, replace

import numpy as np

from monitor.arrays import Floats, Ints
from monitor.baseline.model import History
from monitor.durations import DAY_MS, HOUR_MS, MINUTE_MS
from monitor.features.schema import Schema
from monitor.judging.hours import LEAST_PERIOD_MS, WEEK_MS, Profile, coverage, grain_ms, period_ms
from monitor.judging.noise import Samples, rows_of

LEAST_STRETCHES = 6
_MOST_STRETCHES = 26
_MOST_WINDOWS = 84  # tried in one stretch
_SET_ASIDE = 0.2  # of the stretches, and at least two, as a storm may straddle a border
_ENOUGH_ROWS = 100  # in a typical window; thinner ones are widened
_CHANCE = 0.02
_DEVIATIONS = 2.0
_SIZES_MS = [
    *(minutes * MINUTE_MS for minutes in (1, 5, 15, 30)),
    *(hours * HOUR_MS for hours in (1, 2, 3, 6, 12)),
    *(days * DAY_MS for days in (1, 2, 4, 7, 14, 28, 91)),
]


@dataclass(frozen=True, eq=False)
class Ordinary:
    size_ms: int  # of the training windows that it was learned from
    divergence: Floats  # by feature, on the scale of the PSI
    flood: Floats  # by cell


def nearest_size_ms(size_ms: int) -> int:
    """One of a few sizes, so that windows of ever-changing span share a calibration."""
    return max((size for size in _SIZES_MS if size <= size_ms), default=_SIZES_MS[0])


def learn_ordinary(
    schema: Schema, history: History, counts: Floats, asked_ms: int, lagged: bool
) -> Ordinary | None:
    """From slots by cells; None where the period is too short for windows of this size.

    Lagged windows are compared with the hours after their own, which adds how far the traffic
    moves with the clock.
    """
    period = period_ms(history)
    size_ms = _widened(history, rows_of(schema, counts)[:, 0], max(asked_ms, history.slot_ms))
    if period < max(LEAST_PERIOD_MS, LEAST_STRETCHES * size_ms):
        return None
    # Where nothing is known of what happens within an hour, allow for as much as across one.
    lag_ms = grain_ms(history) * (lagged or asked_ms < min(size_ms, grain_ms(history)))
    stretch_ms = max(size_ms, period // _MOST_STRETCHES, min(WEEK_MS, period // LEAST_STRETCHES))
    stretch_of = (history.starts_ms - history.starts_ms[0]) * (period // stretch_ms) // period
    whole = Profile.of(schema, history, counts)
    divergences, floods = [], []
    for stretch in np.unique(stretch_of):
        inside = stretch_of == stretch
        starts_ms, live = _windows(
            history.starts_ms[inside], counts[inside], history.slot_ms, size_ms
        )
        own = Profile.of(
            schema, replace(history, starts_ms=history.starts_ms[inside]), counts[inside]
        )
        rest = Profile(schema, (whole.counts - own.counts).clip(0), whole.slots)
        samples = Samples(
            schema, live, rest.expected(coverage(history, starts_ms + lag_ms, size_ms))
        )
        divergences.append(samples.divergence_beyond_noise(_CHANCE).max(axis=0).clip(0))
        floods.append(samples.flood_beyond_noise(_DEVIATIONS).max(axis=0))
    if len(floods) < LEAST_STRETCHES:
        return None
    return Ordinary(size_ms, _recurring(divergences), _recurring(floods))


def _widened(history: History, rows: Floats, size_ms: int) -> int:
    """The first size whose windows hold enough rows to show more than noise."""
    longest_ms = period_ms(history) // LEAST_STRETCHES
    sizes_ms = [size_ms, *(size for size in _SIZES_MS if size_ms < size <= longest_ms)]
    for size_ms in sizes_ms:
        held = np.bincount((history.starts_ms - history.starts_ms[0]) // size_ms, rows)
        if held @ held >= _ENOUGH_ROWS * held.sum():  # the window of the average row
            break
    return size_ms


def _windows(starts_ms: Ints, counts: Floats, slot_ms: int, size_ms: int) -> tuple[Ints, Floats]:
    """Overlapping windows within some slots: where they start, and their counts."""
    span_ms = int(starts_ms[-1] - starts_ms[0])
    step_ms = max(size_ms // 4, span_ms // _MOST_WINDOWS)
    fitting = starts_ms[starts_ms <= max(starts_ms[0], starts_ms[-1] + slot_ms - size_ms)]
    chosen = fitting[np.unique((fitting - fitting[0]) // step_ms, return_index=True)[1], None]
    holds = (starts_ms >= chosen) & (starts_ms < chosen + size_ms)
    return chosen[:, 0], (holds.astype(np.float32) @ counts).astype(np.float64)


def _recurring(worst: list[Floats]) -> Floats:
    return np.asarray(np.sort(worst, axis=0)[-1 - max(2, int(_SET_ASIDE * len(worst)))])
