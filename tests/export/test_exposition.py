import re
from dataclasses import replace

import pytest
from prometheus_client.parser import text_string_to_metric_families

from monitor.export.exposition import MOST_SKEW_SENTENCES, Exposition
from monitor.export.metrics import METRICS
from tests.support.programs import program, succeed
from tests.support.reports import (
    AWKWARD,
    broken,
    everything,
    feature,
    model,
    shifted,
    status,
    window,
)


def series(scrape, name, by="feature"):
    families = text_string_to_metric_families(scrape.decode())
    return {s.labels.get(by): s.value for f in families for s in f.samples if s.name == name}


def test_a_full_scrape_has_every_metric_and_passes_promtool():
    scrape = Exposition().scrape(everything())
    assert [metric.name for metric in METRICS if not series(scrape, metric.name)] == []
    succeed(program("prometheus", "promtool"), "check", "metrics", input=scrape.decode())


@pytest.mark.parametrize(
    ("name", "by", "expected"),
    [
        ("skewd_feature_skewed", "feature", {"age": 0, "income": 1, AWKWARD: 1}),
        ("skewd_feature_broken", "feature", {"age": 0, "income": 1, AWKWARD: 0}),
        ("skewd_feature_critical", "feature", {"income": 1}),
        ("skewd_feature_importance", "feature", {"age": 0.25}),
        ("skewd_distance", "distance", {"l_infinity": 0}),
        ("skewd_quality", "source", {"baseline": 0.85, "measured": 0.84, "estimated": 0.85}),
        ("skewd_prediction_positive_ratio", "window", {"1h": 0.12}),
        ("skewd_canary_decided", "model", {"fraud": 1}),
        ("skewd_canary_passed", "model", {"fraud": 0}),
        ("skewd_model_blind", "cause", {"": 0}),
        ("skewd_feature_missing_ratio", "feature", {"age": 0, "income": 0, AWKWARD: 0.31}),
        ("skewd_feature_unseen_ratio", "feature", {AWKWARD: 0.09}),
        ("skewd_feature_out_of_range_ratio", "feature", {"age": 0, "income": 0.375}),
        ("skewd_feature_prediction", "feature", {"income": 1}),
        ("skewd_feature_skew_cause", "cause", {"distribution": 1, "missing": 1}),
        ("skewd_segment_events", "segment", {"EU": 100, "US": 3}),
        ("skewd_adversarial_importance", "feature", {"income": 0.9, "age": 0.1}),
        ("skewd_window_end_timestamp_seconds", "window", {"1h": 1_364_778_000}),
        ("skewd_baseline_info", "calibrated", {"true": 1}),
        ("skewd_events_rejected_total", "reason", {"malformed": 0}),
        ("skewd_consumer_lag_messages", "partition", {"0": 7}),
        ("skewd_status_page_info", "url", {"https://skewd.example": 1}),
    ],
)
def test_values(name, by, expected):
    assert series(Exposition().scrape(everything()), name, by) == expected


def test_psi_keeps_every_digit():
    scrape = Exposition().scrape(status(model(window(shifted()))))
    assert series(scrape, "skewd_psi") == {"income": shifted().psi}


@pytest.mark.parametrize("state", ["too_few_events", "stalled"])
def test_an_unscored_window_has_no_scores_left_over(state):
    exposition = Exposition()
    exposition.scrape(everything())
    scrape = exposition.scrape(status(model(window(state=state))))
    assert b"feature=" not in scrape
    assert b"skewd_adversarial" not in scrape
    states = series(scrape, "skewd_window_state", "state")
    assert (states.pop(state), set(states.values())) == (1, {0})


def test_what_was_scraped_before_never_shows():
    scored = window(feature(), shifted())
    statuses = [
        status(model(scored)),
        status(model(scored, events_total=9999)),
        status(model(scored, labels={"team": "100%"})),
        status(model(scored, name="renamed"), model(scored)),
        status(model(window(shifted("age"), feature("income")))),
        status(model(window(feature("income"), shifted("age")))),
        status(model(replace(scored, name="5m"))),
        status(),
    ]
    exposition = Exposition()
    for each in statuses:
        again, fresh = exposition.scrape(each), Exposition().scrape(each)
        assert again.split(b"# HELP process_")[0] == fresh.split(b"# HELP process_")[0]


def test_routing_labels_are_on_every_series_of_their_model():
    scrape = Exposition().scrape(status(model(window(feature()), labels={"team": "risk"})))
    lines = [line for line in scrape.splitlines() if b'model="fraud"' in line]
    assert len(lines) > 10
    assert all(b'team="risk"' in line for line in lines)


def test_a_sentence_that_keeps_changing_makes_few_series_and_soon_settles():
    said = []
    exposition = Exposition(lambda: 15 * len(said))
    for scrape in range(4 * 60 * 3):
        now = status(model(window(broken(finding=f"wording {scrape}"))))
        said += re.findall(rb"wording (\d+)", exposition.scrape(now))
    assert list(map(int, said[:9])) == [0, 0, 2, 2, 4, 4, 4, 4, 8]
    assert len(set(said)) == 10  # in three hours
    assert b"wording" not in exposition.scrape(status(model(window(feature("income")))))


def test_every_break_has_its_sentence_and_skew_only_a_few():
    features = [kind(f"{kind.__name__}{i}") for kind in (shifted, broken) for i in range(50)]
    said = series(Exposition().scrape(status(model(window(*features)))), "skewd_finding_rank")
    assert [name[:6] for name in said] == ["broken"] * 50 + ["shifte"] * MOST_SKEW_SENTENCES
