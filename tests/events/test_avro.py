"""Avro and JSON Schema, as Confluent's own serializers write them."""

import json
import math
import sys
import uuid
from datetime import UTC, date, datetime
from decimal import Decimal

import pytest
from confluent_kafka.schema_registry import Schema, SchemaReference
from confluent_kafka.schema_registry.avro import AvroSerializer
from confluent_kafka.schema_registry.json_schema import JSONSerializer

from monitor.errors import Unavailable
from tests.support.events import decode, rows_of, schema_of
from tests.support.registry import serializing

SCHEMA = schema_of("x", c=["a", "b"])


def record(name="Event", **fields):
    fields = [{"name": key, "type": type_} for key, type_ in fields.items()]
    return {"type": "record", "name": name, "fields": fields}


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


def test_logical_types_and_maps(registry):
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
        ),
    )
    at = datetime(2024, 5, 1, 12, 0, 0, 123000, UTC)
    event = {
        "price": Decimal("-0.10"),
        "tier": Decimal("3.00"),
        "shop": shop,
        "day": date(2024, 5, 1),
    }
    message = write(event | {"at": at, "more": {"x": 2.0}, "blob": b"1"})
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
