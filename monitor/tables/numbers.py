"""Whether a column of text holds numbers, and how they are written."""

import re
from functools import partial

import pyarrow as pa

from monitor.tables.meaning import Context, Meaning
from monitor.tables.shapes import Shapes
from monitor.tables.spellings import (
    event_numbers,
    has_unit,
    is_marker,
    is_number,
    is_plain,
    spelled_numbers,
)

_INTEGER = re.compile(r"-?\d{1,18}")
_DIGIT_CODE = re.compile(r"0\d+|\d{19,}")  # a number would lose its zeros or its last digits


def decimal_shown(shapes: Shapes) -> str | None:
    """The decimal mark under which more of the values are numbers."""
    point, comma = (shapes.where(partial(is_number, decimal=mark)).count for mark in ".,")
    if point == comma or 2 * max(point, comma) <= shapes.where(lambda s: not is_marker(s)).count:
        return None
    return "." if point > comma else ","


def as_numbers(name: str, values: Shapes, too_varied: bool, context: Context) -> Meaning | None:
    options, by_hand = context.options, context.part.by_hand
    settled = options.decimal or decimal_shown(values) or context.decimal
    decimal = (by_hand and settled) or "."
    plain = values.where(lambda shape: is_plain(shape) and (decimal == "." or "." not in shape))
    numbers = values.where(lambda shape: shape in plain or (by_hand and is_number(shape, decimal)))
    words = values.where(lambda shape: shape not in numbers)

    if name not in options.numeric:
        codes = numbers.where(_DIGIT_CODE.fullmatch)
        if codes and all(map(str.isdigit, numbers)) and numbers.count > words.count:
            note = f"is read as text, for {codes.example}: --numeric {name} overrules that"
            return Meaning(pa.string(), note=None if name in options.categorical else note)
        fractions = plain.where(lambda shape: "." in shape)  # "1.10" is not "1.1"
        if (words or fractions) and name in options.categorical:
            return None
        if not words.are_strays_in(values):
            return _mixed(name, numbers, words)
    marks = "," if context.part.decimal else ",."
    if by_hand and not settled and (unsure := numbers.where(lambda s: {*marks} & {*s})):
        doubt = f"holds {unsure.example}, which can be read two ways: pass --decimal . or ,"
        return Meaning(pa.float64(), doubt=doubt)
    convert = partial(spelled_numbers, decimal=decimal) if by_hand else event_numbers
    if words:
        note = f"has {words.count:,} invalid among its numbers, such as {words.example}"
        return Meaning(pa.float64(), convert, note=note)
    if too_varied or len(plain) < len(values):
        return Meaning(pa.float64(), convert)
    return Meaning(pa.int64() if values and all(map(_INTEGER.fullmatch, values)) else pa.float64())


def _mixed(name: str, numbers: Shapes, words: Shapes) -> Meaning | None:
    """Too many words to be mistakes: categories, or numbers that need a decision."""
    with_units = words.where(has_unit)
    if 2 * (numbers.count + with_units.count) <= numbers.count + words.count:
        return None
    if len(with_units) > 2 or with_units.where(lambda shape: {*",."} & {*shape}):
        doubt = (
            f"holds numbers with a unit, such as {with_units.example}: take the unit out, or "
            f"pass --categorical {name} or --exclude {name}"
        )
    elif all(len(shape) == 1 for shape in numbers):  # like 0, 1, 2, 3+
        return Meaning(pa.string(), note=f"is read as categories, for {words.example}")
    else:
        doubt = (
            f"mixes numbers with {words.count:,} other values, such as {words.example}: pass "
            f"--numeric {name} to count those as invalid, --missing to name a word for no value, "
            f"or --categorical {name}"
        )
    return Meaning(pa.string(), doubt=doubt)
