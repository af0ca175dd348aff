"""Protobuf, compiled by protoc and written by Confluent's own serializer."""

import gc
import importlib
import math
import random

import pytest
from confluent_kafka.schema_registry.confluent.type import decimal_pb2
from confluent_kafka.schema_registry.protobuf import ProtobufSerializer
from google.protobuf import descriptor_pool, message_factory
from google.protobuf.descriptor_pb2 import FileDescriptorProto, FileDescriptorSet
from grpc_tools import protoc
from hypothesis import given, settings
from hypothesis import strategies as st

from monitor.events.decoder import Decoder
from monitor.events.mapping import EventMapping
from monitor.events.survey import survey
from tests.support.events import decode, messages_of, rows_of, schema_of
from tests.support.registry import FLAVORS, serializing

SOURCES = {
    "skewd_shared": """
        syntax = "proto3";
        package shop.shared;
        enum Tier { FREE = 0; PAID = 1; }
        message Line { double x = 1; string c = 2; }
    """,
    "skewd_event": """
        syntax = "proto3";
        package shop;
        import "skewd_shared.proto";
        import "confluent/type/decimal.proto";
        import "google/protobuf/struct.proto";
        import "google/protobuf/timestamp.proto";
        import "google/protobuf/wrappers.proto";
        import "google/type/date.proto";
        import "google/type/latlng.proto";
        import "google/type/money.proto";
        message Flat {
          double x = 1; float f = 2; sint32 s = 3; fixed32 u = 4; int64 n = 5;
          optional double maybe = 6; optional int32 count = 7;
          string c = 8; optional string note = 9; bool flag = 10; shared.Tier tier = 11;
        }
        message Rich {
          message Inner { double x = 1; }
          shared.Line line = 1;
          repeated shared.Line lines = 2;
          repeated double vector = 3;
          map<string, double> scores = 4;
          google.protobuf.Timestamp at = 5;
          google.protobuf.DoubleValue wrapped = 6;
          google.protobuf.Struct free = 7;
          confluent.type.Decimal price = 8;
          oneof choice { int32 left = 9; string right = 10; }
          Rich next = 11;
          google.type.Date day = 12; google.type.Money cost = 13; google.type.LatLng place = 14;
          optional double maybe = 15;
        }
    """,
    "skewd_old": """
        syntax = "proto2";
        package old;
        message Flat { optional double x = 1 [default = 5]; optional string c = 8; }
    """,
}
SCHEMA = schema_of("x", c=["a", "b", ""])
FLAT = schema_of(
    *("x", "f", "s", "u", "n", "maybe", "count"),
    c=["a", "", "\x1f"],
    note=["a", "", "\x1f"],
    flag=["false", "true"],
    tier=["FREE", "PAID"],
)
WELL_KNOWN = [f"protobuf.{name}" for name in ("struct", "timestamp", "wrappers")]
WELL_KNOWN += [f"type.{name}" for name in ("date", "latlng", "money")]


@pytest.fixture(scope="module")
def compiled(tmp_path_factory):
    folder = tmp_path_factory.mktemp("protos")
    for name, source in SOURCES.items():
        (folder / f"{name}.proto").write_text(source)
    decimal = FileDescriptorProto.FromString(decimal_pb2.DESCRIPTOR.serialized_pb)
    known = FileDescriptorSet(file=[decimal])
    for name in WELL_KNOWN:
        module = importlib.import_module(f"google.{name}_pb2")
        known.file.add().ParseFromString(module.DESCRIPTOR.serialized_pb)
    (folder / "known").write_bytes(known.SerializeToString())
    arguments = [f"-I{folder}", f"--descriptor_set_in={folder}/known", f"-o{folder}/out"]
    assert protoc.main(["protoc", *arguments, *(f"{name}.proto" for name in SOURCES)]) == 0
    pool = descriptor_pool.Default()
    for file in FileDescriptorSet.FromString((folder / "out").read_bytes()).file:
        pool.Add(file)
    return lambda name: message_factory.GetMessageClass(pool.FindMessageTypeByName(name))


@pytest.fixture
def writer(registry, compiled):
    registry.protos = {f"{name}.proto": source for name, source in SOURCES.items()}

    def make(name, guid=False):
        type_ = compiled(name)
        write = serializing(lambda conf: ProtobufSerializer(type_, registry.client, conf), guid)
        return lambda **fields: write(type_(**fields))

    return make


def read(registry, schema, messages, **mapping):
    values, headers = zip(*messages, strict=True)
    return decode(schema, values, headers, registry.settings, **mapping)


@pytest.mark.parametrize("guid", [False, True])
def test_message_types_and_versions_share_a_topic(registry, writer, guid):
    new, inner, old = (writer(name, guid) for name in ("shop.Flat", "shop.Rich.Inner", "old.Flat"))
    messages = [new(x=1, c="a"), inner(x=2), old(c="b"), new(), inner(x=5), old(x=0)]
    decoded = read(registry, SCHEMA, messages)
    assert rows_of(decoded, SCHEMA) == [
        [1, "a"],
        [2, "missing"],
        ["missing", "b"],
        [0, ""],
        [5, "missing"],
        [0, "missing"],
    ]


NUMBERS = st.sampled_from([0, 1, 7, 2**30])
TEXTS = st.sampled_from(["a", "", "\x1f"])
EVENTS = st.fixed_dictionaries(
    {},
    optional={
        **dict.fromkeys(["x", "f", "maybe"], NUMBERS | st.just(-2.5)),
        **dict.fromkeys(["s", "n", "count"], NUMBERS | st.just(-3)),
        **{
            "u": NUMBERS,
            "c": TEXTS,
            "note": TEXTS,
            "flag": st.booleans(),
            "tier": st.integers(0, 2),
        },
    },
)


def test_columns_agree_with_protobufs_own_parser(registry, writer, compiled):
    head = writer("shop.Flat")()[0]
    type_ = compiled("shop.Flat")
    decoder = Decoder([(EventMapping(), FLAT)], registry.settings)

    def expected(body):
        event = type_.FromString(body)
        row = {name: getattr(event, name) for name in FLAT.names}
        row |= {name: "missing" for name in ("maybe", "count", "note") if not event.HasField(name)}
        row |= {"flag": str(event.flag).lower(), "tier": ["FREE", "PAID", "unseen"][event.tier]}
        return list(row.values())

    @settings(derandomize=True, deadline=None, database=None)
    @given(st.lists(st.lists(EVENTS, min_size=1, max_size=2), min_size=1, max_size=5))
    def agree(messages):  # a message in two parts may set a field twice
        bodies = [b"".join(type_(**part).SerializeToString() for part in m) for m in messages]
        [decoded] = decoder.decode(messages_of([head + body for body in bodies]))
        assert rows_of(decoded, FLAT) == list(map(expected, bodies))

    agree()


def test_nested_and_well_known_types(registry, writer):
    write = writer("shop.Rich")
    at = {"seconds": 1_714_564_800, "nanos": 123_000_000}
    full = write(
        at=at,
        line={"c": "a"},
        vector=[1, math.inf],
        scores={"risk": 0.5, "zero": 0},
        wrapped={},
        free={"x": {"in": [4]}, "c": "a"},
        price={"value": b"\x04\xe2", "precision": 4, "scale": 2},
        left=0,
        next={"next": {"left": 9}},
    )
    numbers = "line.x v0 v1 scores.risk scores.zero wrapped free.x price left next.next.left"
    schema = schema_of(*numbers.split(), **dict.fromkeys(["line.c", "free.c", "right"], ("a",)))
    fields = {"v0": "vector[0]", "v1": "vector[1]", "free.x": "free.x.in[0]"}
    decoded = read(registry, schema, [write(at=at), full, write()], fields=fields, time="at")
    assert rows_of(decoded, schema) == [
        ["missing"] * 13,
        [0, 1, "invalid", 0.5, 0, 0, 4, 12.5, 0, 9, "a", "a", "missing"],
    ]
    assert decoded.times_ms.tolist() == [1_714_564_800_123] * 2
    assert decoded.rejected == {"bad_time": [2]}


def test_rows_and_filters(registry, writer):
    write = writer("shop.Rich")
    messages = [
        write(right="in", lines=[{"x": 1, "c": "a"}, {}]),
        write(right="out", lines=[{"x": 9}]),
        write(right="in"),
        write(right="in", lines=[{"x": 3, "c": "b"}]),
    ]
    decoded = read(registry, SCHEMA, messages, features="lines[]", where={"right": "in"})
    assert rows_of(decoded, SCHEMA) == [[1, "a"], [0, ""], [3, "b"]]
    assert (decoded.messages.tolist(), decoded.rejected) == ([0, 0, 3], {})


def test_an_inner_message_in_two_parts_is_merged(registry, writer):
    write = writer("shop.Rich")
    first, second, head = write(line={"x": 1})[0], write(line={"c": "b"})[0], write()[0]
    values = [head, first + second.removeprefix(head), first]
    decoded = decode(SCHEMA, values, registry=registry.settings, features="line")
    assert (rows_of(decoded, SCHEMA), decoded.rejected) == (
        [[1, "b"], [1, ""]],
        {"wrong_shape": [0]},
    )


def test_a_damaged_payload_does_not_run_into_the_next(registry, writer):
    good, _ = writer("shop.Flat")(x=1, c="a")
    no_such_type = good[:5] + b"\x02\x40"
    values = [good[:-1], good, good[:8], good[:5], no_such_type, good[:5] + b"\xff" * 200, good]
    values.append(good + b"\x42" + b"\xff" * 9 + b"\1")  # a length that overflows
    decoded = decode(SCHEMA, values, registry=registry.settings)
    assert rows_of(decoded, SCHEMA) == [[1, "a"]] * 2
    assert decoded.rejected == {"malformed": [0, 2, 3, 4, 5, 7]}


def test_a_batch_is_freed_without_the_collector_which_the_daemon_seldom_runs(registry, writer):
    good, _ = writer("shop.Rich")(line={"x": 1, "c": "a"})
    decoder = Decoder([(EventMapping(features="line"), SCHEMA)], registry.settings)
    messages = messages_of([good, good[:-1], {"line": {"x": 1}}, b"{"])
    decoder.decode(messages)
    gc.collect()
    decoder.decode(messages)
    assert gc.collect() == 0


def test_mutated_payloads_fail_alone_and_crash_nothing(registry, writer):
    good, _ = writer("shop.Rich")(
        line={"x": 1, "c": "a"},
        lines=[{"x": 2}],
        scores={"x": 3},
        at={"seconds": 5},
        free={"x": 4, "c": ["a", None]},
        price={"value": b"\x04", "scale": 2},
    )
    schema = schema_of("line.x", "scores.x", "free.x", "price", "at", **{"line.c": ["a"]})
    mappings = [EventMapping(), EventMapping(features="lines[]", time="at")]
    decoder = Decoder([(mappings[0], schema), (mappings[1], SCHEMA)], registry.settings)
    seeded = random.Random(0)
    places = [seeded.randrange(6, len(good)) for _ in range(200)]
    values = [good[:i] + seeded.randbytes(1) + good[i + 1 :] for i in places]
    together = decoder.decode(messages_of(values))
    alone = [decoder.decode(messages_of([value])) for value in values]
    for model, own in enumerate([schema, SCHEMA]):
        assert rows_of(together[model], own) == [r for d in alone for r in rows_of(d[model], own)]
    assert 0 < len(together[0].batch) < len(values)
    seen = survey(mappings[0], schema, registry.settings, messages_of(values))
    assert rows_of(seen.decoded, schema) == rows_of(together[0], schema)


@pytest.mark.parametrize("flavor", FLAVORS[1:])
def test_every_registry_gives_optionals_maps_and_imports(registry, writer, flavor):
    registry.flavor = flavor
    schema = schema_of("maybe", "scores.risk", "line.x")
    messages = [writer("shop.Rich")(scores={"risk": 2}, line={"x": 3})]
    assert rows_of(read(registry, schema, messages), schema) == [["missing", 2, 3]]


def test_googles_common_types_need_no_reference(registry, writer):
    day, cost = {"year": 2024, "month": 5, "day": 1}, {"units": 3, "nanos": 500_000_000}
    message = writer("shop.Rich")(day=day, cost=cost, place={"latitude": 48.5})
    for stored in registry.schemas.values():
        own = stored.get("references") or []
        stored["references"] = [r for r in own if r["name"].startswith("skewd")]
    schema = schema_of("cost", "cost.units", "place.latitude", "day.year", day=["2024-05-01"])
    decoded = read(registry, schema, [message], time="day")
    assert rows_of(decoded, schema) == [[3.5, 3, 48.5, 2024, "2024-05-01"]]
    assert decoded.times_ms.tolist() == [1_714_521_600_000]


@pytest.mark.parametrize("mark", ["option map_entry = true;", ""], ids=["confluent", "karapace"])
def test_a_schema_as_a_registry_prints_it(registry, writer, mark):
    text = """
        syntax = "proto3";
        import "confluent/meta.proto";
        import "google/protobuf/empty.proto";
        message Event {
          repeated .Event.ScoresEntry scores = 4 [(confluent.field_meta) = { tags: ["PII"] }];
          google.protobuf.Empty nothing = 1;
          double far = 536870911;
          message ScoresEntry { MARK string key = 1; double value = 2; }
        }
    """.replace("MARK", mark)
    written, _ = writer("shop.Rich")(scores={"x": 2}, line={})
    registry.register("printed", {"schemaType": "PROTOBUF", "schema": text}, 99)
    values = [b"\0\0\0\0\x63\0" + written[7:]]
    decoded = decode(
        SCHEMA, values, None, registry.settings, features="scores", fields={"c": "nothing"}
    )
    assert rows_of(decoded, SCHEMA) == [[2, "invalid"]]


@pytest.mark.parametrize("name", ["../out.proto", "/tmp/out.proto", "absent.proto"])
def test_a_schema_that_does_not_compile_is_named_and_stops_nothing(registry, caplog, name):
    registry.register("other", {"schemaType": "PROTOBUF", "schema": "nonsense"})
    references = [{"name": name, "subject": "other", "version": 1}]
    text = f'syntax = "proto3"; import "{name}"; message A {{}}'
    registry.register("s", {"schemaType": "PROTOBUF", "schema": text, "references": references})
    decoded = decode(SCHEMA, [b"\0\0\0\0\2\0", {"x": 1}], registry=registry.settings)
    assert (decoded.rejected, len(decoded.batch)) == ({"unknown_schema": [0]}, 1)
    assert name in caplog.text
