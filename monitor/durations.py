"""Lengths of time as users write them, and instants as they read them."""

import re
from datetime import UTC, datetime, timedelta

from monitor.errors import InputError

SECOND_MS = 1000
MINUTE_MS = 60 * SECOND_MS
HOUR_MS = 60 * MINUTE_MS
DAY_MS = 24 * HOUR_MS

_UNITS_MS = {"w": 7 * DAY_MS, "d": DAY_MS, "h": HOUR_MS, "m": MINUTE_MS, "s": SECOND_MS}
_EPOCH = datetime(1970, 1, 1, tzinfo=UTC)


def parse_duration_ms(text: str) -> int:
    """Read `30s`, `5m`, `1h30m`, `7d` or `2w`."""
    if re.fullmatch(r"(\d{1,6}[wdhms])+", text):
        parts = re.findall(r"(\d+)(\D)", text)
        if total := sum(int(number) * _UNITS_MS[unit] for number, unit in parts):
            return total
    raise InputError(f"{text!r} is not a duration: write one like 30s, 5m, 6h or 7d")


def format_duration(ms: int) -> str:
    """The largest unit that divides it, with hours for a single day."""
    unit = next(
        (u for u in "dhm" if ms % _UNITS_MS[u] == 0 and (u != "d" or ms > DAY_MS)),
        "s",
    )
    return f"{ms // _UNITS_MS[unit]}{unit}"


def format_instant(ms: int) -> str:
    return (_EPOCH + timedelta(milliseconds=ms)).strftime("%Y-%m-%dT%H:%M:%SZ")


def optional_instant(ms: int | None) -> str | None:
    return None if ms is None else format_instant(ms)
