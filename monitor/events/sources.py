"""A mapping worked out for one baseline: the path of everything that a model reads."""

from collections.abc import Iterator
from itertools import repeat

from monitor.events.layout import Use
from monitor.events.mapping import EventMapping
from monitor.events.paths import MAX_STEPS, Path, format_path, parse_path
from monitor.features.schema import Schema


class Sources:
    def __init__(self, mapping: EventMapping, schema: Schema) -> None:
        self.mapping = mapping
        self._numeric = {feature.name for feature in schema.numeric}
        self.rows = mapping.rows
        self.holder = parse_path(mapping.features if mapping.tensors is None else mapping.tensors)
        self.held = [name for name in schema.names if name not in mapping.fields]
        self.names = parse_path(mapping.columns) if isinstance(mapping.columns, str) else None
        self.time = None if mapping.time is None else parse_path(mapping.time)
        self.id = None if mapping.id is None else parse_path(mapping.id)
        self.paths = {name: self._paths_of(name) for name in schema.names}
        # By object, the features in it and their keys. The holder's come first, and so win.
        self.siblings: dict[Path, tuple[list[str], list[str]]] = {self.holder: ([], [])}
        self.items: dict[str, Path] = {}  # features that are under no key
        for name, paths in self.paths.items():
            for path in paths:
                if path and isinstance(key := path[-1], str):
                    names, keys = self.siblings.setdefault(path[:-1], ([], []))
                    names.append(name)
                    keys.append(key)
                else:
                    self.items[name] = path

    def _paths_of(self, name: str) -> list[Path]:
        """A dotted name is one key or, failing that, several. A value in a list has no path."""
        if name in self.mapping.fields:
            return [parse_path(self.mapping.fields[name])]
        if self.mapping.positional:
            return []
        keys = name.split(".")
        nested = [(*self.holder, *keys)] if 1 < len(keys) <= MAX_STEPS else []
        return [(*self.holder, name), *nested]

    def needs(self) -> Iterator[tuple[Path, Use]]:
        for name, paths in self.paths.items():
            use: Use = "number" if name in self._numeric else "scalar"
            yield from zip(paths, repeat("whole" if name in self.mapping.decimals else use))
        yield self.holder, "whole" if self.mapping.positional else "scalar"
        if self.names is not None:
            yield self.names, "whole"
        if self.time is not None:
            yield self.time, "number"
        if self.id is not None:
            yield self.id, "scalar"

    def place_of(self, name: str) -> str:
        """For people to read."""
        if paths := self.paths[name]:
            return format_path(paths[-1])
        holder, columns = format_path(self.holder) or "message", self.mapping.columns
        if isinstance(columns, tuple) and name in columns:
            return f"{holder}, column {columns.index(name)}"
        return f"{holder}, by name"
