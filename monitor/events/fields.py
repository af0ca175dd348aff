"""Messages to a table of their raw values, for when no baseline says what the features are."""

import math
from collections import Counter, defaultdict
from collections.abc import Collection, Iterable, Iterator, Sequence
from decimal import Decimal
from typing import Any, Literal

import msgspec
import numpy as np
import pyarrow as pa

from monitor.arrays import Bools, Ints
from monitor.events.columns import ABSENT, Column
from monitor.events.decoded import Faults
from monitor.events.decoder import Parser, header_columns
from monitor.events.extractor import Extractor
from monitor.events.json_parser import Layout
from monitor.events.mapping import MAX_STEPS, EventMapping, Path, parse_path
from monitor.events.registry import RegistrySettings
from monitor.events.tensors import are_names, tensor_block
from monitor.features.schema import Categorical, Numeric, Schema
from monitor.features.values import category_of
from monitor.kafka.client import Messages

Kind = Literal["number", "text", "list"]
Polls = Iterable[tuple[Messages, Bools]]  # with the messages that are wanted of each

TIME = "(event time)"  # the name of a column that every table has
LEAST_SHARE = 0.01  # of rows that have a field. Rarer keys are mostly ids, in a map


class FieldReader:
    """Reads the fields that the daemon would, by the same mapping, and leaves them uncoded."""

    def __init__(
        self, mapping: EventMapping, registry: RegistrySettings | None, kinds: dict[str, Kind]
    ) -> None:
        self.rejected: Counter[str] = Counter()
        self._kinds = kinds
        self._extractor = _extractor(mapping, kinds)
        self._parser = Parser(Layout.of(self._extractor.needs()), registry)
        types = {name: pa.float64() if k == "number" else pa.string() for name, k in kinds.items()}
        self.schema = pa.schema(types | {TIME: pa.timestamp("ms", "UTC")})

    def batches(self, polls: Polls) -> Iterator[pa.RecordBatch]:
        """A list is given as its JSON."""
        for messages, documents, places in _let_in(
            polls, self._parser, self._extractor, self.rejected
        ):
            rows, kept, times_ms, faults = self._extractor.rows(documents, places)
            self.rejected.update(reason for _, reason in faults)
            if times_ms is None:
                times_ms = messages.timestamps_ms[places[rows.owners]]
            columns = [_array(rows.columns[name], kind) for name, kind in self._kinds.items()]
            batch = pa.record_batch([*columns, times_ms], schema=self.schema)
            yield batch if kept.all() else batch.filter(kept)


def find_fields(
    mapping: EventMapping, registry: RegistrySettings | None, sample: Polls, lists: Collection[str]
) -> tuple[dict[str, Kind], Counter[str]]:
    """The fields of a few thousand messages, and why some of those were rejected."""
    rejected: Counter[str] = Counter()
    parser = Parser(Layout({"whole"}), registry)
    parts = [own[1:] for own in _let_in(sample, parser, _extractor(mapping, {}), rejected)]
    names = _names(mapping, Column([v for documents, _ in parts for v in documents.values]), lists)
    extractor = _extractor(mapping, {name: "list" if name in lists else "text" for name in names})
    types: dict[str, Counter[type]] = defaultdict(Counter)
    for documents, places in parts:
        rows, _, _, faults = extractor.rows(documents, places)
        rejected.update(reason for _, reason in faults)
        for name in names:
            types[name].update(type(v) for v in rows.columns[name].values if v is not ABSENT)
    return {name: _kind(types[name]) for name in names}, rejected


def _extractor(mapping: EventMapping, kinds: dict[str, Kind]) -> Extractor:
    """Features with no bins are enough to find values by."""
    numeric = (Numeric(name, (), (), (), ()) for name, kind in kinds.items() if kind == "number")
    others = (Categorical(name, (), {}, ()) for name, kind in kinds.items() if kind != "number")
    lists = [name for name, kind in kinds.items() if kind == "list"]
    return Extractor(mapping, Schema(tuple(numeric), tuple(others)), lists)


def _let_in(
    polls: Polls, parser: Parser, extractor: Extractor, rejected: Counter[str]
) -> Iterator[tuple[Messages, Column, Ints]]:
    """The documents that the filters let in, and the places of their messages."""
    for messages, wanted in polls:
        faults: Faults = []
        if (by_headers := extractor.by_headers(header_columns(messages))) is not None:
            wanted = wanted & by_headers
        for parsed in parser.parse(messages, None if wanted.all() else wanted, faults):
            documents, places = extractor.select(*parsed, None)
            if len(documents):
                yield messages, documents, places
        rejected.update(reason for _, reason in faults)


def _names(mapping: EventMapping, documents: Column, lists: Collection[str]) -> list[str]:
    """In the order that they first appear. What the mapping gives another job is no feature."""
    holder = parse_path(mapping.features if mapping.tensors is None else mapping.tensors)
    holders = documents.at(holder).values
    rows: Sequence[Sequence[str]]
    if isinstance(mapping.columns, str):
        rows = list(filter(are_names, documents.at(parse_path(mapping.columns)).values))
    elif mapping.columns:
        rows = [mapping.columns] if holders else []
    elif mapping.tensors is not None:
        blocks = (tensor_block(own, (), lists) for own in holders)
        rows = [block.names for block in blocks if not isinstance(block, str)]
    else:
        jobs = [mapping.time, mapping.id, *mapping.where, *mapping.fields.values()]
        taken = {
            path[len(holder) :]
            for path in map(parse_path, filter(None, jobs))
            if path[: len(holder)] == holder
        }
        rows = [list(_keys(own, (), taken)) for own in holders if isinstance(own, dict)]
    counts = Counter(name for row in rows for name in row)
    common = [name for name, count in counts.items() if count >= LEAST_SHARE * len(rows)]
    # An object that is sometimes null is not a field beside its own members.
    objects = {name[:i] for name in common for i, mark in enumerate(name) if mark == "."}
    leaves = [name for name in common if name not in objects or mapping.positional]
    return list(dict.fromkeys([*leaves, *(mapping.fields if len(documents) else ())]))


def _keys(value: dict[Any, Any], path: tuple[str, ...], taken: set[Path]) -> Iterator[str]:
    for key, member in value.items():
        if (own := (*path, str(key))) in taken:
            continue
        if isinstance(member, dict) and len(own) < MAX_STEPS:
            yield from _keys(member, own, taken)
        else:
            yield ".".join(own)


def _kind(types: Counter[type]) -> Kind:
    """Text may still spell numbers, which fitting finds out."""
    kinds: dict[type, Kind] = {int: "number", float: "number", Decimal: "number", list: "list"}
    votes: Counter[Kind] = Counter()
    for type_, count in types.items():
        votes[kinds.get(type_, "text")] += count * (type_ is not type(None))
    return max(votes, key=votes.__getitem__, default="text")


def _array(column: Column, kind: Kind) -> pa.Array:
    if kind == "number":
        return pa.array(column.numbers().astype(np.float64), from_pandas=True)
    values = column.values
    if kind == "list":
        return pa.array(
            [None if v is None or v is ABSENT else _json(v) for v in values], pa.string()
        )
    try:
        return pa.array(values, pa.string(), from_pandas=True)
    except (pa.ArrowException, UnicodeError):
        return pa.array(map(_text, values), pa.string(), size=len(values))


def _json(value: object) -> bytes:
    return msgspec.json.encode(value, enc_hook=np.ndarray.tolist)


def _text(value: object) -> str | None:
    if isinstance(value, str):
        return value
    if isinstance(value, int) or (isinstance(value, float | Decimal) and math.isfinite(value)):
        return str(value) if type(value) is int else category_of(value, boolean=False)
    return None
