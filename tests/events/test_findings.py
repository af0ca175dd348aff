import re
from dataclasses import replace

import msgspec
import numpy as np
import pytest
import yaml
from hypothesis import given, settings
from hypothesis import strategies as st

from monitor.events.findings import findings
from monitor.events.mapping import EventMapping
from monitor.events.survey import survey
from monitor.features.schema import FIRST_VALUE, MISSING
from tests.support.corpus import corpus, fitted
from tests.support.events import JUNK, MAPPINGS_FOR_JUNK, messages_of, schema_of

SCHEMA = schema_of("amount", "user.age", home_country=["SECRET"])
ROW = {"amount": 12345.5, "user": {"age": 41}, "home_country": "SECRET"}
NAMES, VALUES = list(SCHEMA.names), [12345.5, 41, "SECRET"]


def found(values, schema=SCHEMA, ignore=(), lacking=0.0, mapping=None, **keys):
    """`lacking` is how often training had no value for the first feature."""
    counts = np.zeros(schema.counts_shape)
    counts[0, schema.cell_starts[:-1] + FIRST_VALUE] = 1000
    counts[0, [MISSING, FIRST_VALUE]] = 1000 * lacking, 1000 * (1 - lacking)
    mapping = mapping or msgspec.convert(keys, EventMapping)
    seen = survey(mapping, schema, None, messages_of(values))
    lines = findings(seen, mapping, schema, counts, ignore)
    assert not re.search("SECRET|12345", " ".join(lines))
    return lines


def test_a_mapping_that_fits_has_no_findings():
    assert found([ROW] * 30 + [None] * 30 + [b"{", {}, ROW | {"amount": None}]) == []


@pytest.mark.parametrize(
    ("message", "mapping"),
    [
        ({"payload": {"after": ROW}}, {}),
        ({"rows": [ROW, ROW], "id": 1}, {"features": "data"}),
        ([ROW], {}),
        ({"a.b": ROW}, {}),
        ({"data": {"names": NAMES, "ndarray": [VALUES]}}, {}),
        ({"data": {"names": NAMES, "tensor": {"shape": [1, 3], "values": VALUES}}}, {}),
        ({"in": [{"name": n, "shape": [1], "data": [1]} for n in NAMES]}, {}),
        ({"amount": 1, "user_age": 41, "geo": {"homeCountry": "SECRET"}}, {}),
        ({"ammount": 1, "user": {"age": 41}, "home_country": "SECRET"}, {}),
        (ROW | {"amount": "BOI="}, {}),
        (ROW | {"meta": {"at": "2024-05-01T12:00:00Z"}}, {"time": "at"}),
    ],
)
def test_the_suggested_setting_is_the_fix(message, mapping):
    [setting] = re.findall(r"`(events: .*?)`", " ".join(found([message] * 5, **mapping)))
    assert found([message] * 5, **mapping | yaml.safe_load(setting)["events"]) == []


@pytest.mark.parametrize(
    ("message", "mapping", "words"),
    [
        (ROW, {"features": "data"}, "at the top of the message: leave `features` out"),
        ({"instances": [VALUES]}, {}, '"instances[]"}`, with `columns` naming every value'),
        ([VALUES[1:]], {"features": "[]", "columns": NAMES}, "rejected as wrong_shape"),
        ({"x": 1}, {}, "the events have x. Check `topic`"),
        (ROW, {"where": {"model": "fraud"}}, "None of 5 messages passes the filter"),
        (b"\0\0\0\0\1avro", {}, "set `schema_registry`"),
        (b"1,2,3", {}, "5 of 5 messages are rejected as malformed"),
        (ROW | {"amount": "many"}, {}, "amount is numeric in the baseline, but mostly no number"),
        (ROW | {"amount": True}, {}, "amount is numeric in the baseline, but mostly no number"),
        (ROW | {"home_country": ["SECRET"]}, {}, "home_country is mostly a list or an object"),
    ],
)
def test_other_mistakes(message, mapping, words):
    assert words in " ".join(found([message] * 5, **mapping))


def test_a_label_left_in_the_baseline():
    schema = replace(SCHEMA, numeric=(*SCHEMA.numeric, *schema_of("is fraud").numeric))
    [line] = found([ROW] * 5, schema)
    assert "--exclude 'is fraud'" in line
    assert found([ROW] * 5, schema, ignore={"is fraud"}) == []
    moved, label = found([{"in": ROW}] * 5, schema)
    assert ("features: in" in moved, label) == (True, line)


def test_a_feature_that_training_mostly_lacked_gets_the_benefit_of_the_doubt():
    row = {key: value for key, value in ROW.items() if key != "amount"}
    assert found([row] * 20, lacking=0.9) == []
    assert "--exclude amount" in found([row] * 200, lacking=0.9)[0]


def test_a_vector_of_another_length_is_named_once():
    schema, events = fitted().schema, corpus()[:20].to_pylist()
    assert found(events, schema) == []
    [line] = found([event | {"embedding": [1]} for event in events], schema)
    assert line.startswith("embedding is mostly not the vector")


def test_keys_that_are_data_stay_out():
    [line] = found([{"kind": 1, f"SECRET{i}": 1} for i in range(2)])
    assert "the events have kind." in line
    assert found([{"SECRET": 1}])


@settings(derandomize=True, deadline=None, max_examples=60, database=None)
@given(st.lists(JUNK, min_size=1, max_size=3))
def test_any_sample_gets_sentences(values):
    for mapping, schema in MAPPINGS_FOR_JUNK:
        assert all(line.endswith(".") for line in found(values, schema, mapping=mapping))
