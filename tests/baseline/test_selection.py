import uuid
from datetime import date

import numpy as np
import pyarrow as pa
import pytest

from monitor.errors import InputError
from tests.support.baselines import expected, fit

ROWS = 2000
RANDOM = np.random.default_rng(0)
X = RANDOM.normal(size=ROWS)
SECONDS = 1_700_000_000 + RANDOM.integers(0, 10**7, ROWS)
STAMPS = SECONDS.astype("datetime64[s]")
UNIQUE = RANDOM.permutation(10**6)[:ROWS]


@pytest.mark.parametrize(
    ("name", "values", "reason"),
    [
        ("orderID", UNIQUE, "an identifier"),
        ("customer_number", UNIQUE.astype(float), "an identifier"),
        ("n", np.arange(ROWS), "row order"),
        ("n", np.cumsum(RANDOM.integers(1, 9, ROWS)), "row order"),
        ("session", [str(uuid.UUID(int=int(n))) for n in UNIQUE], "an identifier"),
        ("review", [f"it was worth {n} of them" for n in UNIQUE], "free text"),
        ("seen", STAMPS, "a timestamp"),
        ("seen", STAMPS.astype(str), "a timestamp"),
        ("created_at", SECONDS * 1000, "a timestamp"),
        ("born", [date(1950 + i % 50, 1, 1) for i in range(ROWS)], "a date"),
        ("timestamp", 25_569 + SECONDS / 86_400, "a date"),
        ("event_time", 25_569 + SECONDS / 86_400, "a date"),
        ("ts", 20240101 + UNIQUE % 28, "a date"),
        ("card", np.where(UNIQUE % 10 < 3, "", (4 * 10**15 + UNIQUE).astype(str)), "an identifier"),
        ("email", np.where(UNIQUE % 10 < 3, "unknown", UNIQUE.astype(str) + "@x"), "an identifier"),
        ("model_version", ["1.4.2"] * ROWS, "one release"),
        ("modelVersion", [7] * ROWS, "one release"),
        ("order_date", 20240101 + UNIQUE % 28, "a date"),
        ("tags", [[1, 2]] * ROWS, "a list; --list tags watches it"),
    ],
)
def test_what_is_no_feature_is_left_out_with_the_reason(name, values, reason):
    baseline = fit({"x": X, name: values}, time_column="none")
    assert baseline.schema.names == ("x",)
    assert reason in baseline.left_out[name]


@pytest.mark.parametrize(
    ("name", "values", "kind"),
    [
        ("amount_paid", UNIQUE, "numeric"),
        ("price", np.sort(UNIQUE), "numeric"),
        ("price", np.sort(RANDOM.integers(0, 20_000, ROWS)), "numeric"),
        ("score", np.linspace(0, 1, ROWS), "numeric"),
        ("price_index", X, "numeric"),
        ("air_time", UNIQUE, "numeric"),
        ("revenue", SECONDS, "numeric"),
        ("amount", X.astype(str), "numeric"),
        ("shop_id", [f"s{n % 300}" for n in UNIQUE], "categorical"),
        ("shopId", UNIQUE % 300, "categorical"),
        ("trade", (5400 + UNIQUE % 30).astype(str), "categorical"),
        ("zip", [f"{n % 90 * 1000:05}" for n in UNIQUE], "categorical"),
        ("plan", pa.array(UNIQUE % 5).dictionary_encode(), "categorical"),
        ("doors", ["2", "3", "4", "5 or more"] * (ROWS // 4), "categorical"),
    ],
)
def test_features_that_resemble_something_else_are_kept(name, values, kind):
    schema = fit({"x": X, name: values}).schema
    assert name in [feature.name for feature in getattr(schema, kind)]


def test_a_stray_word_is_invalid_and_is_pointed_out():
    baseline = fit([*X[:-2].astype(str), "oops", "oops"])
    assert expected(baseline)["invalid"] == 0.001
    assert "0.1% of 'x' is no finite number" in baseline.notes[0]


def test_options_overrule_the_looks():
    columns = {"id": UNIQUE, "x": X, "grade": UNIQUE % 5, "flag": UNIQUE % 2}
    assert fit(columns, include="id, x").schema.names == ("id", "x")
    schema = fit(columns, numeric=["id", "flag"], categorical=["grade"], exclude=["x"]).schema
    assert [feature.name for feature in schema.numeric] == ["id", "flag"]
    assert [feature.name for feature in schema.categorical] == ["grade"]


def test_the_prediction_and_the_segments_need_no_including():
    columns = {"x": X, "y": X, "p": X, "shop": UNIQUE % 3}
    schema = fit(columns, include=["x"], prediction="p", segment_by="shop").schema
    assert (schema.names, schema.prediction) == (("x", "p", "shop"), "p")


def test_a_label_left_in_is_pointed_out():
    assert "--exclude" in fit({"x": X, "label": UNIQUE % 2}).notes[0]


@pytest.mark.parametrize(
    ("times", "options", "taken"),
    [
        ({"at": STAMPS}, {}, "at"),
        ({"at": STAMPS}, {"include": ["x"]}, "at"),
        ({"ts": SECONDS}, {}, "ts"),
        ({"at": STAMPS}, {"time_column": "none"}, None),
        ({"at": STAMPS, "paid": STAMPS}, {}, None),
        ({"at": STAMPS, "paid": STAMPS}, {"exclude": ["at"]}, "paid"),
        ({"at": STAMPS, "paid": STAMPS}, {"time_column": "paid"}, "paid"),
        ({"born": STAMPS.astype("datetime64[D]")}, {}, None),
        ({"exported": STAMPS[:1].repeat(ROWS)}, {}, None),
    ],
)
def test_a_sole_timestamp_is_the_time_column(times, options, taken):
    baseline = fit({"x": X, **times}, **options)
    assert (baseline.history and baseline.history.column) == taken
    assert baseline.schema.names == ("x",)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"exclude": ["labl"]}, "is it 'label'.*--exclude"),
        ({"time_column": "when"}, "no column 'when'.*--time-column"),
        ({"time_column": "label"}, "--time-column"),
        ({"numeric": ["x"], "categorical": ["x"]}, "both --numeric and --categorical"),
        ({"prediction": "x", "exclude": ["x"]}, "both --prediction and --exclude"),
        ({"numeric": ["label"]}, "holds no numbers"),
        ({"include": ["tags"]}, "not numbers or categories"),
        ({"exclude": ["x", "label"]}, "no features.*--include"),
        ({"exclude": ["x", "label", "id"]}, "no column left"),
        ({"segment_by": "id"}, "a few common values"),
        ({"bins": 1}, "from 2 to 100"),
        ({"timezone": "Paris"}, "Europe/Paris"),
    ],
)
def test_a_wish_that_cannot_be_met_names_the_fix(options, message):
    columns = {"x": X, "label": ["a", "b"] * (ROWS // 2), "id": UNIQUE, "tags": [[1]] * ROWS}
    with pytest.raises(InputError, match=message):
        fit(columns, **options)


def test_no_rows_are_refused():
    with pytest.raises(InputError, match="no rows"):
        fit(X[:0])


def test_parts_of_the_date_are_left_out_unless_asked_for():
    local = STAMPS - np.timedelta64(5, "h")
    month, day = local.astype("datetime64[M]"), local.astype("datetime64[D]")
    columns = {
        "at": STAMPS,
        "Month": month.astype(int) % 12 + 1,
        "day": (day - month).astype(int) + 1,
        "year": 1990 + UNIQUE % 30,  # of a car, say
        "weekday": day.astype(int) % 7,
    }
    baseline = fit(columns)
    assert baseline.schema.names == ("year", "weekday")
    assert "part of the date" in baseline.left_out["Month"]
    assert "Month" in fit(columns, numeric="Month").schema.names
    assert "Month" in fit(columns, time_column="none").schema.names


def test_too_few_rows_to_show_skew_are_pointed_out():
    assert "under 100 rows" in fit(X[:5]).notes[0]
    assert not fit(X[:100]).notes


def test_columns_can_be_named_by_number_as_in_pandas():
    assert fit({"0": X, "1": X}, exclude=[0]).schema.names == ("1",)


def test_other_constants_and_durations_are_features():
    columns = {
        "response_time": RANDOM.lognormal(10.7, 0.3, ROWS),
        "wait_time": UNIQUE.astype("timedelta64[ms]"),
        "country": ["DE"] * ROWS,
        "app_version": RANDOM.choice(["1.9", "1.10"], ROWS),
    }
    schema = fit(columns).schema
    assert (schema.names, len(schema.numeric)) == (tuple(columns), 2)
