import math
from decimal import Decimal

import pytest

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
