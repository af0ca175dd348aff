"""A time is the same in a file and in a live event."""

from datetime import UTC, date, datetime, timedelta, timezone
from zoneinfo import ZoneInfo

import pyarrow as pa
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from monitor.features.times import NO_TIME, times_of
from monitor.tables.times import times_ms

PARIS = "Europe/Paris"
MIDNIGHT = 1_706_655_600_000  # of 31 January 2024, in Paris
MORNING = MIDNIGHT + 570 * 60_000  # 09:30


def in_both(values, zone=PARIS):
    live = times_of(values, ZoneInfo(zone)).tolist()
    assert times_ms(pa.array(values), zone).tolist() == live
    return live


@pytest.mark.parametrize(
    "value",
    [20240131, "20240131", "2024-01-31", "2024/1/31", "31.01.2024", date(2024, 1, 31), "31JAN24"],
)
def test_spellings_of_a_day(value):
    assert in_both([value, None]) == [MIDNIGHT, NO_TIME]


@pytest.mark.parametrize(
    "value",
    [
        *(202401310930, 20240131093000, "20240131T093000", "20240131T0830Z"),
        *("2024/01/31 09:30", "2024-01-31 9:30:00,000", "January 31, 2024 9:30am"),
        *("2024-01-31T09:30+01:00[Europe/Paris]", "2024-01-31 08:30:00 +0000 UTC"),
        *("2024-01-31t08:30:00.000000000z", "2024-01-31 03:00-05:30", "2024-01-31 10:30:00+02"),
        *("Wed, 31 Jan 2024 08:30:00 GMT", "2024-01-31 08:30:00 UTC"),
        *(MORNING / 1000, MORNING, MORNING * 10**3, MORNING * 10**6, str(MORNING)),
        *(datetime(2024, 1, 31, 9, 30), datetime(2024, 1, 31, 8, 30, tzinfo=UTC)),
    ],
)
def test_spellings_of_an_instant(value):
    assert in_both([value, value]) == [MORNING] * 2


@pytest.mark.parametrize(
    "value", ["01/02/2024", "2023-02-29", "2024-01-31T24:30", "soon", "", "é", "9" * 500, "-5"]
)
def test_what_is_no_clear_time_costs_no_other(value):
    assert in_both([value, "2024-01-31"]) == [NO_TIME, MIDNIGHT]


def test_a_live_column_may_mix_anything():
    values = [MORNING, "2024-01-31", True, [1], {}, 10**400, 1.5e308]
    assert times_of(values, ZoneInfo(PARIS)).tolist() == [MORNING, MIDNIGHT, *[NO_TIME] * 5]


ZONES = st.none() | st.integers(-720, 840).map(lambda minutes: timezone(timedelta(minutes=minutes)))
STAMPS = st.datetimes(datetime(1980, 1, 1), datetime(2100, 1, 1), timezones=ZONES)


@settings(derandomize=True, deadline=None, max_examples=40, database=None)
@given(st.lists(STAMPS, min_size=1, max_size=8))
def test_iso_text_means_what_python_means_by_it(stamps):
    zoned = [s if s.tzinfo else s.replace(tzinfo=ZoneInfo(PARIS), fold=0) for s in stamps]
    wanted = [(s - datetime(1970, 1, 1, tzinfo=UTC)) // timedelta(milliseconds=1) for s in zoned]
    assert in_both([stamp.isoformat() for stamp in stamps]) == wanted
