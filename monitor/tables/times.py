"""Columns of timestamps, dates, date text or epoch numbers to milliseconds since the epoch."""

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from monitor.arrays import Floats, Ints
from monitor.errors import InputError
from monitor.features.values import epochs_to_ms
from monitor.tables.columns import kind_of, numbers_of, plain
from monitor.tables.date_formats import format_of, is_zoned, parse_dates
from monitor.tables.shapes import MOST_SHAPES, shapes_of

NO_TIME = np.iinfo(np.int64).min

_EARLIEST_EPOCH = 1e8  # in seconds, 1973: a column of smaller numbers counts something else
_DIGIT_DATES = {"%Y%m%d": (19e6, 22e6), "%Y%m%d%H%M%S": (19e12, 22e12)}


def times_ms(column: pa.Array, timezone: str = "UTC") -> Ints:
    """A time without a zone is in `timezone`. A null or unreadable one is NO_TIME."""
    column = plain(column)
    kind = kind_of(column.type)
    if kind == "time":
        return _of_stamps(column, timezone)
    times = (
        _of_text(column, timezone) if kind == "text" else _of_numbers(numbers_of(column), timezone)
    )
    if (times == NO_TIME).all() and len(values := column.drop_null()) > 1:
        raise InputError(
            f"the time column holds values like {str(values[0])[:40]!r}, which are not clearly "
            "times: write them like 2024-01-31T09:30:00Z or as seconds since 1970, or name another "
            "column with --time-column"
        )
    return times


def _of_stamps(stamps: pa.Array, timezone: str) -> Ints:
    zone = getattr(stamps.type, "tz", None)
    stamps = stamps.cast(pa.timestamp("ms", zone), safe=False)
    if zone is None and timezone != "UTC":
        try:
            stamps = pc.assume_timezone(
                stamps, timezone, ambiguous="earliest", nonexistent="latest"
            )
        except pa.ArrowInvalid:
            raise InputError(f"{timezone!r} is no time zone: name one like Europe/Paris") from None
    return np.asarray(stamps.cast(pa.int64()).fill_null(NO_TIME).to_numpy())


def _of_text(text: pa.Array, timezone: str) -> Ints:
    """One batch cannot settle whether the day or the month comes first, so it reads neither."""
    shapes = shapes_of(text)[0][:MOST_SHAPES].to_pylist()
    formats = {f for shape in shapes if (f := format_of(shape)) and f == format_of(shape, False)}
    zoned = set(filter(is_zoned, formats))
    times = np.full(len(text), NO_TIME)
    for group, zone in ((zoned, "UTC"), (formats - zoned, timezone)):
        if group:
            times = np.maximum(times, _of_stamps(parse_dates(text, group), zone))
    unread = times == NO_TIME
    times[unread] = _of_numbers(numbers_of(text.filter(unread)), timezone)
    return times


def _of_numbers(numbers: Floats, timezone: str) -> Ints:
    finite = np.isfinite(numbers)
    if not finite.any():
        return np.full(len(numbers), NO_TIME)
    typical = np.median(numbers[finite])
    for format_, (low, high) in _DIGIT_DATES.items():
        if low <= typical < high:
            digits = pa.array(numbers, mask=~finite).cast(pa.int64(), safe=False).cast(pa.string())
            return _of_stamps(parse_dates(digits, [format_]), timezone)
    times, readable = epochs_to_ms(numbers)
    return np.where(readable & (typical >= _EARLIEST_EPOCH), times, NO_TIME)
