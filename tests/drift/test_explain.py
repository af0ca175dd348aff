import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from monitor.drift.explain import diagnose, percent
from monitor.drift.report import SegmentScore
from monitor.engine import with_classifier
from tests.support.reports import adversary, feature, shifted, window

AIRPORTS = {"bins": ("EWR", "JFK", "LGA", "unseen", "missing", "invalid"), "unseen_ratio": 0.0}
THIRDS = [0.3, 0.35, 0.35, 0, 0, 0]


@pytest.mark.parametrize(
    ("score", "sentence"),
    [
        (feature("x", (20, 20, 20, 9, 31, 0)), "31% missing, none in training"),
        (feature("x", (0, 0, 0, 0, 0, 50)), "100% invalid, none in training"),
        (feature("x", (50, 50, 0, 0), [0.4, 0.4, 0.2, 0]), "none missing, 20% in training"),
        (feature("x", (5, 10, 40, 45, 0, 0)), "values run higher than in training"),
        (feature("x", (45, 40, 10, 5, 0, 0)), "values run lower than in training"),
        (feature("x", (45, 5, 5, 45, 0, 0)), "values are more spread out than in training"),
        (feature("x", (5, 45, 45, 5, 0, 0)), "values are less spread out than in training"),
        (feature("x", (15, 55, 15, 15, 0, 0)), "55% in “1 to 2”, 25% in training"),
        (
            feature("x", (0, 0, 0, 100, 0, 0), above_range_ratio=0.97),
            "97% of values are above the range seen in training",
        ),
        (
            feature("x", (0, 35, 35, 30, 0, 0), THIRDS, **AIRPORTS | {"unseen_ratio": 0.3}),
            "30% are categories never seen in training, and “EWR” is gone",
        ),
        (feature("x", (0, 50, 50, 0, 0, 0), THIRDS, **AIRPORTS), "“EWR” is gone, 30% in training"),
        (feature("x", (80, 10, 10, 0, 0, 0), THIRDS, **AIRPORTS), "80% are “EWR”, 30% in training"),
    ],
)
def test_sentences(score, sentence):
    assert diagnose(score) == sentence


def findings(report, classifier):
    return with_classifier(report, classifier).findings


@settings(derandomize=True, deadline=None, max_examples=300)
@given(st.data(), st.integers(3, 8), st.booleans())
def test_any_counts_get_a_sentence(data, bins, categorical):
    counts = st.lists(st.integers(0, 3), min_size=bins, max_size=bins).filter(any)
    before = data.draw(counts)
    kind = {"unseen_ratio": 0.0} if categorical else {}
    score = feature("x", data.draw(counts), [n / sum(before) for n in before], **kind)
    assert "training" in diagnose(score)
    assert "nan" not in diagnose(score)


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
