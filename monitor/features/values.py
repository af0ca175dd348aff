"""What one raw value means, the same for training files and live events."""

import math
import re
from decimal import Decimal

NUMBER = re.compile(r"[+-]?(?:\d+(?:\.\d*)?|\.\d+)(?:[eE][+-]?\d+)?", re.ASCII)
_PLAIN_NUMBER = re.compile(r"-?(?:0|[1-9]\d{0,39})(\.\d+)?", re.ASCII)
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
    """The one spelling of a finite scalar: `3`, `3.0` and `"3"` agree, `"03"` stays apart."""
    if isinstance(value, bool):
        return str(int(value)) if boolean else str(value).lower()
    if isinstance(value, str):
        if not (number := _PLAIN_NUMBER.fullmatch(value)):
            return _BOOLEANS.get(value.lower(), value) if boolean else value
        value = float(value) if number[1] else int(value)
    return str(int(value)) if math.isfinite(value) and value == int(value) else repr(float(value))
