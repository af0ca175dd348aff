"""False alarms and caught faults, as shares of windows."""

from collections.abc import Iterator, Sequence
from itertools import product

import numpy as np
import pandas as pd

from benchmarks.accuracy import faults
from benchmarks.accuracy.data import TIME, Split, flights, independent
from benchmarks.accuracy.monitors import CLASSIFIER, Flags, peer_flags, replay, skewd_flags
from benchmarks.accuracy.row import Row
from monitor.demo.flights import CATEGORICAL, NUMERIC
from monitor.drift.classifier.learner import HORIZON_ROWS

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
_FAULT_WINDOWS = 5  # that the peers, which are slow, see of each broken column
_ORDINARY_WINDOWS = {"evidently": 20, "nannyml": 200}
_CAUGHT = 0.95


def no_drift() -> Iterator[Row]:
    """Without the peers: Evidently takes minutes for a few windows of these long tails."""
    split = Split(independent(100_000, seed=0), independent(1_000_000, seed=1))
    for size, count in _INDEPENDENT_WINDOWS.items():
        shares = _any_flag(split, split.live[: size * count], str(size), peers=())
        case = f"no drift, {count:,} windows of {size:,}: any flag"
        yield Row.of_shares(case, "at most 1%", shares, shares["skewd"] <= 0.01)

    results = replay(Split(split.training[:5000], split.live), split.live, "1000")
    reports = [report.classifier for report in results if report.classifier]
    mean, flags = np.mean([r.auc for r in reports]), sum(r.skewed for r in reports)
    yield Row(
        "no drift, a million events, 5,000 training rows: mean AUC, flags",
        "0.48 to 0.52, 0",
        {"skewd": f"{mean:.3f}, {flags}"},
        abs(mean - 0.5) <= 0.02 and not flags,
    )


def ordinary_flights(peers: Sequence[str]) -> Iterator[Row]:
    others = []
    for month in range(1, 9):
        split = flights(month)
        for window in WINDOWS:
            shares = _any_flag(split, split.live, window, peers if month in MAIN_SPLITS else ())
            if month not in MAIN_SPLITS:
                others.append(shares)
                continue
            met = shares["skewd"] <= 0.05 and shares["skewd"] < shares.get("nannyml", 1) / 2
            case = f"flights {MAIN_SPLITS[month]}, {window}: any flag"
            yield Row.of_shares(case, "at most 5%, and half of NannyML's", shares, met)
    mean = pd.DataFrame(others).mean().to_dict()
    case = "flights, mean of the six other splits: any flag"
    yield Row.of_shares(case, "at most 5%", mean, mean["skewd"] <= 0.05)


def broken_flights(peers: Sequence[str]) -> Iterator[Row]:
    streams = product(map(flights, MAIN_SPLITS), WINDOWS)
    cases = pd.concat([_caught(split, window, peers) for split, window in streams])
    for name in _FAULTS:
        if name == _DEFAULT:
            shares = (cases.loc[name] >= _CAUGHT).mean().to_dict()
            case = f"{name}: columns flagged in 95% of windows"
            yield Row.of_shares(case, "at least 80%", shares, shares["skewd"] >= 0.8)
        else:
            shares = cases.loc[name].mean().to_dict()
            case = f"{name}: flagged" + " (in skewd, by the classifier)" * (name == _SHUFFLE)
            yield Row.of_shares(case, "at least 95%", shares, shares["skewd"] >= _CAUGHT)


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


def _any_flag(split: Split, live: pd.DataFrame, window: str, peers: Sequence[str]) -> dict:
    flags = {
        peer: peer_flags(peer, split, [live], window, _ORDINARY_WINDOWS[peer])[0] for peer in peers
    }
    flags["skewd"] = skewd_flags(split, live, window)
    return {name: np.mean([bool(flagged) for flagged in own]) for name, own in flags.items()}


def _caught(split: Split, window: str, peers: Sequence[str]) -> pd.DataFrame:
    """Broken columns, by fault, against monitors: the share of windows that flag the column."""
    cases = [(name, column) for name, (_, columns) in _FAULTS.items() for column in columns]
    lives = [faults.broken(split.live, column, _FAULTS[name][0]) for name, column in cases]
    alone = [live[[TIME, column]] for (_, column), live in zip(cases, lives, strict=True)]
    flags = {peer: peer_flags(peer, split, alone, window, _FAULT_WINDOWS) for peer in peers}
    rows = []
    for i, (name, column) in enumerate(cases):
        ours = skewd_flags(split, lives[i], window)
        shares = {peer: _share(own[i], column) for peer, own in flags.items()}
        rows.append(shares | {"skewd": _share(ours, CLASSIFIER if name == _SHUFFLE else column)})
    return pd.DataFrame(rows, index=[name for name, _ in cases]).sort_index()


def _share(flags: Flags, name: str) -> float:
    return float(np.mean([name in flagged for flagged in flags]))
