"""One model's rows in parsed messages, still as raw values."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from itertools import repeat

import numpy as np

from monitor.arrays import Bools, Ints
from monitor.events.columns import ABSENT, NO_LIST, Column, flatten
from monitor.events.decoded import MAX_ROWS, TOO_MANY_ROWS, WRONG_SHAPE, Faults
from monitor.events.json_parser import Use
from monitor.events.mapping import EACH, MAX_STEPS, EventMapping, Path, format_path, parse_path
from monitor.events.tensors import Block, are_names, columns_of, tensor_block
from monitor.features.derived.model import Embedding, Text
from monitor.features.schema import Schema


@dataclass(frozen=True, eq=False)
class Rows:
    owners: Ints  # each row's document
    sound: Bools  # which rows have the right shape
    columns: dict[str, Column]  # by feature
    times: Column | None
    ids: Column | None
    faults: Faults  # of documents that gave no row


class RowFinder:
    """A mapping worked out for one baseline: the path of everything that a model reads."""

    def __init__(self, mapping: EventMapping, schema: Schema, lists: Iterable[str] = ()) -> None:
        """`lists` are features of which a row has a list, beyond those that the schema says."""
        self._mapping = mapping
        self._uses: dict[str, Use] = {
            **{feature.name: "number" for feature in schema.plain.numeric},
            **{feature.name: tuple(feature.codes) for feature in schema.plain.categorical},
            **{
                own.name: "text" if isinstance(own, Embedding) else "whole"
                for own in schema.derived
            },
        }
        self._lists = {*lists} | {own.name for own in schema.derived if not isinstance(own, Text)}
        self._rows = mapping.rows
        self._holder = parse_path(mapping.features if mapping.tensors is None else mapping.tensors)
        self._held = [name for name in self._uses if name not in mapping.fields]
        self._names = parse_path(mapping.columns) if isinstance(mapping.columns, str) else None
        self._time = None if mapping.time is None else parse_path(mapping.time)
        self._id = None if mapping.id is None else parse_path(mapping.id)
        self._paths = {name: self._paths_of(name) for name in self._uses}
        # By object, the features in it and their keys. The holder's come first, and so win.
        self._siblings: dict[Path, dict[str, str]] = defaultdict(dict, {self._holder: {}})
        self._items: dict[str, Path] = {}  # features that are under no key
        for name, paths in self._paths.items():
            for path in paths:
                if path and isinstance(key := path[-1], str):
                    self._siblings[path[:-1]][name] = key
                else:
                    self._items[name] = path

    def needs(self) -> Iterator[tuple[Path, Use]]:
        for name, paths in self._paths.items():
            use = "whole" if name in self._mapping.decimals else self._uses[name]
            yield from ((path, use) for path in paths)
        yield self._holder, "whole" if self._mapping.positional else "scalar"
        if self._names is not None:
            yield self._names, "whole"
        if self._time is not None:
            yield self._time, "number"
        if self._id is not None:
            yield self._id, "scalar"

    def place_of(self, name: str) -> str:
        """For people to read."""
        if paths := self._paths[name]:
            return format_path(paths[-1])
        holder, columns = format_path(self._holder) or "message", self._mapping.columns
        if isinstance(columns, tuple) and name in columns:
            return f"{holder}, column {columns.index(name)}"
        return f"{holder}, by name"

    def find(self, documents: Column) -> Rows:
        faults: Faults = []
        columns: dict[str, Column] = {}
        if self._mapping.tensors is not None:
            owners, columns = self._from_tensors(documents, faults)
            sound = np.ones(len(owners), bool)
        elif self._mapping.positional:
            owners = self._owners(documents, faults)
            sound, columns = self._from_lists(documents, owners)
        else:
            owners = self._owners(documents, faults)
            sound = self._are_objects(documents, owners)
        several = self._rows or self._mapping.tensors is not None

        def by_row(path: Path, found: list[Column]) -> list[Column]:
            return found if EACH in path or not several else [own.take(owners) for own in found]

        def at(path: Path) -> Column:
            return by_row(path, [documents.at(path)])[0]

        for parent, keys in self._siblings.items():
            found = by_row(parent, documents.at(parent).members(list(keys.values())))
            for name, column in zip(keys, found, strict=True):
                columns[name] = columns[name].or_else(column) if name in columns else column
        columns |= {name: at(path) for name, path in self._items.items()}
        times, ids = (None if path is None else at(path) for path in (self._time, self._id))
        return Rows(owners, sound, columns, times, ids, faults)

    def _paths_of(self, name: str) -> list[Path]:
        """A dotted name is one key or, failing that, several. A value in a list has no path."""
        if name in self._mapping.fields:
            return [parse_path(self._mapping.fields[name])]
        if self._mapping.positional:
            return []
        keys = name.split(".")
        nested = [(*self._holder, *keys)] if 1 < len(keys) <= MAX_STEPS else []
        return [(*self._holder, name), *nested]

    def _owners(self, documents: Column, faults: Faults) -> Ints:
        if not self._rows:
            return np.arange(len(documents))
        counts = documents.at(self._rows[:-1]).lengths()
        for reason, bad in ((WRONG_SHAPE, counts == NO_LIST), (TOO_MANY_ROWS, counts > MAX_ROWS)):
            faults += zip(np.flatnonzero(bad).tolist(), repeat(reason))
            counts[bad] = 0
        return np.repeat(np.arange(len(counts)), counts)

    def _are_objects(self, documents: Column, owners: Ints) -> Bools:
        holders = documents.at(self._holder)
        sound = holders.are_objects()
        if not self._held and not sound.all():  # every feature may be an item of a list
            sound = sound | (holders.lengths() != NO_LIST)
        return sound if EACH in self._holder else sound[owners]

    def _from_lists(self, documents: Column, owners: Ints) -> tuple[Bools, dict[str, Column]]:
        rows = documents.at(self._holder).values
        names = list(map(self._names_in(documents).__getitem__, owners.tolist()))
        sound = [type(r) is list and 0 < len(r) == len(n) for r, n in zip(rows, names, strict=True)]
        if self._names is None:
            blank = [ABSENT] * len(self._mapping.columns)
            rows = [row if fits else blank for row, fits in zip(rows, sound, strict=True)]
            blocks = [Block(self._mapping.columns, flatten(rows))]
        else:
            triples = zip(names, rows, sound, strict=True)
            blocks = [Block(n, row) if fits else Block([""], [ABSENT]) for n, row, fits in triples]
        return np.array(sound, bool), self._columns_of(blocks)

    def _from_tensors(self, documents: Column, faults: Faults) -> tuple[Ints, dict[str, Column]]:
        tensors, names = documents.at(self._holder).values, self._names_in(documents)
        found = list(map(tensor_block, tensors, names, repeat(self._lists)))
        faults += [(i, reason) for i, reason in enumerate(found) if isinstance(reason, str)]
        counts = [0 if isinstance(block, str) else block.rows for block in found]
        blocks = [block for block in found if not isinstance(block, str)]
        return np.repeat(np.arange(len(found)), counts), self._columns_of(blocks)

    def _columns_of(self, blocks: list[Block]) -> dict[str, Column]:
        return dict(zip(self._held, columns_of(blocks, self._held), strict=True))

    def _names_in(self, documents: Column) -> list[Sequence[str]]:
        """For each document, the names of the values in a row."""
        if self._names is None:
            return [self._mapping.columns] * len(documents)
        return [own if are_names(own) else () for own in documents.at(self._names).values]
