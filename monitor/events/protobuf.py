"""Protobuf schemas: which message type a payload is, and what its fields are."""

import base64
from collections.abc import Iterable, Sequence
from functools import partial

from google.protobuf import duration_pb2, struct_pb2, timestamp_pb2, wrappers_pb2
from google.protobuf.descriptor_pb2 import (
    DescriptorProto,
    EnumDescriptorProto,
    FeatureSet,
    FieldDescriptorProto,
    FileDescriptorProto,
)
from google.protobuf.message import DecodeError

from monitor.errors import Unavailable
from monitor.events.protobuf_table import Field, MessageType, parse
from monitor.events.schemas import Format, Parse

_MAX_NESTED_TYPES = 32


def format_of(texts: Sequence[str]) -> Format | None:
    """The last text is the schema, and those before are what it imports."""
    try:
        files = [FileDescriptorProto.FromString(base64.b64decode(t, validate=True)) for t in texts]
    except (ValueError, DecodeError):
        raise Unavailable(
            "the schema registry gave a Protobuf schema as text: "
            "skewd needs a version of it that supports ?format=serialized"
        ) from None
    return _Schema(files)


def _built_in_files() -> list[FileDescriptorProto]:
    """A schema imports these without a reference."""
    modules = duration_pb2, struct_pb2, timestamp_pb2, wrappers_pb2
    confluent = FileDescriptorProto(package="confluent.type", syntax="proto3")
    decimal = confluent.message_type.add(name="Decimal")
    decimal.field.add(name="value", number=1, type=FieldDescriptorProto.TYPE_BYTES)
    decimal.field.add(name="scale", number=3, type=FieldDescriptorProto.TYPE_INT32)
    return [
        confluent,
        *(FileDescriptorProto.FromString(m.DESCRIPTOR.serialized_pb) for m in modules),
    ]


class _Schema:
    def __init__(self, files: Sequence[FileDescriptorProto]) -> None:
        self._file = files[-1]
        self._types: dict[str, MessageType | dict[int, str]] = {}
        declared = [
            (file, *pair)
            for file in (*_built_in_files(), *files)
            for pair in self._declare(_package(file), file.message_type, file.enum_type)
        ]
        for file, type_, message in declared:
            fields = [f for f in message.field if f.type != FieldDescriptorProto.TYPE_GROUP]
            type_.fields = {f.name: self._field(f, type_.name, file) for f in fields}

    def _declare(
        self, scope: str, messages: Iterable[DescriptorProto], enums: Iterable[EnumDescriptorProto]
    ) -> Iterable[tuple[MessageType, DescriptorProto]]:
        for enum in enums:
            self._types[f"{scope}.{enum.name}"] = {v.number: v.name for v in reversed(enum.value)}
        for message in messages:
            name = f"{scope}.{message.name}"
            self._types[name] = type_ = MessageType(name, message.options.map_entry)
            yield type_, message
            yield from self._declare(name, message.nested_type, message.enum_type)

    def _field(self, field: FieldDescriptorProto, scope: str, file: FileDescriptorProto) -> Field:
        type_, named = field.type, None
        if field.type_name:  # a registry may leave the name as it was written, and `type` unset
            named = self._resolve(field.type_name, scope)
            is_enum = isinstance(named, dict) or type_ == field.TYPE_ENUM
            type_ = field.TYPE_ENUM if is_enum else field.TYPE_MESSAGE
        presence = field.options.features.field_presence or file.options.features.field_presence
        implicit = file.syntax == "proto3" or presence == FeatureSet.IMPLICIT
        return Field(
            field.number,
            type_,
            repeated=field.label == field.LABEL_REPEATED,
            zero_by_default=implicit and not field.HasField("oneof_index"),
            named=named,
        )

    def _resolve(self, name: str, scope: str) -> MessageType | dict[int, str] | None:
        if name.startswith("."):
            return self._types.get(name)
        while scope and f"{scope}.{name}" not in self._types:
            scope = scope.rpartition(".")[0]
        return self._types.get(f"{scope}.{name}")

    def head(self, id_size: int, value: bytes) -> bytes:
        return value[: _message_indexes(value, id_size)[1]]

    def parser(self, after_id: bytes) -> Parse | None:
        name, messages = _package(self._file), self._file.message_type
        for index in _message_indexes(after_id, 0)[0]:
            if not 0 <= index < len(messages):
                return None
            name, messages = f"{name}.{messages[index].name}", messages[index].nested_type
        type_ = self._types.get(name)
        return partial(parse, type_) if isinstance(type_, MessageType) else None


def _package(file: FileDescriptorProto) -> str:
    return f".{file.package}" if file.package else ""


def _message_indexes(body: bytes, start: int) -> tuple[list[int], int]:
    """The way to a message type in its file, and where that ends; no way if it is damaged.

    It is a count and that many indexes, all zigzag varints. A count of 0 means the first message.
    """
    numbers: list[int] = []
    number = shift = 0
    for end, byte in enumerate(body[start : start + 3 * _MAX_NESTED_TYPES], start + 1):
        number |= (byte & 0x7F) << shift
        shift += 7
        if byte < 0x80:
            numbers.append((number >> 1) ^ -(number & 1))
            number = shift = 0
            if len(numbers) == 1 + numbers[0]:
                return numbers[1:] or [0], end
    return [], len(body)
