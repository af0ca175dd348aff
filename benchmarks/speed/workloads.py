"""Seeded training data, and the shapes in which events like it are sent."""

import io
import json
import uuid
from collections.abc import Callable
from dataclasses import dataclass
from datetime import UTC, datetime
from functools import cached_property, lru_cache
from pathlib import Path
from typing import Any

import fastavro
import msgspec
import numpy as np
import pyarrow as pa
from google.protobuf.message_factory import GetMessages

from benchmarks.speed.formats import MODELS, PREDICTION, Shape, avro_schema, protobuf_schema
from monitor import Baseline
from monitor.durations import DAY_MS
from monitor.events.protoc import compile_schema

TIME = "at"
_DISTINCT_VALUES = 2_000_000  # events repeat after this many values
_START_MS = 1_700_000_000_000
_NULLS = 0.1


def table(features: int, rows: int, seed: int) -> pa.Table:
    """Four numbers to each category, sharing a few hidden causes, over four weeks."""
    random, shape = np.random.default_rng(seed), Shape(features=features)
    causes = random.standard_normal((5, rows))
    columns: dict[str, Any] = {}
    for i, name in enumerate(shape.numeric):
        values = causes[i % 5] + random.standard_normal(rows)
        columns[name] = np.round(np.exp(values / 2) if i % 3 == 0 else values, 5)
    for i, name in enumerate(shape.categorical):
        size = (8, 3, 20, 50, 5)[i % 5]
        picks = (size * random.random(rows) ** 1.5).astype(np.int32)
        columns[name] = pa.array([f"v{value}" for value in range(size)]).take(picks)
    times = _START_MS + np.sort(random.integers(0, 28 * DAY_MS, rows))
    return pa.table({**columns, TIME: pa.array(times, pa.timestamp("ms", "UTC"))})


@dataclass(frozen=True)
class Workload:
    name: str
    messages: int  # at full size; no more than a first start rewinds
    shape: Shape
    goal: float | None = None  # as a share of the floor
    models: int = 1  # that the messages are shared out among
    segments: bool = False
    dirty: bool = False  # every tenth message has a NaN literal, and every hundredth is cut short

    def rows(self, count: int, seed: int) -> pa.Table:
        rows, random = table(self.shape.features, count, seed), np.random.default_rng([seed, 1])
        if self.shape.envelope:
            scores = 1 / (1 + np.exp(2 - rows["num_01"].to_numpy() - rows["num_02"].to_numpy()))
            rows = rows.append_column(PREDICTION, [np.round(scores, 5)])
        for name in self.shape.nullable:
            kept = pa.array(np.arange(count), mask=random.random(count) < _NULLS)
            rows = rows.set_column(rows.column_names.index(name), name, rows[name].take(kept))
        return rows

    def training(self) -> pa.Table:
        return self.rows(min(100_000, 10_000_000 // self.shape.features), seed=1)

    def save_baseline(self, folder: Path) -> Path:
        shape = self.shape
        path = folder / f"{shape.features}-{shape.envelope}-{self.segments}.skewd"
        if not path.exists():
            Baseline.fit(
                self.training(),
                segment_by=shape.categorical[0] if self.segments else None,
                prediction=PREDICTION if shape.envelope else None,
            ).save(path)
        return path

    def mapping(self, model: str = MODELS[0]) -> dict[str, Any]:
        if self.shape.envelope:
            paths = {"features": "features", "fields": {PREDICTION: PREDICTION}, "time": "time"}
            return paths | {"where": {"model": model}}
        return {"features": "instances[]"} if self.shape.rows > 1 else {}

    def registered(self) -> dict[str, str]:
        """Its schema as a registry holds it."""
        if self.shape.format == "avro":
            return {"schema": json.dumps(avro_schema(self.shape))}
        return {"schemaType": "PROTOBUF", "schema": protobuf_schema(self.shape)}

    def values(self, most: int) -> list[bytes]:
        """Messages to send round and round: a multiple of 300. A schema has the id 1.

        One with an envelope ends where its time begins: see `ending`.
        """
        shape = self.shape
        width = shape.rows * (shape.features + shape.unused)
        count = 300 * max(1, min(most, _DISTINCT_VALUES // width) // 300)
        documents = self._documents(self.rows(count * shape.rows, 2).drop_columns(TIME).to_pylist())
        if shape.format == "avro":
            schema = avro_schema(shape)
            schema = fastavro.parse_schema(schema | {"fields": schema["fields"][:-1]})
            return [b"\0\0\0\0\1" + _avro(schema, own) for own in documents]
        if shape.format == "protobuf":
            return [b"\0\0\0\0\1\0" + self._event(**own).SerializeToString() for own in documents]
        values = list(map(msgspec.json.encode, documents))
        if self.dirty:
            for i in range(3, count, 10):
                documents[i]["features"][shape.numeric[i % len(shape.numeric)]] = float("nan")
                values[i] = json.dumps(documents[i], separators=(",", ":")).encode()
            values[0::100] = [value[:400] for value in values[0::100]]
        return [value[:-1] for value in values] if shape.envelope else values

    @cached_property
    def ending(self) -> Callable[[int], bytes]:
        """What ends a message of a given time."""

        def ending(ms: int) -> bytes:
            if not self.shape.envelope:
                return b""
            if self.shape.format == "avro":
                return _avro("long", ms)
            if self.shape.format == "protobuf":
                time = {"seconds": ms // 1000, "nanos": ms % 1000 * 10**6}
                return self._event(time=time).SerializeToString()
            text = datetime.fromtimestamp(ms / 1000, UTC).isoformat(timespec="milliseconds")
            return b',"time":"%sZ"}' % text[:23].encode()

        return lru_cache(1)(ending)

    def rows_by_message(self, messages: int) -> np.ndarray:
        """How many events each should count for."""
        rows = np.full(messages, self.shape.rows)
        if self.dirty:
            rows[0::100] = 0
        return rows

    @cached_property
    def _event(self) -> Any:
        return GetMessages(compile_schema([("", protobuf_schema(self.shape))]))["Event"]

    def _documents(self, rows: list[dict[str, Any]]) -> list[Any]:
        shape, random = self.shape, np.random.default_rng(4)
        if shape.envelope:
            return [
                {
                    "request_id": str(uuid.UUID(bytes=random.bytes(16))),
                    "model": MODELS[i % self.models],
                    "features": row,
                    PREDICTION: row.pop(PREDICTION),
                }
                for i, row in enumerate(rows)
            ]
        if shape.rows > 1:
            return [
                {"instances": rows[i : i + shape.rows]} for i in range(0, len(rows), shape.rows)
            ]
        if shape.unused:
            others = table(shape.unused, len(rows), seed=3).drop_columns(TIME)
            others = others.rename_columns([f"x{name}" for name in others.column_names])
            return [other | row for other, row in zip(others.to_pylist(), rows, strict=True)]
        return rows


def _avro(schema: Any, value: Any) -> bytes:
    fastavro.schemaless_writer(stream := io.BytesIO(), schema, value)
    return stream.getvalue()


STANDARD = Workload("standard events", 900_000, Shape(), 0.6)
FLAT = Workload("flat JSON", 900_000, Shape(envelope=False), 0.7)
SMALL = Workload("10 flat features", 800_000, Shape(features=10, envelope=False))
DIRTY = Workload("1% malformed and 10% with NaN", 500_000, Shape(), dirty=True)
FORMATS = [
    Workload("Avro", 900_000, Shape(format="avro"), 0.9),
    Workload("Protobuf", 900_000, Shape(format="protobuf"), 0.9),
]
SETUPS = [
    Workload("three models on one topic", 900_000, Shape(), 0.55, models=3),
    Workload("segments", 900_000, Shape(), 0.55, segments=True),
    Workload("1,000 features", 45_000, Shape(features=1000), 0.55),
]
SHAPES = [
    FLAT,
    SMALL,
    Workload("5 features of 200 fields", 250_000, Shape(5, envelope=False, unused=195)),
    Workload("20 rows a message", 30_000, Shape(envelope=False, rows=20)),
]
