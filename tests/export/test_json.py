import json

import numpy as np
import pytest

from monitor import detect_skew
from monitor.drift.report import PredictionReport, SegmentScore, ranked
from monitor.export.json import print_json, window_json
from tests.support.reports import AWKWARD, adversary, broken, feature, quality, shifted, window


@pytest.mark.parametrize(
    ("report", "status", "is_broken"),
    [
        (window(feature(), classifier=adversary(0.5)), "ok", False),
        (window(feature(), shifted()), "skewed", False),
        (window(feature(), classifier=adversary(0.9, broken=True)), "skewed", True),
        (window(feature(), segments=(SegmentScore("EU", 100, (broken(),)),)), "skewed", True),
        (window(), "too_few_events", False),
    ],
)
def test_verdict(report, status, is_broken):
    line = window_json(report)
    assert (line["status"], line["broken"]) == (status, is_broken)


def test_breaks_impact_and_quality():
    score = broken(impact=np.float64(0.25), distances={"l_infinity": np.float64(0.2)})
    report = window(score, prediction=PredictionReport(0.2, None), quality=quality(estimated=None))
    line = json.loads(json.dumps(window_json(report)))
    assert (
        line["features"]["income"].items()
        >= {
            "broken": True,
            "kind": "scale",
            "since": "2013-04-01T00:05:00Z",
            "impact": 0.25,
            "distances": {"l_infinity": 0.2},
        }.items()
    )
    assert line["prediction"] == {"mean": 0.2, "positive_rate": None}
    assert (line["quality"]["measured"]["auc"], line["quality"]["estimated"]) == (0.9, None)


def test_a_line_holds_what_it_takes_to_recompute_the_psi(capsys):
    print_json([window(shifted(AWKWARD), classifier=adversary(0.9)), window(hour=1)])
    scored, short = map(json.loads, capsys.readouterr().out.splitlines())
    score = scored["features"][AWKWARD]
    live = [count / scored["events"] for count in score["counts"]]
    assert score["psi"] == pytest.approx(detect_skew({0: score["expected"]}, {0: live})[0]["psi"])
    assert len(score["bins"]) == len(live)
    assert (scored["start"], scored["end"]) == ("2013-04-01T00:00:00Z", "2013-04-01T01:00:00Z")
    assert (scored["status"], scored["baseline"]) == ("skewed", "9f2c41d0")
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
        broken("nulls"),
    ]
    assert [f.name for f in ranked(features)] == ["nulls", "drifted", "near", "stormy", "calm"]
