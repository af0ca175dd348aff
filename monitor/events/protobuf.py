"""Protobuf payloads to columns.

ptars parses a batch into Arrow, one level at a time: an inner message stays bytes until a path
leads into it. So what no model reads costs little, and a type may hold itself.
"""

import logging
from collections.abc import Callable, Iterable, Sequence
from functools import cached_property
from itertools import repeat
from operator import methodcaller
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from google.protobuf.descriptor_pb2 import (
    DescriptorProto,
    EnumDescriptorProto,
    FeatureSet,
    FileDescriptorProto,
)
from google.protobuf.descriptor_pb2 import FieldDescriptorProto as Field
from google.protobuf.descriptor_pool import DescriptorPool
from ptars import HandlerPool

from monitor.events.arrow import AS_IT_IS, ArrowColumn, Reading, epoch_seconds, parse_sound
from monitor.events.columns import Column, scaled
from monitor.events.decoded import MALFORMED, Faults
from monitor.events.mapping import EACH
from monitor.events.protoc import compile_schema
from monitor.events.schemas import Format, Parse

log = logging.getLogger(__name__)

_MAX_NESTED_TYPES = 32
_MAX_FIELD_NUMBER = 1_000_000  # the parser makes a table of this length for each batch
_TEXT = Reading(open=methodcaller("view", pa.string()))
_READ_AS = {
    Field.TYPE_ENUM: Field.TYPE_INT32,
    Field.TYPE_STRING: Field.TYPE_BYTES,  # so that damaged text costs only its own value
    Field.TYPE_MESSAGE: Field.TYPE_BYTES,
}
_WRAPPED = "Double", "Float", "Int64", "UInt64", "Int32", "UInt32", "Bool", "String", "Bytes"
# Types that stand for their only field, for seconds, or for a value made of several fields.
_ONE_FIELD = {
    *(f".google.protobuf.{kind}Value" for kind in (*_WRAPPED, "List")),
    *(".google.protobuf.Struct", ".google.type.Decimal"),
}
_IN_SECONDS = ".google.protobuf.Timestamp", ".google.protobuf.Duration"
_MEANINGS: dict[str, Callable[[dict[str, Any]], Any]] = {
    ".google.protobuf.Value": lambda own: next(
        (value for key, value in own.items() if value is not None and key != "null_value"), None
    ),
    ".google.type.Date": "{year:04}-{month:02}-{day:02}".format_map,
    ".google.type.TimeOfDay": "{hours:02}:{minutes:02}:{seconds:02}".format_map,
    ".google.type.Money": lambda own: own["units"] + own["nanos"] / 1e9,
    ".confluent.type.Decimal": lambda own: scaled(own["value"], own["scale"]),
}


def format_of(texts: Sequence[tuple[str, str]]) -> Format:
    return _Schema(compile_schema(texts))


class _Message:
    """One type, as a flat one with the same encoding."""

    def __init__(self, message: DescriptorProto, file: FileDescriptorProto) -> None:
        self._declared = message
        self.fields = [own for own in message.field if own.type != Field.TYPE_GROUP]
        if past := [own.name for own in self.fields if own.number > _MAX_FIELD_NUMBER]:
            log.warning("Protobuf fields numbered over a million are not read: %s", past)
            self.fields = [own for own in self.fields if own.name not in past]
        self.reading = Reading(open=self.parse_inner)
        self._file = file

    def parse(self, bodies: Sequence[bytes]) -> tuple[Column, Faults]:
        batch, bad = parse_sound(self._handler.list_to_record_batch, list(bodies))
        column = ArrowColumn(batch.to_struct_array(), Reading(self.reading.parts))
        return column, list(zip(bad, repeat(MALFORMED)))

    def parse_inner(self, bodies: pa.Array) -> pa.Array:
        """One that is damaged is null, like one that is not there."""
        held = np.array(bodies.is_valid())
        batch, bad = parse_sound(self._handler.array_to_record_batch, bodies.drop_null())
        held[np.flatnonzero(held)[bad]] = False
        parsed = batch.to_struct_array()
        return parsed if held.all() else parsed.take(pa.array(held.cumsum() - 1, mask=~held))

    def is_entry_of(self, field: Field) -> bool:
        """By its name and fields, since Karapace prints a map's entries with no mark of it."""
        named = self._declared.name.lower() == field.name.replace("_", "").lower() + "entry"
        shape = [(own.name, own.label == Field.LABEL_REPEATED) for own in self.fields]
        paired = shape == [("key", False), ("value", False)]
        return named and paired and self.fields[0].type != Field.TYPE_MESSAGE

    def parse_map(self, lists: pa.Array) -> pa.Array:
        lengths = lists.value_lengths().fill_null(0).to_numpy()
        entries = self.parse_inner(lists.flatten())
        keys = entries.field("key")
        keys = keys.view(pa.string()) if keys.type == pa.binary() else keys.cast(pa.string())
        parts = np.append(0, lengths.cumsum()), keys.fill_null(""), entries.field("value")
        return pa.MapArray.from_arrays(*parts, mask=lists.is_null())

    @cached_property
    def _handler(self) -> Any:
        file = FileDescriptorProto(name="flat.proto", syntax="proto3")
        flat = file.message_type.add(name="Flat")
        for own in self.fields:
            field = flat.field.add(name=own.name, number=own.number, json_name=str(own.number))
            field.type = _READ_AS.get(own.type, own.type)
            if own.label == Field.LABEL_REPEATED or own.type == Field.TYPE_MESSAGE:
                field.label = Field.LABEL_REPEATED  # a single message may be written in parts
            elif not self._is_zero_when_unset(own):
                field.oneof_index = len(flat.oneof_decl)
                flat.oneof_decl.add(name=f"__{own.number}")
        pool = DescriptorPool()
        pool.Add(file)
        descriptor = pool.FindMessageTypeByName("Flat")
        return HandlerPool([descriptor.file]).get_for_message(descriptor)

    def _is_zero_when_unset(self, field: Field) -> bool:
        options = field.options.features, self._file.options.features
        presence = options[0].field_presence or options[1].field_presence
        implicit = self._file.syntax == "proto3" or presence == FeatureSet.IMPLICIT
        return self._declared.options.map_entry or (implicit and not field.HasField("oneof_index"))


class _Schema:
    def __init__(self, files: Sequence[FileDescriptorProto]) -> None:
        self._file = files[-1]
        self._messages: dict[str, _Message] = {}
        self._enums: dict[str, dict[int, str]] = {}
        for file in files:
            self._declare(file, _package(file), file.message_type, file.enum_type)
        for message in self._messages.values():
            message.reading.parts.update({own.name: self._field(own) for own in message.fields})

    def head(self, id_size: int, value: bytes) -> bytes:
        return value[: _message_indexes(value, id_size)[1]]

    def parser(self, after_id: bytes) -> Parse | None:
        name, messages = _package(self._file), list(self._file.message_type)
        for index in _message_indexes(after_id, 0)[0]:
            if not 0 <= index < len(messages):
                return None
            name, messages = f"{name}.{messages[index].name}", list(messages[index].nested_type)
        return self._messages[name].parse if name in self._messages else None

    def _declare(
        self,
        file: FileDescriptorProto,
        scope: str,
        messages: Iterable[DescriptorProto],
        enums: Iterable[EnumDescriptorProto],
    ) -> None:
        for enum in enums:
            self._enums[f"{scope}.{enum.name}"] = {v.number: v.name for v in reversed(enum.value)}
        for message in messages:
            name = f"{scope}.{message.name}"
            self._messages[name] = own = _Message(message, file)
            own.reading.meaning = _MEANINGS.get(name)
            self._declare(file, name, message.nested_type, message.enum_type)

    def _field(self, field: Field) -> Reading:
        repeated, name = field.label == Field.LABEL_REPEATED, field.type_name
        one = _TEXT if field.type == Field.TYPE_STRING else AS_IT_IS
        if names := self._enums.get(name):
            one = Reading(meaning=lambda number: names.get(number, number))
        elif message := self._messages.get(name):
            if repeated and message.is_entry_of(field):
                return Reading({EACH: self._field(message.fields[1])}, message.parse_map)
            one = message.reading
            if name in _ONE_FIELD:
                inner = self._field(message.fields[0])
                one = _after(lambda own: message.parse_inner(own).field(0), inner)
            elif name in _IN_SECONDS:
                one = Reading(open=lambda own: _seconds(message.parse_inner(own)))
            if not repeated:
                return _after(_joined, one)
        return Reading({EACH: one}) if repeated else one


def _after(first: Callable[[pa.Array], pa.Array], reading: Reading) -> Reading:
    then = reading.open or (lambda own: own)
    return Reading(reading.parts, lambda own: then(first(own)), reading.meaning)


def _joined(parts: pa.Array) -> pa.Array:
    lengths = parts.value_lengths().fill_null(0).to_numpy()
    if (lengths == 1).all():
        return parts.flatten()
    return pc.if_else(lengths > 0, pc.binary_join(parts.cast(pa.list_(pa.binary())), b""), None)


def _seconds(times: pa.Array) -> pa.Array:
    seconds, nanos = (own.to_numpy(zero_copy_only=False) for own in times.flatten())
    return pa.array(epoch_seconds(seconds + nanos / 1e9), from_pandas=True)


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
