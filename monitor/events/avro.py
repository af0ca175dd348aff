"""Avro payloads to columns. Each is read by the schema that wrote it.

pyruhvro parses a batch into Arrow. It is given a simpler schema with the same encoding, so that
no logical value is looked at unless a model reads it. It has no way to read a `fixed` or a type
that holds itself, and fastavro reads those schemas, a message at a time.
"""

import json
from collections.abc import Callable, Sequence
from datetime import datetime, timedelta
from functools import partial
from io import BytesIO
from itertools import count, repeat
from operator import add, methodcaller
from typing import Any
from uuid import UUID

import fastavro
import numpy as np
import pyarrow as pa
from pyruhvro import deserialize_array

from monitor.events.arrow import AS_IT_IS, INVALID, ArrowColumn, Reading, epoch_seconds, parse_sound
from monitor.events.columns import Column, scaled
from monitor.events.decoded import MALFORMED, TOO_DEEP, Faults
from monitor.events.mapping import EACH
from monitor.events.schemas import Format, Headless

# Put after each payload and read as one more field, to show that the payload ended just there.
_END = b"\xa7\x1c\x93\x5e\xd2\x68\x0b\x41"
_MOST_TYPES = 100_000  # in a schema, once each name is replaced by what it stands for
_MOST_BRANCHES = 127
_A_SECOND = {"millis": 10**3, "micros": 10**6, "nanos": 10**9}
_EPOCH = datetime(1970, 1, 1)
_OURS = "skewd"  # the one logical type that fastavro is told of


def format_of(texts: Sequence[tuple[str, str]]) -> Format:
    """The last text is the schema, and it may name the types of those before."""
    named: dict[str, Any] = {}
    rewrite = partial(_rewritten, set())
    try:
        for number, (_, text) in enumerate(texts):
            written = json.loads(text, object_hook=rewrite)
            # Only a record keeps the types that it refers to, and a schema may be a union.
            wrapped = _record(f"_{number}", {"value": written})
            whole: Any = fastavro.parse_schema(wrapped, named, _ignore_default_error=True)
    except Exception as error:  # fastavro's errors share no base
        raise ValueError(f"{type(error).__name__}: {error}") from None
    try:
        simple, reading = _Simplifier(named).simplified(whole["fields"][0]["type"])
        text = json.dumps(_record("Message", {"value": simple, "end": "double"}))
        deserialize_array([], text)
    except (ValueError, RecursionError):
        return Headless(partial(_parse_each, whole))
    return Headless(partial(_parse_batch, text, reading))


def _parse_batch(schema: str, reading: Reading, bodies: Sequence[bytes]) -> tuple[Column, Faults]:
    def parse(ended: list[bytes]) -> pa.RecordBatch:
        batch = deserialize_array(ended, schema)
        if (batch["end"].to_numpy() != np.frombuffer(_END, "<f8")).any():
            raise ValueError
        return batch

    batch, bad = parse_sound(parse, list(map(add, bodies, repeat(_END))))
    return ArrowColumn(batch["value"], reading), list(zip(bad, repeat(MALFORMED)))


def _parse_each(schema: Any, bodies: Sequence[bytes]) -> tuple[Column, Faults]:
    documents, faults = [], []
    for place, body in enumerate(bodies):
        stream = BytesIO(body)
        try:
            read: Any = fastavro.schemaless_reader(stream, schema, handle_unicode_errors="replace")
        except RecursionError:
            faults.append((place, TOO_DEEP))
        except Exception:  # wrong bytes raise nearly anything
            faults.append((place, MALFORMED))
        else:
            if stream.tell() == len(body):
                documents.append(read["value"])
            else:
                faults.append((place, MALFORMED))
    return Column(documents), faults


class _Simplifier:
    def __init__(self, named: dict[str, Any]) -> None:
        self._named = named
        self._numbers = count()

    def simplified(self, schema: Any) -> tuple[Any, Reading]:
        if (number := next(self._numbers)) > _MOST_TYPES:
            raise ValueError
        if isinstance(schema, list):
            return self._union(schema)
        if isinstance(schema, str):
            return self.simplified(self._named.get(schema, {"type": schema}))
        match kind := schema["type"]:
            case "record" | "error":
                fields = {own["name"]: self.simplified(own["type"]) for own in schema["fields"]}
                types = {name: own for name, (own, _) in fields.items()} or {"_": "null"}
                return _record(f"T{number}", types), Reading({n: r for n, (_, r) in fields.items()})
            case "array" | "map":
                key = "items" if kind == "array" else "values"
                held, reading = self.simplified(schema[key])
                return {"type": kind, key: held}, Reading({EACH: reading})
            case "enum":
                return {"type": kind, "name": f"T{number}", "symbols": schema["symbols"]}, AS_IT_IS
            case "fixed":
                raise ValueError
            case "bytes":
                return "string", Reading({}, methodcaller("view", pa.binary()), _meaning(schema))
        if schema.get("means", "").startswith("timestamp-") and (unit := _unit(schema)):
            return kind, Reading(open=partial(_seconds, unit))
        return kind, Reading(meaning=_meaning(schema))

    def _union(self, branches: list[Any]) -> tuple[Any, Reading]:
        if not 0 < len(branches) <= _MOST_BRANCHES:
            raise ValueError
        types, readings = zip(*map(self.simplified, branches), strict=True)
        if len(types) == 2 and "null" in types:  # no union in Arrow, only a column with nulls
            return types, readings[1 - types.index("null")]
        return types, Reading(dict(enumerate(readings)))


def _record(name: str, fields: dict[str, Any]) -> dict[str, Any]:
    listed = [{"name": key, "type": type_} for key, type_ in fields.items()]
    return {"type": "record", "name": name, "fields": listed}


def _rewritten(empty: set[str], schema: dict[str, Any]) -> dict[str, Any]:
    """One object of a schema's text. `empty` gathers the names of types that take no bytes."""

    def is_empty(type_: Any) -> bool:
        if isinstance(type_, dict):
            if type_.get("type") in ("record", "error"):
                return all(is_empty(own["type"]) for own in type_["fields"])
            return type_.get("size") == 0 or is_empty(type_.get("type"))
        return isinstance(type_, str) and (type_ == "null" or type_.rpartition(".")[2] in empty)

    if schema.get("type") in ("record", "error", "fixed") and "name" in schema and is_empty(schema):
        empty.add(schema["name"].rpartition(".")[2])
    if schema.get("type") == "array" and is_empty(schema.get("items")):
        return {"type": "boolean"}  # reads an empty list; ten bytes could count a billion nulls
    if isinstance(logical := schema.get("logicalType"), str):
        return schema | {"logicalType": _OURS, "means": logical}
    return schema


def _unit(schema: dict[str, Any]) -> int | None:
    whole = schema["type"] in ("int", "long")
    return _A_SECOND.get(schema.get("means", "").rpartition("-")[2]) if whole else None


def _seconds(unit: int, counts: pa.Array) -> pa.Array:
    return pa.array(epoch_seconds(counts.to_numpy(zero_copy_only=False) / unit), from_pandas=True)


def _meaning(schema: dict[str, Any]) -> Callable[[Any], Any] | None:
    """A logical value as JSON would have it: a number, or text."""
    kind, scale, unit = schema["type"], schema.get("scale", 0), _unit(schema)
    match schema.get("means", "").split("-")[0], kind:
        case "decimal", "bytes" | "fixed" if type(scale) is int:
            return partial(scaled, scale=scale)
        case "timestamp", _ if unit:
            return lambda value: float(epoch_seconds(value / unit))
        case "local", _ if unit:
            return partial(_as_text, lambda n: _EPOCH + timedelta(seconds=n / unit))
        case "time", _ if unit:
            return partial(_as_text, lambda n: (_EPOCH + timedelta(seconds=n / unit)).time())
        case "date", "int":
            return partial(_as_text, lambda days: _EPOCH.date() + timedelta(days))
        case "uuid", "fixed":
            return partial(_as_text, lambda value: UUID(bytes=value))
    return None


def _as_text(convert: Callable[[Any], Any], value: Any) -> Any:
    try:
        return str(convert(value))
    except (ValueError, OverflowError):
        return INVALID


def _read_logical(value: Any, schema: Any, _: object) -> Any:
    return meaning(value) if (meaning := _meaning(schema)) else value


for _kind in ("int", "long", "bytes", "fixed"):
    fastavro.read.LOGICAL_READERS[f"{_kind}-{_OURS}"] = _read_logical
