"""Parsed messages to one model's batch."""

from collections.abc import Callable
from itertools import compress, repeat
from zoneinfo import ZoneInfo

import numpy as np

from monitor.arrays import Bools, Ints
from monitor.events.categories import OneOf, Spellings
from monitor.events.columns import Column, Columns
from monitor.events.decoded import BAD_TIME, WRONG_SHAPE, Decoded, Faults
from monitor.events.layout import Use
from monitor.events.mapping import EventMapping
from monitor.events.numbers import connect_decimal, numbers_of
from monitor.events.paths import Path, parse_path
from monitor.events.rows import find_rows
from monitor.events.sources import Sources
from monitor.features.keys import id_keys
from monitor.features.schema import Batch, Schema
from monitor.features.times import are_event_times, times_of


class Extractor:
    def __init__(self, mapping: EventMapping, schema: Schema) -> None:
        self.sources = Sources(mapping, schema)
        self._numeric = len(schema.numeric)
        self._spellings = [Spellings(feature) for feature in schema.categorical]
        self._scales = [
            (i, mapping.decimals[name])
            for i, name in enumerate(schema.names)
            if name in mapping.decimals
        ]
        self._zone = ZoneInfo(mapping.timezone)
        self._where = [(parse_path(path), OneOf(values)) for path, values in mapping.where.items()]
        self._headers = [(name, OneOf(values)) for name, values in mapping.headers.items()]

    def filter_needs(self) -> list[tuple[Path, Use]]:
        return [(path, "scalar") for path, _ in self._where]

    def needs(self) -> list[tuple[Path, Use]]:
        return [*self.sources.needs(), *self.filter_needs()]

    def by_headers(self, header: Callable[[str], Column]) -> Bools | None:
        """Which messages the headers let in; None for all."""
        return _all_of([values.matches(header(name)) for name, values in self._headers])

    def by_fields(self, documents: Columns) -> Bools | None:
        return _all_of([values.matches(documents.at(path)) for path, values in self._where])

    def select(
        self, documents: Columns, messages: Ints, let_in: Bools | None
    ) -> tuple[Column, Ints]:
        """The documents that the filters let in, and the index of each one's message."""
        tests = self.by_fields(documents), None if let_in is None else let_in[messages]
        wanted = _all_of([test for test in tests if test is not None])
        if wanted is None or wanted.all():
            return documents.at(()), messages
        return list(compress(documents.at(()), wanted.tolist())), messages[wanted]

    def extract(self, documents: Column, messages: Ints) -> tuple[Decoded, Faults]:
        rows = find_rows(self.sources, documents)
        faults = [(int(messages[owner]), reason) for owner, reason in rows.faults]
        messages = messages[rows.owners]
        features, size = rows.features, len(messages)
        if self._scales:
            features = list(features)
            for i, scale in self._scales:
                features[i] = [connect_decimal(value, scale) for value in features[i]]
        # First, since `numbers_of` may overwrite them.
        codes = bytearray().join(map(Spellings.codes, self._spellings, features[self._numeric :]))
        batch = Batch(
            numbers_of(features[: self._numeric], size),
            np.frombuffer(codes, np.uint8).reshape(len(self._spellings), size).T,
            None if rows.ids is None else id_keys(rows.ids),
        )
        if rows.times is None and rows.sound is None:
            return Decoded(batch, messages, None, {}), faults
        kept = np.ones(size, bool) if rows.sound is None else np.array(rows.sound, bool)
        faults += zip(messages[~kept].tolist(), repeat(WRONG_SHAPE))
        times_ms = None
        if rows.times is not None:
            times_ms = times_of(rows.times, self._zone)
            readable = are_event_times(times_ms)
            faults += zip(messages[kept & ~readable].tolist(), repeat(BAD_TIME))
            kept &= readable
            times_ms = times_ms[kept]
        return Decoded(batch if kept.all() else batch[kept], messages[kept], times_ms, {}), faults

    def nothing(self) -> Decoded:
        ids = None if self.sources.id is None else id_keys([])
        categories = np.empty((0, len(self._spellings)), np.uint8)
        batch = Batch(np.empty((0, self._numeric)), categories, ids)
        none = np.empty(0, np.int64)
        return Decoded(batch, none, None if self.sources.time is None else none, {})


def _all_of(tests: list[Bools]) -> Bools | None:
    return np.logical_and.reduce(tests) if tests else None
