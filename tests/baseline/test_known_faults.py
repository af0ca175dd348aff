"""Faults in values and bins that users of other drift tools have reported."""

import math
import uuid

import numpy as np
import pytest

from monitor import Baseline
from monitor.drift.classifier.online import DomainClassifier
from monitor.drift.judge import Judge
from monitor.drift.rules import Rules
from monitor.features.coder import Coder
from monitor.windows.timeline import Window
from tests.support.baselines import decoded, fit, judged, score

HALVES = ["a"] * 500 + ["b"] * 500


@pytest.mark.parametrize(
    ("training", "live", "psi"),
    [
        pytest.param(HALVES, ["a"] * 1000, 11.513, id="a category vanishes"),
        pytest.param([0] * 950 + [1] * 50, [0, 1] * 500, 1.325, id="quantiles of a flag are tied"),
        pytest.param([3] * 950 + [9] * 50, [3, 9] * 500, 1.325, id="quantiles of numbers are tied"),
        pytest.param(HALVES, ["a", "b", None, None] * 250, 11.513, id="half turn null"),
        pytest.param(HALVES, ["a", "b", {"y": 1}, {"y": 1}] * 250, 11.513, id="half lose the key"),
        pytest.param(HALVES, ["a", "a", "b", "b", "z"] * 200, 4.328, id="a category is unseen"),
    ],
)
def test_psi_is_finite_and_flags(training, live, psi):
    result = score(fit(training), live)
    assert result.psi == pytest.approx(psi, abs=5e-4)
    assert result.skewed


def test_values_past_the_training_range_are_counted():
    prices = list(range(1, 1001))
    result = score(fit(prices), prices[::2] + [1e6] * 500)
    assert (result.counts.sum(), result.above_range_ratio, result.skewed) == (1000, 0.5, True)


@pytest.mark.parametrize(("constant", "others"), [(7, [6, 8]), (0, [-1, 0.5]), ("on", ["off"])])
def test_a_constant_is_quiet_until_it_changes(constant, others):
    baseline = fit([constant] * 1000)
    same = score(baseline, [constant] * 500)
    assert (same.psi, same.skewed) == (0, False)
    assert np.isfinite([same.threshold, *same.expected]).all()
    assert all(score(baseline, [other] * 500).skewed for other in others)


@pytest.mark.parametrize("nothing", [None, math.nan, {"y": 1}])
def test_nulls_are_not_dropped(nothing):
    assert score(fit(HALVES), ["a", "b", nothing, nothing] * 250).missing_ratio == 0.5


def test_a_column_of_nulls_spares_the_others():
    x, y = np.random.default_rng(0).normal(size=(2, 1000))
    broken, healthy = judged(fit({"x": x, "y": y}), [{"x": None, "y": v} for v in y]).features
    assert (broken.skewed, healthy.skewed, healthy.psi) == (True, False, 0)


def test_nan_and_infinity_in_training_have_bins():
    values = [1, 2, math.nan, 4, math.inf] * 200
    result = score(fit(values), values)
    assert (result.psi, result.missing_ratio, result.invalid_ratio) == (0, 0.2, 0.2)


def test_booleans_from_a_csv_match_json(tmp_path):
    (train := tmp_path / "train.csv").write_text("x\n" + "True\n" * 900 + "False\n" * 100)
    result = score(Baseline.fit(train), [True, False] * 500)
    assert result.psi == pytest.approx(0.879, abs=5e-4)
    assert result.skewed


def test_a_new_id_in_every_event_is_skew_and_takes_no_memory():
    baseline = fit([f"shop-{i % 300}" for i in range(9000)])
    result = score(baseline, [str(uuid.UUID(int=i)) for i in range(2000)])
    assert (result.skewed, result.unseen_ratio) == (True, 1)
    assert len(result.bins) < 15
    assert len(baseline.schema.categorical[0].codes) == 300


def test_a_tiny_sample_is_not_drift():
    values = np.random.default_rng(0).normal(size=10_012)
    assert judged(fit(values[:10_000]), values[10_000:]).state == "too_few_events"


def test_a_large_sample_with_a_slight_shift_is_not_skew():
    training, live = np.random.default_rng(0).normal(size=(2, 1_000_000))
    baseline = fit(training)
    [feature] = baseline.schema.numeric
    cells = 2 + np.searchsorted(feature.edges, live + 0.02, "right")
    counts = np.bincount(cells, minlength=baseline.counts.shape[1])[None]
    [result] = Judge(baseline, Rules()).window(Window("all", None, None, 10**6, counts)).features
    assert 0 < result.psi < 0.001
    assert not result.skewed


def test_the_classifier_cannot_learn_a_row_number():
    x, y = np.random.default_rng(0).normal(size=(2, 14_000))
    baseline = fit({"n": np.arange(10_000), "x": x[:10_000], "y": y[:10_000]})
    assert list(baseline.left_out) == ["n"]
    live = decoded(baseline, [{"n": i, "x": x[i], "y": y[i]} for i in range(10_000, 14_000)])
    adversary = DomainClassifier(baseline, Rules())
    for codes in np.split(Coder(baseline.schema).codes(live), 4):
        adversary.learn(codes, None, None)
    assert adversary.report().auc == pytest.approx(0.5, abs=0.04)
