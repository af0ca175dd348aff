"""The goals on real traffic, in short: `python -m benchmarks.accuracy` has them in full."""

import numpy as np
import pytest

from benchmarks.accuracy import faults
from benchmarks.accuracy.alarms import CLASSIFIER, skewd_flags
from benchmarks.accuracy.data import flights


@pytest.fixture(scope="module", params=[1, 7])
def split(request):
    return flights(request.param)


@pytest.mark.parametrize("window", ["6h", "24h"])
def test_ordinary_months_are_quiet(split, window):
    assert np.mean([bool(names) for names in skewd_flags(split, split.live, window)]) <= 0.05


@pytest.mark.parametrize(
    ("column", "fault", "flag"),
    [
        ("distance", faults.scaled(1.609), "distance"),
        ("arr_delay", faults.nulled(0.3), "arr_delay"),
        ("dest", faults.renamed, "dest"),
        ("dep_delay", faults.defaulted(0.3), "dep_delay"),
        ("air_time", faults.shuffled(1), CLASSIFIER),
    ],
)
def test_faults_are_flagged(split, column, fault, flag):
    live = faults.broken(split.live[:20_000], column, fault)
    assert np.mean([flag in names for names in skewd_flags(split, live, "6h")]) >= 0.95
