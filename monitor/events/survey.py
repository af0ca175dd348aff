"""How a sample of real messages fits a model's mapping."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from monitor.arrays import Ints
from monitor.events.columns import ABSENT, Column, Columns, Row
from monitor.events.decoded import Decoded, Faults
from monitor.events.decoder import header_columns
from monitor.events.extractor import Extractor
from monitor.events.layout import Layout
from monitor.events.mapping import EventMapping
from monitor.events.parsing import Parser
from monitor.events.paths import MAX_STEPS
from monitor.events.registry_settings import RegistrySettings
from monitor.events.rows import find_rows
from monitor.features.schema import INVALID, MISSING, UNSEEN, Schema
from monitor.kafka.client import Messages


@dataclass(frozen=True, eq=False)
class Seen:
    """One feature in the sample. The figures are counts of rows."""

    name: str
    place: str  # where it is read from
    found: int  # rows that have it, if only as null
    missing: int
    invalid: int
    unseen: int | None  # categorical features only
    values: Column  # raw: never for a log


@dataclass(frozen=True, eq=False)
class Survey:
    messages: int
    let_in: int  # by the filters; a message that cannot be parsed passes those on its fields
    rejected: Counter[str]
    decoded: Decoded
    features: tuple[Seen, ...]
    documents: Sequence[Any]  # those let in, as plain lists and dicts; raw too

    @property
    def rows(self) -> int:
        return len(self.decoded.batch)


def gathered(topic: str, picks: Sequence[tuple[Messages, Ints]]) -> Messages:
    """A sample, from some messages of each of several polls."""
    picked = [(read, i) for read, indexes in picks for i in indexes.tolist()]
    return Messages(
        topic,
        np.array([read.partitions[i] for read, i in picked], np.int64),
        np.array([read.offsets[i] for read, i in picked], np.int64),
        np.array([read.timestamps_ms[i] for read, i in picked], np.int64),
        [read.values[i] for read, i in picked],
        [read.headers[i] for read, i in picked],
    )


def survey(
    mapping: EventMapping, schema: Schema, registry: RegistrySettings | None, sample: Messages
) -> Survey:
    """Decodes as the daemon does, but keeps whole messages: give it hundreds, not millions."""
    extractor = Extractor(mapping, schema)
    by_headers = extractor.by_headers(header_columns(sample))
    faults: Faults = []
    documents: list[Any] = []
    indexes: list[int] = []
    for parsed, own in Parser(Layout({"whole"}), registry).parse(sample, by_headers, faults):
        selected, own = extractor.select(Columns(parsed), own, by_headers)
        documents += map(_plain, selected)
        indexes += own.tolist()
    let_in = len(documents) + len(faults)
    decoded, row_faults = extractor.extract(documents, np.array(indexes, np.int64))
    raw = find_rows(extractor.sources, documents).features
    numbers, codes = decoded.batch.numbers.T, decoded.batch.categories.T
    counts: list[tuple[int, int, int | None]] = [
        *((int(np.isnan(own).sum()), int(np.isinf(own).sum()), None) for own in numbers),
        *((own.count(MISSING), own.count(INVALID), own.count(UNSEEN)) for own in map(bytes, codes)),
    ]
    features = tuple(
        Seen(name, extractor.sources.place_of(name), _found(values), *own, values)
        for name, values, own in zip(schema.names, raw, counts, strict=True)
    )
    rejected = Counter(reason for _, reason in {*faults, *row_faults})
    return Survey(len(sample.values), let_in, rejected, decoded, features, documents)


def _found(values: Column) -> int:
    return sum(value is not ABSENT for value in values)


def _plain(value: Any, depth: int = 0) -> Any:
    """A field that a schema has is found, set or not."""
    if depth > MAX_STEPS:
        return None
    if isinstance(value, Row):
        keys = value.table.keys
        value = {key: value.table.column(key)[value.place] for key in keys}
    if isinstance(value, dict):
        return {key: _plain(own, depth + 1) for key, own in value.items()}
    if isinstance(value, list):
        return [_plain(item, depth + 1) for item in value]
    return None if value is ABSENT else value
