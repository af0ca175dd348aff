"""Seeded training data, and the shapes in which events like it are sent."""

import base64
import io
import json
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import fastavro
import msgspec
import numpy as np
import pyarrow as pa

from benchmarks.speed.formats import Shape, avro_schema, protobuf_class, protobuf_file
from monitor import Baseline
from monitor.durations import DAY_MS

TIME = "at"
_DISTINCT_VALUES = 2_000_000  # events repeat after this many values
_START_MS = 1_700_000_000_000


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
    segments: bool = False
    dirty: bool = False  # every tenth message has a NaN literal, and every hundredth is cut short

    def training(self) -> pa.Table:
        features = self.shape.features
        return table(features, min(100_000, 10_000_000 // features), seed=1)

    def save_baseline(self, folder: Path) -> Path:
        path = folder / f"{self.shape.features}-{self.segments}.skewd"
        if not path.exists():
            segment_by = self.shape.categorical[0] if self.segments else None
            Baseline.fit(self.training(), segment_by=segment_by).save(path)
        return path

    def mapping(self) -> dict[str, str]:
        if self.shape.nested:
            return {"features": "payload.features"}
        return {"features": "instances[]"} if self.shape.rows > 1 else {}

    def registered(self) -> dict[str, str]:
        """Its schema as a registry holds it."""
        if self.shape.format == "avro":
            return {"schema": json.dumps(avro_schema(self.shape))}
        serialized = protobuf_file(self.shape).SerializeToString()
        return {"schemaType": "PROTOBUF", "schema": base64.b64encode(serialized).decode()}

    def values(self, most: int) -> list[bytes]:
        """Messages to send round and round: a multiple of a hundred. A schema has the id 1."""
        shape = self.shape
        width = shape.rows * (shape.features + shape.unused)
        count = 100 * max(1, min(most, _DISTINCT_VALUES // width) // 100)
        rows = table(shape.features, count * shape.rows, seed=2).drop_columns(TIME).to_pylist()
        if shape.format == "avro":
            schema = fastavro.parse_schema(avro_schema(shape))
            return [b"\0\0\0\0\1" + _avro(schema, row) for row in rows]
        if shape.format == "protobuf":
            event = protobuf_class(shape)
            return [b"\0\0\0\0\1\0" + event(**row).SerializeToString() for row in rows]
        values = list(map(msgspec.json.encode, self._documents(rows)))
        if self.dirty:
            for i in range(3, count, 10):
                nan = rows[i] | {shape.numeric[i % len(shape.numeric)]: float("nan")}
                values[i] = json.dumps(nan, separators=(",", ":")).encode()
            values[0::100] = [value[:400] for value in values[0::100]]
        return values

    def rows_by_message(self, messages: int) -> np.ndarray:
        """How many events each should count for."""
        rows = np.full(messages, self.shape.rows)
        if self.dirty:
            rows[0::100] = 0
        return rows

    def _documents(self, rows: list[dict[str, Any]]) -> Sequence[object]:
        shape = self.shape
        if shape.nested:
            return [
                {"id": f"request-{i}", "model": {"version": 7}, "payload": {"features": row}}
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


def _avro(schema: Any, row: dict[str, Any]) -> bytes:
    fastavro.schemaless_writer(stream := io.BytesIO(), schema, row)
    return stream.getvalue()


STANDARD = Workload("standard events", 1_000_000, Shape())
DIRTY = Workload("1% malformed and 10% with NaN", 1_000_000, Shape(), dirty=True)
SHAPES = [
    Workload("10 features", 800_000, Shape(features=10)),
    Workload("1,000 features", 50_000, Shape(features=1000)),
    Workload("nested", 400_000, Shape(nested=True)),
    Workload("5 features of 200 fields", 250_000, Shape(features=5, unused=195)),
    Workload("20 rows a message", 30_000, Shape(rows=20)),
    Workload("Avro", 150_000, Shape(format="avro")),
    Workload("Protobuf", 500_000, Shape(format="protobuf")),
    Workload("segments", 400_000, Shape(), segments=True),
]
