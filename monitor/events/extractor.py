"""Parsed messages to one model's batch: its filters, its numbers and its categories."""

import math
import sys
from collections.abc import Callable, Hashable, Iterable, Sequence
from itertools import repeat
from typing import Any
from zoneinfo import ZoneInfo

import numpy as np

from monitor.arrays import Bools, Ints
from monitor.events.columns import Column, connect_decimal, pick
from monitor.events.decoded import BAD_TIME, WRONG_SHAPE, Decoded, Faults
from monitor.events.json_parser import Use
from monitor.events.mapping import EventMapping, Path, Scalar, parse_path
from monitor.events.rows import RowFinder, Rows
from monitor.features.derived.derive import derive
from monitor.features.keys import id_keys
from monitor.features.schema import UNSEEN, Batch, Categorical, Schema
from monitor.features.times import are_event_times, times_of
from monitor.features.values import category_of

_WANTED = UNSEEN + 1
_SPARE_SPELLINGS = 500
_LONGEST_REMEMBERED = 200


class Extractor:
    def __init__(self, mapping: EventMapping, schema: Schema, lists: Iterable[str] = ()) -> None:
        self.finder = RowFinder(mapping, schema, lists)
        self._schema = schema
        self._spellings = {own.name: Spellings(own) for own in schema.plain.categorical}
        self._scales = {n: scale for n, scale in mapping.decimals.items() if n in schema.names}
        self._zone = ZoneInfo(mapping.timezone)
        self._where = [(parse_path(path), _OneOf(own)) for path, own in mapping.where.items()]
        self._headers = [(name, _OneOf(own)) for name, own in mapping.headers.items()]

    def filter_needs(self) -> list[tuple[Path, Use]]:
        return [(path, "scalar") for path, _ in self._where]

    def needs(self) -> list[tuple[Path, Use]]:
        return [*self.finder.needs(), *self.filter_needs()]

    def by_headers(self, header: Callable[[str], Column]) -> Bools | None:
        """Which messages the headers let in; None for all."""
        return _all_of([values.matches(header(name)) for name, values in self._headers])

    def by_fields(self, documents: Column) -> Bools | None:
        return _all_of([values.matches(documents.at(path)) for path, values in self._where])

    def select(
        self, documents: Column, messages: Ints, let_in: Bools | None
    ) -> tuple[Column, Ints]:
        """The documents that the filters let in, and the index of each one's message."""
        tests = self.by_fields(documents), None if let_in is None else let_in[messages]
        wanted = _all_of([test for test in tests if test is not None])
        if wanted is None or wanted.all():
            return documents, messages
        return documents.take(np.flatnonzero(wanted)), messages[wanted]

    def rows(self, documents: Column, messages: Ints) -> tuple[Rows, Bools, Ints | None, Faults]:
        """Still as raw values, with which of them to keep, and their own times."""
        rows = self.finder.find(documents)
        for name, scale in self._scales.items():
            own = rows.columns[name].values
            rows.columns[name] = Column([connect_decimal(value, scale) for value in own])
        faults = [(int(messages[owner]), reason) for owner, reason in rows.faults]
        messages, kept = messages[rows.owners], rows.sound
        faults += zip(messages[~kept].tolist(), repeat(WRONG_SHAPE))
        if rows.times is None:
            return rows, kept, None, faults
        times_ms = times_of(rows.times.values, self._zone)
        readable = are_event_times(times_ms)
        faults += zip(messages[kept & ~readable].tolist(), repeat(BAD_TIME))
        return rows, kept & readable, times_ms, faults

    def extract(self, documents: Column, messages: Ints) -> tuple[Decoded, Faults]:
        rows, kept, times_ms, faults = self.rows(documents, messages)
        batch, messages = self._batch(rows), messages[rows.owners]
        times_ms = None if times_ms is None else times_ms[kept]
        return Decoded(batch if kept.all() else batch[kept], messages[kept], times_ms, {}), faults

    def nothing(self) -> Decoded:
        return self.extract(Column([]), np.empty(0, np.int64))[0]

    def _batch(self, rows: Rows) -> Batch:
        """Its arrays lie column by column, as counting reads them."""
        schema, columns, size = self._schema, rows.columns, len(rows.owners)
        numbers = np.empty((len(schema.plain.numeric), size))
        for i, feature in enumerate(schema.plain.numeric):
            numbers[i] = columns[feature.name].numbers()
        codes = np.empty((len(self._spellings), size), np.uint8)
        for i, (name, spellings) in enumerate(self._spellings.items()):
            codes[i] = columns[name].codes(spellings.codes)
        batch = Batch(numbers.T, codes.T, None if rows.ids is None else id_keys(rows.ids.values))
        if not schema.derived:
            return batch

        return derive(
            schema, batch, {own.name: columns[own.name].whole() for own in schema.derived}
        )


def _all_of(tests: list[Bools]) -> Bools | None:
    return np.logical_and.reduce(tests) if tests else None


class Spellings:
    """`Categorical.code_of`, remembered for each spelling."""

    def __init__(self, feature: Categorical) -> None:
        self._feature = feature
        self._room = 2 * len(feature.codes) + _SPARE_SPELLINGS
        self.known: dict[object, int] = {}

    def codes(self, column: Sequence[Any]) -> bytearray:
        known = self.known
        try:
            codes = bytearray(pick(known, column))
        except (KeyError, TypeError):
            codes = self._learn(column)
        if (0 in known or 1 in known) and not self._feature.boolean:
            codes = self._with_booleans(column, codes)
        if len(known) > self._room:
            known.clear()
        return codes

    def _learn(self, column: Sequence[Any]) -> bytearray:
        try:
            new = set(column).difference(self.known)
        except TypeError:  # a list or an object, which cannot be a key; a tuple is as invalid
            return self._learn([value if isinstance(value, Hashable) else () for value in column])
        code_of = self._feature.code_of
        self.known.update({v: code_of(v if type(v) is str else _plain(v)) for v in new})
        codes = bytearray(pick(self.known, column))
        for value in new:
            if isinstance(value, str | bytes) and len(value) > _LONGEST_REMEMBERED:
                del self.known[value]
        return codes

    def _with_booleans(self, column: Sequence[Any], codes: bytearray) -> bytearray:
        """True and 1 are one key, yet two categories. `known` holds the number's code."""
        if bool not in set(map(type, column)):
            return codes
        false, true = self._feature.code_of(False), self._feature.code_of(True)
        pairs = zip(column, codes, strict=True)
        return bytearray(
            [true if v is True else false if v is False else code for v, code in pairs]
        )


def _plain(value: object) -> object:
    if isinstance(value, int):
        return int(value) if abs(value) <= sys.float_info.max else math.inf
    return value


class _Wanted(Categorical, frozen=True):
    """Text is matched as written, in `labels`: versions "1.1" and "1.10" are not one."""

    def code_of(self, value: object) -> int:
        if isinstance(value, str):
            return _WANTED if value in self.labels else UNSEEN
        return super().code_of(value)


class _OneOf:
    """A filter's values. `3` and `"3"` agree, whichever side has the quotes."""

    def __init__(self, values: Scalar | Iterable[Scalar]) -> None:
        listed = [values] if isinstance(values, Scalar) else list(values)
        codes = {category_of(value, boolean=False): _WANTED for value in listed}
        others = [value for value in listed if not isinstance(value, str)]
        texts = (*map(str, listed), *(category_of(value, boolean=False) for value in others))
        self._spellings = Spellings(_Wanted("", texts, codes, ()))

    def matches(self, column: Column) -> Bools:
        matched: Bools = column.codes(self._spellings.codes) == _WANTED
        return matched
