"""How a sample of real messages fits a model's mapping."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from monitor.arrays import Ints
from monitor.events.columns import ABSENT, Column
from monitor.events.decoded import Decoded, Faults, join
from monitor.events.decoder import Parser, header_columns
from monitor.events.extractor import Extractor
from monitor.events.json_parser import Layout
from monitor.events.mapping import EventMapping, parse_path
from monitor.events.registry import RegistrySettings
from monitor.features.schema import INVALID, MISSING, UNSEEN, Schema
from monitor.kafka.client import Messages


@dataclass(frozen=True, eq=False)
class Seen:
    """One feature in the sample. The figures are counts of rows."""

    name: str
    index: int  # in the schema; of a derived column, that of its first part
    place: str  # where it is read from
    found: int  # rows that have it, if only as null
    missing: int
    invalid: int
    unseen: int | None  # categorical features only
    values: Sequence[Any]  # raw: never for a log


@dataclass(frozen=True, eq=False)
class Survey:
    messages: int
    let_in: int  # by the filters; a message that cannot be parsed passes those on its fields
    lacking: list[str]  # the paths and headers of filters that no message has
    rejected: Counter[str]
    decoded: Decoded
    features: tuple[Seen, ...]
    documents: Sequence[Any]  # those let in, as plain lists and dicts; raw too

    @property
    def rows(self) -> int:
        return len(self.decoded.batch)

    @property
    def awaited(self) -> bool:
        """Whether the filters are sound, and all that can be read is for other models."""
        return not self.documents and not self.lacking and self.let_in < self.messages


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
    header = header_columns(sample)
    by_headers = extractor.by_headers(header)
    lacking = [name for name in mapping.headers if not _holds_any(header(name))]
    unmet = set(mapping.where) if by_headers is None or by_headers.any() else set()
    faults: Faults = []
    row_faults: Faults = []
    documents: list[Any] = []
    parts = [extractor.nothing()]
    raw: dict[str, list[Any]] = {name: [] for name in schema.columns}
    for parsed, own in Parser(Layout({"whole"}), registry).parse(sample, by_headers, faults):
        selected, own = extractor.select(parsed, own, by_headers)
        unmet -= {path for path in unmet if _holds_any(parsed.at(parse_path(path)))}
        if len(selected):
            documents += selected.values
            part, part_faults = extractor.extract(selected, own)
            parts.append(part)
            row_faults += part_faults
            for name, column in extractor.finder.find(selected).columns.items():
                raw[name] += column.values
    decoded = join(parts, [])
    numbers, codes = decoded.batch.numbers.T, decoded.batch.categories.T
    counts: list[tuple[int, int, int | None]] = [
        *((int(np.isnan(own).sum()), int(np.isinf(own).sum()), None) for own in numbers),
        *((own.count(MISSING), own.count(INVALID), own.count(UNSEEN)) for own in map(bytes, codes)),
    ]
    features: dict[str, Seen] = {}
    for i, name in enumerate(schema.columns):
        found = sum(value is not ABSENT for value in raw[name])
        place = extractor.finder.place_of(name)
        features.setdefault(name, Seen(name, i, place, found, *counts[i], raw[name]))
    rejected = Counter(reason for _, reason in {*faults, *row_faults})
    let_in = len(documents) + len(faults)
    lacking += sorted(unmet)
    seen = tuple(features.values())
    return Survey(len(sample.values), let_in, lacking, rejected, decoded, seen, documents)


def _holds_any(column: Column) -> bool:
    return any(value is not None and value is not ABSENT for value in column.values)
