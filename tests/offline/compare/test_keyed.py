import json
from decimal import Decimal

import numpy as np
import pandas as pd
import pyarrow as pa
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from monitor import InputError, compare
from monitor.offline.compare import pairs

ROWS = 1500
RANDOM = np.random.default_rng(0)
A = pd.DataFrame(
    {
        "id": [f"r{n}" for n in RANDOM.permutation(ROWS)],
        "at": pd.Timestamp("2025-03-01") + pd.to_timedelta(np.arange(ROWS) * 4, "min"),
        "amount": RANDOM.lognormal(3, 1, ROWS),
        "limit": RANDOM.lognormal(3, 1, ROWS),
        "price": RANDOM.lognormal(3, 1, ROWS).round(2),
        "total": 1_700_000_000 + RANDOM.integers(0, 10**6, ROWS),
        "country": RANDOM.choice(["DE", "FR", "US", "GB", "JP"], ROWS),
        "tags": [list(RANDOM.permutation(50)[:5]) for _ in range(ROWS)],
    }
)
SOME = RANDOM.random(ROWS) < 0.1


def keyed(b, a=A, **options):
    return compare(a, b.sample(frac=1, random_state=0), **{"key": "id", **options})


def found(result):
    return {
        n: c.mismatch.finding for n, c in result.columns.items() if c.mismatch and c.mismatch.rows
    }


@pytest.mark.parametrize(
    ("column", "values", "finding"),
    [
        ("amount", A.amount * 100, "B is 100 times A"),
        ("price", (A.price * 100).round().astype(int), "B is 100 times A"),
        ("price", (A.price * 1.19).round(2), "B is 1.19 times A"),
        ("amount", (A.amount / 1000).astype("float32"), "B is A divided by 1000"),
        ("amount", -A.amount, "B is minus A"),
        ("amount", A.amount * 1.8 + 32, "B is 1.8 times A plus 32"),
        ("amount", A.amount.round(1), "B is A rounded to 1 decimal"),
        ("amount", A.amount.astype(int), "B is A cut to a whole number"),
        ("amount", A.amount.clip(10, 50), "B is A clipped to between 10 and 50"),
        ("total", A.total + 3600, "B is A plus 3600"),
        ("total", A.total + 1.0, "B is A plus 1"),
        ("at", A["at"] - pd.Timedelta(hours=5), "B is A minus 5 hours"),
        ("amount", A.amount.mask(SOME), "null in B"),
        ("total", A.total.astype(str), "only in type"),
        ("amount", None, "null in B"),
        ("amount", 0.0, "always 0 in B"),
        ("amount", A.limit, "B holds A's `limit`"),
        ("country", A.country.str.lower() + " ", "only in case or spaces"),
        ("country", A.country.str[0], "B is A cut short"),
        ("country", A.country.replace("GB", "UK"), 'always "UK" in B, only where `country` is GB'),
        ("tags", A.tags.map(sorted), "B is A in another order"),
        ("amount", A.amount.mask(A.country == "DE"), "null in B, only where `country` is DE"),
        (
            "amount",
            A.amount.mask(A["at"] >= "2025-03-03", 2 * A.amount),
            "B is 2 times A, only since 3 March 2025",
        ),
        (
            "amount",
            A.amount.mask(A["at"].between("2025-03-02 06:00", "2025-03-02 18:00")),
            "null in B, only from 2 March 2025 06:00 UTC to 2 March 2025 18:00 UTC",
        ),
    ],
)
def test_a_difference_is_named(column, values, finding):
    result = keyed(A.assign(**{column: values}))
    assert found(result) == {column: finding}
    assert result.verdict == "different"


@pytest.mark.parametrize("seed", range(5))
def test_no_cause_or_place_is_made_up(seed):
    random = np.random.default_rng(seed)
    noisy = A.amount + random.normal(size=ROWS) * (random.random(ROWS) < 0.3**seed)
    assert found(keyed(A.assign(amount=noisy)))["amount"].split()[2:5] == ["off", "by", "about"]
    assert "only" not in found(keyed(A.assign(amount=noisy)))["amount"]


def test_a_difference_is_dated_by_epochs_too():
    a = A.assign(event_time=1_740_787_200 + 240 * A.index).drop(columns="at")
    b = a.assign(price=a.price.mask(a.index >= 720, 0))
    assert found(keyed(b, a=a)) == {"price": "always 0 in B, only since 3 March 2025"}


def test_a_stale_feature_is_told_from_one_that_is_scrambled():
    a = A.assign(user=RANDOM.integers(0, 50, ROWS))
    stale = a.groupby("user").amount.shift(2).fillna(a.amount).astype("float32")
    finding = found(keyed(a.assign(amount=stale), a=a))["amount"]
    assert finding.startswith("B holds A's earlier value for the same `user`")
    scrambled = a.groupby("user").amount.transform(RANDOM.permutation)
    assert found(keyed(a.assign(amount=scrambled), a=a))["amount"].startswith("B is off by")


def test_counts_sizes_and_examples_are_those_of_the_rows():
    b = A.assign(amount=A.amount.mask(SOME, A.amount + 2).mask(A.index < 7))
    result = json.loads(json.dumps(keyed(b).to_dict(), allow_nan=False))
    own, rows = result["columns"]["amount"]["mismatch"], int((SOME | (A.index < 7)).sum())
    assert (own["rows"], own["ratio"], own["null_in_a"], own["null_in_b"]) == (
        rows,
        rows / ROWS,
        0,
        7,
    )
    assert own["median_difference"] == pytest.approx(2) == own["max_difference"]
    assert len(own["examples"]) == 5
    for example in own["examples"]:
        assert example["a"] == A.set_index("id").amount[example["key"]["id"]] != example["b"]
    assert result["rows"]["only_in_a"] == result["keys"]["differing"] == rows
    assert result["columns"]["price"]["mismatch"]["rows"] == 0


@pytest.mark.parametrize(
    "values",
    [
        A.amount.astype("float32"),
        A.amount.astype("float32").astype(float),
        A.amount.astype("float32").map(lambda value: float(str(np.float32(value)))),
        A.amount.round(6),
        A.amount.map(lambda value: float(f"{value:g}")),
        A.amount.map(lambda value: round(Decimal(value), 4)),
        np.nextafter(A.amount, 0),
    ],
    ids=["float32", "widened", "its text", "%.6f", "%g", "decimal", "last bit"],
)
def test_the_coarser_side_sets_the_tolerance(values):
    assert keyed(A.assign(amount=values)).verdict == "same"
    assert keyed(A, a=A.assign(amount=values)).verdict == "same"
    assert keyed(A.assign(amount=values), rtol=0, atol=0).verdict == "different"
    off = A.assign(amount=A.amount.mask(A.index == 9, A.amount * 1.001))
    assert keyed(A.assign(amount=values), a=off).columns["amount"].mismatch.rows == 1


def test_a_tolerance_can_be_given():
    b = A.assign(amount=A.amount * 1.01, total=A.total + 2)
    assert list(found(keyed(b, rtol=0.02))) == []
    assert list(found(keyed(b, atol=2.0, exclude="amount"))) == []
    assert list(found(keyed(b, atol=1e-3))) == ["amount", "total"]


def test_vectors_and_times_are_compared_at_the_coarser_precision():
    vectors, times = RANDOM.normal(size=(200, 3)), 1_700_000_000_000_000 + np.arange(200) * 1001
    a = {"id": range(200), "v": list(vectors), "t": times.astype("M8[us]")}
    b = a | {"v": list(vectors.astype(np.float32)), "t": a["t"].astype("M8[ms]")}
    assert compare(a, b, key="id").verdict == "same"
    b["v"][3][1] += 0.001
    assert compare(a, b, key="id").columns["v"].mismatch.examples[0].key == {"id": 3}


def test_b_may_be_a_sample_unless_it_must_be_exact():
    result = keyed(A[SOME])
    assert (result.verdict, result.keys.matched, result.keys.only_in_b) == ("same", SOME.sum(), 0)
    assert result.keys.examples["only_in_a"][0]["id"] in set(A.id[~SOME])
    assert keyed(A[SOME], exact=True).verdict == "different"
    assert keyed(A[:20]).verdict == "inconclusive"
    assert keyed(A[:0]).verdict == "inconclusive"
    assert keyed(A.assign(id=A.id.str.upper())).summary.startswith("almost no keys match")


def test_repeated_keys_are_a_finding_and_fail_where_their_rows_disagree():
    twice = pd.concat([A, A[:10]])
    result = keyed(twice)
    assert (result.verdict, result.keys.matched, result.keys.repeated) == ("same", ROWS, 10)
    assert [finding.kind for finding in result.findings] == ["repeated"]
    assert keyed(twice, exact=True).verdict == "different"
    assert keyed(twice, a=twice, exact=True).verdict == "same"
    assert keyed(pd.concat([A, A[:10].assign(price=1.0)])).keys.conflicting == 10
    assert keyed(A, key="country").keys.matched == 5
    assert keyed(A[1:], key="country").verdict == "different"


def test_a_key_may_have_several_columns_and_another_type():
    a = A.assign(user=A.index // 3, visit=A.index % 3).drop(columns="id")
    b = a.astype({"user": str, "visit": float})
    result = keyed(b, a=a, key="user,visit", include="amount", exact=True)
    assert (result.verdict, result.keys.matched) == ("same", ROWS)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"key": "ID"}, "no column 'ID' \\(is it 'id'"),
        ({"key": "id", "exclude": "id"}, "both --key and --exclude"),
        ({"rtol": 0.1}, "name their --key"),
        ({"key": "id", "atol": float("nan")}, "0 or more"),
    ],
)
def test_bad_options_are_refused(options, message):
    with pytest.raises(InputError, match=message):
        compare(A, A, **options)


TABLES = st.dictionaries(st.integers(0, 60), st.none() | st.integers(0, 2))


@settings(derandomize=True, deadline=None, max_examples=40, database=None)
@given(TABLES, TABLES)
def test_pairing_through_the_disk_agrees_with_a_dictionary(a, b):
    schema = pa.schema({"id": pa.int64(), "x": pa.int64()})
    tables = (pa.table([list(side), list(side.values())], schema=schema) for side in (a, b))
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(pairs, "BUCKET_BYTES", 70)
        patch.setattr(pairs, "MEMORY_BYTES", 100)
        patch.setattr("monitor.tables.typed.batch_rows", lambda *_: 7)
        patch.setattr("monitor.tables.table.batch_rows", lambda *_: 4)
        result = compare(*tables, key="id")
    both, keys = a.keys() & b.keys(), result.keys
    assert (keys.matched, keys.only_in_a, keys.only_in_b) == tuple(
        map(len, (both, a.keys() - both, b.keys() - both))
    )
    assert result.columns["x"].mismatch.rows == sum(a[key] != b[key] for key in both)


def test_a_result_is_short_and_shows_as_tables_of_text():
    result = keyed(A.assign(country="<b>"))
    assert repr(result).startswith("<Comparison: different: country differs in 1,500 of 1,500")
    assert "&lt;b&gt;" in result._repr_html_()
    assert "&quot;<b>" not in result._repr_html_()
