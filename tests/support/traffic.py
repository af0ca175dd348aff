"""Seeded events with four features, two of which depend on each other."""

from functools import cache

import msgspec
import numpy as np
import pyarrow as pa

from monitor import Baseline


def traffic(rows, seed=0, shift=0.0):
    random = np.random.default_rng(seed)
    size = random.normal(size=rows)
    return pa.table(
        {
            "size": size.round(4),
            "price": (size + random.normal(0, 0.5, rows)).round(4),
            "age": random.normal(shift, 1, rows).round(4),
            "colour": random.choice(["red", "green", "blue"], rows, p=[0.6, 0.3, 0.1]),
        }
    )


def bodies(table):
    return list(map(msgspec.json.encode, table.to_pylist()))


@cache
def trained(bins=10):
    return Baseline.fit(traffic(20_000, seed=2**31), bins=bins)
