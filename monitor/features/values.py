"""What one raw value means, the same for training files and live events."""

import math
import re
from decimal import Decimal

import numpy as np

from monitor.arrays import Bools, Floats, Ints

NUMBER = re.compile(r"[+-]?(?:\d+(?:\.\d*)?|\.\d+)(?:[eE][+-]?\d+)?", re.ASCII)
_PLAIN_NUMBER = re.compile(r"-?(?:0|[1-9]\d{0,39})(\.\d+)?", re.ASCII)
_BOOLEANS = {"true": "1", "false": "0"}
# Between 1973 and 5138, an epoch's size tells its unit: seconds, milli-, micro- or nanoseconds.
UNIT_LIMITS = np.array([1e11, 1e14, 1e17, 1e20])
_MICROSECONDS = np.array([1e6, 1e3, 1, 1e-3])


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


def epochs_to_ms(epochs: Floats) -> tuple[Ints, Bools]:
    """Milliseconds since 1970, and which of them could be read."""
    readable = (epochs >= 0) & (epochs < UNIT_LIMITS[-1])
    epochs = np.where(readable, epochs, 0)
    microseconds = epochs * _MICROSECONDS[np.searchsorted(UNIT_LIMITS, epochs, side="right")]
    return np.rint(microseconds).astype(np.int64) // 1000, readable
