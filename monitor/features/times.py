"""What a time means, the same for training files and live events.

Text is read by its shape, which is the text with every digit turned to 1. A column has few
shapes, and all values of one shape have their year, month and day in the same places. So a
pattern runs once for each shape, and the rest is arithmetic on whole columns.
"""

import math
import re
from collections.abc import Sequence
from contextlib import suppress
from datetime import date, datetime, timedelta, tzinfo
from functools import lru_cache
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from monitor.arrays import Bools, Codes, Floats, Ints
from monitor.features.keys import row_hashes
from monitor.features.values import number_of

NO_TIME = np.iinfo(np.int64).min
LONGEST_TIME = 80  # characters

# Dates that can be read in one way only. Each may be followed by a time of day and a zone.
DATES = (
    *(f"%Y{gap}%m{gap}%d" for gap in ("-", "/", r"\.")),
    *(f"%d{gap}%b{gap}%y" for gap in ("-", " ", "/", "")),
    *(r"%d\.%m\.%Y", r"(?=11\.11\.)%d\.%m\.%y", "%b %d,? %y", "(?=1{8}T)%Y%m%d"),
)
DAY_FIRST = (*DATES, "%d/%m/%y", "%d-%m-%y")
MONTH_FIRST = (*DATES, "%m/%d/%y", "%m-%d-%y")

_MONTHS = ("jan", "feb", "mar", "apr", "may", "jun", "jul", "aug", "sep", "oct", "nov", "dec")
_CODES = {  # those of `strptime`
    "%Y": "(?P<year>1111)",
    "%y": "(?P<year>1111|11)",
    "%m": "(?P<month>11?)",
    **dict.fromkeys(("%b", "%B"), f"(?P<name>{'|'.join(_MONTHS)})[a-z]*"),
    "%d": "(?P<day>11?)",
    "%j": "(?P<ordinal>1{1,3})",
    **dict.fromkeys(("%a", "%A"), "(?:mon|tue|wed|thu|fri|sat|sun)[a-z]*"),
    **dict.fromkeys(("%H", "%I"), "(?P<hour>11?)"),
    "%M": "(?P<minute>11)",
    "%S": "(?P<second>11)",
    "%f": "(?P<fraction>1{1,9})1*",
    "%p": "(?P<half>[ap]m)",
    "%z": r"(?P<zone>Z|UTC|GMT|(?:UTC|GMT)?(?P<sign>[+-])(?P<hours>11)(?::?(?P<minutes>11))?)",
    "%%": "%",
}
_TIME_OF_DAY = r"(?:(?:T|,? (?=11?:)|:)%H(?::?%M(?::?%S(?:[.,]%f)?)?)?(?: ?%p)?"
_ZONE = r"(?: ?%z(?:\[[^]]*]+| [a-z]{3,5})?)?)?"  # Java and Go add the zone's name
_FIELDS = ("year", "month", "day", "ordinal", "hour", "minute", "second", "fraction")
_FIELDS_AND_OFFSET = (*_FIELDS, "hours", "minutes")
_SHAPE = bytes.maketrans(b"023456789", b"1" * 9)

# Between 1973 and 5138, an epoch's size tells its unit: seconds, milli-, micro- or nanoseconds.
_UNIT_LIMITS = np.array([1e11, 1e14, 1e17, 1e20])
_MICROSECONDS = np.array([1e6, 1e3, 1, 1e-3])
_DIGIT_DATES = {1: "%Y%m%d", 10**4: "%Y%m%d%H%M", 10**6: "%Y%m%d%H%M%S"}
_EPOCH = datetime(1970, 1, 1)


class Stamps(NamedTuple):
    seconds: Ints  # since 1970, as if in UTC where no zone is named; NO_TIME if unreadable
    nanoseconds: Ints
    zoned: Bools


def times_of(values: Sequence[object], zone: tzinfo) -> Ints:
    """Milliseconds since 1970, or NO_TIME. A time that names no zone is in `zone`."""
    types = set(map(type, values))
    if types <= {int, float}:
        with suppress(OverflowError):
            return times_of_numbers(np.array(values, np.float64), zone)
    if types != {str}:
        values = [_as_text(value) for value in values]
    texts: Sequence[str] = values  # type: ignore[assignment]
    if max(map(len, texts), default=0) > LONGEST_TIME or not "".join(texts).isascii():
        texts = [text if len(text) <= LONGEST_TIME and text.isascii() else "" for text in texts]
    return times_of_text(np.array(texts, np.bytes_), zone)


def times_of_text(texts: NDArray[np.bytes_], zone: tzinfo, dates: tuple[str, ...] = DATES) -> Ints:
    times = _in_ms(parse_times(texts, dates), zone)
    if (unread := times == NO_TIME).any():
        numbers = [number_of(text.decode("latin-1")) for text in texts[unread].tolist()]
        times[unread] = times_of_numbers(np.array(numbers), zone)
    return times


def times_of_numbers(numbers: Floats, zone: tzinfo) -> Ints:
    """Epochs in any unit, and dates in digits such as 20240131."""
    readable = (numbers >= 0) & (numbers < _UNIT_LIMITS[-1])
    numbers = np.where(readable, numbers, 0)
    microseconds = numbers * _MICROSECONDS[np.searchsorted(_UNIT_LIMITS, numbers, side="right")]
    times = np.where(readable, np.rint(microseconds).astype(np.int64) // 1000, NO_TIME)
    for scale, format_ in _DIGIT_DATES.items():
        if (dated := (numbers >= 19e6 * scale) & (numbers < 22e6 * scale)).any():
            stamps = parse_times(numbers[dated].astype(np.int64).astype("S14"), (format_,))
            times[dated] = np.where(stamps.seconds == NO_TIME, times[dated], _in_ms(stamps, zone))
    return times


def are_event_times(times_ms: Ints) -> Bools:
    """From 1970 to 5138. The years 1 and 9999 often stand for no time."""
    return np.asarray((times_ms >= 0) & (times_ms < 1000 * _UNIT_LIMITS[0]))


def to_utc(local_ms: Ints, zone: tzinfo) -> Ints:
    """An hour that daylight saving repeats or skips has the offset that held before it."""
    if (fixed := zone.utcoffset(None)) is not None:
        return local_ms - fixed // timedelta(milliseconds=1)
    quarters, index = np.unique(local_ms.clip(-6e13, 25e13) // 900_000, return_inverse=True)
    offsets = (zone.utcoffset(_EPOCH + timedelta(minutes=15 * n)) for n in quarters.tolist())
    return local_ms - np.array(list(offsets), "m8[ms]").view(np.int64)[index]


def date_pattern(format_: str) -> str:
    """A user's `strptime` format, as one of `dates`."""
    return re.sub(r"\d", "1", re.escape(format_))


@lru_cache(maxsize=4096)
def match_time(shape: str, dates: tuple[str, ...] = DATES) -> re.Match[str] | None:
    """Where the parts of a time lie in text of this shape, if it looks like one."""
    shape = shape.replace("0", "1")
    return next(filter(None, (_compiled(pattern).fullmatch(shape) for pattern in dates)), None)


def parse_times(texts: NDArray[np.bytes_], dates: tuple[str, ...] = DATES) -> Stamps:
    rows, raw = len(texts), texts.tobytes()
    stamps = Stamps(np.full(rows, NO_TIME), np.zeros(rows, np.int64), np.zeros(rows, bool))
    if not rows:
        return stamps
    characters = np.frombuffer(raw, np.uint8).reshape(rows, -1)
    flat = raw.translate(_SHAPE)
    shapes = np.frombuffer(flat, texts.dtype)
    groups = [np.arange(rows)]
    if flat != flat[: texts.itemsize] * rows:
        hashes = row_hashes(shapes.view(np.uint8).reshape(rows, -1))
        order = np.argsort(hashes)
        groups = np.split(order, 1 + np.flatnonzero(np.diff(hashes[order])))
    for own in groups:
        if match := match_time(shapes[own[0]].decode("latin-1"), dates):
            stamps.seconds[own], stamps.nanoseconds[own] = _read(characters[own], match)
            stamps.zoned[own] = bool(match.groupdict().get("zone"))
    return stamps


@lru_cache(maxsize=256)
def _compiled(pattern: str) -> re.Pattern[str]:
    if not re.search("%[HIz]", pattern):
        pattern += _TIME_OF_DAY + _ZONE
    if "%a" not in pattern.lower():
        pattern = "(?:%a,? )?" + pattern
    return re.compile(re.sub("%.", lambda code: _CODES[code[0]], pattern), re.IGNORECASE)


def _read(characters: Codes, match: re.Match[str]) -> tuple[Ints, Ints]:
    """Seconds and nanoseconds, for rows of one shape."""
    found = match.groupdict("")
    values = np.zeros((len(_FIELDS_AND_OFFSET), len(characters)), np.int64)
    for value, name in zip(values, _FIELDS_AND_OFFSET, strict=True):
        for place in range(*match.span(name)) if name in found else ():
            value *= 10
            value += characters[:, place] & 15
    year, month, day, ordinal, hour, minute, second, fraction, hours, minutes = values
    if len(found["year"]) == 2:
        year += np.where(year < 69, 2000, 1900)
    if "month" not in found:
        month += 1 + _MONTHS.index(found.get("name", "jan").lower())
    if "day" not in found:
        day += 1
    if found.get("half"):
        hour = hour % 12 + 12 * (found["half"].lower() == "pm")
    months = (12 * (year - 1970) + month - 1).view("M8[M]")
    first, next_ = (np.asarray(m, "M8[D]").view(np.int64) for m in (months, months + 1))
    valid = (month >= 1) & (month <= 12) & (day >= 1) & (day <= next_ - first) & (year >= 1)
    valid &= (hour < 24) & (minute < 60) & (second <= 60) & (hours < 24) & (minutes < 60)
    days = first + np.maximum(day, ordinal) - 1
    offset = (60 * hours + minutes) * (-1 if found.get("sign") == "-" else 1)
    seconds = ((24 * days + hour) * 60 + minute - offset) * 60 + second
    return np.where(valid, seconds, NO_TIME), fraction * 10 ** (9 - len(found.get("fraction", "")))


def _in_ms(stamps: Stamps, zone: tzinfo) -> Ints:
    read = stamps.seconds != NO_TIME
    times = np.where(read, stamps.seconds * 1000 + stamps.nanoseconds // 1_000_000, NO_TIME)
    if (local := read & ~stamps.zoned).any():
        times[local] = to_utc(times[local], zone)
    return times


def _as_text(value: object) -> str:
    if isinstance(value, str | date):
        return str(value)
    return repr(number) if math.isfinite(number := number_of(value)) else ""
