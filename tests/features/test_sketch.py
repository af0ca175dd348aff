import numpy as np
import pytest

from monitor.features.sketch import (
    BUCKETS,
    LOG_UNIT,
    LOGS,
    NOT_FINITE,
    SKETCH_WIDTH,
    SQUARES,
    ZERO,
    buckets_of,
    sketch,
)

ODD = [0.0, -0.0, np.nan, np.inf, -np.inf, 1e300, 1e-300, 1e-40]


@pytest.mark.parametrize(("rows", "features"), [(0, 2), (1, 0), (300, 3), (40, 900)])
@pytest.mark.parametrize("weighted", [False, True])
@np.errstate(all="ignore")
def test_it_is_the_sum_of_each_value_alone(rows, features, weighted):
    random = np.random.default_rng(0)
    numbers = random.lognormal(0, 5, (rows, features)) * random.choice([-1, 1], (rows, features))
    numbers = np.where(
        random.random(numbers.shape) < 0.2, random.choice(ODD, numbers.shape), numbers
    )
    groups, weights = random.choice([0, 2, 3], rows), random.integers(1, 4, rows) / 2
    wanted = np.zeros((5, features, SKETCH_WIDTH))
    for row, group, weight in zip(numbers.astype(np.float32), groups, weights, strict=True):
        buckets, weight = buckets_of(row), weight if weighted else 1
        assert ((buckets == ZERO) == (abs(row) < 1e-12)).all()
        assert ((buckets == NOT_FINITE) == ~np.isfinite(row)).all()
        logs = np.where(buckets < BUCKETS, np.rint(np.log2(abs(row)) / LOG_UNIT), 0).astype(float)
        wanted[group, np.arange(features), buckets] += weight
        wanted[group, :, LOGS] += weight * logs
        wanted[group, :, SQUARES] += weight * logs**2
    np.testing.assert_array_equal(sketch(numbers, groups, 5, weights if weighted else None), wanted)
