import numpy as np
import pytest

from monitor.baseline import categories, sample
from monitor.features.schema import UNSEEN
from tests.support.baselines import bins_of, expected, fit, score


def zipf(rows, seed):
    return [f"v{n}" for n in np.random.default_rng(seed).zipf(1.25, rows)]


def uniform(rows, seed):
    return [f"v{n}" for n in np.random.default_rng(seed).integers(0, 8000, rows)]


def test_spellings_of_one_value_agree_and_case_does_not():
    baseline = fit(["3", "US"] * 50)
    assert bins_of(baseline, [3, 3.0, "3", "US", "us"]) == ["3", "3", "3", "US", "unseen"]


@pytest.mark.parametrize("training", [[0, 1], [0.0, 1.0], [False, True], ["False", "TRUE"]])
def test_a_flag_takes_every_spelling(training):
    baseline = fit(training * 50)
    no, yes, *_ = expected(baseline)
    assert bins_of(baseline, [1, 1.0, "1", True, "True"]) == [yes] * 5
    assert bins_of(baseline, [0, False, "false", 2]) == [no, no, no, "unseen"]


def test_rare_categories_are_pooled_apart_from_unseen_ones():
    baseline = fit(["a"] * 990 + ["b"] * 5 + ["c"] * 4 + ["d"])
    assert expected(baseline) == {"a": 0.99, "rare": 0.01, "unseen": 0, "missing": 0, "invalid": 0}
    assert bins_of(baseline, ["b", "d", "e"]) == ["rare", "rare", "unseen"]


def test_a_heavy_tail_gets_several_pools_so_that_its_collapse_shows():
    values = [f"shop-{i % 500:03}" for i in range(10_000)]
    baseline = fit(values)
    assert expected(baseline)["rare: shop-000 to shop-049"] == 0.1
    assert score(baseline, ["shop-007"] * 500).skewed


def test_a_new_value_in_a_closed_set_is_skew():
    assert score(fit(["a", "b"] * 5000), ["a", "b"] * 490 + ["c"] * 20).skewed


@pytest.mark.parametrize("draw", [zipf, uniform])
@pytest.mark.parametrize("limit", ["none", "sample", "memory"])
def test_a_long_tail_brings_as_many_new_values_as_expected(draw, limit, monkeypatch):
    if limit == "sample":
        monkeypatch.setattr(sample, "SAMPLE_ROWS", (1, 15_000))
    if limit == "memory":
        monkeypatch.setattr(categories, "MOST_REMEMBERED", 500)
    baseline = fit(draw(30_000, 0))
    result = score(baseline, draw(10_000, 1))
    share = expected(baseline)["unseen"]
    assert share > 0.05
    assert result.unseen_ratio == pytest.approx(share, abs=0.03)
    assert (baseline.reference.codes == UNSEEN).mean() == pytest.approx(share, abs=0.03)
    assert result.psi < 0.02
    assert not result.skewed


def test_the_training_rows_of_a_long_tail_are_not_skewed():
    values = zipf(20_000, 0)
    assert score(fit(values), values).psi < 0.02


def test_a_category_is_not_mistaken_for_a_bin_of_the_same_name():
    baseline = fit(["missing", "unseen", "", None] * 50)
    assert bins_of(baseline, ["missing", "unseen", "", None]) == [
        '"missing"',
        '"unseen"',
        '""',
        "missing",
    ]
