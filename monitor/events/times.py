"""Columns of raw values to event times."""

import math
from datetime import date, datetime, tzinfo

from monitor.arrays import Bools, Ints
from monitor.events.columns import Column
from monitor.events.numbers import numbers_of
from monitor.features.values import UNIT_LIMITS, epochs_to_ms, number_of


def times_of(column: Column, zone: tzinfo) -> tuple[Ints, Bools]:
    """Milliseconds since 1970, and which of them could be read."""
    if not set(map(type, column)) <= {float, int}:
        column = [_epoch(value, zone) for value in column]
    return epochs_to_ms(numbers_of([column], len(column))[:, 0])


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
    return seconds if seconds < UNIT_LIMITS[0] else math.nan
