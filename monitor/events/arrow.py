"""Columns that Avro and Protobuf are parsed into, with no Python object for each value."""

import math
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from monitor.arrays import Bools, Codes, Floats, Ints
from monitor.events.columns import NO_LIST, Column, absent, pick
from monitor.events.decoded import MAX_ROWS
from monitor.events.mapping import EACH, Step

INVALID = ()  # neither a number, a category nor an object
_MAX_DEPTH = 64  # of a type that holds itself

_Parse = Callable[[Any], pa.RecordBatch]


@dataclass(eq=False)
class Reading:
    """What a schema says of an array, beyond its Arrow type."""

    # By a field's name, by a union's branch, or under EACH for what a list or a map holds.
    parts: dict[Step, "Reading"] = field(default_factory=dict)
    open: Callable[[pa.Array], pa.Array] | None = None  # run only if a path leads here
    meaning: Callable[[Any], Any] | None = None  # of each value other than null


AS_IT_IS = Reading()


class ArrowColumn(Column):
    """Whatever has no quick way here is answered from `values`."""

    def __init__(
        self, array: pa.Array, reading: Reading, depth: int = 0, opened: bool = False
    ) -> None:
        super().__init__(())
        if reading.open and not opened:
            array = reading.open(array)
        self._array, self._reading, self._depth = array, reading, depth
        self._type = array.type

    def __len__(self) -> int:
        return len(self._array)

    @cached_property
    def values(self) -> Sequence[Any]:
        if self._array.null_count == len(self):
            return [None] * len(self)
        too_deep = self._depth > _MAX_DEPTH and self._type.num_fields
        values = [INVALID] * len(self) if too_deep else self._plain_values()
        if self._array.null_count and self._type.num_fields:
            values = [v if held else None for v, held in zip(values, self._held(), strict=True)]
        if meaning := self._reading.meaning:
            return [v if v is None or v is INVALID else meaning(v) for v in values]
        return values

    def take(self, rows: Ints) -> Column:
        return self._like(self._array.take(rows))

    def are_objects(self) -> Bools:
        if self._is(pa.StructType, pa.MapType) and not self._reading.meaning:
            return self._held()
        return super().are_objects()

    def lengths(self) -> Ints:
        if not self._is(pa.ListType):
            return super().lengths()
        return np.where(self._held(), np.diff(self._offsets()), NO_LIST)

    def numbers(self) -> Floats:
        if self._reading.meaning or not _is_number(self._type):
            return super().numbers()
        return np.asarray(self._array.to_numpy(zero_copy_only=False), np.float64)

    def codes(self, look_up: Callable[[Sequence[Any]], bytearray]) -> Codes:
        if self._type.num_fields or self._is(pa.StructType) or self._type == pa.null():
            return super().codes(look_up)
        encoded = self._array.dictionary_encode("encode")
        distinct = Column(self._like(encoded.dictionary).values)
        return distinct.codes(look_up).take(np.asarray(encoded.indices))

    def whole(self) -> Any:
        if self._is(pa.ListType) and _is_number(self._type.value_type):
            items = self._reading.parts.get(EACH, AS_IT_IS)
            if not (items.open or items.meaning):
                return self._array
        return self.values

    def _is_absent(self) -> bool:
        return bool(self._array.null_count == len(self))

    def _rows(self) -> Column:
        if not self._is(pa.ListType):
            return super()._rows()
        return self._part(EACH, self._array.filter(self.lengths() <= MAX_ROWS).flatten())

    def _item(self, i: int) -> Column:
        if not self._is(pa.ListType):
            return super()._item(i)
        return self._items_at(self._array.values, self._offsets()[:-1] + i, self.lengths() > i)

    def _members(self, keys: Sequence[str]) -> Iterable[Column]:
        none = absent(len(self))
        if self._is(pa.StructType):
            found = {key: i for key in keys if (i := self._type.get_field_index(key)) >= 0}
            if found or not self._reading.meaning:  # which may be an object with other keys
                field = self._array.field
                return [self._part(k, field(found[k])) if k in found else none for k in keys]
        if self._is(pa.MapType):
            items, entries = self._array.items, self._entries_of(keys)
            return [self._items_at(items, e, e >= 0) if (e >= 0).any() else none for e in entries]
        if self._is(pa.SparseUnionType) and len(branches := np.unique(self._branches())) == 1:
            return self._branch(int(branches[0]), self._array).members(keys)
        return super()._members(keys)

    def _entries_of(self, keys: Sequence[str]) -> Ints:
        """Keys by rows: the place of that entry among those of all the maps, or -1."""
        offsets = self._offsets()
        own = self._array.keys[offsets[0] : offsets[-1]].view(pa.binary())
        wanted = pa.array([key.encode(errors="replace") for key in keys])
        found = pc.index_in(own, wanted).fill_null(len(keys)).to_numpy()
        rows = np.repeat(np.arange(len(self)), np.diff(offsets))
        places = np.full((len(keys) + 1, len(self)), -1)
        places[found, rows] = np.arange(offsets[0], offsets[-1])
        return places[:-1]

    def _plain_values(self) -> Sequence[Any]:
        array, rows = self._array, len(self)
        if self._is(pa.StructType):
            names = self._type.names
            columns = [column.values for column in self.members(names)]
            tuples = zip(*columns, strict=True) if names else [()] * rows
            return [dict(zip(names, own, strict=True)) for own in tuples]
        if self._is(pa.SparseUnionType):
            branches = self._branches()
            values: list[Any] = []
            for branch in np.unique(branches).tolist():
                values += self._branch(branch, array.filter(branches == branch)).values
            return pick(values, branches.argsort(kind="stable").argsort().tolist())
        if self._is(pa.ListType, pa.MapType):
            offsets, is_map = self._offsets().tolist(), self._is(pa.MapType)
            items = list(self._part(EACH, array.items if is_map else array.values).values)
            spans = list(map(slice, offsets, offsets[1:]))
            if not is_map:
                return list(map(items.__getitem__, spans))
            keys = _scalars(array.keys)
            return [dict(zip(keys[span], items[span], strict=True)) for span in spans]
        return _scalars(array)

    def _is(self, *kinds: type) -> bool:
        return type(self._type) in kinds

    def _held(self) -> Bools:
        return np.asarray(self._array.is_valid())

    def _offsets(self) -> Ints:
        return np.asarray(self._array.offsets, np.int64)

    def _branches(self) -> Any:
        return np.asarray(self._array.type_codes)

    def _branch(self, branch: int, union: pa.Array) -> Column:
        return self._part(branch, union.field(branch))

    def _items_at(self, items: pa.Array, places: Ints, held: Bools) -> Column:
        return self._part(EACH, items.take(pa.array(places, mask=~held)))

    def _part(self, step: Step, array: pa.Array) -> Column:
        return ArrowColumn(array, self._reading.parts.get(step, AS_IT_IS), self._depth + 1)

    def _like(self, array: pa.Array) -> "ArrowColumn":
        return ArrowColumn(array, self._reading, self._depth, opened=True)


def _is_number(type_: pa.DataType) -> bool:
    return bool(pa.types.is_integer(type_) or pa.types.is_floating(type_))


def _scalars(array: pa.Array) -> list[Any]:
    """Neither format's parser checks that text is UTF-8."""
    try:
        return list(array.to_pylist())
    except UnicodeDecodeError:
        texts = array.view(pa.binary()).to_pylist()
        return [None if text is None else text.decode(errors="replace") for text in texts]


def epoch_seconds(seconds: Floats | float) -> Floats:
    """A time like the year 9999 is invalid, or its seconds would be read as milliseconds."""
    return np.where(np.greater_equal(seconds, 1e11), np.inf, seconds)


def parse_sound(parse: _Parse, bodies: list[bytes] | pa.Array) -> tuple[pa.RecordBatch, list[int]]:
    """The bodies that can be parsed, and the places of the rest. One bad body fails a batch."""
    if (batch := _attempt(parse, bodies)) is not None:
        return batch, []
    bad = _bad_among(parse, bodies)
    sound = np.delete(np.arange(len(bodies)), bad)
    rest = [bodies[i] for i in sound] if isinstance(bodies, list) else bodies.take(sound)
    return parse(rest), bad


def _bad_among(parse: _Parse, bodies: list[bytes] | pa.Array) -> list[int]:
    """Of bodies that fail together."""
    if len(bodies) == 1:
        return [0]
    step = math.ceil(len(bodies) / 8)
    parts = ((start, bodies[start : start + step]) for start in range(0, len(bodies), step))
    failing = ((start, part) for start, part in parts if _attempt(parse, part) is None)
    return [start + i for start, part in failing for i in _bad_among(parse, part)]


def _attempt(parse: _Parse, bodies: list[bytes] | pa.Array) -> pa.RecordBatch | None:
    try:
        return parse(bodies)
    except BaseException as error:  # Rust's panics are no `Exception`, and cannot be imported
        if isinstance(error, ValueError) or type(error).__name__ == "PanicException":
            return None
        raise
