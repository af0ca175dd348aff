import pytest

from monitor.errors import InputError
from monitor.events.mapping import EACH, EventMapping, format_path, parse_path


@pytest.mark.parametrize(
    ("text", "path"),
    [
        ("", ()),
        ("payload.after", ("payload", "after")),
        ("[].a b[12]", (EACH, "a b", 12)),
        ('tags["a.b"].0', ("tags", "a.b", "0")),
        ("""['a."b']""", ('a."b',)),
    ],
)
def test_paths(text, path):
    assert parse_path(text) == path
    assert format_path(path) == text


@pytest.mark.parametrize(
    ("mapping", "words"),
    [
        *(({"features": text}, "not a path") for text in ["a..b", ".a", "a[", "a[*]", "a[][]"]),
        ({"features": "$.a"}, "leave out the"),
        ({"features": "a[]", "time": "b[].t"}, "different lists"),
        ({"features": "a", "tensors": "b"}, "leave out `features`"),
        ({"where": {"a[].b": 1}}, "one place"),
        ({"where": {"a": ()}}, "no values"),
        ({"columns": ("a", "b", "a")}, "'a' twice"),
        ({"features": "v", "columns": ("a",), "time": "r[].t"}, "must lie in"),
        ({"decimals": {"a": 1000}}, "digits after the point"),
        ({"timezone": "Paris"}, "not a time zone"),
        ({"timezone": "../x"}, "not a time zone"),
    ],
)
def test_mistakes_are_named(mapping, words):
    with pytest.raises(InputError, match=words):
        EventMapping(**mapping)
