from datetime import UTC, date, datetime

import pyarrow as pa
import pytest

from monitor.errors import InputError
from monitor.tables.times import NO_TIME, times_ms

MIDNIGHT = datetime(2024, 1, 31, tzinfo=UTC)
MS = 1_706_659_200_000
HOUR = 3_600_000


@pytest.mark.parametrize(
    "value",
    [
        MIDNIGHT,
        MS // 1000,
        MS / 1000,
        MS,
        MS * 10**3,
        MS * 10**6,
        str(MS),
        "2024-01-31T00:00:00Z",
        "2024-01-31T05:30:00.000+05:30",
    ],
    ids=repr,
)
def test_an_instant_is_the_same_in_any_zone(value):
    assert times_ms(pa.array([value, None]), "Asia/Tokyo").tolist() == [MS, NO_TIME]


@pytest.mark.parametrize(
    "value",
    [datetime(2024, 1, 31), date(2024, 1, 31), "2024-01-31", "2024-01-31 00:00", 20240131],
    ids=repr,
)
def test_a_time_with_no_zone_is_in_the_given_one(value):
    assert times_ms(pa.array([value])).tolist() == [MS]
    assert times_ms(pa.array([value]), "Asia/Tokyo").tolist() == [MS - 9 * HOUR]


def test_spellings_may_be_mixed_and_a_bad_one_costs_no_other():
    text = pa.array(["2024-01-31T00:00:00Z", "2024-01-31 01:00:00", str(MS), "soon", "2024-02-31"])
    assert times_ms(text, "Europe/Paris").tolist() == [MS, MS, MS, NO_TIME, NO_TIME]


def test_the_hours_that_daylight_saving_repeats_or_skips_are_read():
    text = pa.array(["2024-10-27 02:30", "2024-03-31 02:30"])
    assert NO_TIME not in times_ms(text, "Europe/Paris")


@pytest.mark.parametrize("values", [[45322.5, 45323.0], [1, 2], ["01/02/2024"] * 2, [True] * 2])
def test_a_column_of_something_else_is_refused(values):
    with pytest.raises(InputError, match="--time-column"):
        times_ms(pa.array(values))
