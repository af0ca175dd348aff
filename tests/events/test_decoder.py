import json
import math

import msgspec
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from monitor.events.decoded import MAX_BYTES, MAX_CONTAINERS, MAX_DEPTH, MAX_ROWS
from monitor.events.decoder import Decoder
from monitor.events.json_parser import Layout
from monitor.events.mapping import EventMapping, OutcomeMapping
from monitor.features.schema import NO_ID
from tests.support.events import JUNK, MAPPINGS_FOR_JUNK, decode, messages_of, rows_of, schema_of

SCHEMA = schema_of("x", c=["a", "b"])
GOOD = {"x": 1.5, "c": "a"}
NOON_MS = 1_714_564_800_000


def nested(depth):
    return b'{"x": 1.5, "c": "a", "z": %s%s}' % (b"[" * (depth - 1), b"]" * (depth - 1))


BAD = {
    "empty": (b"", "malformed"),
    "cut short": (b'{"x": 1', "malformed"),
    "two objects": (b'{"x": 1}{"x": 2}', "malformed"),
    "text": (b"hello NaN", "malformed"),
    "NaN run together": (b'{"x": 1NaN}', "malformed"),
    "binary": (bytes(range(2, 256)), "malformed"),
    "never closed": (b"[" * 999, "malformed"),
    "tombstone": (None, "tombstone"),
    "number": (b"42", "wrong_shape"),
    "null": (b"null", "wrong_shape"),
    "list": (b"[1, 2]", "wrong_shape"),
    "schema id": (b"\0\0\0\0\7payload", "unknown_schema"),
    "large": (b" " * MAX_BYTES + b"{}", "too_large"),
    "crowded": (b'{"z": [%s{}]}' % (b"{}," * MAX_CONTAINERS), "too_large"),
    "deep": (nested(MAX_DEPTH + 1), "too_deep"),
    "bottomless": (b"[" * 1_000_000, "too_deep"),
}


@pytest.mark.parametrize("case", BAD)
def test_a_bad_message_costs_no_other(case):
    body, reason = BAD[case]
    decoded = decode(SCHEMA, [body, GOOD, body, GOOD, body])
    assert decoded.rejected == {reason: [0, 2, 4]}
    assert decoded.messages.tolist() == [1, 3]
    assert rows_of(decoded, SCHEMA) == [[1.5, "a"]] * 2


def test_halves_of_a_message_do_not_join():
    assert decode(SCHEMA, [b'{"x":', b"1}"]).rejected == {"malformed": [0, 1]}


def test_messages_at_the_limits_are_read():
    brackets_in_text = GOOD | {"z": '\\"' + "[{" * 2000}
    decoded = decode(SCHEMA, [nested(MAX_DEPTH), brackets_in_text, b"{}".ljust(MAX_BYTES)])
    assert (len(decoded.batch), decoded.rejected) == (3, {})


@pytest.mark.parametrize(
    ("message", "mapping"),
    [
        (lambda n: [GOOD] * n, {"features": "[]"}),
        (lambda n: [[1, "a"]] * n, {"features": "[]", "columns": ("x", "c")}),
        (lambda n: {"x": [1] * n, "c": ["a"] * n}, {"tensors": ""}),
    ],
)
def test_rows_are_limited(message, mapping):
    decoded = decode(SCHEMA, [message(MAX_ROWS + 1), message(MAX_ROWS), message(0)], **mapping)
    assert decoded.rejected == {"too_many_rows": [0]}
    assert decoded.messages.tolist() == [1] * MAX_ROWS


def test_no_messages_and_one_kind_of_feature():
    nothing = decode(SCHEMA, [], time="t")
    assert (nothing.batch.numbers.shape, nothing.times_ms.shape) == ((0, 1), (0,))
    assert decode(schema_of("x"), [GOOD]).batch.categories.shape == (1, 0)
    assert decode(schema_of(c=["a"]), [GOOD]).batch.numbers.shape == (1, 0)


def test_a_long_batch_keeps_its_order():
    values = [b"?" if i % 97 == 0 else {"x": i, "t": NOON_MS + i} for i in range(5000)]
    decoded = decode(SCHEMA, values, time="t")
    kept = [i for i in range(5000) if i % 97]
    assert decoded.messages.tolist() == decoded.batch.numbers[:, 0].tolist() == kept
    assert (decoded.times_ms - NOON_MS).tolist() == kept
    assert decoded.rejected == {"malformed": list(range(0, 5000, 97))}


def test_rows_share_the_fields_outside_their_list_and_fail_alone():
    rows = [{"f": {"x": 1}, "t": 10}, 7, {"f": {"x": 2}}, {"f": {"x": 3}, "t": 30}]
    values = [{"c": "b", "r": rows}, {"r": None}, {"c": "a", "r": rows[:1]}]
    decoded = decode(SCHEMA, values, features="r[].f", fields={"c": "c"}, time="r[].t")
    assert rows_of(decoded, SCHEMA) == [[1, "b"], [3, "b"], [1, "a"]]
    assert decoded.times_ms.tolist() == [10_000, 30_000, 10_000]
    assert decoded.rejected == {"wrong_shape": [0, 1], "bad_time": [0]}


def test_a_row_of_the_wrong_length_is_not_guessed_at():
    rows = [[1, 0, "a"], [2, "a"], [3, 0, "b", 9], "abc", [4, 0, "b"]]
    decoded = decode(SCHEMA, [rows], features="[]", columns=("x", "id", "c"))
    assert rows_of(decoded, SCHEMA) == [[1, "a"], [4, "b"]]
    assert decoded.rejected == {"wrong_shape": [0, 0, 0]}


def test_names_may_differ_from_message_to_message():
    pairs = [(["x", "c"], [1, "a"]), (["c", "x"], ["b", 2]), (None, [1, 2]), (["x"], [3])]
    decoded = decode(SCHEMA, [{"n": n, "v": v} for n, v in pairs], features="v", columns="n")
    assert rows_of(decoded, SCHEMA) == [[1, "a"], [2, "b"], [3, "missing"]]
    assert decoded.rejected == {"wrong_shape": [2]}


def tensor(name, shape, data):
    return {"name": name, "shape": shape, "datatype": "FP32", "data": data}


@pytest.mark.parametrize(
    ("tensors", "columns", "rows"),
    [
        ([tensor("in", [2, 2], [[1, "a"], [2, "b"]])], ("x", "c"), [[1, "a"], [2, "b"]]),
        ([tensor("in", [2], [1, "a"])], ("x", "c"), [[1, "a"]]),
        ([tensor("in", [-1, 2], [1, "a", 2, "b"])], ("x", "c"), [[1, "a"], [2, "b"]]),
        ([tensor("x", [1], [1]), tensor("embedding", [1, 3], [7, 8, 9])], (), [[1, "missing"]]),
        ([tensor("in", [2, 3], [1, 2, 3, 4, 5, 6])], ("x", "c"), None),
        ([tensor("in", [2, 2], [1, "a"])], ("x", "c"), None),
        ([tensor("in", [2, 2], [[1], ["a", 2, "b"]])], ("x", "c"), None),
        ([tensor("x", [2], [1, 2]), tensor("c", [1], ["a"])], (), None),
        ([tensor("x", [1], [1]), tensor("c", [2], ["a", "b"])], (), None),
        ([{"name": "x", "shape": [1]}], (), None),
        ([], (), None),
    ],
)
def test_tensors(tensors, columns, rows):
    decoded = decode(SCHEMA, [{"inputs": tensors}], tensors="inputs", columns=columns)
    assert rows_of(decoded, SCHEMA) == (rows or [])
    assert decoded.rejected == ({} if rows else {"wrong_shape": [0]})


def test_dotted_names_are_read_flat_or_nested():
    schema = schema_of("user.geo.lat", "user")
    deep = {"user": {"geo": {"lat": 2}}}
    values = [{"user.geo.lat": 1}, deep, deep | {"user.geo.lat": None}, {"user": 5}]
    rows = [[1, "missing"], [2, "invalid"], ["missing", "invalid"], ["missing", 5]]
    assert rows_of(decode(schema, values), schema) == rows
    assert [rows_of(decode(schema, [value]), schema)[0] for value in values] == rows


@pytest.mark.parametrize("name", ['a"b', "a\\b", "a\nb", "", "places", "a b", "a[0]", "."])
def test_any_name_can_be_a_feature(name):
    assert decode(schema_of(name, "x"), [{"x": 2, name: 1}]).batch.numbers.tolist() == [[1, 2]]


@pytest.mark.parametrize(
    "value",
    [
        *(NOON_MS * 10**power // 1000 for power in (0, 3, 6, 9)),
        *(NOON_MS / 1000, str(NOON_MS), "2024-05-01T12:00:00Z", "2024-05-01T12:00:00.000000123Z"),
        *("2024-05-01 08:00:00-0400", "2024-05-01 12:00:00 UTC", "2024-05-01T14:00:00"),
        "2024-05-01T13:00:00+01:00[Europe/London]",
    ],
)
def test_times(value):
    decoded = decode(SCHEMA, [{"t": value}], time="t", timezone="Europe/Paris")
    assert decoded.times_ms.tolist() == [NOON_MS]


@pytest.mark.parametrize(
    "value", [None, True, "", "soon", "01/05/2024", -1, 1e30, [1], "9999-12-31"]
)
def test_bad_times(value):
    decoded = decode(SCHEMA, [{"t": value}, {"t": NOON_MS}], time="t")
    assert (decoded.rejected, decoded.times_ms.tolist()) == ({"bad_time": [0]}, [NOON_MS])


def test_an_id_has_one_key_however_it_is_written():
    ids = [7, 7.0, "7", "07", 2**63 + 1, str(2**63 + 1), 2**63, None, "", True, [7], 1.5]
    keys = decode(SCHEMA, [{"id": own} for own in ids], id="id").batch.ids.tolist()
    assert [keys.index(key) for key in keys[:7]] == [0, 0, 0, 3, 4, 4, 6]
    assert NO_ID not in keys[:7]
    assert keys[7:] == [NO_ID] * 5
    assert decode(SCHEMA, [{"id": "7"}], id="id").batch.ids.tolist() == keys[:1]


def test_outcomes_are_read_like_events():
    mapping = OutcomeMapping(id="cases[].id", label="cases[].y", where={"kind": "settled"})
    cases = [{"id": "a", "y": 1}, {"id": "b", "y": 0}]
    values = [{"kind": "opened", "cases": cases}, {"kind": "settled", "cases": cases}]
    [decoded] = Decoder([(mapping.as_events("x"), schema_of("x"))]).decode(messages_of(values))
    assert decoded.batch.numbers.tolist() == [[1], [0]]
    assert decoded.batch.ids.tolist() == decode(SCHEMA, cases, id="id").batch.ids.tolist()


def test_connect_decimals():
    values = ["BOI=", "+x4=", {"scale": 1, "value": "fQ=="}, None, 12.5, "12.5", "?"]
    decoded = decode(SCHEMA, [{"x": value} for value in values], decimals={"x": 2})
    numbers = [row[0] for row in rows_of(decoded, SCHEMA)]
    assert numbers == [12.5, -12.5, 12.5, "missing", 12.5, 12.5, "invalid"]


def test_models_share_a_topic_by_field_and_by_header():
    models = [
        (EventMapping(where={"v": 1}), SCHEMA),
        (EventMapping(where={"v": (2, "beta")}, headers={"kind": "in"}), schema_of("y")),
        (EventMapping(), schema_of(x=["7"])),
    ]
    values = [{"v": "1"}, {"v": 2.0}, {"v": "beta"}, {"v": True}, b"{", {"v": [1], "x": 7}]
    headers = [None, [("kind", b"in")], [("kind", None)], [], [("kind", b"out")], None]
    one, two, every = Decoder(models).decode(messages_of(values, headers))
    assert (one.messages.tolist(), one.rejected) == ([0], {"malformed": [4]})
    assert (two.messages.tolist(), two.rejected) == ([1], {})
    assert every.messages.tolist() == [0, 1, 2, 3, 5]
    assert rows_of(every, models[2][1])[-1] == ["7"]


@pytest.mark.parametrize(
    ("wanted", "let_in"),
    [("1.10", ["1.10", 1.1]), (1.1, ["1.1", 1.1]), (2.0, ["2", "2.0", 2]), (True, [True, "true"])],
)
def test_filters_match_text_as_written(wanted, let_in):
    values = ["1.1", "1.10", 1.1, "2", "2.0", 2, 1, True, "true", None]
    decoded = decode(SCHEMA, [{"v": value} for value in values], where={"v": wanted})
    assert repr([values[i] for i in decoded.messages]) == repr(let_in)


@pytest.mark.parametrize("by", ["where", "headers"])
def test_many_models_with_features_of_their_own(by):
    models = [
        (EventMapping(**{by: {"m": i}}), schema_of(*(f"{key}{i}" for key in "abcdef")))
        for i in range(8)
    ]
    values = [{"m": i % 9, f"a{i % 9}": i, "f0": math.nan} for i in range(27)]
    headers = [[("m", b"%d" % value["m"])] for value in values]
    messages = messages_of([*values, b"{", None], [*headers, headers[0], headers[0]])
    for i, decoded in enumerate(Decoder(models).decode(messages)):
        assert (
            decoded.messages.tolist() == decoded.batch.numbers[:, 0].tolist() == [i, i + 9, i + 18]
        )
        bad = {"malformed": [27], "tombstone": [28]}
        assert decoded.rejected == (bad if by == "where" or i == 0 else {})


def test_the_parsed_type_follows_the_order_of_keys():
    layout = Layout.of([(("f", key), "number") for key in "abc"])
    sample = {"f": {"c": 1, "other": 0, "a": 2}}
    assert layout.follow(sample)
    assert not layout.follow(sample)
    parsed = msgspec.json.decode(json.dumps(sample), type=layout.parsed_type())
    assert list(parsed.field0.places) == ["c", "a", "b"]


def outcome(decoded, schema, first=0):
    rows = zip(decoded.messages.tolist(), rows_of(decoded, schema), strict=True)
    rejects = [(i, reason) for reason, own in decoded.rejected.items() for i in own]
    return sorted((first + i, str(what)) for i, what in (*rows, *rejects))


@settings(derandomize=True, deadline=None, max_examples=100, database=None)
@given(st.lists(JUNK | st.binary(max_size=8), min_size=1, max_size=6))
def test_a_result_depends_on_no_other_message_and_no_other_model(values):
    together = Decoder(MAPPINGS_FOR_JUNK).decode(messages_of(values))
    for model, decoded in zip(MAPPINGS_FOR_JUNK, together, strict=True):
        decoder = Decoder([model])
        alone = [decoder.decode(messages_of([value]))[0] for value in values]
        wanted = [what for i, own in enumerate(alone) for what in outcome(own, model[1], i)]
        assert outcome(decoded, model[1]) == wanted
