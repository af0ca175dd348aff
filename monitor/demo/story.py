"""What goes wrong with the flights, and how they become messages."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from datetime import UTC, datetime

import msgspec
import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

KM_PER_MILE = 1.609344


def _unchanged(flights: pa.Table) -> pa.Table:
    return flights


def _in_kilometres(flights: pa.Table) -> pa.Table:
    return _with(flights, "distance", pc.round(pc.multiply(flights["distance"], KM_PER_MILE)))


def _badly_joined(flights: pa.Table) -> pa.Table:
    return _with(flights, "air_time", shuffled(flights, len(flights))["air_time"])


def _with(flights: pa.Table, name: str, column: pa.ChunkedArray) -> pa.Table:
    return flights.set_column(flights.column_names.index(name), name, column)


@dataclass(frozen=True)
class Act:
    caption: str
    days: int
    serve: Callable[[pa.Table], pa.Table]  # the flights as the model is given them


ORDINARY = Act("Ordinary traffic, with its weekends and its weather.", 9, _unchanged)
KILOMETRES = Act("A deploy sends distance in kilometres, not miles.", 4, _in_kilometres)
MENDED = Act("The deploy is rolled back.", 7, _unchanged)
BAD_JOIN = Act(
    "A bad join gives each flight another's air_time. No histogram changes.", 5, _badly_joined
)
ACTS = (ORDINARY, KILOMETRES, MENDED, BAD_JOIN)

TRAINING = datetime(2013, 1, 1, tzinfo=UTC), datetime(2013, 4, 1, tzinfo=UTC)


def between(flights: pa.Table, start: datetime, end: datetime) -> pa.Table:
    return flights.filter((pc.field("timestamp") >= start) & (pc.field("timestamp") < end))


def shuffled(flights: pa.Table, seed: int) -> pa.Table:
    return flights.take(np.random.default_rng(seed).permutation(len(flights)))


def as_json(flights: pa.Table) -> Iterator[bytes]:
    return map(msgspec.json.encode, flights.to_pylist())
