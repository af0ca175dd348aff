import csv

import numpy as np
import pandas as pd
import polars as pl
import pytest

from monitor import compare, detect_skew
from monitor.errors import InputError
from monitor.tables.options import ReadOptions
from tests.support.flights import flights, shuffled

ROWS = shuffled(flights("2013-01-01", "2013-02-01"))[:4000].to_pandas()
A, B = ROWS[:2000], ROWS[2000:]


def permuted(column):
    return np.random.default_rng(0).permutation(column)


def largest_psi(comparison):
    return max(feature.psi for feature in comparison.scores.features)


def test_a_random_split_is_the_same():
    result = compare(A, pl.from_pandas(B))
    low, high = result.adversarial.interval
    assert result.verdict == "same"
    assert low < result.adversarial.auc < high < low + 0.05
    assert result.adversarial.auc == pytest.approx(0.5, abs=0.04)  # three standard errors
    assert result.adversarial.importance == {}


def test_a_copy_in_another_order_is_the_same():
    result = compare(A, A[::-1][A.columns[::-1]], exact=True)
    assert (result.verdict, result.rows.identical) == ("same", True)
    assert result.adversarial.auc == pytest.approx(0.5)
    assert largest_psi(result) == pytest.approx(0, abs=1e-12)


def test_the_order_of_the_rows_changes_no_figure():
    assert compare(A[:400], B[:400]).to_dict() == compare(A[399::-1], B[399::-1]).to_dict()


@pytest.mark.parametrize(
    "b",
    [
        A[:700],
        pd.concat([A] * 3),
        A.assign(air_time=A.air_time + 1e-9),
        A.assign(timestamp=permuted(A.timestamp)),
    ],
    ids=["subset", "repeated", "rounded", "other times"],
)
def test_twin_rows_do_not_bend_the_auc_and_exact_still_fails(b):
    result = compare(A, b, exact=True)
    assert [finding.kind for finding in result.findings] == ["rows"]
    assert not any(feature.skewed for feature in result.scores.features)
    assert result.adversarial.auc == pytest.approx(0.5, abs=0.03)


def test_a_copy_with_one_unrelated_column_drawn_again_is_the_same():
    random = np.random.default_rng(0)
    a, b = (A[:600].assign(noise=random.normal(size=600)) for _ in range(2))
    assert compare(a, b).adversarial.auc == pytest.approx(0.5, abs=0.05)


def test_a_unit_change_is_named_by_psi_and_by_the_trees():
    result = compare(A, B.assign(distance=B.distance * 1.609)).to_dict()
    feature = result["features"]["distance"]
    live = np.divide(feature["counts"], len(B))
    assert (result["verdict"], result["status"]) == ("different", "skewed")
    assert [name for name, each in result["features"].items() if each["skewed"]] == ["distance"]
    assert detect_skew({0: feature["expected"]}, {0: live})[0]["psi"] == pytest.approx(
        feature["psi"]
    )
    assert next(iter(result["adversarial"]["importance"])) == "distance"


def test_a_broken_join_is_found_by_the_trees_alone():
    result = compare(A, A.assign(air_time=permuted(A.air_time)))
    assert largest_psi(result) == pytest.approx(0, abs=1e-12)
    assert result.verdict == "different"
    assert next(iter(result.adversarial.importance)) == "air_time"


def test_identifiers_and_times_do_not_give_a_side_away_and_are_reported():
    a = A.assign(order_id=range(2000))
    b = B.assign(order_id=range(2000, 4000), timestamp=B.timestamp + pd.Timedelta(days=365))
    result = compare(a, b)
    assert result.verdict == "same"
    assert (result.columns["order_id"].b.min, result.columns["order_id"].b.max) == (2000, 3999)
    assert result.columns["timestamp"].b.min == f"{b.timestamp.min():%Y-%m-%dT%H:%M:%SZ}"
    assert result.columns["air_time"].a.nulls == A.air_time.isna().sum()


def test_a_long_tail_is_in_order_whether_it_is_copied_or_drawn_again():
    shops = pd.DataFrame({"shop": [f"s{n}" for n in np.random.default_rng(0).zipf(1.2, 6000)]})
    assert largest_psi(compare(shops[:3000], shops[:3000])) == pytest.approx(0, abs=1e-12)
    assert largest_psi(compare(shops[:3000], shops[:2000])) < 0.02
    assert largest_psi(compare(shops[:3000], shops[3000:])) < 0.05


def test_a_few_patterns_repeated_are_told_apart_only_if_they_differ():
    x, y, z = np.random.default_rng(0).integers(0, 2, (3, 1000))
    assert compare({"x": x, "y": y}, {"x": z, "y": x}).verdict == "same"
    assert compare({"x": x, "y": x}, {"x": z, "y": 1 - z}).adversarial.auc > 0.99


@pytest.mark.parametrize(
    ("change", "kind", "verdict"),
    [
        (lambda t: t.drop(columns="dest"), "missing", "different"),
        (lambda t: t.assign(new=1), "added", "different"),
        (lambda t: t.astype({"distance": str}), "retyped", "different"),
        (lambda t: t.astype({"distance": "float32"}), "retyped", "same"),
        (lambda t: t.assign(timestamp=t.timestamp.where(t.index % 2 == 0)), "nulls", "different"),
    ],
)
def test_a_changed_column_is_a_finding(change, kind, verdict):
    result = compare(A[:400], change(A[:400]))
    assert ([finding.kind for finding in result.findings], result.verdict) == ([kind], verdict)


@pytest.mark.parametrize(
    ("a", "b", "verdict"),
    [(None, None, "same"), ("x", None, "different"), (None, "x", "different")],
)
def test_a_column_of_nulls_spoils_nothing(a, b, verdict):
    assert compare(A[:400].assign(z=a), A[:400].assign(z=b)).verdict == verdict


@pytest.mark.parametrize("rows", [0, 1, 99])
def test_too_few_rows_are_never_the_same(rows):
    result = compare(A[:rows], A[:rows], exact=True).to_dict()
    assert (result["verdict"], result["status"]) == ("inconclusive", "too_few_events")
    assert (result["features"], result["adversarial"]) == ({}, None)


def test_a_small_table_passes_when_it_is_allowed_to_and_is_identical():
    assert compare(A[:5], A[:5], min_rows=1).verdict == "same"
    assert compare(A[:5], B[:5], min_rows=1).verdict == "inconclusive"


def test_a_table_with_no_features_is_the_same_only_if_it_is_identical():
    assert compare(A[["timestamp"]], A[["timestamp"]]).verdict == "same"
    assert compare(A[["timestamp"]], B[["timestamp"]]).verdict == "inconclusive"


def test_columns_can_be_left_out_and_a_typo_is_refused():
    a = A[:400].assign(label=1)
    assert compare(a, A[:400], exclude="label").verdict == "same"
    assert list(compare(a, A[:400], include=["origin"]).columns) == ["origin"]
    with pytest.raises(InputError, match="--exclude names 'lable'"):
        compare(a, A[:400], exclude="lable")


def test_the_verdict_says_how_many_columns_were_scored():
    assert compare(A, B).summary.endswith(f"({A.shape[1] - 1} of {A.shape[1]} columns scored)")


@pytest.mark.parametrize("format_", ["%.6f", "%g", "%.3f"])
def test_numbers_written_with_fewer_digits_are_the_same(tmp_path, format_):
    a, b = (
        pd.DataFrame({"x": np.log1p(side.distance // 300), "y": side.air_time}) for side in (A, B)
    )
    b.to_csv(tmp_path / "b.csv", index=False, float_format=format_)
    assert compare(a, tmp_path / "b.csv").verdict == "same"
    assert compare(a, b.round()).verdict == "different"


IDS = pd.Series([f"order-{n:012x}" for n in range(400)])
TIMES = A.timestamp[:400].reset_index(drop=True)
SECONDS = 1_700_000_000 + 60 * np.arange(400)


@pytest.mark.parametrize(
    ("a", "b", "message"),
    [
        (TIMES, pd.to_datetime(SECONDS, unit="ms", utc=True), "is in January 1970"),
        (TIMES, TIMES.mask(TIMES.index < 99, pd.Timestamp("1900-01-01", tz="UTC")), "before 1901"),
        (TIMES.astype(str), SECONDS.astype("M8[ms]").astype(str), "is in January 1970"),
        (TIMES, TIMES - pd.DateOffset(years=31), "over 20 years before"),
        (TIMES, TIMES[0], "has one repeated value"),
        (SECONDS, SECONDS * 1000, "is under"),
        (IDS, IDS.mask(IDS.index < 99, ""), "is empty"),
        (IDS, IDS.str[-6:], "is shorter than"),
        ([b"abc%d" % n for n in range(400)], b"", "is empty"),
        (pd.to_timedelta(SECONDS % 977, "s"), pd.to_timedelta(SECONDS % 977, "min"), "at: "),
        ([[n, 1, 2] for n in range(400)], [[]] * 400, "at: "),
    ],
)
def test_no_column_goes_unchecked(a, b, message):
    rows = A[["distance"]][:400].reset_index(drop=True)
    result = compare(*(rows.assign(created_at=values) for values in (a, b)))
    assert result.verdict == "different"
    assert message in result.summary


def test_ids_that_match_while_their_rows_do_not_are_not_the_same():
    a = A.assign(order_id=range(2000))
    result = compare(a, a.assign(order_id=permuted(a.order_id)))
    assert (result.verdict, result.findings[-1].kind) == ("inconclusive", "hint")
    assert "--key order_id" in result.summary
    assert compare(a, a[:1000]).verdict == "same"


def test_reading_options_have_the_names_of_the_command(tmp_path):
    a = A[:200].assign(city="Zürich")
    a.to_csv(tmp_path / "b.csv", encoding="cp1252", sep="\t")
    assert compare(a, tmp_path / "b.csv", encoding="cp1252", delimiter="tab").verdict == "same"
    assert compare(a, tmp_path / "b.csv", read=ReadOptions(encoding="cp1252")).verdict == "same"
    with pytest.raises(TypeError, match="encodng"):
        compare(a, a, encodng="cp1252")


@pytest.mark.parametrize("quoting", [csv.QUOTE_ALL, csv.QUOTE_MINIMAL])
def test_spaces_are_a_part_of_a_value(tmp_path, quoting):
    for name, text in ("a", "a"), ("b", "a  "):
        rows = A[:100].assign(code=text)
        rows.to_csv(tmp_path / f"{name}.csv", index=False, quoting=quoting)
    assert compare(tmp_path / "a.csv", tmp_path / "b.csv", exact=True).verdict == "different"
    assert compare(rows, tmp_path / "b.csv").rows.identical
