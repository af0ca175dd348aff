"""Skew from training: false notices and caught faults, as shares of windows."""

from collections.abc import Iterator
from itertools import product

import numpy as np
import pandas as pd

from benchmarks.accuracy import faults
from benchmarks.accuracy.data import Split, flights, independent
from benchmarks.accuracy.row import Row
from monitor.demo.flights import CATEGORICAL, NUMERIC
from monitor.drift.classifier.learner import HORIZON_ROWS
from monitor.drift.report import WindowReport
from monitor.offline.replay.request import Request

MAIN_SPLITS = {1: "Jan-Mar, then Apr-May", 7: "Jul-Sep, then Oct-Nov"}
WINDOWS = ("6h", "24h")
_INDEPENDENT_WINDOWS = {100: 1000, 1000: 300, 10_000: 50, 100_000: 10}
_FEATURES = (*NUMERIC, *CATEGORICAL)
_SHUFFLE, _DEFAULT = "a column shuffled", "a default value in 30% of rows"
_FAULTS = {
    "miles become kilometres": (faults.scaled(1.609), ["distance"]),
    "minutes become hours": (faults.scaled(1 / 60), ["dep_delay", "arr_delay", "air_time"]),
    "30% nulls": (faults.nulled(0.3), _FEATURES),
    "a renamed category": (faults.renamed, CATEGORICAL),
    _SHUFFLE: (faults.shuffled(1), _FEATURES),
    _DEFAULT: (faults.defaulted(0.3), _FEATURES),
}
_CAUGHT = 0.95
Flags = list[set[str]]  # by window
CLASSIFIER = "the classifier"
LEAST_EVENTS = 200  # in a window by time


def replay(split: Split, live: pd.DataFrame, window: str) -> list[WindowReport]:
    return list(Request(split.baseline, window).replay(live))


def skewd_flags(split: Split, live: pd.DataFrame, window: str) -> Flags:
    return [
        {score.name for score in report.features if score.skewed}
        | ({CLASSIFIER} if report.classifier and report.classifier.skewed else set())
        for report in replay(split, live, window)
        if window.isdecimal() or report.events >= LEAST_EVENTS
    ]


def no_drift() -> Iterator[Row]:
    split = Split(independent(100_000, seed=0), independent(1_000_000, seed=1))
    for size, count in _INDEPENDENT_WINDOWS.items():
        share = _any_flag(split, split.live[: size * count], str(size))
        yield Row.of_share(f"no drift, {count:,} windows of {size:,}: any flag", share, most=0.01)

    results = replay(Split(split.training[:5000], split.live), split.live, "1000")
    reports = [report.classifier for report in results if report.classifier]
    mean, flags = np.mean([r.auc for r in reports]), sum(r.skewed for r in reports)
    yield Row(
        "no drift, a million events, 5,000 training rows: mean AUC, flags",
        "0.48 to 0.52, 0",
        {"skewd": f"{mean:.3f}, {flags}"},
        abs(mean - 0.5) <= 0.02 and not flags,
    )


def ordinary_flights() -> Iterator[Row]:
    others = []
    for month, window in product(range(1, 9), WINDOWS):
        share = _any_flag(split := flights(month), split.live, window)
        if month in MAIN_SPLITS:
            yield Row.of_share(
                f"flights {MAIN_SPLITS[month]}, {window}: any flag", share, most=0.05
            )
        else:
            others.append(share)
    yield Row.of_share(
        "flights, mean of the six other splits: any flag", np.mean(others), most=0.05
    )


def broken_flights() -> Iterator[Row]:
    streams = list(product(map(flights, MAIN_SPLITS), WINDOWS))
    for name, (fault, columns) in _FAULTS.items():
        shares = []
        for (split, window), column in product(streams, columns):
            flags = skewd_flags(split, faults.broken(split.live, column, fault), window)
            shares.append(
                np.mean([(CLASSIFIER if name == _SHUFFLE else column) in f for f in flags])
            )
        if name == _DEFAULT:
            share = np.mean(np.array(shares) >= _CAUGHT)
            yield Row.of_share(f"{name}: columns flagged in 95% of windows", share, least=0.8)
        else:
            yield Row.of_share(f"{name}: flagged", np.mean(shares), least=_CAUGHT)


def recovery() -> Iterator[Row]:
    split = Split(independent(20_000, seed=0), independent(20_000, seed=1))
    broken = faults.broken(split.live[:10_000], "x0", faults.scaled(3))
    flags = skewd_flags(split, pd.concat([broken, split.live[10_000:]]), "500")
    assert flags[19] == {"x0", CLASSIFIER}, "the fault was never flagged"
    windows, of_classifier = (sum(name in f for f in flags[20:]) for name in ("x0", CLASSIFIER))
    horizons = (of_classifier + 1) * 500 / HORIZON_ROWS
    yield Row(
        "a fault ends: clean windows still flagged, horizons until the AUC clears",
        "0, at most 2",
        {"skewd": f"{windows}, {horizons:.1f}"},
        not windows and horizons <= 2,
    )


def _any_flag(split: Split, live: pd.DataFrame, window: str) -> float:
    return float(np.mean([bool(flags) for flags in skewd_flags(split, live, window)]))
