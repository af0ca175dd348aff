"""Columns of timestamps, dates, date text or epoch numbers to milliseconds since the epoch."""

from zoneinfo import ZoneInfo

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from monitor.arrays import Ints
from monitor.errors import InputError
from monitor.features.times import LONGEST_TIME, NO_TIME, times_of_numbers, times_of_text, to_utc
from monitor.tables.columns import kind_of, numbers_of, plain

__all__ = ["NO_TIME", "times_ms"]

_EARLIEST_MS = 10**11  # 1973
_LEAST_DATE = 19000101  # a column of smaller numbers counts something else


def times_ms(column: pa.Array, timezone: str = "UTC") -> Ints:
    """A time without a zone is in `timezone`. A null or unreadable one is NO_TIME."""
    column = plain(column)
    kind = kind_of(column.type)
    try:
        zone = ZoneInfo(timezone)
    except (KeyError, ValueError, OSError):
        raise InputError(f"{timezone!r} is no time zone: name one like Europe/Paris") from None
    if kind == "time":
        own_zone = getattr(column.type, "tz", None)
        stamps = column.cast(pa.timestamp("ms", own_zone), safe=False).cast(pa.int64())
        times = np.asarray(stamps.fill_null(NO_TIME))
        return times if own_zone else np.where(times == NO_TIME, NO_TIME, to_utc(times, zone))
    if kind == "text":
        times = times_of_text(fixed_width(column), zone)
    else:
        times = times_of_numbers(numbers_of(column), zone)
    if (times < _EARLIEST_MS).all() and len(values := column.drop_null()) > 1:
        unclear = (times == NO_TIME) | (numbers_of(column) < _LEAST_DATE)
        if unclear.all():
            raise InputError(
                f"the time column holds values like {str(values[0])[:40]!r}, which are not clearly "
                "times: write them like 2024-01-31T09:30:00Z or as seconds since 1970, or name "
                "another column with --time-column"
            )
    return times


def fixed_width(text: pa.Array) -> NDArray[np.bytes_]:
    """Text that is too long to be a time becomes empty, as null does."""
    text = pc.if_else(pc.greater(pc.binary_length(text), LONGEST_TIME), "", text).fill_null("")
    width = max(pc.max(pc.binary_length(text)).as_py() or 0, 1)
    padded = pc.ascii_rpad(text, width, "\0").buffers()[2]
    return np.frombuffer(padded or b"", f"S{width}", len(text))
