"""Rows scored by a known model, and baselines of them."""

from functools import cache

import numpy as np
import pandas as pd
from scipy.special import expit

from monitor.api import Baseline


def served(rows, seed=0):
    """`strong` decides most, `weak` and `region` a little, and `idle` nothing."""
    random = np.random.default_rng(seed)
    frame = pd.DataFrame({name: random.normal(size=rows) for name in ("strong", "weak", "idle")})
    frame = scored(frame.assign(region=random.choice(["north", "south"], rows)))
    return frame.assign(label=(random.random(rows) < frame["score"]).astype(int))


def scored(frame):
    """Like LightGBM, the model reads a null as 0."""
    known = frame.fillna({"strong": 0, "weak": 0})
    odds = 2 * known["strong"] + 0.5 * known["weak"] + 0.3 * (known["region"] == "north") - 1
    return frame.assign(score=expit(odds))


@cache
def baseline():
    return Baseline.fit(served(12_000), prediction="score", label="label", segment_by="region")
