"""Avro and JSON Schema, as Confluent's own serializers write them."""

import json
import math
import random
import sys
import uuid
from datetime import UTC, date, datetime
from decimal import Decimal

import pytest
from confluent_kafka.schema_registry import Schema, SchemaReference
from confluent_kafka.schema_registry.avro import AvroSerializer
from confluent_kafka.schema_registry.json_schema import JSONSerializer

from monitor.errors import Unavailable
from monitor.events.decoder import Decoder
from monitor.events.mapping import EventMapping
from tests.support.events import decode, messages_of, rows_of, schema_of
from tests.support.registry import bare, record, serializing

SCHEMA = schema_of("x", c=["a", "b"])
FIXED = {"type": "fixed", "name": "Three", "size": 3}  # which only fastavro reads
BOTH_READERS = pytest.mark.parametrize("extra", [{}, {"extra": FIXED}], ids=["batch", "each"])


def avro(registry, schema, references=(), **options):
    written = Schema(json.dumps(schema), "AVRO", list(references))
    return serializing(lambda conf: AvroSerializer(registry.client, written, conf=conf), **options)


def read(registry, schema, messages, **mapping):
    values, headers = zip(*messages, strict=True)
    return decode(schema, values, headers, registry.settings, **mapping)


@pytest.mark.parametrize("guid", [False, True])
def test_versions_and_formats_share_a_topic_in_order(registry, guid):
    old = avro(registry, record(x="int"), guid=guid)
    new = avro(registry, record(c=["null", "string"], x=["null", "double"]), guid=guid)
    schema = json.dumps({"title": "Event", "type": "object"})
    as_json = serializing(lambda conf: JSONSerializer(schema, registry.client, conf=conf), guid)
    messages = [
        old({"x": 0}),
        new({"x": 2.5, "c": "b"}),
        as_json({"x": 3, "c": "a"}),
        (b'{"x": 4}', None),
        (None, None),
        new({"x": None, "c": None}),
        old({"x": 7}),
        new({"x": math.inf, "c": "z"}),
    ]
    decoded = read(registry, SCHEMA, messages)
    assert rows_of(decoded, SCHEMA) == [
        [0, "missing"],
        [2.5, "b"],
        [3, "a"],
        [4, "missing"],
        ["missing", "missing"],
        [7, "missing"],
        ["invalid", "unseen"],
    ]
    assert decoded.messages.tolist() == [0, 1, 2, 3, 5, 6, 7]
    assert sum(("guids" if guid else "ids") in path for path in registry.gets) == 3


def test_references_are_followed(registry):
    def refer(name, schema, *references):
        subject = f"shared/{name}"
        registry.client.register_schema(subject, Schema(json.dumps(schema), "AVRO", [*references]))
        return SchemaReference(name, subject, 1)

    kind = refer("Kind", {"type": "enum", "name": "Kind", "symbols": ["a", "b"]})
    row = refer("Row", record("Row", x="float", c="Kind"), kind)
    write = avro(
        registry, record(rows={"type": "array", "items": "Row"}, first="Kind"), [row, kind]
    )
    message = write({"rows": [{"x": 1.5, "c": "b"}, {"x": 2, "c": "a"}], "first": "a"})
    decoded = read(registry, SCHEMA, [message], features="rows[]", where={"first": "a"})
    assert rows_of(decoded, SCHEMA) == [[1.5, "b"], [2, "a"]]


@BOTH_READERS
def test_logical_types_and_maps(registry, extra):
    shop = uuid.UUID(int=7)
    decimal = {"type": "bytes", "logicalType": "decimal", "precision": 9, "scale": 2}
    write = avro(
        registry,
        record(
            price=decimal,
            tier=decimal,
            shop={"type": "string", "logicalType": "uuid"},
            day={"type": "int", "logicalType": "date"},
            at={"type": "long", "logicalType": "timestamp-micros"},
            more={"type": "map", "values": "double"},
            blob="bytes",
            **extra,
        ),
    )
    at = datetime(2024, 5, 1, 12, 0, 0, 123000, UTC)
    event = {
        "price": Decimal("-0.10"),
        "tier": Decimal("3.00"),
        "shop": shop,
        "day": date(2024, 5, 1),
    }
    message = write(event | {"at": at, "more": {"x": 2.0}, "blob": b"1", "extra": b"123"})
    schema = schema_of("price", "more.x", "blob", tier=["3"], shop=[str(shop)], day=["2024-05-01"])
    decoded = read(registry, schema, [message], time="at")
    assert rows_of(decoded, schema) == [[-0.1, 2, "invalid", "3", str(shop), "2024-05-01"]]
    assert decoded.times_ms.tolist() == [1_714_564_800_123]


def test_damaged_payloads_cost_no_other(registry):
    good, _ = avro(registry, record(x="double", c="string"))({"x": 1, "c": "a"})
    huge_string = good[:13] + b"\xfe" * 8 + b"\x01"
    values = [good[:-1], good, good + b"more", b"\0\0", huge_string, good[:5], good]
    decoded = decode(SCHEMA, values, registry=registry.settings)
    assert (decoded.messages.tolist(), decoded.rejected) == ([1, 6], {"malformed": [0, 2, 3, 4, 5]})


@BOTH_READERS
def test_a_schema_may_be_a_union_of_references(registry, extra):
    references = []
    for name, fields in {"ex.A": {"x": "int"}, "ex.B": {"c": "string", **extra}}.items():
        registry.register(name, {"schema": json.dumps(record(name, **fields))})
        references.append({"name": name, "subject": name, "version": 1})
    events = [("ex.B", {"c": "b", "extra": b"123"}), ("ex.A", {"x": 2})] * 2
    values = bare(registry, ["ex.A", "ex.B"], events, references)
    for count in (1, 4):
        decoded = decode(SCHEMA, values[:count], registry=registry.settings)
        assert rows_of(decoded, SCHEMA) == ([["missing", "b"], [2, "missing"]] * 2)[:count]


@BOTH_READERS
def test_a_bad_logical_value_costs_only_itself(registry, extra):
    at = {"type": "long", "logicalType": "timestamp-millis"}
    day, shop = {"type": "int", "logicalType": "date"}, {"type": "string", "logicalType": "uuid"}
    bad = {"x": 1, "at": 2**62, "day": 2**31 - 1, "shop": "no uuid", "extra": b"123"}
    values = bare(registry, record(x="int", at=at, day=day, shop=shop, **extra), [bad])
    schema = schema_of("x", day=[], shop=["no uuid"])
    decoded = decode(schema, values, registry=registry.settings)
    assert rows_of(decoded, schema) == [[1, "invalid", "no uuid"]]
    assert decode(schema, values, None, registry.settings, time="at").rejected == {"bad_time": [0]}


def test_text_that_is_no_utf8_and_bytes_of_any_kind_are_read(registry):
    [good] = bare(
        registry, record(z="bytes", c="string", x="int"), [{"z": b"\xff", "c": "a", "x": 1}]
    )
    decoded = decode(SCHEMA, [good.replace(b"a", b"\xfc"), good], registry=registry.settings)
    assert rows_of(decoded, SCHEMA) == [[1, "unseen"], [1, "a"]]


@BOTH_READERS
def test_a_count_of_billions_of_nulls_is_refused(registry, extra):
    schema = record(z={"type": "array", "items": record("Nothing", y="null")}, x="int", **extra)
    [good] = bare(registry, schema, [{"z": [], "x": 1, "extra": b"123"}])
    huge = good[:5] + b"\xfe" * 7 + b"\1" + good[5:]
    decoded = decode(SCHEMA, [huge, good], registry=registry.settings)
    assert (decoded.messages.tolist(), decoded.rejected) == ([1], {"malformed": [0]})


def test_every_shape_means_what_it_does_in_json_and_damage_shifts_no_row(registry):
    scalar = ["null", "double", "string", "boolean"]
    row = record("Row", x=["null", "double"], c=scalar)
    written = record(
        kind="string",
        one=["null", row],
        rows=["null", {"type": "array", "items": ["Row", "null"]}],
        more={"type": "map", "values": scalar},
        grid={"type": "array", "items": {"type": "array", "items": scalar}},
        either=["null", "int", "Row", {"type": "map", "values": "int"}],
    )
    seeded = random.Random(0)

    def any_of(*choices):
        return seeded.choice(choices)

    def a_row():
        return any_of(None, *[{"x": any_of(None, 1.5, 2.0), "c": any_of(None, "a", 1.0, True)}] * 3)

    events = [
        {
            "kind": any_of("in", "out"),
            "one": a_row(),
            "rows": any_of(None, [], [a_row(), a_row()]),
            "more": any_of({}, {"x": "3", "z": None}, {"c": "b", "x": 4.0}),
            "grid": any_of([], [[1.0, "a"], [2.0]]),
            "either": any_of(None, 3, a_row(), {"x": 7}),
        }
        for _ in range(60)
    ]
    mappings = [
        *({"features": path} for path in ("one", "rows[]", "rows[1]", "more", "either")),
        {"features": "grid[]", "columns": ("x", "c")},
        {"fields": {"x": "grid[1][0]", "c": "rows"}},
        {"features": "rows[]", "fields": {"x": "either"}},
    ]
    filters = [{}, {"kind": "in"}]
    models = [(EventMapping(where=w, **own), SCHEMA) for own in mappings for w in filters]
    decoder = Decoder(models, registry.settings)

    def outcomes(values):
        found = decoder.decode(messages_of(values))
        return [(rows_of(own, SCHEMA), own.messages.tolist(), own.rejected) for own in found]

    values = bare(registry, written, events)
    assert outcomes(values) == outcomes(events)
    damaged = [
        v[: (i := seeded.randrange(5, len(v)))] + any_of(b"", b"\1" + v[i + 1 :]) for v in values
    ]
    alone = [outcomes([value]) for value in damaged]
    for model, (rows, _, _) in enumerate(outcomes(damaged)):
        assert rows == [row for own in alone for row in own[model][0]]


def test_endless_nesting_is_refused(registry):
    leaf, _ = avro(registry, record(next=["null", "Event"]))({"next": None})
    decoded = decode(
        SCHEMA, [leaf[:5] + b"\2" * 1_000_000 + b"\0", leaf], registry=registry.settings
    )
    assert (decoded.messages.tolist(), decoded.rejected) == ([1], {"too_deep": [0]})


def test_a_missing_extra_pauses_and_names_itself(registry, monkeypatch):
    message = avro(registry, record(x="int"))({"x": 1})
    monkeypatch.delitem(sys.modules, "monitor.events.avro", raising=False)
    monkeypatch.setitem(sys.modules, "fastavro", None)
    with pytest.raises(Unavailable, match=r"skewd\[avro\]"):
        read(registry, SCHEMA, [message])
