from collections import Counter
from datetime import UTC, date, datetime
from decimal import Decimal

import numpy as np
import pyarrow as pa
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from monitor.offline.compare.hashes import row_hashes
from monitor.offline.compare.scan import count_pairs


def hashes(column):
    return row_hashes(pa.record_batch({"x": column})).tolist()


@pytest.mark.parametrize(
    ("a", "b"),
    [
        (pa.array([3, 0, None], pa.int8()), [3.0, -0.0, float("nan")]),
        ([Decimal("1.50")], [1.5]),
        (pa.array([2**60], pa.decimal128(38, 9)), [2**60]),
        (pa.array(["a", None]).dictionary_encode(), pa.array(["a", None], pa.large_string())),
        (
            [date(2024, 1, 31)],
            pa.array([datetime(2024, 1, 31, tzinfo=UTC)], pa.timestamp("ns", "Asia/Tokyo")),
        ),
        (pa.array([None], pa.string()), [None]),
        (pa.array([[9, 9], [1, 2]], pa.list_(pa.int8(), 2))[1:], [[1.0, 2.0]]),
    ],
)
def test_equal_values_hash_alike_in_any_type(a, b):
    assert hashes(a) == hashes(b)


@pytest.mark.parametrize(
    "values",
    [
        [2**60, 2**60 + 1],
        [Decimal("0.10000000000000000001"), Decimal("0.10000000000000000002")],
        pa.array([1, 2], pa.timestamp("ns")),
        pa.array([1, 2], pa.duration("ns")),
        ["", None, "a", "a "],
        [b"\0", b""],
        [[1, 2], [2, 1], [1], [], [None], None],
        [[{"k": 1}], [{"k": 2}]],
        pa.array([[("k", 1)], [("k", 2)]], pa.map_(pa.string(), pa.int8())),
    ],
)
def test_the_smallest_difference_shows(values):
    assert len(set(hashes(values))) == len(values)


ROWS = st.lists(st.fixed_dictionaries({"x": st.integers(0, 2), "y": st.integers(0, 2)}))


@settings(derandomize=True, deadline=None, max_examples=50)
@given(ROWS, ROWS)
def test_rows_on_one_side_only_are_counted_exactly(a, b):
    schema = pa.schema({"x": pa.int8(), "y": pa.int8()})
    pairs = count_pairs(
        *(np.sort(row_hashes(pa.RecordBatch.from_pylist(t, schema))) for t in (a, b))
    )
    of_a, of_b = (Counter((row["x"], row["y"]) for row in side) for side in (a, b))
    assert pairs == (of_a & of_b).total()
