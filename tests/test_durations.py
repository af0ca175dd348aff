import pytest

from monitor.durations import format_duration, format_instant, parse_duration_ms
from monitor.errors import InputError


@pytest.mark.parametrize(
    ("text", "name"),
    [("30s", "30s"), ("300s", "5m"), ("1h30m", "90m"), ("1d", "24h"), ("1w", "7d")],
)
def test_a_duration_has_one_name(text, name):
    assert format_duration(parse_duration_ms(text)) == name


@pytest.mark.parametrize("text", ["", "5", "0s", "-5m", "1.5h", "5 minutes", "5M"])
def test_anything_else_is_refused(text):
    with pytest.raises(InputError, match="not a duration"):
        parse_duration_ms(text)


def test_instants_are_in_utc():
    assert format_instant(1364817600000) == "2013-04-01T12:00:00Z"
