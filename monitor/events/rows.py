"""One model's rows in parsed messages, still as raw values."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import compress, repeat
from typing import Any

import numpy as np

from monitor.arrays import Ints
from monitor.events.columns import Column, Columns, first_present, flatten, is_object, rows_in
from monitor.events.decoded import TOO_MANY_ROWS, WRONG_SHAPE, Faults
from monitor.events.layout import Use
from monitor.events.mapping import EventMapping
from monitor.events.paths import EACH, MAX_STEPS, Path, parse_path
from monitor.events.positional import Block, are_names, columns_of, tensor_block
from monitor.features.schema import Schema


@dataclass(frozen=True, eq=False)
class Rows:
    owners: Ints  # each row's document
    features: list[Column]  # in the schema's order
    times: Column | None
    faults: Faults


class RowFinder:
    def __init__(self, mapping: EventMapping, schema: Schema) -> None:
        self._mapping = mapping
        self._schema = schema
        self._rows = mapping.rows
        self._holder = parse_path(mapping.features if mapping.tensors is None else mapping.tensors)
        self._time = None if mapping.time is None else parse_path(mapping.time)
        columns = mapping.columns
        self._names = parse_path(columns) if isinstance(columns, str) else None
        self._positional = columns != () or mapping.tensors is not None
        self._held = [name for name in schema.names if name not in mapping.fields]
        self.paths = {name: self._paths_of(name) for name in schema.names}
        # Features that lie in one object are fetched together, and whole names before split ones.
        self._siblings: dict[Path, tuple[list[str], list[str]]] = {self._holder: ([], [])}
        self._indexed: dict[str, Path] = {}
        for name, paths in self.paths.items():
            for path in paths:
                if path and isinstance(key := path[-1], str):
                    names, keys = self._siblings.setdefault(path[:-1], ([], []))
                    names.append(name)
                    keys.append(key)
                else:
                    self._indexed[name] = path

    def _paths_of(self, name: str) -> list[Path]:
        """Where a feature is looked for. A dotted name is one key or, failing that, several."""
        if name in self._mapping.fields:
            return [parse_path(self._mapping.fields[name])]
        if self._positional:
            return []
        keys = name.split(".")
        nested = [(*self._holder, *keys)] if 1 < len(keys) <= MAX_STEPS else []
        return [(*self._holder, name), *nested]

    def needs(self) -> Iterator[tuple[Path, Use]]:
        numeric = {feature.name for feature in self._schema.numeric}
        for name, paths in self.paths.items():
            use: Use = "number" if name in numeric else "scalar"
            yield from zip(paths, repeat("whole" if name in self._mapping.decimals else use))
        yield self._holder, "whole" if self._positional else "scalar"
        if self._names is not None:
            yield self._names, "whole"
        if self._time is not None:
            yield self._time, "number"

    def find(self, documents: Column) -> Rows:
        columns = Columns(documents)
        faults: Faults = []
        held: dict[str, Column] = {}
        kept = None  # which of the rows are sound, unless all are
        if self._mapping.tensors is not None:
            owners, held = self._from_tensors(columns, faults)
        else:
            owners = self._owners(columns, faults)
            if self._positional:
                kept, held = self._from_lists(columns, owners)
            else:
                kept = self._objects(columns, owners)
        if kept is not None:
            faults += zip(owners[np.logical_not(kept)].tolist(), repeat(WRONG_SHAPE))
            owners = owners[kept]
        one_each = kept is None and not self._rows and self._mapping.tensors is None

        def by_row(path: Path, found: list[Column]) -> list[Column]:
            if one_each or (EACH in path and kept is None):
                return found
            if EACH in path and kept is not None:
                return [list(compress(column, kept)) for column in found]
            return [list(map(column.__getitem__, owners.tolist())) for column in found]

        for parent, (names, keys) in self._siblings.items():
            found = dict(zip(names, by_row(parent, columns.members(parent, keys)), strict=True))
            for name in found.keys() & held.keys():
                found[name] = first_present(held[name], found[name])
            held |= found
        for name, path in self._indexed.items():
            [held[name]] = by_row(path, [columns.at(path)])
        times = None if self._time is None else by_row(self._time, [columns.at(self._time)])[0]
        return Rows(owners, list(map(held.__getitem__, self.paths)), times, faults)

    def _owners(self, columns: Columns, faults: Faults) -> Ints:
        lists = columns.at(self._rows[:-1])
        if not self._rows:
            return np.arange(len(lists))
        counts = list(map(len, map(rows_in, lists)))
        faults += [
            (i, TOO_MANY_ROWS if type(lists[i]) is list else WRONG_SHAPE)
            for i, count in enumerate(counts)
            if not count and lists[i] != []
        ]
        return np.repeat(np.arange(len(lists)), counts)

    def _objects(self, columns: Columns, owners: Ints) -> list[bool] | None:
        holders = columns.at(self._holder)
        kinds = columns.kinds(self._holder)
        sound = {kind for kind in kinds if is_object(kind) or (kind is list and not self._held)}
        if sound == kinds:
            return None
        if EACH not in self._holder:
            holders = [holders[owner] for owner in owners.tolist()]
        return [type(holder) in sound for holder in holders]

    def _from_lists(
        self, columns: Columns, owners: Ints
    ) -> tuple[list[bool] | None, dict[str, Column]]:
        rows = columns.at(self._holder)
        names = self._names_by_document(columns)
        widths = np.array(list(map(len, names)))[owners].tolist()
        kept = [
            type(row) is list and 0 < len(row) == n for row, n in zip(rows, widths, strict=True)
        ]
        sound = list(compress(rows, kept))
        if self._names is None:
            blocks = [Block(self._mapping.columns, flatten(sound))]
        else:
            blocks = list(map(Block, [names[owner] for owner in owners[kept].tolist()], sound))
        return None if all(kept) else kept, columns_of(blocks, self._held)

    def _from_tensors(self, columns: Columns, faults: Faults) -> tuple[Ints, dict[str, Column]]:
        found = list(map(tensor_block, columns.at(self._holder), self._names_by_document(columns)))
        faults += [(i, reason) for i, reason in enumerate(found) if isinstance(reason, str)]
        counts = [0 if isinstance(block, str) else block.rows for block in found]
        blocks = [block for block in found if not isinstance(block, str)]
        return np.repeat(np.arange(len(found)), counts), columns_of(blocks, self._held)

    def _names_by_document(self, columns: Columns) -> list[Sequence[Any]]:
        if self._names is None:
            return [self._mapping.columns] * len(columns.at(()))
        return [names if are_names(names) else () for names in columns.at(self._names)]
