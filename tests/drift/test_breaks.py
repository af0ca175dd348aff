"""Broken: unlike every known window. `python -m benchmarks.accuracy` has the goals in full."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pytest

from benchmarks.accuracy import breaks, faults
from monitor import Baseline
from monitor.drift.judge import Judge
from monitor.drift.rules import Rules
from monitor.durations import HOUR_MS
from tests.support.verdicts import LIVE_START, days, reports, scores

START = pd.Timestamp(LIVE_START, tz="UTC")


def traffic(count, *args, **options):
    """`price` is never near zero, and `twin` goes with `steady`."""
    table = days(count, *args, **options)
    noise = np.random.default_rng(len(table)).normal(0, 0.5, (2, len(table)))
    return table.assign(price=np.exp(3 + noise[0]), twin=table.steady + noise[1])


@pytest.fixture(scope="module")
def baseline():
    return Baseline.fit(traffic(42))


@pytest.fixture(scope="module")
def live():
    return traffic(4, LIVE_START, per_hour=100, seed=1)


def between(table, column, fault, first_hour, last_hour=10_000):
    hours = (table.time - START) / pd.Timedelta("1h")
    during = hours.between(first_hour, last_hour, "left")
    return table.assign(**{column: table[column].mask(during, fault(table[column]))})


def marks(windows, name):
    """A letter for each window: B for broken, s for only skewed."""
    return "".join("B" if s.broken else "s" if s.skewed else "." for s in scores(windows, name))


@pytest.mark.parametrize(
    ("column", "fault", "kind"),
    [
        ("price", faults.scaled(100), "scale"),
        ("price", faults.scaled(1.6), "scale"),
        ("price", faults.nulled(0.3), "missing"),
        ("weather", faults.defaulted(0.3), "flood"),
        ("daily", faults.imputed(0.3), "flood"),
        ("weekly", faults.stuck, "flood"),
        ("kind", faults.renamed, "categories"),
    ],
)
def test_a_fault_is_a_break_while_it_lasts_and_no_longer(baseline, live, column, fault, kind):
    windows = reports(baseline, between(live, column, fault, 24, 42), "6h")
    assert marks(windows, column) == "....BBB........."
    assert [window.broken for window in windows].count(True) == 3
    for score in scores(windows, column)[4:7]:
        assert (score.kind, score.since_ms) == (kind, windows[4].start_ms)
        assert score.finding.endswith(", since 4 Jun 00:00 UTC")


def test_a_fault_from_the_first_event_is_a_break(baseline, live):
    assert marks(reports(baseline, live.assign(price=live.price * 1.6), "6h"), "price")[0] == "B"


@pytest.mark.parametrize("hour", [25, 27, 28.5])
def test_the_window_that_a_fault_begins_in_does_not_excuse_it(baseline, live, hour):
    windows = reports(baseline, between(live, "price", faults.scaled(1.6), hour, 48), "6h")
    assert marks(windows, "price")[5:] == "BBB........"


@pytest.mark.parametrize(
    ("window", "accept_after_h", "expected"),
    [("6h", 24, "..BBBBssssss...."), ("6h", 48, "..BBBBBBBBss...."), ("12h", 1, ".BBBBs..")],
)
def test_a_change_that_lasts_becomes_normal_and_its_end_is_no_break(
    baseline, live, window, accept_after_h, expected
):
    changed = between(live, "price", faults.scaled(100), 12, 72)
    windows = reports(baseline, changed, window, accept_after_ms=accept_after_h * HOUR_MS)
    assert marks(windows, "price") == expected
    assert {s.since_ms for s in scores(windows, "price") if s.skewed} == {
        (START + pd.Timedelta("12h")).value // 10**6
    }


def test_a_fault_that_comes_back_is_a_break_again(baseline, live):
    for hour in 6, 24, 42, 60, 78:
        live = between(live, "price", faults.nulled(0.3), hour, hour + 6)
    assert marks(reports(baseline, live, "6h"), "price") == ".B." * 5 + "."


def test_a_nightly_job_that_training_lacks_breaks_on_three_nights_only(baseline):
    live = traffic(6, LIVE_START, per_hour=100, seed=1)
    nightly = live.assign(price=live.price.mask(live.time.dt.hour < 3))
    assert marks(reports(baseline, nightly, "6h"), "price") == "B..." * 3 + "s..." * 3


def test_a_season_is_skew_and_a_fault_within_it_is_a_break(baseline):
    live = traffic(30, LIVE_START, seed=1)
    season = live.assign(price=live.price * 1.04 ** (live.time - START).dt.days)
    got = marks(
        reports(baseline, between(season, "price", faults.scaled(1.6), 28 * 24), "24h"), "price"
    )
    assert "B" not in got[:28]
    assert got[20:] == "ssssssssBB"


def test_a_storm_resembles_the_storms_of_training(live):
    training = traffic(42)
    stormy = training.time.between("2024-01-20", "2024-01-22")
    baseline = Baseline.fit(training.assign(price=training.price * (1 + 2 * stormy)))
    windows = reports(baseline, between(live, "price", faults.scaled(3), 24, 36), "6h")
    assert marks(windows, "price") == "....ss.........."


def test_with_no_times_only_plain_faults_break_at_first(live):
    baseline = Baseline.fit(traffic(42).drop(columns="time"))
    for fault, first in [
        (faults.nulled(0.3), "B"),
        (faults.defaulted(0.3), "B"),
        (faults.scaled(100), "B"),
        (faults.scaled(1.6), "s"),
    ]:
        assert (
            marks(reports(baseline, faults.broken(live[:600], "price", fault), "6h"), "price")[0]
            == first
        )
    later = between(live, "price", faults.scaled(1.6), 90)
    assert marks(reports(baseline, later, "3h"), "price") == "." * 30 + "BB"


def test_a_baseline_without_sketches_still_sees_breaks(baseline, live):
    old = replace(baseline, sketch=None, history=replace(baseline.history, packed_sketches=None))
    for fault in faults.scaled(100), faults.defaulted(0.3), faults.nulled(0.3):
        windows = reports(old, between(live[:2400], "price", fault, 0, 12), "6h")
        assert marks(windows, "price")[:4] == "BB.."


def test_one_users_burst_is_no_break_and_the_same_values_in_place_of_others_are(baseline, live):
    during = live[live.time.between(START + pd.Timedelta("48h"), START + pd.Timedelta("54h"))]
    user = {"price": 70.0, "steady": 2.0, "twin": -2.0, "kind": "a"}
    burst = during.sample(frac=0.6, random_state=0).assign(**user)
    assert not any(w.broken for w in reports(baseline, pd.concat([live, burst]), "6h"))
    overwritten = pd.concat([live.drop(burst.index), burst])
    assert marks(reports(baseline, overwritten, "6h"), "price") == "........B......."


def test_a_shuffled_column_is_a_break_that_names_the_pair_on_a_stream_that_has_drifted(baseline):
    live = traffic(12, LIVE_START, seed=1)
    drift = 0.1 * (live.time - START).dt.days
    live = live.assign(steady=live.steady + drift, twin=live.twin + drift)
    day = (live.time - START).dt.days
    shuffled = live.groupby(day).twin.transform(faults.shuffled(1))
    live["twin"] = live.twin.mask(day.isin([9, 10]), shuffled)
    windows = reports(baseline, live, "24h")
    assert [window.broken for window in windows] == [False] * 9 + [True, True, False]
    found = windows[10].classifier
    assert (found.broken, set(found.broken_pair)) == (True, {"steady", "twin"})
    assert found.since_ms == windows[9].start_ms


def test_features_that_only_move_together_over_time_are_no_pair_in_short_windows():
    def together(table):
        trend = 2 * np.sin((table.time - START).dt.total_seconds() / 86_400)
        return table.assign(steady=table.steady + trend, price=table.price * np.exp(trend / 2))

    baseline = Baseline.fit(together(traffic(42)), exclude="twin")
    live = together(traffic(0.1, LIVE_START, per_hour=6000, seed=1))
    assert not any(window.broken for window in reports(baseline, live, "5m"))


def test_a_break_in_a_segment_stays_in_it(live):
    baseline = Baseline.fit(traffic(42), segment_by="kind")
    live = between(live, "price", lambda x: x.mask(live.kind == "b", x * 1.6), 48)
    for window in reports(baseline, live, "24h")[2:]:
        assert [(f.feature, f.segment) for f in window.flagged if f.broken] == [("price", "b")]


def test_a_prediction_that_loses_its_positives_is_broken_and_names_its_inputs(live):
    def scored(table):
        return table.assign(p=1 / (1 + np.exp(2 - table.steady - table.weather)))

    baseline = Baseline.fit(scored(traffic(42)), prediction="p")
    lost = scored(between(live, "steady", lambda x: x.mask(x > 0), 48).fillna(-0.5))
    lost = between(lost, "p", lambda p: p.mask(p > 0.3, p / 4), 48)
    windows = reports(baseline, lost, "24h")
    assert marks(windows, "p")[2:] == "BB"
    assert scores(windows, "p")[2].finding.endswith("; steady broke with it")


def test_the_past_is_bounded_and_is_the_same_once_stored(baseline):
    table = traffic(50, LIVE_START, seed=1).rename(columns={"time": breaks.TIME})
    stream = breaks.Stream("", table[:0], table, "6h")
    vars(stream)["baseline"] = baseline
    judge, sizes = Judge(baseline, Rules()), []
    for rows in stream.windows:
        judge.learn(stream.counted(rows))
        sizes.append(len(judge.memory()))
    assert sizes[-1] <= 1.01 * sizes[120]
    replica = Judge(baseline, Rules())
    replica.restore(judge.memory())
    assert replica.memory() == judge.memory()


@pytest.mark.parametrize("stream", breaks.streams(None), ids=lambda stream: stream.name)
def test_ordinary_flights_seldom_break(stream):
    for own in stream, stream.fitted(segment_by="origin"):
        begins, holds = breaks.ordinary(own)
        assert begins <= holds <= 0.05


def test_a_baseline_without_sketches_still_knows_the_storms_of_training():
    stream = breaks.streams(None)[0]
    history = replace(stream.baseline.history, packed_sketches=None)
    vars(stream)["baseline"] = replace(stream.baseline, sketch=None, history=history)
    assert breaks.ordinary(stream) == (0, 0)
