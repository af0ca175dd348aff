"""Vectors, texts and lists mean the same in every event format as in a file."""

import json

import numpy as np
import pytest
from confluent_kafka.schema_registry import Schema
from confluent_kafka.schema_registry.avro import AvroSerializer
from confluent_kafka.schema_registry.protobuf import ProtobufSerializer
from google.protobuf import descriptor_pool, message_factory
from google.protobuf.descriptor_pb2 import FieldDescriptorProto as Field
from google.protobuf.descriptor_pb2 import FileDescriptorProto

from monitor.tables.rows import open_for, read_batches
from tests.support.corpus import corpus, fitted, vectors_in
from tests.support.events import decode
from tests.support.registry import serializing

TABLE = corpus()[4000:4040]
EVENTS = TABLE.to_pylist()


def assert_as_in_a_file(decoded, table=TABLE):
    assert not decoded.rejected
    schema = fitted().schema
    ((expected, _),) = read_batches(open_for(table, schema), schema, ignore=schema.columns)
    assert np.allclose(decoded.batch.numbers, expected.numbers, atol=0.002, equal_nan=True)
    assert np.array_equal(decoded.batch.categories, expected.categories)


def test_json():
    assert_as_in_a_file(decode(fitted().schema, EVENTS))


def test_json_with_many_rows_and_other_names():
    rows = [{**event, "embedding": 0, "v": {"x": event["embedding"]}} for event in EVENTS]
    mapping = {"features": "rows[]", "fields": {"embedding": "rows[].v.x"}}
    assert_as_in_a_file(decode(fitted().schema, [{"rows": rows}], **mapping))


def test_json_with_nan_in_a_vector_is_counted():
    event = EVENTS[0] | {"embedding": [np.nan, *EVENTS[0]["embedding"][1:]]}
    schema = fitted().schema
    batch = decode(schema, [event, EVENTS[1]]).batch
    assert batch.numbers[:, schema.names.index("embedding#norm")].tolist() == [np.inf, 1]


@pytest.mark.parametrize("nested", [False, True])
def test_tensors(nested):
    vectors = vectors_in(TABLE)
    data = (vectors if nested else vectors.ravel()).tolist()
    inputs = [
        {"name": "embedding", "shape": vectors.shape, "data": data},
        {"name": "text", "shape": [len(TABLE)], "data": TABLE["text"].to_pylist()},
    ]
    decoded = decode(fitted().schema, [{"inputs": inputs}], tensors="inputs")
    assert_as_in_a_file(decoded, TABLE.select(["embedding", "text"]))


def from_registry(registry, serialize, events):
    values, headers = zip(*map(serialize, events), strict=True)
    return decode(fitted().schema, values, headers, registry.settings)


@pytest.mark.parametrize("number", ["float", "double"])
def test_avro(registry, number):
    types = {
        "text": "string",
        "embedding": ["null", {"type": "array", "items": number}],
        "items": {"type": "array", "items": "long"},
        "group": "string",
    }
    fields = [{"name": name, "type": type_} for name, type_ in types.items()]
    schema = Schema(json.dumps({"type": "record", "name": "Query", "fields": fields}), "AVRO")
    serialize = serializing(lambda conf: AvroSerializer(registry.client, schema, conf=conf))
    assert_as_in_a_file(from_registry(registry, serialize, EVENTS))


def test_protobuf(registry):
    file = FileDescriptorProto(name="query.proto", syntax="proto3")
    add = file.message_type.add(name="Query").field.add
    add(name="text", number=1, type=Field.TYPE_STRING)
    add(name="embedding", number=2, type=Field.TYPE_FLOAT, label=Field.LABEL_REPEATED)
    add(name="items", number=3, type=Field.TYPE_INT64, label=Field.LABEL_REPEATED)
    add(name="group", number=4, type=Field.TYPE_STRING)
    registry.protos[file.name] = """syntax = "proto3"; message Query {
        string text = 1; repeated float embedding = 2; repeated int64 items = 3; string group = 4;
    }"""
    query = message_factory.GetMessages([file], descriptor_pool.DescriptorPool())["Query"]
    serialize = serializing(lambda conf: ProtobufSerializer(query, registry.client, conf=conf))
    assert_as_in_a_file(from_registry(registry, serialize, [query(**event) for event in EVENTS]))
