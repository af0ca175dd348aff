"""How people and their programs write dates and times."""

import re
from collections.abc import Iterable

import pyarrow as pa

from monitor.tables.sql import connect

_MONTH = r"(?i:jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)(?P<rest>[a-z]*)"
_YEAR = r"(?P<year>\d{4}|\d\d)"
_DATES = {
    r"\d{4}(?P<gap>[-/.])\d\d?(?P=gap)\d\d?": "%Y{gap}%m{gap}%d",
    r"\d\d?\.\d\d?\.\d{4}": "%d.%m.%Y",
    r"\d\d\.\d\d\.\d\d": "%d.%m.%y",
    rf"\d\d?(?P<gap>[-/])\d\d?(?P=gap){_YEAR}": "{first}{gap}{second}{gap}{year}",
    rf"\d\d?(?P<gap>[- /]?){_MONTH}(?P=gap){_YEAR}": "%d{gap}{month}{gap}{year}",
    rf"{_MONTH} \d\d?(?P<gap>,? ){_YEAR}": "{month} %d{gap}{year}",
}
_TIME = (
    r"(?:(?P<lead>T|,? |:)\d\d?:\d\d(?P<seconds>:\d\d(?P<fraction>[.,]\d{1,9})?)?"
    r"(?P<half> ?(?i:[ap]m))?(?P<zone> ?(?:Z|UTC|GMT|[+-]\d\d(?::?\d\d)?))?)?"
)
_PATTERNS = {re.compile(date + _TIME, re.ASCII): format_ for date, format_ in _DATES.items()}
_ZONED = re.compile(r"(%z|Z|UTC|GMT)$")


def format_of(shape: str, day_first: bool = True) -> str | None:
    """The `strptime` format for values of this shape, if they look like dates."""
    for pattern, date in _PATTERNS.items():
        if match := pattern.fullmatch(shape):
            found = match.groupdict("")
            return date.format(
                gap=found.get("gap"),
                first="%d" if day_first else "%m",
                second="%m" if day_first else "%d",
                month="%B" if found.get("rest") else "%b",
                year="%y" if len(found.get("year", "")) == 2 else "%Y",
            ) + _time_format(found)
    return None


def _time_format(found: dict[str, str]) -> str:
    if not found["lead"]:
        return ""
    return "".join(
        (
            found["lead"] + ("%I:%M" if found["half"] else "%H:%M"),
            found["seconds"] and ":%S",
            found["fraction"] and found["fraction"][0] + "%n",
            found["half"] and found["half"][:-2] + "%p",
            re.sub(r"[+-].*", "%z", found["zone"]),
        )
    )


def with_time_of(shape: str, date_format: str) -> str:
    """A user's format for the date alone also serves for dates that have a time of day."""
    time = re.search(f"(?=.){_TIME}$", shape)
    if time is None or has_time(date_format):
        return date_format
    return date_format + _time_format(time.groupdict(""))


def has_time(format_: str) -> bool:
    return "%H" in format_ or "%I" in format_


def is_zoned(format_: str) -> bool:
    return bool(_ZONED.search(format_))


def parse_dates(text: pa.Array, formats: Iterable[str]) -> pa.Array:
    """Timestamps with no zone, in UTC where the text gave one. Null where no format fits."""
    ordered = sorted(formats)
    # One call for each: given a list, DuckDB carries one row's offset over to the next.
    tries = ", ".join(
        f"epoch_us(try_strptime(text, ${i})::{'TIMESTAMPTZ' if '%z' in format_ else 'TIMESTAMP'})"
        for i, format_ in enumerate(ordered, 1)
    )
    query = f"SELECT CASE WHEN regexp_matches(text, '[0-9]') THEN coalesce({tries}) END FROM texts"
    with connect() as database:
        database.register("texts", pa.table({"text": text}))
        parsed = database.sql(query, params=ordered).to_arrow_table()
    return parsed[0].combine_chunks().cast(pa.timestamp("us"))
