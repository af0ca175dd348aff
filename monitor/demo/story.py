"""What goes wrong with the flights, and how they become messages."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from datetime import datetime
from zoneinfo import ZoneInfo

import msgspec
import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from monitor.demo.flights import TIMEZONE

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
MENDED = Act(
    "It is rolled back. The classifier takes a few thousand flights to forget.", 6, _unchanged
)
BAD_JOIN = Act(
    "A bad join gives each flight another's air_time. No histogram changes.", 5, _badly_joined
)
ACTS = (ORDINARY, KILOMETRES, MENDED, BAD_JOIN)

_NEW_YORK = ZoneInfo(TIMEZONE)
TRAINING = datetime(2013, 1, 1, tzinfo=_NEW_YORK), datetime(2013, 4, 1, tzinfo=_NEW_YORK)


def between(flights: pa.Table, start: datetime, end: datetime) -> pa.Table:
    """Of flights in the order of time."""
    times_ms = flights["timestamp"].cast(pa.int64()).to_numpy()
    first, last = times_ms.searchsorted([1000 * start.timestamp(), 1000 * end.timestamp()])
    return flights[first:last]


def shuffled(flights: pa.Table, seed: int) -> pa.Table:
    return flights.take(np.random.default_rng(seed).permutation(len(flights)))


def as_json(flights: pa.Table) -> Iterator[bytes]:
    return map(msgspec.json.encode, flights.to_pylist())
