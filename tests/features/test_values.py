import math
from decimal import Decimal

import numpy as np
import pytest

from monitor import Baseline
from monitor.features.schema import UNSEEN, Categorical
from monitor.features.values import category_of, number_of


@pytest.mark.parametrize("value", [3, 3.0, "3", " 3.0 ", "+3e0", Decimal("3.00")])
def test_spellings_of_one_number(value):
    assert number_of(value) == 3


@pytest.mark.parametrize("value", [None, math.nan, "NaN"])
def test_missing_numbers(value):
    assert math.isnan(number_of(value))


@pytest.mark.parametrize("value", ["three", "", "1_000", True, [3], {}, -math.inf, 10**400])
def test_invalid_numbers(value):
    assert math.isinf(number_of(value))


def test_spellings_of_one_category():
    assert {category_of(value, False) for value in (3, 3.0, "3", "3.0", Decimal(3))} == {"3"}
    assert {category_of(value, True) for value in (True, "True", "true", 1, 1.0, "1")} == {"1"}


@pytest.mark.parametrize("pair", [("US", "us"), ("01234", 1234), (True, 1), (2**53, 2**53 + 1)])
def test_categories_that_differ(pair):
    assert len({category_of(value, False) for value in pair}) == 2


def feature_of(values, **options):
    return Baseline.fit({"c": values}, **options).schema.categorical[0]


def test_text_in_training_is_matched_as_written():
    feature = feature_of(["1.1", "1.2", "2.50", "3"] * 100)
    assert [feature.code_of(text) for text in ("1.10", "2.5", "3.00")] == [UNSEEN] * 3
    assert {feature.code_of(value) for value in (3, 3.0, "3", "3.0")} == {feature.codes["3"]}
    assert feature.code_of(2.5) == feature.codes["2.50"]


@pytest.mark.parametrize(
    "column",
    [np.float32([0.1, 7]), np.float32([0.1, 7]).astype(float), [Decimal("0.10"), Decimal(7)]],
)
def test_a_number_in_training_is_matched_in_any_spelling_and_width(column):
    feature = feature_of(np.repeat(column, 100), categorical="c")
    spellings = (0.1, 0.10000000149, 0.10000000149011612, "0.10", Decimal("0.100"))
    assert len({feature.code_of(value) for value in spellings} - {UNSEEN}) == 1
    assert UNSEEN not in map(feature.code_of, (*spellings, "7.00"))
    assert {feature.code_of(value) for value in (0.1001, "07", 7.0000001)} == {UNSEEN}


def test_a_baseline_of_format_1_knows_text_by_its_number():
    released = Categorical("c", ("1.1", "2", "unseen"), {"1.1": 3, "2": 4}, (2, 0, 1))
    assert [released.code_of(text) for text in ("1.10", "2.00", "1.2")] == [3, 4, UNSEEN]
