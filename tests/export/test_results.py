import json

import pytest

from monitor import detect_skew
from monitor.drift.report import SegmentScore
from monitor.export.json import print_json, ranked, verdict
from tests.support.reports import AWKWARD, adversary, feature, shifted, window


@pytest.mark.parametrize(
    ("report", "classifier", "expected"),
    [
        (window(feature()), None, "ok"),
        (window(feature()), adversary(0.5), "ok"),
        (window(feature(), shifted()), None, "skewed"),
        (window(feature()), adversary(0.9), "skewed"),
        (window(feature(), segments=(SegmentScore("EU", 100, (shifted(),)),)), None, "skewed"),
        (window(), adversary(0.9), "too_few_events"),
    ],
)
def test_verdict(report, classifier, expected):
    assert verdict(report, classifier) == expected


def test_a_line_holds_what_it_takes_to_recompute_the_psi(capsys):
    print_json([(window(shifted(AWKWARD)), adversary(0.9)), (window(hour=1), adversary())], "abc")
    scored, short = map(json.loads, capsys.readouterr().out.splitlines())
    score = scored["features"][AWKWARD]
    live = [count / scored["events"] for count in score["counts"]]
    assert score["psi"] == pytest.approx(detect_skew({0: score["expected"]}, {0: live})[0]["psi"])
    assert len(score["bins"]) == len(live)
    assert (scored["start"], scored["end"]) == ("2013-04-01T00:00:00Z", "2013-04-01T01:00:00Z")
    assert (scored["status"], scored["baseline"]) == ("skewed", "abc")
    assert scored["adversarial"]["importance"] == {"income": 0.9, "age": 0.1}
    assert (short["status"], short["features"], short["adversarial"]) == (
        "too_few_events",
        {},
        None,
    )


def test_ranking_puts_what_pages_first_and_respects_thresholds():
    features = [
        feature("calm", psi=0.01),
        feature("stormy", psi=3.0, threshold=10.0),
        feature("near", psi=0.19),
        shifted("drifted", psi=5.0),
        shifted("nulls", cause="missing"),
    ]
    assert [f.name for f in ranked(features)] == ["nulls", "drifted", "near", "stormy", "calm"]
