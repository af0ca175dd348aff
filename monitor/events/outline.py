"""The places that sampled messages have, and where a baseline's features seem to be among them."""

import difflib
import re
from collections import Counter, defaultdict
from collections.abc import Collection, Iterator, Sequence
from itertools import islice
from typing import Any

from monitor.events.paths import EACH, MAX_STEPS, Path, format_path
from monitor.events.positional import are_names

_DOCUMENTS = 30
_PLACES_A_DOCUMENT = 5000
_NEAR = 0.8


class Outline:
    """Only places that most messages share: other keys may be data, such as user ids."""

    def __init__(self, documents: Sequence[Any]) -> None:
        documents = documents[:: max(1, len(documents) // _DOCUMENTS)]
        places = [dict(islice(_walk(own, ()), _PLACES_A_DOCUMENT)) for own in documents]
        shares = Counter(path for own in places for path in own)
        self.values = {
            path: value
            for own in places
            for path, value in own.items()
            if 2 * shares[path] > len(places) and (value is not None or own is places[0])
        }
        self.leaves = [p for p, value in self.values.items() if not isinstance(value, dict | list)]

    def places_of(self, names: Collection[str]) -> dict[Path, dict[str, Path]]:
        """For each object, the features that would be found under it."""
        holders: dict[Path, dict[str, Path]] = defaultdict(dict)
        for path in self.leaves:
            for start in reversed(range(len(path))):
                if not isinstance(path[start], str):
                    break
                if (name := ".".join(map(str, path[start:]))) in names:
                    holders[path[:start]][name] = path
        return holders

    def nearest(self, names: Sequence[str], taken: Collection[Path]) -> dict[str, Path]:
        """For each name that has one, a free place of the same or nearly the same name."""
        free: dict[str, Path] = {}
        for path in self.leaves:
            if path and path not in taken:
                free.setdefault(_bare(str(path[-1])), path)
                free.setdefault(_bare(format_path(path)), path)
        near = {name: free[_bare(name)] for name in names if _bare(name) in free}
        for name in [name for name in names if name not in near][:50]:
            others = [key for key, path in free.items() if path not in near.values()]
            for key in difflib.get_close_matches(_bare(name), others, 1, _NEAR):
                near[name] = free[key]
        return near

    def unnamed_values(self, names: Collection[str]) -> dict[str, str] | None:
        """The mapping for values in lists or tensors. `columns` is empty if it is unknown."""
        lists = {path: v for path, v in self.values.items() if isinstance(v, list) and v}
        lists = {path: value for path, value in lists.items() if EACH not in path}
        labels = next((p for p, v in lists.items() if are_names(v) and set(v) & set(names)), None)
        columns = {"columns": "" if labels is None else format_path(labels)}
        for path, value in lists.items():
            if isinstance(value[0], dict) and {"name", "shape", "data"} <= value[0].keys():
                named = any(isinstance(t, dict) and str(t.get("name")) in names for t in value)
                return {"tensors": format_path(path)} | ({} if named else columns)
            if path[-1:] == ("values",) and (*path[:-1], "shape") in lists:
                return {"tensors": format_path(path[:-1])} | columns
        for path, value in lists.items():
            row = value[0] if isinstance(value[0], list) else value
            if path != labels and 2 * len(row) >= len(names) and not isinstance(value[0], dict):
                return {"features": format_path(path if row is value else (*path, EACH))} | columns
        return None


def _walk(value: Any, path: Path) -> Iterator[tuple[Path, Any]]:
    yield path, value
    if len(path) >= MAX_STEPS:
        return
    if isinstance(value, dict):
        for key, own in value.items():
            yield from _walk(own, (*path, key))
    elif isinstance(value, list) and value and isinstance(value[0], dict) and EACH not in path:
        yield from _walk(value[0], (*path, EACH))


def _bare(name: str) -> str:
    return re.sub(r"[\W_]", "", name.casefold()) or name
