import numpy as np
import pytest

from monitor.errors import InputError
from tests.support.baselines import bins_of, expected, fit, score

AGES = [*range(18, 80), -1, -9] * 10


@pytest.fixture
def fit_with(tmp_path):
    def fitted(text, values=AGES, **options):
        (path := tmp_path / "bins.yaml").write_text(text)
        return fit(values, bins_file=path, **options)

    return fitted


@pytest.mark.parametrize(
    "text", ["x: [25, 40]", "x: {edges: [-.inf, 25, 40, .inf]}", '{"x": {"edges": [25.0, 4e1]}}']
)
def test_an_edge_belongs_to_the_bin_above(fit_with, text):
    bins = bins_of(fit_with(text), [-100, 24.9, 25, 39.9, 40, 1000])
    assert bins == ["< 25", "< 25", "25 to 40", "25 to 40", ">= 40", ">= 40"]


def test_bins_may_be_closed_on_the_right(fit_with):
    baseline = fit_with("x: {edges: [0.1, 0.7], closed: right}", np.linspace(0, 1, 50))
    values = [0.1, float(np.float32(0.1)), 0.11, 0.7, 0.71]
    assert bins_of(baseline, values) == ["<= 0.1"] * 2 + ["> 0.1 to 0.7"] * 2 + ["> 0.7"]


def test_special_codes_are_cut_out_of_their_bins(fit_with):
    baseline = fit_with("x: {edges: [25], special: {no file: [-1, -9], refused: [999]}}")
    bins = bins_of(baseline, [-9, -5, -1, 998, 999, 1000])
    assert bins == ["no file", "< 25", "no file", ">= 25", "refused", ">= 25"]
    assert expected(baseline)["no file"] == 2 / 64
    assert score(baseline, AGES).psi == 0


def test_groups_take_values_as_they_are_written(fit_with):
    text = "x:\n  groups:\n    north: [NO, SE, FI]\n    codes: [0123, 7]\n"
    baseline = fit_with(text, ["NO", "SE", "0123", "7", "FR"] * 30)
    bins = bins_of(baseline, ["NO", "FI", "0123", 7, "FR", "DE"])
    assert bins == ["north", "north", "codes", "codes", "ungrouped", "unseen"]


def test_a_grouped_column_still_has_a_segment_for_each_value(fit_with):
    baseline = fit_with("x: {groups: [[1, 2], [3]]}", [1, 2, 3] * 200, segment_by="x")
    assert expected(baseline)["1, 2"] == 2 / 3
    assert baseline.counts.sum(axis=1).tolist() == [0, 200, 200, 200]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("", "a line for each feature"),
        ("x: [25", "line 1"),
        ("x: [40, 25]", "above the one before"),
        ("x: [25, '1,5']", "'1,5' is no number"),
        ("x: {edge: [25]}", "unknown field `edge`"),
        ("x: {edges: [25], groups: [[a]]}", "either"),
        ("x: {groups: [[a, b], [b]]}", "'b' is given 2 times"),
        ("x: [25]\nx: [40]", "'x' is given 2 times"),
        ("z: [25]", "no column 'z'.*--bins-file"),
        pytest.param(f"x: {[*range(200)]}", "over 100 bins", id="many edges"),
        pytest.param("x: " + "[" * 2000, "nested too deeply", id="deep"),
        pytest.param("#" * 2**21, "over 1 MB", id="large"),
    ],
)
def test_a_faulty_file_is_refused_with_the_cause(fit_with, text, message):
    with pytest.raises(InputError, match=message):
        fit_with(text)
