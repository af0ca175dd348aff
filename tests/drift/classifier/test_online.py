import tracemalloc

import numpy as np
import pandas as pd
import pytest

from benchmarks.accuracy import faults
from benchmarks.accuracy.alarms import replay
from benchmarks.accuracy.data import flights
from monitor import Baseline
from monitor.drift.classifier.encoding import Encoding
from monitor.drift.classifier.learner import HORIZON_ROWS
from monitor.drift.classifier.online import DomainClassifier
from monitor.drift.rules import Rules
from monitor.features.schema import Numeric
from monitor.offline.replay.request import Request
from monitor.windows.timeline import RELEARN_ROWS
from tests.support.verdicts import LIVE_START, codes_of, days, related, reports, taught


@pytest.fixture(scope="module")
def baseline():
    return Baseline.fit(related(5000))


def last(windows):
    return list(windows)[-1].classifier


def broken(column, fault, rows=5000):
    return faults.broken(related(rows, seed=1), column, fault)


@pytest.mark.parametrize("pane_rows", [1, 37, 1000])
def test_the_first_report_comes_within_a_thousand_rows(baseline, pane_rows):
    assert taught(baseline, related(300, seed=1), pane_rows).report() is None
    assert not taught(baseline, related(1000, seed=1), pane_rows).report().skewed
    assert taught(baseline, broken("a", faults.shuffled(1), 1000), pane_rows).report().skewed


def test_the_auc_does_not_creep_as_the_reference_rows_come_round_again(baseline):
    adversary = DomainClassifier(baseline, Rules())
    found = [taught(baseline, related(5000, s), 1000, adversary).report() for s in range(1, 21)]
    assert np.mean([report.auc for report in found]) == pytest.approx(0.5, abs=0.02)
    assert not any(report.skewed for report in found)


@pytest.mark.parametrize("fault", [faults.shifted(0.5), faults.spread(2), faults.nulled(0.3)])
@pytest.mark.parametrize("column", ["a", "alone"])
def test_it_names_the_broken_feature(baseline, column, fault):
    report = taught(baseline, broken(column, fault)).report()
    assert report.skewed
    assert next(iter(report.importance)) == column
    assert sum(report.importance.values()) == pytest.approx(1)


@pytest.mark.parametrize("column", ["a", "size"])
def test_it_sees_a_broken_join(baseline, column):
    report = taught(baseline, broken(column, faults.shuffled(1))).report()
    assert report.auc > 0.7
    assert report.broken_pair[0] == next(iter(report.importance)) == column
    assert report.reason == "{} no longer agrees with {}".format(*report.broken_pair)


def test_a_shift_is_not_called_a_broken_join(baseline):
    assert taught(baseline, broken("a", faults.shifted(0.5))).report().broken_pair is None


def test_an_ignored_feature_is_not_seen(baseline):
    report = taught(baseline, broken("a", faults.shifted(3)), ignore=frozenset("a")).report()
    assert not report.skewed
    assert "a" not in report.importance


def test_the_auc_clears_within_two_horizons(baseline):
    adversary = taught(baseline, broken("a", faults.shifted(3)))
    assert adversary.report().auc > 0.95
    report = taught(baseline, related(2 * HORIZON_ROWS, seed=2), adversary=adversary).report()
    assert report.auc == pytest.approx(0.5, abs=0.03)


def test_the_same_rows_give_the_same_report(baseline):
    live = broken("a", faults.shifted(0.2))
    assert taught(baseline, live).report() == taught(baseline, live).report()


@pytest.mark.parametrize("clean_rows", [0, 1000, 4000])
@pytest.mark.parametrize("fault", [faults.shifted(0.2), faults.shuffled(0.5), faults.scaled(9)])
def test_a_restart_relearns_the_auc(baseline, fault, clean_rows):
    live = pd.concat([broken("a", fault, 16_000), related(clean_rows, seed=2)])
    restarted = taught(baseline, live[-RELEARN_ROWS:]).report()
    assert restarted.auc == pytest.approx(taught(baseline, live).report().auc, abs=0.05)


@pytest.mark.parametrize("rows", [30, 100, 500])
def test_a_tiny_baseline_is_quiet_and_still_sees_a_gross_fault(rows):
    baseline = Baseline.fit(related(rows))
    assert not taught(baseline, related(5000, seed=1)).report().skewed
    assert taught(baseline, broken("a", faults.nulled(1))).report().skewed


def test_a_baseline_too_small_to_split_gives_no_report():
    assert taught(Baseline.fit(related(10)), related(2000, seed=1)).report() is None


@pytest.mark.parametrize("column", ["a", "size"])
def test_one_feature(column):
    baseline = Baseline.fit(related(5000)[[column]])
    assert not taught(baseline, related(3000, seed=1)).report().skewed
    assert taught(baseline, broken(column, faults.nulled(0.5))).report().importance == {column: 1}


def test_a_constant_feature():
    rows = pd.DataFrame({"x": np.full(2000, 7)})
    assert taught(Baseline.fit(rows), rows).report().auc == 0.5


def test_a_thousand_features():
    values = np.random.default_rng(0).normal(size=(8000, 1000))
    rows = pd.DataFrame(values).add_prefix("x")
    baseline, live = Baseline.fit(rows[:5000]), rows[5000:]
    assert taught(baseline, live[:1500]).report().auc == pytest.approx(0.5, abs=0.05)
    report = taught(baseline, faults.broken(live, "x617", faults.shifted(1))).report()
    assert report.skewed
    assert next(iter(report.importance)) == "x617"


def test_reference_rows_come_from_the_same_hours():
    training = days(56).drop(columns="weather")
    baseline, live = Baseline.fit(training), days(2, LIVE_START, per_hour=500, seed=1)
    evening = live[live.time.dt.hour.between(15, 20)]
    matched = last(Request(baseline, "1h").replay(evening))
    assert matched.auc == pytest.approx(0.5, abs=0.05)
    assert taught(baseline, evening).report().auc > 0.7


@pytest.mark.parametrize("hours_off", [0, 1])
def test_an_hour_of_day_feature_raises_no_alarm_and_hides_no_fault(hours_off):
    training = days(56).drop(columns="weather")
    baseline = Baseline.fit(training.assign(hour=training.time.dt.hour))
    live = days(0.01, f"{LIVE_START} 09:10", per_hour=20_000, seed=1)
    live["hour"] = live.time.dt.hour + hours_off  # summer time, and no zone was given
    ordinary = last(Request(baseline, "30s").replay(live))
    broken = last(Request(baseline, "30s").replay(live.assign(steady=live.steady + 1)))
    assert not ordinary.skewed
    assert broken.skewed or hours_off


def test_times_alone_raise_no_threshold():
    training, live = days(56), days(3, LIVE_START, seed=1)
    baseline = Baseline.fit(training[["time", "steady", "kind"]])
    report = last(Request(baseline, "6h").replay(live))
    assert report.threshold == 0.6


def test_thirty_second_panes_agree_with_six_hour_ones():
    split = flights(1)
    live = split.live[:7000]
    adversary, codes = DomainClassifier(split.baseline, Rules()), codes_of(split.baseline, live)
    for row, time_ms in zip(codes, live.timestamp.astype("int64").tolist(), strict=True):
        adversary.learn(row[None], time_ms, time_ms + 30_000)
    fine, coarse = adversary.report(), last(replay(split, live, "6h"))
    assert fine.auc == pytest.approx(coarse.auc, abs=0.05)
    assert not fine.skewed


def test_ordinary_drift_raises_the_threshold():
    split = flights(1)
    report = last(replay(split, split.live[-5000:], "24h"))
    assert 0.6 < report.auc < report.threshold
    assert "ordinary range" in report.reason


def timed(table, start, every):
    return table.assign(time=pd.date_range(start, periods=len(table), freq=every, tz="UTC"))


@pytest.mark.parametrize(
    "between",
    [related(0), related(29 * 12, seed=3)],
    ids=["silence", "a trickle"],
)
def test_evidence_ages(baseline, between):
    live = [
        timed(broken("a", faults.shuffled(1), 3000), "2024-01-01", "1s"),
        timed(between, "2024-01-01 02:00", "2h"),
        timed(related(150, seed=2), "2024-01-31", "1s"),
    ]
    first, *_, after = reports(baseline, pd.concat(live), "1h")
    assert first.classifier.skewed
    assert first.classifier.span_ms == (first.start_ms, first.end_ms)
    assert (after.state, after.classifier) == ("scored", None)


def test_memory_is_linear_in_the_number_of_features():
    peaks = []
    for features in 500, 1500:
        numbers = [Numeric(str(i), ("any",), (0.0,), (0, 0), (0.0,)) for i in range(features)]
        codes = np.random.default_rng(0).integers(2, 66, (300, features), np.uint8)
        tracemalloc.start()
        Encoding(numbers, codes)
        peaks.append(tracemalloc.get_traced_memory()[1])
        tracemalloc.stop()
    assert peaks[1] < 3 * peaks[0]
