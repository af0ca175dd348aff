"""The online classifier against boosted trees that see all the rows at once, offline."""

from collections.abc import Iterator

import lightgbm
import numpy as np
import pandas as pd

from benchmarks.accuracy import faults
from benchmarks.accuracy.alarms import replay
from benchmarks.accuracy.data import at_random
from benchmarks.accuracy.row import Row
from monitor.auc import rank_auc

_LIVE_ROWS, _TRAINING_ROWS = 5000, 25_000
_LEAST_ROWS = 1500  # for each half to bring the classifier to its first report
_COLUMNS = 5  # drawn at random for each table and fault
_FAULTS = [
    ("shift", faults.shifted(0.3)),
    ("spread", faults.spread(1.5)),
    ("shuffle", faults.shuffled(1)),
    ("partial shuffle", faults.shuffled(0.3)),
]
_TREES = {"objective": "binary", "max_depth": 3, "num_threads": 1, "verbose": -1}


def lift(tables: dict[str, pd.DataFrame]) -> Iterator[Row]:
    large = [table for table in tables.values() if len(table) >= _LEAST_ROWS]
    cases = pd.DataFrame([case for table in large for case in _cases(table)])
    shuffles = cases[cases["kind"].str.contains("shuffle")]
    groups = [
        ("shifts, spreads and shuffles", cases, 0.95),
        ("shuffles, of all rows or 30%", shuffles, 1.15),
        ("shuffles of all rows", cases[cases["kind"] == "shuffle"], 1.15),
    ]
    for name, own, goal in groups:
        ours, trees = own["skewd"].sum(), own["lightgbm"].sum()
        yield Row(
            f"{len(own)} {name}: summed lift",
            f"at least {goal} of LightGBM's",
            {"skewd": f"{ours:.2f} ({ours / trees:.2f})", "lightgbm": f"{trees:.2f}"},
            ours >= goal * trees,
        )
    named = {"skewd": cases["skewd_named"].mean(), "lightgbm": cases["lightgbm_named"].mean()}
    case = "the broken column is among the top 3 importances"
    yield Row.of_shares(case, "at least 90%", named, named["skewd"] >= 0.9)


def _cases(table: pd.DataFrame) -> Iterator[dict]:
    split, random = at_random(table, _LIVE_ROWS, _TRAINING_ROWS), np.random.default_rng(0)
    schema = split.baseline.schema
    varied = [name for name in schema.names if table[name].nunique() > 1]
    numeric = [feature.name for feature in schema.numeric if table[feature.name].nunique() > 10]
    for kind, fault in _FAULTS:
        for column in random.permutation(varied if "shuffle" in kind else numeric)[:_COLUMNS]:
            live = faults.broken(split.live[list(schema.names)], column, fault)
            report = replay(split, live, "1000")[-1].classifier
            auc, ranked = _trees(split.training[: len(live)][live.columns], live)
            yield {
                "kind": kind,
                "skewd": report.auc - 0.5,
                "skewd_named": column in list(report.importance)[:3],
                "lightgbm": auc - 0.5,
                "lightgbm_named": column in ranked[:3],
            }


def _trees(training: pd.DataFrame, live: pd.DataFrame) -> tuple[float, list[str]]:
    """Fitted on every other row and scored on the rest; with the columns by gain."""
    rows = pd.concat([training, live], ignore_index=True)
    rows = rows.astype(dict.fromkeys(rows.select_dtypes(exclude="number"), "category"))
    rows.columns = range(rows.shape[1])  # LightGBM refuses some characters in names
    is_live = np.arange(len(rows)) >= len(training)
    model = lightgbm.train(_TREES, lightgbm.Dataset(rows[::2], is_live[::2]), num_boost_round=100)
    scores, is_live = model.predict(rows[1::2]), is_live[1::2]
    ranked = live.columns[np.argsort(-model.feature_importance("gain"))]
    return rank_auc(scores[is_live], scores[~is_live]), list(ranked)
