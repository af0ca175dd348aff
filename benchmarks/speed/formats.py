"""The shape of a message, and the least work that parses one. The peers import this too."""

from collections.abc import Callable
from io import BytesIO
from typing import Any

import msgspec


class Shape(msgspec.Struct, frozen=True):
    features: int = 50
    unused: int = 0  # other fields beside them
    nested: bool = False
    rows: int = 1  # in one message
    format: str = "json"

    @property
    def numeric(self) -> list[str]:
        return [f"num_{i:02}" for i in range(self.features * 4 // 5)]

    @property
    def categorical(self) -> list[str]:
        return [f"cat_{i:02}" for i in range(self.features // 5)]

    def fields(self, number: Any, text: Any) -> list[tuple[str, Any]]:
        return [(name, number) for name in self.numeric] + [(n, text) for n in self.categorical]


def avro_schema(shape: Shape) -> dict[str, Any]:
    fields = [{"name": name, "type": kind} for name, kind in shape.fields("double", "string")]
    return {"type": "record", "name": "Event", "fields": fields}


def protobuf_file(shape: Shape) -> Any:
    from google.protobuf.descriptor_pb2 import FieldDescriptorProto as Field
    from google.protobuf.descriptor_pb2 import FileDescriptorProto

    file = FileDescriptorProto(name="event.proto", syntax="proto3")
    message = file.message_type.add(name="Event")
    for number, (name, kind) in enumerate(shape.fields(Field.TYPE_DOUBLE, Field.TYPE_STRING), 1):
        message.field.add(name=name, number=number, type=kind, label=Field.LABEL_OPTIONAL)
    return file


def protobuf_class(shape: Shape) -> Any:
    from google.protobuf.message_factory import GetMessages

    return GetMessages([protobuf_file(shape)])["Event"]


def parser(shape: Shape) -> Callable[[bytes], Any]:
    if shape.format == "avro":
        from fastavro import parse_schema, schemaless_reader

        schema = parse_schema(avro_schema(shape))
        return lambda value: schemaless_reader(BytesIO(value[5:]), schema)
    if shape.format == "protobuf":
        parse = protobuf_class(shape).FromString
        return lambda value: parse(value[6:])
    kind = _struct(*shape.fields(float | None, str | None))
    if shape.nested:
        kind = _struct(("payload", _struct(("features", kind))))
    if shape.rows > 1:
        kind = _struct(("instances", list[kind]))
    return msgspec.json.Decoder(kind).decode


def _struct(*fields: tuple[str, Any]) -> Any:
    return msgspec.defstruct("Part", fields, gc=False)
