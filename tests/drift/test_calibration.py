"""The verdict where the baseline has times."""

import numpy as np
import pandas as pd
import pytest

from benchmarks.accuracy import faults
from benchmarks.accuracy.data import independent
from monitor import Baseline
from monitor.drift.judge import Judge
from monitor.drift.rules import Rules
from monitor.durations import DAY_MS, HOUR_MS, MINUTE_MS
from tests.support.verdicts import LIVE_START, days, flagged, reports, scores, share_flagged


def describe(baseline, size_ms):
    return Judge(baseline, Rules()).calibration(size_ms)


@pytest.fixture(scope="module")
def training():
    return days(56)


@pytest.fixture(scope="module")
def baseline(training):
    return Baseline.fit(training)


@pytest.fixture(scope="module")
def live():
    return days(7, LIVE_START, seed=1)


@pytest.mark.parametrize("window", ["3h", "6h", "24h", "7d", "500"])
def test_cycles_and_ordinary_drift_are_no_skew(baseline, live, window):
    windows = [w for w in reports(baseline, live, window) if w.features]
    assert share_flagged(windows) == 0
    assert all(window.calibrated for window in windows)


def test_without_times_they_are(training, live):
    windows = reports(Baseline.fit(training, time_column="none", exclude="time"), live, "6h")
    assert {"daily", "weekly", "weather"} <= set().union(*flagged(windows))


def test_a_cycle_raises_no_threshold_so_the_wrong_hours_are_skew(training, live):
    baseline = Baseline.fit(training, timezone="Africa/Abidjan")  # UTC all year
    thresholds = describe(baseline, 6 * HOUR_MS).thresholds
    assert thresholds["daily"] == thresholds["weekly"] == 0.2 < thresholds["weather"]
    assert share_flagged(reports(baseline, live.assign(daily=-live.daily), "6h"), "daily") == 1
    assert (
        share_flagged(reports(baseline, live.assign(weekly=2 - live.weekly), "6h"), "weekly") == 1
    )


def test_summer_time_is_no_skew_where_no_zone_was_given(training, live):
    baseline = Baseline.fit(training.assign(hour=training.time.dt.hour))
    summer = live.assign(hour=live.time.dt.hour, time=live.time - pd.Timedelta("1h"))
    assert share_flagged(reports(baseline, summer, "3h"), "hour") == 0


def test_a_day_of_the_week_stays_under_its_threshold(training, live):
    baseline = Baseline.fit(training.assign(x=training.time.dt.day_of_week))
    own = scores(reports(baseline, live.assign(x=live.time.dt.day_of_week), "24h"), "x")
    assert all(1 < score.psi < score.threshold for score in own)


def test_a_feed_that_starts_late_is_compared_with_its_own_hours(baseline, live):
    [window] = reports(baseline, live[live.time.between("2024-06-03 15:00Z", "2024-06-04")], "24h")
    assert flagged([window]) == [set()]


def test_windows_shorter_than_training_can_measure_are_quiet_and_not_blind(baseline):
    live = days(0.25, LIVE_START, per_hour=6000, seed=1)
    assert share_flagged(reports(baseline, live, "5m")) == 0
    assert (
        share_flagged(reports(baseline, live.assign(steady=live.steady + 1), "5m"), "steady") == 1
    )


def test_what_happens_every_monday_is_ordinary(training, live):
    def busy_mondays(table):
        return table.assign(steady=table.steady + 1.5 * (table.time.dt.day_of_week == 0))

    windows = reports(Baseline.fit(busy_mondays(training)), busy_mondays(live), "24h")
    assert share_flagged(windows, "steady") == 0


@pytest.mark.parametrize("fault", [faults.shifted(1), faults.scaled(3), faults.nulled(0.3)])
def test_one_storm_in_training_hides_no_fault(training, live, fault):
    storm = training.time.between("2024-01-20", "2024-01-24")
    stormy = training.assign(steady=training.steady + 4 * storm)
    stormy.loc[storm & (stormy.kind < "d"), "steady"] = np.nan
    windows = reports(Baseline.fit(stormy), faults.broken(live, "steady", fault), "6h")
    assert share_flagged(windows, "steady") == 1


@pytest.mark.parametrize("share", [0.1, 0.01])
def test_a_thin_sample_hides_no_fault(training, live, share):
    baseline = Baseline.fit(training.sample(frac=share, random_state=0))
    assert share_flagged(reports(baseline, live, "6h"), "steady") == 0
    shifted = faults.broken(live, "steady", faults.shifted(1.2))
    assert share_flagged(reports(baseline, shifted, "6h"), "steady") >= 0.95


@pytest.mark.parametrize(
    ("fault", "words"),
    [
        (faults.defaulted(0.3), "are exactly 0"),
        (faults.nulled(0.3), "% missing"),
        (lambda values: values.mask(np.arange(len(values)) % 4 == 0, 99), "are exactly 99"),
    ],
)
def test_a_raised_threshold_hides_no_broken_values(baseline, live, fault, words):
    own = scores(reports(baseline, faults.broken(live, "weather", fault), "24h"), "weather")
    assert all(score.skewed and score.psi >= score.threshold for score in own)
    assert all(words in score.finding for score in own)


@pytest.mark.parametrize("size_ms", [5 * MINUTE_MS, HOUR_MS, DAY_MS])
def test_noise_in_training_raises_no_threshold(training, size_ms):
    baseline = Baseline.fit(
        independent(20_000, seed=0).assign(time=training.time[::4][:20_000].array)
    )
    assert np.quantile(list(describe(baseline, size_ms).thresholds.values()), 0.9) == 0.2


def test_a_users_threshold_is_never_raised(baseline, live):
    own = scores(reports(baseline, live, "24h", thresholds={"weather": 0.05}), "weather")
    assert {score.threshold for score in own} == {0.05}
    assert any(score.skewed for score in own)


def test_a_month_is_compared_with_all_of_training(baseline):
    [window] = reports(baseline, days(20, LIVE_START, seed=1), "month")
    overall = baseline.schema.bin_counts(baseline.counts.sum(axis=0)) / baseline.rows
    assert np.concatenate([score.expected for score in window.features]) == pytest.approx(overall)
    assert not window.calibrated


def test_it_says_what_it_learned_and_why_not(training, baseline):
    assert describe(baseline, DAY_MS).note == "calibrated on the training period's 24h windows"
    assert "the shortest that the baseline can measure" in describe(baseline, 5 * MINUTE_MS).note
    for own, size_ms, words in [
        (baseline, 30 * DAY_MS, "too short for 30d windows"),
        (Baseline.fit(training[:1000]), HOUR_MS, "too short for 1h windows"),
        (Baseline.fit(training.drop(columns="time")), HOUR_MS, "no time column"),
    ]:
        learned = describe(own, size_ms)
        assert not learned.calibrated
        assert words in learned.note
        assert set(learned.thresholds.values()) == {0.2}


def test_bare_dates_calibrate_days(training, live):
    baseline = Baseline.fit(training.assign(time=training.time.dt.floor("D")))
    assert share_flagged(reports(baseline, live, "24h")) == 0
    assert (
        share_flagged(reports(baseline, live.assign(steady=live.steady + 1), "24h"), "steady") == 1
    )
