"""Arrow columns of times, and of text or numbers that stand for times and durations."""

import re
from zoneinfo import ZoneInfo

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from monitor.arrays import Bools, Ints
from monitor.errors import InputError
from monitor.features.times import (
    LONGEST_TIME,
    NO_TIME,
    parse_times,
    times_of_numbers,
    times_of_text,
    to_utc,
)
from monitor.tables.columns import PER_SECOND, kind_of, numbers_of, plain

__all__ = ["CLEAR_DURATION", "NO_TIME", "parse_durations", "parse_timestamps", "times_ms"]

# As ISO 8601 and pandas write them. A bare 09:30:00 could as well be a time of day.
CLEAR_DURATION = re.compile(r"-?P(\d+D|(\d+D)?T(-?[\d.]+[HMS])+)|-?\d+ days? \+?\d+:\d+:[\d.]+")
_DURATION = (
    r"^(?:(?P<iso>-)?P)?(?:(?P<days>-?\d+)(?:D| days? ?))?T?(?P<sign>[+-])?"
    r"(?:(?P<hours>\d+)[H:])?(?:(?P<minutes>\d+)[M:])?"
    r"(?:(?P<seconds>\d+)(?:\.(?P<fraction>\d{1,9}))?S?)?$"
)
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
        times = times_of_text(_fixed_width(column), zone)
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


def parse_timestamps(text: pa.Array, dates: tuple[str, ...], unit: str = "us") -> pa.Array:
    """With no zone, and in UTC where the text gave one. Null where none of `dates` fits."""
    seconds, nanoseconds, _ = parse_times(_fixed_width(text), dates)
    return _in_unit(seconds, nanoseconds, seconds == NO_TIME, pa.timestamp(unit))


def parse_durations(text: pa.Array, unit: str) -> pa.Array:
    """From PT1H30M, `0 days 01:30:00` or 01:30:00. Null for anything else."""
    found = pc.extract_regex(
        pc.if_else(pc.match_substring_regex(text, "[PD:d]"), text, None), _DURATION
    )
    parts = dict(zip(found.type.names, (c.fill_null("") for c in found.flatten()), strict=True))
    parts["fraction"] = pc.ascii_rpad(parts["fraction"], 9, "0")
    whole, sign = (np.where(pc.equal(parts.pop(name), "-"), -1, 1) for name in ("iso", "sign"))
    days, hours, minutes, seconds, nanoseconds = (
        np.asarray(pc.ascii_lpad(part, 1, "0").cast(pa.float64()), np.int64)
        for part in parts.values()
    )
    seconds = whole * (86400 * days + sign * (3600 * hours + 60 * minutes + seconds))
    unread = np.asarray(found.is_null())
    return _in_unit(seconds, whole * sign * nanoseconds, unread, pa.duration(unit))


def _in_unit(seconds: Ints, nanoseconds: Ints, unread: Bools, type_: pa.DataType) -> pa.Array:
    scale = PER_SECOND[type_.unit]
    unread = unread | (np.abs(seconds) >= 2**63 // scale)
    return pa.array(seconds * scale + nanoseconds // (10**9 // scale), type_, mask=unread)


def _fixed_width(text: pa.Array) -> NDArray[np.bytes_]:
    """Text that is too long to be a time becomes empty, as null does."""
    text = pc.if_else(pc.greater(pc.binary_length(text), LONGEST_TIME), "", text).fill_null("")
    width = max(pc.max(pc.binary_length(text)).as_py() or 0, 1)
    padded = pc.ascii_rpad(text, width, "\0").buffers()[2]
    return np.frombuffer(padded or b"", f"S{width}", len(text))
