import json
import math
import subprocess
import sys

import numpy as np
import pytest

from monitor import detect_skew

# Counts and PSI as published by OptBinning (two), Feature-engine (six) and Frouros (one).
PUBLISHED = [
    (
        [565, 803, 807, 729, 1015, 565, 417, 752, 823, 845],
        [236, 334, 331, 310, 416, 269, 185, 298, 407, 352],
        0.004776,
    ),
    (
        [725, 1157, 1171, 2022, 2093, 1162, 1911, 1531, 1377, 1299],
        [318, 458, 527, 861, 907, 516, 830, 665, 586, 524],
        0.001206,
    ),
    ([50] * 10, [34, 69, 47, 62, 46, 54, 56, 35, 50, 47], 0.04382848),
    ([50] * 10, [50, 56, 43, 42, 64, 48, 62, 48, 57, 30], 0.04092987),
    ([50] * 10, [32, 58, 52, 61, 46, 35, 51, 50, 49, 66], 0.04330418),
    ([50] * 10, [49, 48, 45, 54, 46, 57, 42, 77, 42, 40], 0.03773287),
    ([50] * 10, [45, 60, 58, 32, 54, 37, 48, 39, 66, 61], 0.05047389),
    ([50] * 10, [44, 55, 45, 57, 47, 45, 53, 60, 53, 41], 0.01471774),
    ([11, 32, 58, 97, 114, 82, 59, 34, 10, 3], [7, 30, 55, 95, 99, 102, 65, 34, 10, 3], 0.01840072),
]


def test_the_worked_example():
    train, serving = [0.30, 0.25, 0.20, 0.15, 0.10], [0.25, 0.20, 0.25, 0.20, 0.10]
    result = detect_skew({"age": train}, {"age": serving})
    assert result == {"age": {"psi": pytest.approx(0.0458, abs=5e-5), "skewed": False}}
    assert json.loads(json.dumps(result)) == result


@pytest.mark.parametrize(("train", "serving", "psi"), PUBLISHED)
def test_it_agrees_with_other_libraries(train, serving, psi):
    train, serving = (np.divide(counts, sum(counts)) for counts in (train, serving))
    assert detect_skew({"x": train}, {"x": serving})["x"]["psi"] == pytest.approx(psi, abs=5e-7)


def test_an_empty_bin_gives_a_finite_score():
    assert detect_skew({"x": [0.5, 0.5]}, {"x": [1, 0]})["x"]["psi"] == pytest.approx(11.513, 1e-4)


def test_rounded_proportions_pass_and_are_not_renormalised():
    psi = detect_skew({"x": [0.33] * 3}, {"x": [0.34] * 3}, eps=0)["x"]["psi"]
    assert psi == pytest.approx(0.03 * math.log(34 / 33))


@pytest.mark.parametrize("values", [[50, 50], [1, 1], [0.2, 0.3], [0, 0]])
def test_counts_and_percentages_are_refused(values):
    with pytest.raises(ValueError, match="no proportions"):
        detect_skew({"x": values}, {"x": values})


def test_the_threshold_itself_is_skewed():
    sides = {"x": [0.5, 0.5]}, {"x": [0.7, 0.3]}
    psi = detect_skew(*sides)["x"]["psi"]
    assert detect_skew(*sides, threshold=psi)["x"]["skewed"] is True
    assert detect_skew(*sides, threshold=np.nextafter(psi, 1))["x"]["skewed"] is False


@pytest.mark.parametrize(
    "serving",
    [{"y": [1, 0]}, {}, *({"x": bad} for bad in ([1], [], [-1, 2], [math.nan, 1], [math.inf, 1]))],
)
def test_bad_input_names_the_feature(serving):
    with pytest.raises(ValueError, match="'x'"):
        detect_skew({"x": [0.5, 0.5]}, serving)


def test_it_loads_numpy_alone():
    program = "import sys; from monitor import detect_skew; print(*sys.modules)"
    loaded = subprocess.check_output([sys.executable, "-c", program], text=True).split()
    assert not {"scipy", "river", "pyarrow", "msgspec"} & set(loaded)
