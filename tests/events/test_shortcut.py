"""The shortcut gives what the general way gives, and takes the messages that it is meant for."""

import json
from unittest.mock import patch

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from monitor.events import shortcut
from monitor.events.decoded import MAX_BYTES, MAX_DEPTH, MAX_ROWS
from monitor.events.decoder import Decoder
from monitor.events.mapping import EventMapping
from monitor.events.shortcut import Shortcut
from monitor.features.schema import Schema
from tests.support.events import categorical, messages_of, numeric, rows_of, schema_of

SCHEMA = Schema(
    (numeric("x"), numeric("é")),
    (
        categorical("c", ["a", "1", "007", "true", "2.5", ""]),
        categorical("flag", ["1", "0"], boolean=True),
        categorical("empty", []),
    ),
)
USUAL = {"c": "a", "x": 1.5, "other": [None], "flag": True, "é": 2}
CATEGORIES = ["a", "1", "007", "", "2.5", "true", "True", "z", 0, 1, 7, 1.0, 2.5, True, False, None]
NUMBERS = [0, -1.5, 2**70, "3", True, None, float("nan"), float("inf"), []]
EVENTS = st.fixed_dictionaries(
    {},
    optional={
        "x": st.sampled_from(NUMBERS),
        "c": st.sampled_from(CATEGORIES),
        "é": st.floats(allow_nan=False, allow_infinity=False),
        "flag": st.sampled_from([True, False, 0, 1, "1", "false", 2]),
    },
)
SHAPES = {
    "": lambda events: events[0],
    "a.b": lambda events: {"a": {"b": events[0]}},
    "[]": lambda events: events,
    "a[]": lambda events: {"a": events[1:]},
}


def both_ways(features, values, schema=SCHEMA):
    model, messages = (EventMapping(features=features), schema), messages_of(values)
    with patch.multiple(shortcut, LEAST_BYTES=0):
        [short] = Decoder([model]).decode(messages)
    general, _ = Decoder([model, model]).decode(messages)
    return [(rows_of(d, schema), d.messages.tolist(), d.rejected) for d in (short, general)]


@settings(derandomize=True, deadline=None, max_examples=150, database=None)
@given(
    st.sampled_from(list(SHAPES)),
    st.lists(st.lists(EVENTS, min_size=1, max_size=3), min_size=1, max_size=6),
    st.sampled_from([None, b"", b"{", {}, [], [7], {"a": None}, {"a": {"b": []}}]),
)
def test_it_agrees_with_the_general_way(features, messages, odd):
    values = [SHAPES[features](events) for events in messages]
    short, general = both_ways(features, [*values[:2], odd, *values[2:]])
    assert short == general


@pytest.mark.parametrize("schema", [schema_of("x"), schema_of(c=["a"])])
def test_one_kind_of_feature(schema):
    short, general = both_ways("", [USUAL, {}], schema)
    assert short == general


@pytest.mark.parametrize(
    ("body", "reason"),
    [
        (json.dumps([{}] * (MAX_ROWS + 1)).encode(), "too_many_rows"),
        (b'[{"z": %s%s}]' % (b"[" * MAX_DEPTH, b"]" * MAX_DEPTH), "too_deep"),
        (b"[{}]".ljust(MAX_BYTES + 1), "too_large"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_the_limits_hold(body, reason):
    short, general = both_ways("[]", [[USUAL], body])
    assert short == general
    assert short[2] == {reason: [1]}


def test_it_takes_usual_messages_and_rests_from_others():
    way = Shortcut(EventMapping(), SCHEMA)
    usual, unusual = messages_of([USUAL, USUAL | {"x": None}]).values
    assert way.decode([usual]) is None
    first, left = way.decode([usual] * 999 + [unusual])
    assert left.nonzero()[0].tolist() == [999]
    way.decode([b'{"x": 9}'.ljust(100)] * 3000)
    assert rows_of(first, SCHEMA) == [[1.5, 2, "a", "1", "missing"]] * 999
    assert way.decode([unusual] * 1000)[1].all()
    tries = [way.decode([usual] * 1000) is not None for _ in range(60)]
    assert (tries[0], tries[-1]) == (False, True)
