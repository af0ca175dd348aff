"""Columns of raw values to event times."""

import math
from datetime import date, datetime, tzinfo

import numpy as np

from monitor.arrays import Bools, Ints
from monitor.events.columns import Column
from monitor.events.numbers import numbers_of
from monitor.features.values import number_of

# Between 1973 and 5138, an epoch's size tells its unit: seconds, milli-, micro- or nanoseconds.
_UNIT_LIMITS = np.array([1e11, 1e14, 1e17])
_MICROSECONDS = np.array([1e6, 1e3, 1, 1e-3])
_LAST_MS = 10**14


def times_of(column: Column, zone: tzinfo) -> tuple[Ints, Bools]:
    """Milliseconds since 1970, and which of them could be read."""
    if not set(map(type, column)) <= {float, int}:
        column = [_epoch(value, zone) for value in column]
    epochs = numbers_of([column], len(column))[:, 0]
    epochs[~((epochs >= 0) & (epochs < _LAST_MS * 1e6))] = math.nan
    units = np.searchsorted(_UNIT_LIMITS, epochs, side="right")
    readable = ~np.isnan(epochs)
    microseconds = np.rint(np.where(readable, epochs, 0) * _MICROSECONDS[units])
    return microseconds.astype(np.int64) // 1000, readable


def _epoch(value: object, zone: tzinfo) -> float:
    try:
        if isinstance(value, str):
            if value[4:5] != "-" and math.isfinite(number := number_of(value)):
                return number
            value = datetime.fromisoformat(value.replace(" UTC", "Z").partition("[")[0])
        if not isinstance(value, date):
            return number_of(value)
        if not isinstance(value, datetime):
            value = datetime(value.year, value.month, value.day)
        seconds = (value if value.tzinfo else value.replace(tzinfo=zone)).timestamp()
    except (ValueError, OverflowError):
        return math.nan
    return seconds if seconds < _UNIT_LIMITS[0] else math.nan
