"""Protobuf payloads parsed straight into columns.

Reading fields off message objects costs several times their parse. But Protobuf merges messages
that follow one another, and appends to repeated fields. So many payloads are parsed as one, by a
type in which every field is repeated. Before each goes a message that sets every field to a mark,
and a payload's values are those between two marks.
"""

from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import cached_property, lru_cache
from itertools import repeat
from operator import add
from typing import Any

import numpy as np
from google.protobuf import descriptor_pool, message_factory
from google.protobuf.descriptor_pb2 import FieldDescriptorProto as Proto
from google.protobuf.descriptor_pb2 import FileDescriptorProto
from google.protobuf.message import DecodeError
from google.protobuf.wrappers_pb2 import UInt64Value
from numpy.typing import NDArray

from monitor.arrays import Bools, Ints
from monitor.events.columns import ABSENT, Column, Row
from monitor.events.decoded import MALFORMED, Faults
from monitor.events.numbers import scaled

_NUMBER_MARK = 0x7F3A5E80  # exact in every numeric type; a real value like it only costs time
_MARKS = {Proto.TYPE_STRING: "\x1f", Proto.TYPE_BYTES: b"\x1f\x8e\x07"}
_READ_AS = {
    Proto.TYPE_BOOL: Proto.TYPE_UINT64,
    Proto.TYPE_ENUM: Proto.TYPE_INT32,
    Proto.TYPE_MESSAGE: Proto.TYPE_BYTES,  # parsed in its turn, if it is asked for
}
_INVALID = ()  # neither a number, a category nor an object
_MAX_DEPTH = 64


@dataclass(frozen=True)
class Field:
    number: int
    type: Any
    repeated: bool
    zero_by_default: bool  # proto3 writes no zero or empty string, unless a field is `optional`
    named: "MessageType | dict[int, str] | None"  # its message type, or its enum's names

    @cached_property
    def mark(self) -> Any:
        return _MARKS.get(_READ_AS.get(self.type, self.type), _NUMBER_MARK)


@dataclass(eq=False)
class MessageType:
    name: str
    is_map_entry: bool
    fields: dict[str, Field] = field(default_factory=dict)

    @cached_property
    def merged(self) -> Any:
        """The class that takes each payload as its field `all`, so none runs into the next."""
        file = FileDescriptorProto(name="merged.proto")
        columns = file.message_type.add(name="Columns")
        for own in self.fields.values():
            type_ = _READ_AS.get(own.type, own.type)
            columns.field.add(
                name=f"f{own.number}", number=own.number, type=type_, label=Proto.LABEL_REPEATED
            )
        file.message_type.add(name="Merged").field.add(
            name="all", number=1, type=Proto.TYPE_MESSAGE, type_name=".Columns"
        )
        pool = descriptor_pool.DescriptorPool()
        pool.Add(file)
        return message_factory.GetMessageClass(pool.FindMessageTypeByName("Merged"))

    @cached_property
    def marks(self) -> bytes:
        marks = {f"f{own.number}": [own.mark] for own in self.fields.values()}
        return bytes(self.merged(all=marks).SerializeToString())


def parse(type_: MessageType, bodies: Sequence[bytes]) -> tuple[list[Any], Faults]:
    values = Table(type_, bodies, 0).values()
    faults = [(place, MALFORMED) for place, value in enumerate(values) if value is _INVALID]
    return [value for value in values if value is not _INVALID] if faults else values, faults


@lru_cache(4096)
def _field_head(size: int) -> bytes:
    """The tag of field 1 and a length, which is written as that number itself would be."""
    return b"\x0a" + (UInt64Value(value=size).SerializeToString()[1:] or b"\0")


class Table:
    def __init__(self, type_: MessageType, bodies: Sequence[bytes], depth: int) -> None:
        self._type, self._depth = type_, depth
        self._payloads = list(map(add, map(_field_head, map(len, bodies)), bodies))
        self._broken: list[int] = []
        self._columns: dict[str, Column] = {}
        try:
            self._merged = self._merge()
        except DecodeError:
            self._broken = [i for i, own in enumerate(self._payloads) if not self._parses(own)]
            for place in self._broken:
                self._payloads[place] = b""
            self._merged = self._merge()

    def _merge(self) -> Any:
        return self._type.merged.FromString(self._type.marks.join([b"", *self._payloads])).all

    def _parses(self, payload: bytes) -> bool:
        try:
            self._type.merged.FromString(payload)
        except DecodeError:
            return False
        return True

    @property
    def keys(self) -> list[str]:
        return list(self._type.fields)

    def values(self) -> list[Any]:
        """Each payload as a row, or as the plain value that a well-known type stands for."""
        name, column = self._type.name.removeprefix(".google.protobuf"), self.column
        values: list[Any]
        if self._type.is_map_entry:
            values = list(zip(map(str, column("key")), column("value"), strict=True))
        elif name in (".Timestamp", ".Duration"):
            values = [s + n / 1e9 for s, n in zip(column("seconds"), column("nanos"), strict=True)]
        elif name == ".confluent.type.Decimal":
            values = list(map(scaled, column("value"), column("scale")))
        elif name != self._type.name:  # wrappers, Struct, ListValue and Value set one field
            fields = zip(*(column(key) for key in self.keys if key != "null_value"), strict=True)
            values = [next((v for v in own if v == v), None) for own in fields]  # unset is NaN
        else:
            values = list(map(Row, repeat(self), range(len(self._payloads))))
        for place in self._broken:
            values[place] = _INVALID
        return values

    def columns(self, keys: Sequence[str], places: list[int]) -> list[Column]:
        """Place -1 is no row."""
        columns = list(map(self.column, keys))
        if places == list(range(len(self._payloads))):
            return columns
        if -1 in places:
            return [list(map([*column, ABSENT].__getitem__, places)) for column in columns]
        picked = np.array(places)
        return [
            np.asarray(column)[picked].data
            if isinstance(column, memoryview)
            else list(map(column.__getitem__, places))
            for column in columns
        ]

    def column(self, key: str) -> Column:
        if key not in self._columns:
            own = self._type.fields.get(key)
            self._columns[key] = self._read(own) if own else [ABSENT] * len(self._payloads)
        return self._columns[key]

    def _read(self, own: Field) -> Column:
        merged = getattr(self._merged, f"f{own.number}")
        rows = len(self._payloads)
        if own.mark is _NUMBER_MARK:
            values = np.array(merged)
        else:
            texts = merged[:]
            if len(texts) == 2 * rows and own.type == Proto.TYPE_STRING and not own.repeated:
                found: list[str] = texts[1::2]
                if texts[::2].count(own.mark) == rows and own.mark not in found:
                    return found
            values = np.fromiter(texts, object, len(texts))
        marks = (values == own.mark).nonzero()[0]
        if len(marks) != rows:
            marks = self._marks_counted(own)
        lasts = np.concatenate((marks[1:], (len(values),))) - 1
        if own.repeated or own.type == Proto.TYPE_MESSAGE:
            return self._several(own, np.delete(values, marks), lasts - marks)
        if own.zero_by_default or values.dtype.kind == "f":
            values[marks] = type(own.mark)() if own.zero_by_default else ABSENT
            return self._meaning(own, values[lasts])
        present = lasts > marks
        return _spread(self._meaning(own, values[lasts[present]]), present)

    def _marks_counted(self, own: Field) -> Ints:
        """For when a real value looks like the mark."""
        apart = (self._type.merged.FromString(payload).all for payload in self._payloads)
        return np.cumsum([0, *(1 + len(getattr(one, f"f{own.number}")) for one in apart)])[:-1]

    def _several(self, own: Field, values: NDArray[Any], counts: Ints) -> Column:
        ends = np.cumsum(counts)
        present = counts > 0
        if not own.repeated:
            if counts.max() > 1:  # a message written in parts
                parts = np.split(values, ends[present][:-1])
                values = np.fromiter(map(b"".join, parts), object)
            return _spread(self._meaning(own, values), present)
        items = list(self._meaning(own, values))
        lists = list(map(items.__getitem__, map(slice, (ends - counts).tolist(), ends.tolist())))
        if isinstance(own.named, MessageType) and own.named.is_map_entry:
            return [_INVALID if _INVALID in pairs else dict(pairs) for pairs in lists]
        return lists

    def _meaning(self, own: Field, values: NDArray[Any]) -> Column:
        if own.type == Proto.TYPE_MESSAGE:
            if (
                not len(values)
                or not isinstance(own.named, MessageType)
                or self._depth > _MAX_DEPTH
            ):
                return [_INVALID] * len(values)
            return Table(own.named, values.tolist(), self._depth + 1).values()
        if isinstance(own.named, dict):
            numbers = values.tolist()
            return list(map(own.named.get, numbers, numbers))
        if own.type == Proto.TYPE_BOOL:
            return list((values != 0).tolist())
        return list(values.tolist()) if values.dtype == object else values.data


def _spread(values: Column, present: Bools) -> Column:
    if present.all():
        return values
    found = iter(values)
    return [next(found) if has else ABSENT for has in present.tolist()]
