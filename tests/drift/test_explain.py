import numpy as np
import pandas as pd
import pytest

from monitor import Baseline
from monitor.drift.explain import percent
from monitor.drift.report import SegmentScore
from monitor.engine import with_classifier
from tests.support.reports import adversary, feature, shifted, window

ROWS = 4000
THIRD = np.arange(ROWS) % 10 < 3


def table(seed):
    random = np.random.default_rng(seed)
    return pd.DataFrame(
        {
            "price": random.lognormal(3, 0.5, ROWS),
            "score": random.normal(size=ROWS),
            "gaps": np.where(THIRD, np.nan, random.normal(size=ROWS)),
            "airport": np.resize(["EWR"] * 3 + ["JFK"] * 4 + ["LGA"] * 3, ROWS),
        }
    )


@pytest.fixture(scope="module")
def baseline():
    return Baseline.fit(table(0))


@pytest.mark.parametrize(
    ("name", "fault", "kind", "sentence"),
    [
        ("price", lambda x: x.mask(THIRD), "missing", "30% missing, none in training"),
        ("price", lambda x: x * np.inf, "invalid", "100% invalid, none in training"),
        ("price", lambda x: x * 100, "scale", "about 100 times larger than in training"),
        ("price", lambda x: x / 1.6, "scale", "about 1.6 times smaller than in training"),
        ("price", lambda x: x.mask(THIRD, 0), "flood", "30% are exactly 0, none in training"),
        ("price", lambda x: x.mask(THIRD, -999), "flood", "30% are exactly -999"),
        ("price", lambda x: x * 0 + 21.5, "flood", "100% are exactly 21.5"),
        ("score", lambda x: x + 9, "range", "100% of values are above the baseline's range"),
        ("score", lambda x: x + 0.7, "shape", "values run higher than in training"),
        ("score", lambda x: x - 0.7, "shape", "values run lower than in training"),
        ("gaps", lambda x: x.bfill(), "shape", "none missing, 30% in training"),
        (
            "airport",
            lambda x: x.replace("EWR", "KEWR"),
            "categories",
            "30% are categories that the baseline never saw, and “EWR” is gone",
        ),
        (
            "airport",
            lambda x: x.mask(x == "EWR", np.resize(["JFK", "LGA", "JFK", "LGA"], ROWS + 1)[1:]),
            "categories",
            "“EWR” is gone, 30% in training",
        ),
        ("airport", lambda x: x.str[:0] + "EWR", "flood", "100% are “EWR”, 30% in training"),
    ],
)
def test_each_change_has_its_kind_and_sentence(baseline, name, fault, kind, sentence):
    live = table(1)
    report = baseline.score(live.assign(**{name: fault(live[name])}))
    [score] = [score for score in report.features if score.skewed]
    assert (score.name, score.kind, score.finding) == (name, kind, sentence)


def findings(report, classifier):
    return with_classifier(report, classifier).findings


def test_a_broken_join_is_told_apart_from_drift():
    broken = adversary(0.9, broken_pair=("air_time", "distance"))
    assert findings(window(feature()), broken) == [
        "each feature looks normal, but air_time no longer agrees with distance"
    ]
    assert findings(window(shifted()), adversary(0.9))[1:] == [
        "whole rows differ from training, mostly in income"
    ]


def test_a_segment_is_named_only_for_what_the_whole_does_not_show():
    segment = SegmentScore("EU", 100, (shifted("age"), shifted("income")))
    lines = findings(window(feature("age"), shifted("income"), segments=(segment,)), None)
    assert [line.split(":")[0] for line in lines] == ["income", "age in EU"]


def test_percentages_never_round_to_all_or_nothing():
    shares = (0, 0.0004, 0.012, 0.0996, 0.996, 1)
    assert [*map(percent, shares)] == ["none", "under 0.1%", "1.2%", "10%", "over 99%", "100%"]
