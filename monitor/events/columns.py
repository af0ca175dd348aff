"""Parsed messages turned on their side: the values at one path, in all of them at once.

Everything here and downstream loops over columns in Python and over messages in C.
"""

import base64
import math
from collections.abc import Callable, Iterable, Sequence
from contextlib import suppress
from functools import reduce
from itertools import repeat
from operator import attrgetter, iconcat, itemgetter
from typing import Any, ClassVar

import msgspec
import numpy as np
from msgspec.structs import astuple

from monitor.arrays import Bools, Codes, Floats, Ints
from monitor.events.decoded import MAX_ROWS
from monitor.events.mapping import EACH, Path, Step
from monitor.features.values import number_of

ABSENT = math.nan  # told from null by identity, and already what a missing number is
NO_LIST = -1  # as a length

# MessagePack writes a float as this tag and its eight bytes, which NumPy can read in place.
_FLOAT_TAG = b"\xcb"
_WIDTH = 9
_pack = msgspec.msgpack.Encoder().encode
_MAX_DECIMAL_BYTES = 500


class Record(msgspec.Struct, gc=False):
    """A JSON object, parsed for the wanted keys alone."""

    places: ClassVar[dict[str, int]]
    floats: ClassVar[set[int]]  # the places that have lately held nothing else


class Column:
    """Python values. `ArrowColumn` gives the same answers from an array."""

    def __init__(self, values: Sequence[Any]) -> None:
        self._values = values
        self._children: dict[Step, Column] = {}

    def __len__(self) -> int:
        return len(self._values)

    @property
    def values(self) -> Sequence[Any]:
        return self._values

    def at(self, path: Path) -> "Column":
        """One value a message or, past `[]`, one a row. ABSENT where the path leads nowhere."""
        if not path:
            return self
        step = path[0]
        if isinstance(step, str):
            self.members([step])
        elif step not in self._children:
            self._children[step] = self._rows() if step is EACH else self._item(step)
        return self._children[step].at(path[1:])

    def members(self, keys: Sequence[str]) -> list["Column"]:
        """Of a column of objects. Asking for many keys at once is far quicker."""
        if new := [key for key in keys if key not in self._children]:
            self._children.update(zip(new, self._members(new), strict=True))
        return list(map(self._children.__getitem__, keys))

    def take(self, rows: Ints) -> "Column":
        return Column(pick(self.values, rows.tolist()))

    def or_else(self, other: "Column") -> "Column":
        """The other's value wherever this one's is absent."""
        if other._is_absent():
            return self
        if self._is_absent():
            return other
        pairs = zip(self.values, other.values, strict=True)
        return Column([second if first is ABSENT else first for first, second in pairs])

    def are_objects(self) -> Bools:
        objects = {kind: issubclass(kind, Record | dict) for kind in set(map(type, self.values))}
        if all(objects.values()):
            return np.ones(len(self), bool)
        return np.array([objects[type(value)] for value in self.values], bool)

    def lengths(self) -> Ints:
        return np.array([len(v) if type(v) is list else NO_LIST for v in self.values], np.int64)

    def numbers(self) -> Floats:
        """`number_of` each value, by ever slower ways that give the same result."""
        values = self.values
        if (floats := _as_floats(values)) is not None:
            return floats
        nan = math.nan
        filled = [nan if value is None else value for value in values]
        if (floats := _as_floats(filled)) is not None:
            return floats
        try:
            floats = np.array(msgspec.convert(filled, list[float], strict=False), np.float64)
        except (ValueError, OverflowError):
            return np.array([v if type(v) is float else number_of(v) for v in filled])
        odd = np.flatnonzero(np.isnan(floats))  # msgspec knows more spellings of NaN than we do
        floats[odd] = [number_of(values[i]) for i in odd.tolist()]
        return floats

    def codes(self, look_up: Callable[[Sequence[Any]], bytearray]) -> Codes:
        return np.frombuffer(look_up(self.values), np.uint8)

    def whole(self) -> Any:
        """Vectors, texts or lists, as `derive` takes them."""
        return [None if value is ABSENT else value for value in self.values]

    def _is_absent(self) -> bool:
        values = self.values
        return not values or (values[0] is ABSENT and values.count(ABSENT) == len(values))

    def _rows(self) -> "Column":
        return Column(flatten(v for v in self.values if type(v) is list and len(v) <= MAX_ROWS))

    def _item(self, i: int) -> "Column":
        return Column([v[i] if type(v) is list and len(v) > i else ABSENT for v in self.values])

    def _members(self, keys: Sequence[str]) -> Iterable["Column"]:
        objects, kinds = self.values, set(map(type, self.values))
        # A parser makes one kind of object at one path.
        kind: Any = next((kind for kind in kinds if issubclass(kind, Record | dict)), None)
        if kind is None:
            return [absent(len(self))] * len(keys)
        if len(kinds) > 1:
            blank = kind()
            objects = [value if type(value) is kind else blank for value in objects]
        if kind is dict:
            return (Column(list(map(dict.get, objects, repeat(k), repeat(ABSENT)))) for k in keys)
        places, names = [kind.places[key] for key in keys], kind.__struct_fields__
        if len(names) > 4 * len(keys):
            return (Column(list(map(attrgetter(names[place]), objects))) for place in places)
        columns = _transposed(flatten(map(astuple, objects)), len(names), kind.floats)
        self._children.update(zip(kind.places, columns, strict=True))
        return map(columns.__getitem__, places)


class _Floats(Column):
    """NaN is absent, since a JSON parser gives no other."""

    def __init__(self, floats: Floats) -> None:
        self._floats, self._children = floats, {}

    def __len__(self) -> int:
        return len(self._floats)

    @property
    def values(self) -> Sequence[Any]:
        return [value if value == value else ABSENT for value in self._floats.tolist()]

    def numbers(self) -> Floats:
        return self._floats

    def take(self, rows: Ints) -> Column:
        return _Floats(self._floats[rows])

    def _is_absent(self) -> bool:
        return bool(np.isnan(self._floats).all())


def _transposed(cells: list[Any], width: int, floats: set[int]) -> list[Column]:
    """Rows that lie end to end, as columns. Places that hold more than floats leave `floats`.

    The floats are read in one go and in the order that they were made in, which is twice as quick.
    """
    others: dict[int, Column] = {}
    zeros = [0.0] * (len(cells) // width)
    while True:
        for place in set(range(width)).difference(floats, others):
            others[place], cells[place::width] = Column(cells[place::width]), zeros
        if (read := _as_floats(cells)) is not None:
            columns = read.reshape(-1, width).T
            return [others[i] if i in others else _Floats(columns[i]) for i in range(width)]
        floats -= {place for place in floats if _as_floats(cells[place::width]) is None}


def absent(rows: int) -> Column:
    return Column([ABSENT] * rows)


def flatten(lists: Iterable[Iterable[Any]]) -> list[Any]:
    return reduce(iconcat, lists, [])


def pick(source: Any, keys: Sequence[Any]) -> Sequence[Any]:
    """`source[key]` for each key."""
    return itemgetter(*keys)(source) if len(keys) > 1 else [source[key] for key in keys]


def _as_floats(values: Sequence[Any]) -> Floats | None:
    """None unless every one is a float."""
    try:
        packed = _pack(values)
    except (TypeError, ValueError, OverflowError, RecursionError):
        return None
    count = len(values)
    header = 1 if count < 2**4 else 3 if count < 2**16 else 5
    if len(packed) != header + _WIDTH * count or packed[header::_WIDTH] != _FLOAT_TAG * count:
        return None
    return np.ndarray(count, ">f8", packed, header + 1, (_WIDTH,)) if count else np.empty(0)


def connect_decimal(value: object, scale: int) -> object:
    """Kafka Connect's JSON form of a decimal: its digits as one integer, in base64."""
    if isinstance(value, dict) and type(own := value.get("scale")) is int:
        value, scale = value.get("value"), own  # Debezium's, for a column with no fixed scale
    if isinstance(value, str) and value:
        with suppress(ValueError):
            value = base64.b64decode(value, validate=True)
    return scaled(value, scale) if isinstance(value, bytes) else value


def scaled(digits: bytes, scale: int) -> float:
    if len(digits) > _MAX_DECIMAL_BYTES:
        return math.inf
    return float(f"{int.from_bytes(digits, signed=True)}e{-scale}")
