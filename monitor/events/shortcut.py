"""The usual message, from bytes to a row of floats with no object left standing.

It takes only JSON whose features lie in one object, with numbers as numbers and categories as the
baseline spells them. It gives no value a meaning of its own: any other message is left to the
general way, and so is a stream in which those are common.
"""

import struct
from collections.abc import Iterator, Sequence
from enum import Enum
from functools import cached_property
from io import BytesIO
from itertools import islice, starmap
from operator import attrgetter
from typing import Annotated, Any, cast

import msgspec
import numpy as np
from msgspec.structs import astuple

from monitor.arrays import Bools, Codes, Floats
from monitor.events.columns import ABSENT
from monitor.events.decoded import MAX_BYTES, MAX_ROWS, Decoded
from monitor.events.json_parser import past_limits
from monitor.events.layout import NEEDS_ESCAPE
from monitor.events.mapping import EventMapping
from monitor.events.paths import EACH, Path, parse_path
from monitor.features.schema import Batch, Categorical, Schema

LEAST_BYTES = 50_000  # in a batch: a quiet topic never pays for building the types
_REFIT_BATCHES = 50
_MOST_LEFT = 0.2  # past this share of a batch, it rests until the next refit
_FLOAT_BYTES = 8
_MOST_CATEGORIES = 1000  # of one feature


def has_shortcut(mapping: EventMapping, schema: Schema) -> bool:
    path = parse_path(mapping.features)
    keys = path[:-1] if path[-1:] == (EACH,) else path
    return (
        mapping == EventMapping(features=mapping.features)
        and all(isinstance(key, str) and not NEEDS_ESCAPE.search(key) for key in keys)
        and not any("." in name or NEEDS_ESCAPE.search(name) for name in schema.names)
    )


class Shortcut:
    def __init__(self, mapping: EventMapping, schema: Schema) -> None:
        self._path = parse_path(mapping.features)
        self._schema = schema
        self._packer: _Packer | None = None
        self._buffer = BytesIO()  # kept, since fresh memory costs more than filling it
        self._until_refit = 0
        self._resting = False

    def decode(self, values: Sequence[bytes | None]) -> tuple[Decoded, Bools] | None:
        """The rows that it could take, and which messages it left. None if it did not try."""
        bodies = cast(Sequence[bytes], values if all(values) else [v or b"" for v in values])
        sizes = list(map(len, bodies))
        if sum(sizes) < LEAST_BYTES or (longest := max(sizes)) > MAX_BYTES:
            return None
        if not (packer := self._fitted(bodies[-1])) or past_limits(bodies, longest):
            return None
        self._buffer.seek(0)
        written, left = packer.pack(bodies, self._buffer)
        self._resting = bool(left.mean() > _MOST_LEFT)
        numeric, width = len(self._schema.numeric), len(packer.places)
        floats = np.frombuffer(self._buffer.getbuffer(), count=self._buffer.tell() // _FLOAT_BYTES)
        columns = floats.reshape(-1, width).T[packer.places]
        batch = Batch(columns[:numeric].T, self._choices.codes_of(columns[numeric:]).T)
        messages = np.flatnonzero(~left)
        if EACH in self._path:
            messages = np.repeat(np.arange(len(left)), np.array(written) // (_FLOAT_BYTES * width))
        return Decoded(batch, messages, None, {}), left

    @cached_property
    def _choices(self) -> "_Choices":
        return _Choices(self._schema.categorical)

    def _fitted(self, sample: bytes) -> "_Packer | None":
        """With its keys in the sample's order, which is the quickest to parse."""
        self._until_refit -= 1
        if self._until_refit < 0:
            self._until_refit, self._resting = _REFIT_BATCHES, False
            fields = {f.name: (float, ABSENT) for f in self._schema.numeric} | self._choices.fields
            keys = [key for key in _keys_at(self._path, sample) if key in fields]
            if keys or not self._packer:
                self._packer = _Packer(
                    self._path, {key: fields[key] for key in keys} | fields, list(fields)
                )
        return None if self._resting else self._packer


def _keys_at(path: Path, body: bytes) -> list[Any]:
    try:
        value = msgspec.json.decode(body)
        for step in path:
            value = value[0 if step is EACH else step]
        return list(value.keys())
    except (ValueError, RecursionError, LookupError, TypeError, AttributeError):
        return []


class _Packer:
    def __init__(self, path: Path, fields: dict[str, tuple[Any, float]], names: list[str]) -> None:
        place_of = {key: place for place, key in enumerate(fields)}
        self.places = np.array([place_of[name] for name in names])
        own = [(f"field{place_of[key]}", *field) for key, field in fields.items()]
        renamed = {f"field{place}": key for key, place in place_of.items()}
        type_: Any = msgspec.defstruct("Row", own, rename=renamed, gc=False)
        self._several = EACH in path
        if self._several:
            type_ = Annotated[list[type_], msgspec.Meta(max_length=MAX_ROWS)]
        keys = [key for key in path if isinstance(key, str)]
        for key in reversed(keys):
            type_ = msgspec.defstruct("Outer", [("inner", type_)], rename={"inner": key}, gc=False)
        self._decode = msgspec.json.Decoder(type_).decode
        self._holder = attrgetter(".".join(["inner"] * len(keys))) if keys else None
        self._pack = struct.Struct(f"{len(fields)}d").pack

    def pack(self, bodies: Sequence[bytes], buffer: BytesIO) -> tuple[list[int], Bools]:
        """How many bytes each message gave, and which were left."""
        written: list[int] = []
        left = np.zeros(len(bodies), bool)
        remaining = iter(bodies)
        while len(written) < len(bodies):
            try:
                written.extend(map(buffer.write, self._packed(remaining)))  # up to an error
            except (ValueError, RecursionError):
                left[len(written)] = True
                written.append(0)
        return written, left

    def _packed(self, bodies: Iterator[bytes]) -> Iterator[bytes]:
        found = map(self._decode, bodies)
        if self._holder:
            found = map(self._holder, found)
        if self._several:
            return (b"".join(starmap(self._pack, map(astuple, rows))) for rows in found)
        return starmap(self._pack, map(astuple, found))


class _Choice(float, Enum):
    """Parsed from a category, and packed as its place among the feature's choices."""

    def __new__(cls, category: object, place: int) -> "_Choice":
        member = float.__new__(cls, place)
        member._value_ = category
        return member


class _Choices:
    """Each categorical feature's values. A boolean packs as 0 or 1, so those two come first."""

    def __init__(self, features: Sequence[Categorical]) -> None:
        self.fields: dict[str, tuple[Any, float]] = {}  # the type and the default
        codes: list[int] = []
        starts = []
        for feature in features:
            texts = list(islice(feature.codes, _MOST_CATEGORIES))
            integers = {int(t) for t in texts if t.isascii() and t.isdigit() and len(t) < 19}
            choices: list[object] = [False, True, None]
            type_: Any = bool
            for own in (texts, integers):
                members = [(f"c{i}", (value, i)) for i, value in enumerate(own, len(choices))]
                choices += own
                type_ = type_ | cast(Any, _Choice)("Choice", members) if members else type_
            self.fields[feature.name] = type_, float(choices.index(None))
            starts.append(len(codes))
            codes += map(feature.code_of, choices)
        self._codes, self._starts = np.array(codes, np.uint8), np.array(starts, np.intp)

    def codes_of(self, choices: Floats) -> Codes:
        """Features by rows."""
        return self._codes.take(choices.astype(np.intp) + self._starts[:, None])
