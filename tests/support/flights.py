"""Real traffic to test on: the flights that ship with the demo, all of 2013."""

import json
from datetime import UTC, datetime
from functools import cache

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from monitor.demo.flights import CATEGORICAL, NUMERIC, load_flights

FEATURES = (*NUMERIC, *CATEGORICAL)
_year = cache(load_flights)


def flights(start="2013-01-01", end="2014-01-02"):
    """An Arrow table of `timestamp` and FEATURES in time order, from one UTC date up to another."""
    start, end = (datetime.fromisoformat(day).replace(tzinfo=UTC) for day in (start, end))
    return _year().filter((pc.field("timestamp") >= start) & (pc.field("timestamp") < end))


def shuffled(table, seed=0):
    return table.take(np.random.default_rng(seed).permutation(len(table)))


def with_column(table, name, values):
    return table.set_column(
        table.column_names.index(name), name, pa.chunked_array([pa.array(values)])
    )


def as_json(table):
    """One flat JSON message a row, without the time."""
    return [json.dumps(row).encode() for row in table.select(FEATURES).to_pylist()]
