"""What is peculiar to the training rows, and to no population, is not skew."""

import numpy as np
import pandas as pd
import pytest

from benchmarks.accuracy import faults
from monitor import Baseline
from monitor.drift.classifier.calibration import calibrate
from tests.support.verdicts import LIVE_START, days, related, reports, taught


def normal(rows, seed=0, deviation=1.0):
    values = np.random.default_rng(seed).normal(0, deviation, (rows, 4))
    return pd.DataFrame(values).add_prefix("x")


def whole(rows, seed=0):
    values = np.random.default_rng(seed).integers(0, [60, 40, 12, 25], (rows, 4))
    return pd.DataFrame(values).add_prefix("x")


def repeated(table, times):
    return table.loc[table.index.repeat(times)].reset_index(drop=True)


def snapshots(table, times):
    table = repeated(table, times)
    return table.assign(spent=np.random.default_rng(times).lognormal(3, 1, len(table)).round(2))


@pytest.mark.parametrize(
    ("training", "live"),
    [
        pytest.param(repeated(normal(2000), 5), normal(4000, 1), id="oversampled"),
        pytest.param(repeated(whole(1000), 10), whole(4000, 1), id="oversampled whole numbers"),
        pytest.param(snapshots(normal(300), 30), snapshots(normal(4000, 1), 1), id="snapshots"),
        pytest.param(snapshots(whole(500), 20), snapshots(whole(4000, 1), 1), id="whole snapshots"),
        pytest.param(related(3000), related(3000).sample(frac=1, random_state=0), id="replayed"),
        pytest.param(normal(9000, 0, 0.3).round(2), normal(4000, 1, 0.3), id="more decimals"),
        pytest.param(normal(9000, 0, 5).round(), normal(4000, 1, 5), id="decimals at all"),
        pytest.param(normal(9000), normal(4000, 1).round(1), id="fewer decimals"),
        pytest.param(normal(20_000).round(2), normal(4000, 1).round(1), id="a decimal less"),
        pytest.param(np.log1p(whole(9000)), np.log1p(whole(4000, 1)).round(4), id="printed"),
    ],
)
def test_the_same_population_is_not_told_apart(training, live):
    report = taught(Baseline.fit(training), live).report()
    assert report.auc < 0.58
    assert not report.skewed


def test_repeated_rows_hide_no_fault():
    baseline = Baseline.fit(repeated(related(2000), 5))
    report = taught(baseline, faults.broken(related(4000, 1), "a", faults.shuffled(1))).report()
    assert report.broken_pair[0] == "a"


def test_one_fraction_among_whole_numbers_stands_out():
    live = faults.broken(whole(4000, 1), "x0", faults.imputed(0.3))
    assert taught(Baseline.fit(whole(9000)), live).report().auc > 0.62


def test_entities_are_stored_and_a_catalogue_has_none(tmp_path):
    Baseline.fit(snapshots(normal(300), 30)).save(tmp_path / "m.skewd")
    baseline = Baseline.load(tmp_path / "m.skewd")
    assert np.unique(baseline.reference.entities, return_counts=True)[1].tolist() == [30] * 300
    assert Baseline.fit(repeated(normal(40), 200)).reference.entities is None
    assert Baseline.fit(normal(5000)).reference.entities is None


@pytest.mark.parametrize(
    "calendar",
    [
        pytest.param(lambda time: time.dt.day_name(), id="weekday"),
        pytest.param(lambda time: time.dt.day, id="day of the month"),
        pytest.param(lambda time: np.sin(time.dt.day_of_year**2).round(2), id="a daily rate"),
    ],
)
def test_a_feature_of_the_calendar_hides_no_fault_in_the_others(calendar):
    training, live = (
        table[["time", "steady", "kind"]].assign(dated=calendar(table.time))
        for table in (days(56, per_hour=20), days(4, LIVE_START, seed=1))
    )
    baseline = Baseline.fit(training)
    calibration = calibrate(baseline, np.arange(3))
    assert [baseline.schema.names[i] for i in calibration.left_out] == ["dated"]
    assert calibration.threshold < 0.62
    assert not reports(baseline, live, "24h")[-1].classifier.skewed
    assert reports(baseline, live.assign(steady=live.steady + 0.7), "24h")[-1].classifier.skewed
