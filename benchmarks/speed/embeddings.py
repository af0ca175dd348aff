"""Events that hold a vector or a text."""

from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pyarrow as pa

from benchmarks.speed.bench import Bench, Row
from benchmarks.speed.formats import Shape
from benchmarks.speed.throughput import backlog
from benchmarks.speed.workloads import TIME, Workload
from monitor import Baseline
from tests.support.corpus import corpus

TRAINING_ROWS = 10_000
CHARACTERS = 200


@dataclass(frozen=True)
class WithColumn(Workload):
    """One number, and beside it an embedding or else a text."""

    dimensions: int = 0

    def rows(self, count: int, seed: int) -> pa.Table:
        made_up = corpus(2 * TRAINING_ROWS, 12, self.dimensions or 2)
        picks = (seed - 1) * TRAINING_ROWS + np.arange(count) % TRAINING_ROWS
        column = made_up[self.shape.holds].take(picks)
        if not self.dimensions:
            texts = column.to_pylist()
            column = pa.array([" ".join(texts[i : i + 8])[:CHARACTERS] for i in range(count)])
        return super().rows(count, seed).append_column(self.shape.holds, column)

    def values(self, most: int) -> list[bytes]:
        return super().values(min(most, 3000))

    def save_baseline(self, folder: Path) -> Path:
        path, name = folder / f"{self.name}.skewd", self.shape.holds
        if not path.exists():
            Baseline.fit(self.rows(TRAINING_ROWS, 1), time_column=TIME, **{name: name}).save(path)
        return path


_VECTORS = Shape(2, envelope=False, holds="embedding")
SMALL = WithColumn("vectors of 384 numbers", 100_000, _VECTORS, dimensions=384)
LARGE = WithColumn("vectors of 1,536 numbers", 25_000, _VECTORS, dimensions=1536)
TEXTS = WithColumn(
    f"texts of {CHARACTERS} characters", 400_000, Shape(2, envelope=False, holds="text")
)


def embeddings(bench: Bench) -> Iterator[Row]:
    """JSON events with a vector or a text."""
    client = bench.clients[0]
    with backlog(bench, SMALL) as events:
        yield events.against_floor(client, 0.5)[1]
    with backlog(bench, TEXTS) as events:
        speed = events.daemon(client)
    yield Row(f"{TEXTS.name}, {client}", str(speed), "50,000", speed.rate >= 50_000)
    with backlog(bench, LARGE) as events:
        speed = events.daemon(client)
    yield Row(f"{LARGE.name}, {client}", str(speed), "350 MB", speed.peak_mb < 350)
