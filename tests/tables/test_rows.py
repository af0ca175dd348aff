from decimal import Decimal

import numpy as np
import pyarrow as pa
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from monitor.errors import InputError
from monitor.features.schema import MISSING, Categorical, Numeric, Schema
from monitor.features.values import number_of
from monitor.tables.rows import batch_of, open_for, read_batches

CODES = {"0": 3, "1": 4, "3": 5, "1.5": 6, "NA": 7, "01234": 8, "true": 9, "": 10}
NUMERIC = Numeric("n", ("all",), (), (0,), ())
CATEGORICAL = Categorical("c", ("known", "unseen"), CODES, (1, *[0] * len(CODES)))
BOOLEAN = Categorical("b", ("no", "yes", "unseen"), {"0": 3, "1": 4}, (2, 0, 1), boolean=True)
SCHEMA = Schema((NUMERIC,), (CATEGORICAL, BOOLEAN))

TEXT = st.sampled_from([*CODES, "3.0", " 3 ", "True", "nan", "inf", "1e999", "0x1", "3\n", "٣"])
TEXT |= st.text("0123456789.eE+- ", max_size=8) | st.floats().map(repr)
VALUES = {
    pa.string(): TEXT,
    pa.large_string(): TEXT,
    pa.dictionary(pa.int32(), pa.string()): TEXT,
    pa.float64(): st.floats() | st.sampled_from([0.0, -0.0, 1.0, 1.5, 3.0]),
    pa.int64(): st.integers(-(2**63), 2**63 - 1) | st.integers(0, 3),
    pa.uint64(): st.integers(0, 2**64 - 1),
    pa.decimal128(30, 9): st.decimals(-(10**20), 10**20, places=9) | st.just(Decimal("1.5")),
    pa.bool_(): st.booleans(),
    pa.binary(): st.binary(max_size=2),
    pa.list_(pa.int64()): st.just([3]),
    pa.null(): st.none(),
}


@pytest.mark.parametrize("type_", VALUES, ids=str)
@settings(derandomize=True, deadline=None, max_examples=40)
@given(data=st.data())
def test_a_column_means_what_its_values_mean_in_events(type_, data):
    values = data.draw(st.lists(VALUES[type_] | st.none(), max_size=12))
    column = pa.array([None, *values], type_)[1:]
    batch = batch_of(pa.record_batch(dict.fromkeys("ncb", column)), SCHEMA)
    np.testing.assert_array_equal(batch.numbers[:, 0], [number_of(value) for value in values])
    assert batch.categories.tolist() == [
        [CATEGORICAL.code_of(v), BOOLEAN.code_of(v)] for v in values
    ]


def test_the_baseline_settles_what_a_replayed_file_holds(tmp_path):
    (tmp_path / "live.csv").write_text("n,c,b\n007,01234,TRUE\nbig,NA,0\nbig,3,1\n8,3,1\n9,3,1\n")
    ((batch, times),) = read_batches(open_for(tmp_path / "live.csv", SCHEMA), SCHEMA)
    assert batch.numbers[:3, 0].tolist() == [7, np.inf, np.inf]
    assert batch.categories[:3].tolist() == [[8, 4], [7, 3], [5, 4]]
    assert times is None


def test_a_feature_with_no_column_is_refused_unless_it_is_ignored():
    table = open_for({"n": [1], "b": [True], "C": ["3"]}, SCHEMA)
    with pytest.raises(InputError, match=r"no column 'c' \(is it 'C'\?\)"):
        next(read_batches(table, SCHEMA))
    ((batch, _),) = read_batches(table, SCHEMA, ignore={"c"})
    assert batch.categories.tolist() == [[MISSING, 4]]
