"""Made-up traffic with a known rhythm, and what the judge and the classifier say of it."""

import numpy as np
import pandas as pd
import pyarrow as pa

from monitor.drift.classifier.online import DomainClassifier
from monitor.drift.rules import Rules
from monitor.features.coder import Coder
from monitor.offline.replay.request import Request
from monitor.tables.rows import batch_of

TRAINING_START, LIVE_START = "2024-01-01", "2024-06-03"  # Mondays


def days(count, start=TRAINING_START, per_hour=60, seed=0):
    """`steady` never moves, `daily` follows the clock, `weekly` is higher at weekends, and
    `weather` has a level of its own each day."""
    random, rows = np.random.default_rng(seed), round(count * 24 * per_hour)
    hours = np.sort(random.uniform(0, count * 24, rows))
    times = pd.Timestamp(start, tz="UTC") + pd.to_timedelta((hours * 3.6e6).astype(int), "ms")
    levels = random.normal(0, 0.4, int(count) + 1)
    return pd.DataFrame(
        {
            "time": times,
            "steady": random.normal(size=rows),
            "daily": random.normal(2 * np.sin(2 * np.pi * times.hour / 24)),
            "weekly": random.normal(2 * (times.day_of_week >= 5)),
            "weather": random.normal(levels[(hours // 24).astype(int)]),
            "kind": random.choice(list("abcd"), rows),
        }
    )


def related(rows, seed=0):
    """`a`, `b`, `c` and `size` go together; `alone` goes with nothing."""
    random = np.random.default_rng(seed)
    common = random.normal(size=rows)
    a, b, c = common + 0.4 * random.normal(size=(3, rows))
    size = np.where(common > 0.5, "large", "small")
    return pd.DataFrame({"a": a, "b": b, "c": c, "alone": random.normal(size=rows), "size": size})


def reports(baseline, live, window, **rules):
    time_column = "time" if "time" in live else None
    results = Request(baseline, window, time_column=time_column, rules=Rules(**rules)).replay(live)
    return list(results)


def scores(windows, name):
    return [score for window in windows for score in window.features if score.name == name]


def flagged(windows):
    return [{score.name for score in window.features if score.skewed} for window in windows]


def share_flagged(windows, name=None):
    return np.mean([name in names if name else bool(names) for names in flagged(windows)])


def codes_of(baseline, live):
    return Coder(baseline.schema).codes(batch_of(pa.table(live), baseline.schema))


def taught(baseline, live, pane_rows=1000, adversary=None, **rules):
    """An adversary that has learned these rows, without their times."""
    adversary, codes = (
        adversary or DomainClassifier(baseline, Rules(**rules)),
        codes_of(baseline, live),
    )
    for start in range(0, len(codes), pane_rows):
        adversary.learn(codes[start : start + pane_rows], None, None)
    return adversary
