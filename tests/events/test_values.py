"""A value means what the features package says, whatever route it takes and whatever is near it."""

import json
import math
import uuid

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from monitor.events.columns import Column
from monitor.events.decoder import Decoder
from monitor.events.extractor import Spellings
from monitor.events.mapping import EventMapping
from monitor.features.schema import INVALID, UNSEEN, Schema
from monitor.features.values import number_of
from tests.support.events import categorical, decode, messages_of, numeric, rows_of, schema_of

SEEDED = settings(derandomize=True, deadline=None, max_examples=150, database=None)
SCHEMA = Schema(
    (numeric("x"), numeric("é")),
    (
        categorical("c", ["0", "1", "3", "2.5", "true", "US", "NaN", "a NaN", "Infinity", ""]),
        categorical("flag", ["0", "1"], boolean=True),
    ),
)
TRICKY = [
    *(0, 1, 3, 0.0, -0.0, 1.0, 3.0, 2.5, -3.25, 2**53 + 1, 10**30, True, False, None),
    *(math.nan, math.inf, -math.inf, "3", "3.0", "03", " 3 ", "+3", ".5", "5.", "1e3", "1_0"),
    *("nan", "NaN", "-nan", "+nan", "null", "inf", "-Infinity", "Infinity", "1e999", "0x1", "٣"),
    *(
        "true",
        "True",
        "US",
        "us",
        "",
        "a NaN",
        '"NaN"',
        "\\",
        '\\"NaN',
        "\tnull",
        [],
        [1],
        {"x": 1},
    ),
]
VALUES = st.sampled_from(TRICKY) | st.floats() | st.integers() | st.text(max_size=4)
EVENTS = st.dictionaries(st.sampled_from([*SCHEMA.names, "other", "NaN"]), VALUES)
STYLES = st.sampled_from([{}, {"indent": 2}, {"ensure_ascii": False, "separators": (",", ":")}])


def assert_means(decoded, events):
    numbers = [[number_of(event.get(f.name)) for f in SCHEMA.numeric] for event in events]
    codes = [[f.code_of(event.get(f.name)) for f in SCHEMA.categorical] for event in events]
    np.testing.assert_array_equal(unsigned(decoded.batch.numbers), unsigned(np.array(numbers)))
    assert decoded.batch.categories.tolist() == codes


def unsigned(numbers):
    return np.where(np.isinf(numbers), np.inf, numbers)


@SEEDED
@given(st.lists(EVENTS, min_size=1, max_size=8), STYLES, st.sampled_from([b"", b"\xef\xbb\xbf"]))
def test_json_values_mean_the_same_together_and_alone(events, style, mark):
    bodies = [mark + json.dumps(event, **style).encode() for event in events]
    decoder = Decoder([(EventMapping(), SCHEMA)])
    assert_means(decoder.decode(messages_of(bodies))[0], events)
    for body, event in zip(bodies, events, strict=True):
        assert_means(decoder.decode(messages_of([body]))[0], [event])


@SEEDED
@given(st.lists(EVENTS, min_size=1, max_size=5))
def test_values_mean_the_same_in_every_shape(events):
    names = SCHEMA.names
    lists = [[event.get(name) for name in names] for event in events]
    assert_means(decode(SCHEMA, [{"r": events}], features="r[]"), events)
    assert_means(decode(SCHEMA, lists, columns=names), events)
    assert_means(decode(SCHEMA, lists, fields={n: f"[{i}]" for i, n in enumerate(names)}), events)
    assert_means(decode(SCHEMA, [{"n": names, "r": lists}], features="r[]", columns="n"), events)


@pytest.mark.parametrize("beside", [1.5, None, 2, "2.5", "word"])
def test_each_tricky_value_beside_each_kind_of_column(beside):
    for value in TRICKY:
        found = Column([beside, value]).numbers()
        wanted = np.array([number_of(beside), number_of(value)])
        np.testing.assert_array_equal(unsigned(found), unsigned(wanted), repr(value))


@SEEDED
@given(st.lists(st.text("0123456789.eE+-naifNI _", max_size=6), min_size=1, max_size=3))
def test_numbers_as_strings(texts):
    wanted = np.array(list(map(number_of, texts)))
    np.testing.assert_array_equal(unsigned(Column(texts).numbers()), unsigned(wanted))


@pytest.mark.parametrize("rows", [1, 15, 16, 65_535, 65_536])
def test_columns_of_any_length(rows):
    numbers = np.random.default_rng(0).normal(size=rows)
    np.testing.assert_array_equal(Column(numbers.tolist()).numbers(), numbers)


@pytest.mark.parametrize("number", ["1e999", "-1e999", "9" * 400, "9" * 5000])
def test_numbers_past_any_float_are_invalid(number):
    body = f'{{"x": {number}, "é": 1, "c": {number}, "flag": true}}'.encode()
    assert rows_of(decode(SCHEMA, [body]), SCHEMA) == [["invalid", 1, "invalid", "1"]]


@pytest.mark.parametrize("text", [b"Z\xfcrich", b"cut \\ud83d"])
def test_damaged_text_costs_only_its_own_value(text):
    bodies = [b'{"x": 1, "%s": "%s"}' % (key, text) for key in (b"c", b"other")]
    decoded = decode(SCHEMA, bodies)
    assert [(row[0], row[2]) for row in rows_of(decoded, SCHEMA)] == [(1, "unseen"), (1, "missing")]


def test_a_key_may_be_a_category_to_one_model_and_anything_to_another():
    models = [
        (EventMapping(), schema_of(k=["7", "2024-05-01"])),
        (EventMapping(), schema_of("k")),
        (EventMapping(time="k", id="k", where={"k": ("2024-05-01", "2024-05-02")}), schema_of("x")),
    ]
    messages = messages_of([{"k": text} for text in ("7", "8", "2024-05-01", "2024-05-02")])
    for model, together in zip(models, Decoder(models).decode(messages), strict=True):
        [alone] = Decoder([model]).decode(messages)
        assert rows_of(together, model[1]) == rows_of(alone, model[1])
        np.testing.assert_equal(together.times_ms, alone.times_ms)
        np.testing.assert_equal(together.batch.ids, alone.batch.ids)


def test_true_and_one_stay_apart_in_either_order():
    schema = schema_of(c=["1", "true"])
    for values in ([1, True, 1.0], [True, 1, True]):
        wanted = [["true" if value is True else "1"] for value in values]
        assert rows_of(decode(schema, [{"c": value} for value in values]), schema) == wanted


def test_remembered_spellings_stay_few_and_short():
    spellings = Spellings(categorical("shop", ["a"]))
    for _ in range(50):
        column = [*(str(uuid.uuid4()) for _ in range(200)), "a", uuid.uuid4().hex * 100, [1]]
        assert list(spellings.codes(column)) == [UNSEEN] * 200 + [UNSEEN + 1, UNSEEN, INVALID]
        assert len(spellings.known) < 1000
        assert all(len(value) <= 200 for value in spellings.known)
