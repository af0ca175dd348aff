import json
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from sklearn import metrics

from monitor import Baseline, replay
from monitor.drift.quality import with_quality
from monitor.features.task import OUTCOMES
from monitor.windows.timeline import Window
from tests.support.models import baseline, scored, served
from tests.support.reports import window as report_of


def mixed_up(rows, share, seed=0):
    """The features and scores stay, and some of the outcomes no longer follow them."""
    labels = rows["label"].to_numpy(copy=True)
    np.random.default_rng(seed).shuffle(labels[: round(share * len(rows))])
    return rows.assign(label=labels)


def degraded(fitted, rows):
    task, groups = fitted.schema.task, np.zeros(len(rows), np.int64)
    sides = (task.of_numbers(rows[name].to_numpy(float)) for name in ("score", "label"))
    sums = {OUTCOMES: task.outcome_sums(*sides, groups, fitted.schema.counts_shape[0])}
    window = Window("w", None, None, 0, np.zeros(fitted.schema.counts_shape, int), sums=sums)
    return with_quality(replace(report_of(), segments=()), window, fitted).quality.degraded


@pytest.mark.parametrize("outcomes", [100, 1000, 5000])
def test_noise_is_rarely_degraded(outcomes):
    assert sum(degraded(baseline(), served(outcomes, seed)) for seed in range(1, 201)) <= 2


def test_a_fall_of_five_points_of_auc_is_degraded():
    assert all(degraded(baseline(), mixed_up(served(5000, s), 0.135)) for s in range(1, 21))


def test_positives_that_are_reported_sooner_are_not_degraded():
    rows = served(20_000, 1)
    assert not degraded(baseline(), rows[(rows["label"] == 1) | (rows.index % 10 == 0)])


def test_a_regression_is_degraded_by_larger_errors_and_not_by_one_outlier():
    def amounts(seed, error=1.0):
        rows = served(3000, seed)
        return rows.assign(score=rows["strong"], label=rows["strong"] + error * rows["idle"])

    fitted = Baseline.fit(amounts(0), prediction="score", label="label")
    assert not degraded(fitted, amounts(1))
    assert not degraded(fitted, amounts(1, np.append(np.ones(2999), 1e5)))
    assert degraded(fitted, amounts(1, 1.2))


def test_the_finding_names_what_fell_while_no_feature_moves():
    report = baseline().score(mixed_up(served(3000, 1), 0.5))
    assert not any(feature.skewed for feature in report.features)
    assert report.findings == [report.quality.finding]
    assert report.quality.finding.startswith("AUC is 0.6")


def test_segments_are_measured_apart_and_one_of_them_degrades_the_window():
    rows = served(30_000, 1)
    north, south = (
        rows[rows["region"] == "north"],
        mixed_up(rows[rows["region"] == "south"][:600], 1),
    )
    report = baseline().score(pd.concat([north, south]))
    by_name = {segment.name: segment.quality for segment in report.segments}
    accuracy = metrics.accuracy_score(south["label"], south["score"] >= 0.5)
    assert by_name["south"].measured["accuracy"] == pytest.approx(accuracy)
    assert by_name["south"].degraded and not by_name["north"].degraded
    assert report.quality.finding.startswith("in south, AUC")


def test_what_training_saw_from_day_to_day_is_ordinary():
    def days(shares, seed):
        parts = (mixed_up(served(1500, seed + i), share) for i, share in enumerate(shares))
        rows = pd.concat(parts, ignore_index=True)
        start = pd.Timestamp("2024-01-01") + pd.Timedelta(days=seed)
        return rows.assign(ts=start + pd.to_timedelta(rows.index / 1500, "D"))

    fitted = Baseline.fit(days([0, 0.4] * 6, 0), prediction="score", label="label")
    reports = replay(days([0.4, 1], 12), fitted, window="24h")
    assert [report.quality.degraded for report in reports] == [False, True]


def test_the_estimate_follows_a_harder_mix_without_labels():
    rows = served(20_000, 1)
    rows = rows[((rows["score"] - 0.5).abs() < 0.3) | (rows.index % 3 == 0)]
    true, quality = (baseline().score(own).quality for own in (rows, rows.drop(columns="label")))
    assert quality.measured is None and quality.labelled == 0
    for metric in "auc", "accuracy", "brier":
        error = abs(quality.estimated[metric] - true.measured[metric])
        assert error < 0.5 * abs(quality.baseline[metric] - true.measured[metric])


def test_the_estimate_is_withheld_only_while_a_feature_that_matters_is_broken():
    rows = served(2000, 1)
    withheld = baseline().score(scored(rows.assign(weak=np.nan))).quality
    assert withheld.estimated is None and "weak is broken" in withheld.notes[0]
    assert baseline().score(rows.assign(idle=np.nan)).quality.estimated


def test_labels_that_cannot_be_read_are_pointed_out():
    rows = served(500, 1)
    quality = baseline().score(rows.assign(label=["yes", None, "1", "0", "true"] * 100)).quality
    assert quality.labelled == 300 and quality.notes[0].startswith("100 labels are left out")


def test_undefined_metrics_are_left_out_of_the_json():
    rows = served(500, 1)
    report = baseline().score(rows[rows["label"] == 0]).to_dict()
    assert "auc" not in report["quality"]["measured"]
    json.dumps(report, allow_nan=False)
