from itertools import pairwise

import numpy as np
import pyarrow as pa
import pytest
from hypothesis import example, given, settings
from hypothesis import strategies as st

from monitor.features.coder import Coder
from tests.support.baselines import bins_of, decoded, expected, fit, score


def rng():
    return np.random.default_rng(0)


@pytest.mark.parametrize("bins", [2, 10, 100])
def test_bins_are_quantiles_with_open_ends(bins):
    baseline = fit(rng().lognormal(size=20_000), bins=bins)
    shares = expected(baseline)
    assert list(shares.values()) == pytest.approx([1 / bins] * bins + [0, 0], rel=0.03)
    first, *_, last, _, _ = shares
    assert bins_of(baseline, [-1e300, 1e300]) == [first, last]


def test_labels_are_round_and_mean_what_they_say():
    baseline = fit(np.arange(1, 1001) / 4, bins=4)
    assert list(expected(baseline))[:-2] == ["< 63", "63 to 125", "125 to 188", ">= 188"]
    assert bins_of(baseline, [62.99, 63, 124.99, 125]) == [
        "< 63",
        "63 to 125",
        "63 to 125",
        "125 to 188",
    ]


def test_a_constant_gets_below_equal_and_above():
    assert list(expected(fit([7] * 100))) == ["< 7", "7", "> 7", "missing", "invalid"]


def test_a_heavily_tied_value_gets_its_own_bin():
    baseline = fit(np.append(rng().uniform(100, 200, 4000), np.zeros(6000)))
    assert expected(baseline)["0"] == 0.6
    below, zero, small = bins_of(baseline, [-1, 0, 1])
    assert (below, zero) == ("< 0", "0")
    assert small.startswith("> 0 to ")
    assert len(expected(baseline)) == 13  # the rest keep nine bins


def test_few_values_get_a_bin_each():
    baseline = fit([1] * 90 + [2] * 7 + [5] * 3)
    assert list(expected(baseline).items())[:5] == [
        ("< 1", 0),
        ("1", 0.9),
        ("2", 0.07),
        ("5", 0.03),
        ("> 5", 0),
    ]


def test_the_classifier_can_tell_a_fraction_among_whole_numbers():
    baseline = fit(rng().integers(20, 60, 5000))
    codes = Coder(baseline.schema).codes(decoded(baseline, [38, 38.6, 39]))[:, 0]
    assert np.isin(codes, baseline.reference.codes).tolist() == [True, False, True]


@pytest.mark.parametrize("stored", ["float32", "decimal", "widened"])
@pytest.mark.parametrize("digits", [1, 3, 9])
def test_every_spelling_of_a_float32_falls_in_one_bin_and_in_range(stored, digits):
    single = rng().normal(size=3000).round(digits).astype(np.float32)
    spellings = {
        "float32": single,
        "decimal": single.astype(str).astype(float),
        "widened": single.astype(float),
    }
    baseline = fit(spellings[stored])
    for live in spellings["decimal"], spellings["widened"]:
        result = score(baseline, live)
        assert (result.psi, result.below_range_ratio, result.above_range_ratio) == (0, 0, 0)


def test_a_tied_value_survives_being_scaled_in_float32():
    raw = np.append(np.zeros(2000), rng().lognormal(size=2000))
    scaled = (raw.astype(np.float32) - np.float32(0.83)) / np.float32(1.7)
    assert score(fit((raw - 0.83) / 1.7), scaled.astype(float)).psi < 1e-4


@pytest.mark.parametrize("written", ["%.6f", "%.3f", "%.2f", "%g", "%.3g"])
@pytest.mark.parametrize("share", [0.04, 0.08, 0.25, 0.9])
@pytest.mark.parametrize("place", ["inside", "at the top"])
def test_a_common_value_stays_in_its_bin_and_in_range_when_it_is_rounded(written, share, place):
    values = rng().normal(size=5000)
    if place == "at the top":
        values = -np.abs(values)
    values[: int(share * len(values))] = 0.03728461 if place == "inside" else 0.03768461
    rounded = np.char.mod(written, values).astype(float)
    for train, live in (values, rounded), (rounded, values):
        result = score(fit(train), live)
        assert result.psi < 0.02 and result.above_range_ratio < 0.005


@pytest.mark.parametrize(("mean", "logged"), [(38.58164675, 38.6), (1 / 3, 0.33)])
def test_the_classifier_cannot_tell_an_imputed_mean_from_its_rounding(mean, logged):
    others = rng().integers(18, 70, 3000) if mean > 1 else rng().normal(size=3000)
    baseline = fit(np.append(others, [mean] * 1000))
    exact, rounded = Coder(baseline.schema).codes(decoded(baseline, [mean, logged]))[:, 0]
    assert exact == rounded


def test_logs_of_counts_stay_in_their_bins_when_they_are_rounded():
    values = np.log1p(rng().poisson(3, 5000))
    assert score(fit(values), values.round(2)).psi < 0.005


def test_a_common_value_that_really_moves_leaves_its_bin():
    baseline = fit(np.append(rng().uniform(0, 10, 3000), [2.99] * 1000))
    assert bins_of(baseline, [2.99, 3, 3.09]) == ["2.99", "2.99", list(expected(baseline))[4]]


@pytest.mark.parametrize("zeros", [0.9, 0.97, 0.99])
def test_a_column_of_mostly_zeros_has_bins_for_its_other_values(zeros):
    def amounts(generator):
        return generator.lognormal(3, 1, 5000) * (generator.random(5000) > zeros)

    baseline, live = fit(amounts(rng())), amounts(np.random.default_rng(1))
    assert len(expected(baseline)) == 8  # below zero, zero, four others, missing and invalid
    assert not score(baseline, live).skewed
    assert score(baseline, 100 * live).psi > 2 * (1 - zeros)


@pytest.mark.parametrize("offset", [20240101, 10**15])
def test_large_integers_keep_their_precision(offset):
    assert bins_of(fit([offset] * 100), [offset + 1]) == [f"> {offset}"]
    shares = list(expected(fit(offset + rng().integers(0, 1000, 5000))).values())
    assert shares[:10] == pytest.approx([0.1] * 10, abs=0.005)


@pytest.mark.parametrize("type_", ["null", "string", "double"])
def test_a_column_with_no_values_is_skewed_once_it_has_some(type_):
    baseline = fit(pa.nulls(500, pa.type_for_alias(type_)))
    assert list(expected(baseline)) == ["any number", "missing", "invalid"]
    assert score(baseline, [None] * 200).psi == 0
    assert score(baseline, [3] * 200).skewed


@settings(derandomize=True, deadline=None, max_examples=100)
@given(
    st.lists(
        st.tuples(st.floats() | st.floats(width=32) | st.integers(-5, 5), st.integers(1, 30)),
        min_size=1,
        max_size=25,
    ),
    st.integers(2, 12),
)
@example([(-1.7958972376246913e308, 1)], 2)
def test_any_numbers_make_sound_bins_that_count_them_again_alike(runs, bins):
    values = [0.5, *(float(value) for value, times in runs for _ in range(times))] * 50
    baseline = fit(values, bins=bins)
    [feature] = baseline.schema.numeric
    for edges in feature.edges, feature.code_edges:
        assert all(low < high for low, high in pairwise(edges))
        assert np.isfinite(edges).all()
    assert len(set(feature.labels)) == len(feature.labels)
    result = score(baseline, values)
    assert (result.psi, result.below_range_ratio) == (0, 0)


def test_codes_fit_a_byte_however_many_values_are_tied():
    values = np.repeat(np.arange(300), 100)
    assert 180 < fit(values).schema.numeric[0].code_count <= 256
