"""Parsed messages to one model's batch."""

from collections.abc import Callable, Iterator
from itertools import compress, repeat
from zoneinfo import ZoneInfo

import numpy as np

from monitor.arrays import Bools, Ints
from monitor.events.categories import OneOf, Spellings
from monitor.events.columns import Column, Columns
from monitor.events.decoded import BAD_TIME, Decoded, Faults
from monitor.events.layout import Use
from monitor.events.mapping import EventMapping
from monitor.events.numbers import connect_decimal, numbers_of
from monitor.events.paths import Path, parse_path
from monitor.events.rows import RowFinder
from monitor.events.times import times_of
from monitor.features.batch import Batch
from monitor.features.schema import Schema


class Extractor:
    def __init__(self, mapping: EventMapping, schema: Schema) -> None:
        self.finder = RowFinder(mapping, schema)
        self._numeric = len(schema.numeric)
        self._spellings = [Spellings(feature) for feature in schema.categorical]
        self._scales = [
            (i, mapping.decimals[name])
            for i, name in enumerate(schema.names)
            if name in mapping.decimals
        ]
        self._zone = ZoneInfo(mapping.timezone)
        self._timed = mapping.time is not None
        self._where = [(parse_path(path), OneOf(values)) for path, values in mapping.where.items()]
        self._headers = [(name, OneOf(values)) for name, values in mapping.headers.items()]

    def needs(self) -> Iterator[tuple[Path, Use]]:
        yield from self.finder.needs()
        yield from ((path, "scalar") for path, _ in self._where)

    def by_headers(self, header: Callable[[str], Column]) -> Bools | None:
        """Which messages the headers let in; None for all."""
        return _all_of([values.matches(header(name)) for name, values in self._headers])

    def select(
        self, documents: Columns, messages: Ints, by_headers: Bools | None
    ) -> tuple[Column, Ints]:
        """The documents that the filters let in, and the index of each one's message."""
        tests = [values.matches(documents.at(path)) for path, values in self._where]
        wanted = _all_of(tests if by_headers is None else [*tests, by_headers[messages]])
        if wanted is None or wanted.all():
            return documents.at(()), messages
        return list(compress(documents.at(()), wanted.tolist())), messages[wanted]

    def extract(self, documents: Column, messages: Ints) -> tuple[Decoded, Faults]:
        rows = self.finder.find(documents)
        faults = [(int(messages[owner]), reason) for owner, reason in rows.faults]
        messages = messages[rows.owners]
        features, size = rows.features, len(messages)
        for i, scale in self._scales:
            features[i] = [connect_decimal(value, scale) for value in features[i]]
        codes = bytearray().join(map(Spellings.codes, self._spellings, features[self._numeric :]))
        batch = Batch(
            numbers_of(features[: self._numeric], size),
            np.frombuffer(codes, np.uint8).reshape(len(self._spellings), size).T,
        )
        if rows.times is None:
            return Decoded(batch, messages, None, {}), faults
        times_ms, readable = times_of(rows.times, self._zone)
        if readable.all():
            return Decoded(batch, messages, times_ms, {}), faults
        faults += zip(messages[~readable].tolist(), repeat(BAD_TIME))
        return Decoded(batch[readable], messages[readable], times_ms[readable], {}), faults

    def nothing(self) -> Decoded:
        batch = Batch(np.empty((0, self._numeric)), np.empty((0, len(self._spellings)), np.uint8))
        none = np.empty(0, np.int64)
        return Decoded(batch, none, none if self._timed else None, {})


def _all_of(tests: list[Bools]) -> Bools | None:
    return np.logical_and.reduce(tests) if tests else None
