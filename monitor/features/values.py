"""What one raw number or category means, the same for training files and live events."""

import math
import re
from decimal import Decimal

import numpy as np

NUMBER = re.compile(r"[+-]?(?:\d+(?:\.\d*)?|\.\d+)(?:[eE][+-]?\d+)?", re.ASCII)
_WHOLE = re.compile(r"(0|-?[1-9]\d{0,39})\.0", re.ASCII)
_PLAIN_NUMBER = re.compile(r"(-?(?:0|[1-9]\d{0,39}))(?:\.(\d+))?(e-\d\d)?", re.ASCII)
_BOOLEANS = {"true": "1", "false": "0"}


def number_of(value: object) -> float:
    """A numeric feature's value: NaN when it is missing, infinite when it is invalid."""
    if value is None:
        return math.nan
    if isinstance(value, str):
        text = value.strip()
        return float(text) if NUMBER.fullmatch(text) or text.lower() == "nan" else math.inf
    if isinstance(value, bool) or not isinstance(value, int | float | Decimal):
        return math.inf
    try:
        return float(value)
    except OverflowError:
        return math.inf


def category_of(value: str | float | Decimal, boolean: bool) -> str:
    """A finite scalar's name. `3`, `3.0`, `"3"` and `"3.0"` agree; other text is as written."""
    if isinstance(value, bool):
        return str(int(value)) if boolean else str(value).lower()
    if isinstance(value, str):
        if whole := _WHOLE.fullmatch(value):
            return whole[1]
        return _BOOLEANS.get(value.lower(), value) if boolean else value
    return str(int(value)) if math.isfinite(value) and value == int(value) else repr(float(value))


@np.errstate(over="ignore")
def quantity_of(category: str) -> int | str | None:
    """What all spellings of one number share, or None for a word or a code such as `03`.

    Fractions are rounded to 32 bits, since 0.1 in a float32 is logged as 0.10000000149.
    """
    if not (number := _PLAIN_NUMBER.fullmatch(category)):
        return None
    whole, fraction, exponent = number.groups("")
    return str(np.float32(category)) if exponent or fraction.strip("0") else int(whole)
