"""First-day mistakes in a mapping, each as a sentence with its fix. None holds an event's value."""

import difflib
import json
import math
import re
import shlex
from collections import Counter, defaultdict
from collections.abc import Collection, Iterator, Mapping, Sequence
from itertools import islice
from typing import Any
from zoneinfo import ZoneInfo

import numpy as np

from monitor.arrays import Floats
from monitor.events import decoded
from monitor.events.columns import connect_decimal
from monitor.events.mapping import EACH, MAX_STEPS, EventMapping, Path, format_path, parse_path
from monitor.events.survey import Seen, Survey
from monitor.events.tensors import are_names
from monitor.features.schema import INVALID, MISSING, NO_ID, Schema
from monitor.features.times import times_of

_MOST_LISTED = 8
_MANY_REJECTS = 0.1
_BY_CHANCE = 0.001
_DOCUMENTS = 30
_PLACES_A_DOCUMENT = 5000
_NEAR = 0.8
_YEAR_2000_MS = 946_684_800_000
_REJECTS = {
    decoded.MALFORMED: "they are neither JSON nor in a schema's format; check `topic`",
    decoded.TOO_LARGE: (
        f"a message may have {decoded.MAX_BYTES // 2**20} MiB, "
        f"and {decoded.MAX_CONTAINERS:,} objects and lists"
    ),
    decoded.TOO_DEEP: f"a message may nest {decoded.MAX_DEPTH} levels",
    decoded.TOO_MANY_ROWS: f"a message may hold {decoded.MAX_ROWS:,} rows",
    decoded.WRONG_SHAPE: (
        "the mapping's path leads to no object, or to rows that do not fit `columns`; "
        "correct it, or pass over other kinds of message with `where` or `headers`"
    ),
    decoded.BAD_TIME: "`time` leads to no ISO 8601 time or epoch number",
    decoded.UNKNOWN_SCHEMA: (
        "they start with a schema's id; set `schema_registry` to the registry that has it"
    ),
}


class Outline:
    """The places that most sampled messages share. Other keys may be data, such as user ids."""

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


def findings(
    seen: Survey, mapping: EventMapping, schema: Schema, counts: Floats, ignore: Collection[str]
) -> list[str]:
    """`counts` are the baseline's, which tell how often training lacked each feature."""
    if not seen.documents and seen.let_in < seen.messages:
        cause = (
            f"none has {_listed(seen.lacking)}, so correct that in `where` or `headers`"
            if seen.lacking
            else "either the model has no traffic yet, or a value in `where` or `headers` is wrong"
        )
        return [f"None of {seen.messages:,} messages passes the filter: {cause}."]
    cells = counts.sum(axis=0)
    rows = max(cells[: schema.cell_starts[1]].sum(), 1)
    watched = [
        (feature, cells[start + MISSING] / rows, cells[start + INVALID] / rows)
        for feature, start in ((own, schema.cell_starts[own.index]) for own in seen.features)
        if feature.name not in ignore
    ]
    outline = Outline(seen.documents)
    lines = list(_rejects(seen, _time_path(outline, mapping)))
    if not seen.documents or (not seen.rows and decoded.WRONG_SHAPE not in seen.rejected):
        return lines
    if not any(feature.found for feature in seen.features):
        lost = [feature.name for feature, _, _ in watched]
    else:
        lost = [f.name for f, lack, _ in watched if not f.found and lack**seen.rows < _BY_CHANCE]
    lines += _not_found(lost, seen, mapping, outline) if lost else []
    broken = [f for f, _, invalid in watched if f.invalid > seen.rows * (0.5 + invalid)]
    derived = [f.name for f in broken if schema.is_part[f.index]]
    if derived:
        lines.append(
            f"{_subject(derived)} mostly not the vector, text or list that the baseline has: "
            "check the path, and a vector's length."
        )
    lines += _invalid([f for f in broken if f.name not in derived])
    return [*lines, *_without_ids(seen, "events")]


def outcome_findings(seen: Survey, schema: Schema) -> list[str]:
    """For a survey of outcomes, whose one feature is the label of this schema."""
    if not seen.documents and seen.lacking and seen.let_in < seen.messages:
        return [f"No outcome has {_listed(seen.lacking)}: correct that in `outcomes`."]
    lines = [] if seen.awaited else [f"Among the outcomes, {line}" for line in _rejects(seen)]
    [label] = seen.features
    unread = np.count_nonzero(~np.isfinite(schema.labels_of(seen.decoded.batch)))
    if seen.rows and not label.found:
        lines.append(f"No outcome has {label.place}: correct `outcomes.label`.")
    elif 2 * unread > seen.rows:
        lines.append(
            f"{unread:,} of {seen.rows:,} outcomes have no label that the baseline knows at "
            f"{label.place}: correct `outcomes.label`, or write the labels as training did."
        )
    return [*lines, *_without_ids(seen, "outcomes")]


def _without_ids(seen: Survey, block: str) -> Iterator[str]:
    ids = seen.decoded.batch.ids
    if ids is not None and 2 * (lacking := np.count_nonzero(ids == NO_ID)) > seen.rows:
        yield (
            f"{lacking:,} of {seen.rows:,} {block} have no id, and so cannot be joined: "
            f"`{block}.id` must lead to a text or a whole number."
        )


def _rejects(seen: Survey, likely_time: Path | None = None) -> Iterator[str]:
    for reason, count in seen.rejected.most_common():
        if reason in _REJECTS and count >= _MANY_REJECTS * seen.let_in:
            fix = _REJECTS[reason]
            if reason == decoded.BAD_TIME and likely_time:
                fix += f"; try {_setting({'time': format_path(likely_time)})}"
            yield f"{count:,} of {seen.let_in:,} messages are rejected as {reason}: {fix}."


def _time_path(outline: Outline, mapping: EventMapping) -> Path | None:
    paths = [path for path in outline.leaves if path != parse_path(mapping.time or "")]
    times_ms = times_of([outline.values[path] for path in paths], ZoneInfo("UTC"))
    recent = (times_ms > _YEAR_2000_MS) & (times_ms < 3 * _YEAR_2000_MS)
    return paths[recent.argmax()] if recent.any() else None


def _not_found(
    lost: list[str], seen: Survey, mapping: EventMapping, outline: Outline
) -> Iterator[str]:
    names = {feature.name for feature in seen.features}
    found = {feature.name for feature in seen.features if feature.found}
    holders = outline.places_of(names)
    best = max(holders, key=lambda holder: len(holders[holder]), default=())
    placed = holders.get(best, {})
    positional = mapping.positional
    moved = len(placed) > len(found) and (positional or best != parse_path(mapping.features))
    if moved:
        fix = (
            f"write {_setting({'features': format_path(best)})}" if best else "leave `features` out"
        )
        where = f"under {format_path(best)}" if best else "at the top of the message"
        yield f"{_subject(lost)} not found. The features are {where}: {fix}."
        found = set(placed) | (found & mapping.fields.keys())
    elif not found and (unnamed := outline.unnamed_values(names)):
        fix = _setting({key: value for key, value in unnamed.items() if value})
        if "" in unnamed.values():
            fix += ", with `columns` naming every value of a row, in order"
        yield f"No feature is found. The values are in lists: write {fix}."
        return
    taken = {path for own in holders.values() for name, path in own.items() if name in found}
    lost = [name for name in lost if name not in found]
    if near := outline.nearest(lost, taken):
        fields = {name: format_path(path) for name, path in islice(near.items(), _MOST_LISTED)}
        yield (
            f"{_subject(list(near))} not found, but the events have the same or a like name: "
            f"if that is what is meant, write {_setting({'fields': fields})}."
        )
    if not (lost := [name for name in lost if name not in near]):
        return
    if found or near:
        yield (
            f"{_subject(lost)} in the baseline but not found in any sampled event. For a label, or "
            f"anything else that serving never has, make the baseline with --exclude "
            f"{shlex.quote(','.join(lost[: 3 * _MOST_LISTED]))}; otherwise give its path in "
            f"{'`columns` or ' if positional else ''}`fields`."
        )
    else:
        shared = outline.leaves if len(seen.documents) > 1 else []
        held = _listed([format_path(path) for path in shared if path]) or "other fields"
        yield (
            f"No feature is found: the baseline has {_listed(lost)}, and the events have {held}. "
            "Check `topic` and `baseline`, or give each feature's path in `fields`."
        )


def _invalid(features: Sequence[Seen]) -> Iterator[str]:
    decimals = [f.name for f in features if f.unseen is None and _look_like_decimals(f)]
    if decimals:
        scales = _setting({"decimals": dict.fromkeys(decimals[:_MOST_LISTED], 2)})
        yield (
            f"{_subject(decimals)} in base64, as Kafka Connect writes decimals: write {scales}, "
            "with each column's own digits after the point."
        )
    if numeric := [f.name for f in features if f.unseen is None and f.name not in decimals]:
        yield (
            f"{_subject(numeric)} numeric in the baseline, but mostly no number in the events: "
            "correct the path, or make the baseline from values as serving has them."
        )
    if categorical := [feature.name for feature in features if feature.unseen is not None]:
        yield (
            f"{_subject(categorical)} mostly a list or an object in the events: "
            "give the path of one value in `fields`."
        )


def _look_like_decimals(feature: Seen) -> bool:
    texts = [value for value in feature.values if isinstance(value, str)]
    numbers = [connect_decimal(text, 0) for text in texts]
    decodable = all(isinstance(number, float) and math.isfinite(number) for number in numbers)
    return decodable and any(not text.isalpha() or not text[1:].islower() for text in texts)


def _subject(names: Sequence[str]) -> str:
    return f"{_listed(names)} {'is' if len(names) == 1 else 'are'}"


def _listed(names: Sequence[str]) -> str:
    more = len(names) - _MOST_LISTED
    return ", ".join(names[:_MOST_LISTED]) + (f" and {more:,} more" if more > 0 else "")


def _setting(values: Mapping[str, object]) -> str:
    return f"`events: {_yaml(values)}`"


def _yaml(value: object) -> str:
    if isinstance(value, Mapping):
        return "{" + ", ".join(f"{_yaml(key)}: {_yaml(own)}" for key, own in value.items()) + "}"
    plain = re.fullmatch(r"(?!(?:on|off|yes|no|true|false|null)$)[a-z_][\w.]*", str(value), re.I)
    return str(value) if plain else json.dumps(value)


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
