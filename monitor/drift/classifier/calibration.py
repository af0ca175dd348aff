"""What the classifier may look at, and how high its AUC goes on ordinary traffic.

Both come from the training period's own windows.
"""

from dataclasses import dataclass

import numpy as np
from scipy.special import ndtr, ndtri

from monitor.arrays import Bools, Codes, Floats, Ints
from monitor.baseline.model import Baseline
from monitor.drift.classifier.encoding import Scales
from monitor.drift.classifier.learner import (
    LEAST_BATCH,
    LEAST_EVIDENCE,
    Evidence,
    Learner,
    rows_for,
)
from monitor.drift.classifier.reference import Pool
from monitor.drift.hours import HOURS
from monitor.durations import DAY_MS

FLOOR = 0.6
MARGIN = 2.0  # live traffic lies further from training than its ends from each other
_USELESS = 0.98  # a threshold that leaves no room for a fault
_RETRIES = 4
_HELD_OUT_ROWS = 3000  # at each end of the period
_CALENDAR_GROUPS = 9
_CALENDAR_SHARE = 0.5


@dataclass(frozen=True, eq=False)
class Calibration:
    features: Ints  # that the classifier sees
    left_out: Ints  # since any window of training can be told from the rest by these
    threshold: float


def calibrate(baseline: Baseline, watched: Ints) -> Calibration:
    pool, times_ms = Pool.of(baseline, watched), baseline.reference.times_ms
    if pool.hours is None or times_ms is None:
        return Calibration(watched, watched[:0], FLOOR)
    features, threshold = watched[~_follows_calendar(pool, times_ms, pool.hours)], FLOOR
    for retries in reversed(range(_RETRIES + 1 if len(features) else 0)):
        reached, importance = _backtest(Pool.of(baseline, features), times_ms)
        # The margin is on the distance between two normal samples that would give this AUC.
        threshold = max(FLOOR, float(ndtr(MARGIN * ndtri(reached))))
        minor = importance < importance.max() / 2
        if threshold < _USELESS or not retries or not minor.any():
            break
        features = features[minor]
    return Calibration(features, np.setdiff1d(watched, features), threshold)


def _backtest(pool: Pool, times_ms: Ints) -> tuple[float, Floats]:
    """Play each end of the period as live traffic, against the half that is furthest from it.

    Gives the highest AUC of any window, and the features' importance at that end.
    """
    found = [(0.5, np.zeros(len(pool.features)))]
    by_time = np.argsort(times_ms, kind="stable")
    most = min(_HELD_OUT_ROWS, 4 * rows_for(len(pool.features)))
    for order in by_time, by_time[::-1]:
        far, held_out = order[: len(order) // 2], order[len(order) // 2 :][-most:]
        training = pool[np.sort(far)]
        if len(held_out) < LEAST_EVIDENCE or not all(training.parts):
            continue
        learner, whole, window, aucs = Learner(training), Evidence(), Evidence(LEAST_EVIDENCE), []
        for rows in np.array_split(held_out, len(held_out) // LEAST_BATCH):
            live = pool[rows]
            assert live.hours is not None
            hours = np.bincount(live.hours, minlength=HOURS).astype(np.float64)
            whole.add(scored := learner.play(live.codes, training.opponents(live.codes, hours)))
            window.add(scored)
            if window.rows >= LEAST_EVIDENCE:
                aucs.append(window.auc - window.noise)  # the highest of many is partly luck
        found.append((max(aucs, default=0.5), learner.importance(whole)))
    return max(found, key=lambda end: end[0])


def _follows_calendar(pool: Pool, times_ms: Ints, hours: Ints) -> Bools:
    """Features that the day or the hour all but fixes, such as the weekday or a daily rate.

    Any live window differs from training in these, so they would drown every other feature.
    """
    groups = Scales.fit(pool.features, pool.codes).groups(_CALENDAR_GROUPS)
    _, days = np.unique(times_ms // DAY_MS, return_inverse=True)
    explained = [
        max(_explained(own[column], windows) for windows in (days, hours))
        for own, column in zip(groups, pool.codes.T, strict=True)
    ]
    return np.array(explained) > _CALENDAR_SHARE


def _explained(groups: Codes, windows: Ints) -> float:
    """From 0 to 1: how much more often two rows agree if they share a window."""
    counts = (
        np.bincount(windows * _CALENDAR_GROUPS + groups),
        np.bincount(windows),
        np.bincount(groups),
    )
    agree, together, by_chance = (rows @ (rows - 1) for rows in counts)
    chance = by_chance / (len(groups) * (len(groups) - 1))
    return float((agree / together - chance) / (1 - chance)) if together and chance < 1 else 0.0
