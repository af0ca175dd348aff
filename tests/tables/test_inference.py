from datetime import UTC, date, datetime
from math import inf

import pytest

from monitor.errors import InputError
from monitor.tables import csv_file
from monitor.tables.source import open_table
from tests.support.tables import read_text


@pytest.fixture
def column(tmp_path):
    def read_column(cells, beside="k", delimiter="\t", **options):
        lines = [f"{cell}{delimiter}{beside}" for cell in cells]
        return read_text(tmp_path, "\n".join([f"x{delimiter}other", *lines]), **options)["x"]

    return read_column


@pytest.mark.parametrize(
    ("cells", "values"),
    [
        (["1", "-2", ""], [1, -2, None]),
        (["1e3", "+.5", "inf", "NaN"], [1000, 0.5, inf, None]),
        (["1", "NA", "n/a", "?", "NULL", "2"], [1, None, None, None, None, 2]),
        (["1,5", "20", "0,125"], [1.5, 20, 0.125]),
        (["1,234.5", "12", "1,000,000"], [1234.5, 12, 1e6]),
        (["1.234,5", "12", "1.000"], [1234.5, 12, 1000]),
        (["1\u00a0234,5", "7"], [1234.5, 7]),
        (["1'234.5", "12,34,567.5"], [1234.5, 1234567.5]),
        (["\u22125", "(3.5)", "2-", "1"], [-5, -3.5, -2, 1]),
        (["1.234", "5.678"], [1.234, 5.678]),
        (["9007199254740993", "1"], [9007199254740993, 1]),
        (["TRUE", "false", "True", "NA"], [True, False, True, None]),
        (["01234", "90210", "NA"], ["01234", "90210", None]),
        (["0", "1", "2", "3+", "3+", "1"], ["0", "1", "2", "3+", "3+", "1"]),
        (["36 months", "60 months"], ["36 months", "60 months"]),
        (["10.0.0.1", "192.168.100.200"], ["10.0.0.1", "192.168.100.200"]),
        (["12-34-56", "98-76-54"], ["12-34-56", "98-76-54"]),
        (["US", "NA", "DE", "NULL"], ["US", "NA", "DE", None]),
        (["JFK", "NA", "EWR"], ["JFK", None, "EWR"]),
        (["red", "NA", ""], ["red", "NA", None]),
        (["red", "NA", "None", "?"], ["red", None, "None", "?"]),
    ],
)
def test_text_stands_for_what_its_writer_meant(column, cells, values):
    assert column(cells) == values


def test_a_stray_word_is_an_invalid_number_and_is_reported(column, caplog):
    assert column(["1.5", "2", "oops", "4"]) == [1.5, 2, inf, 4]
    assert "'oops' in row 3" in caplog.text


def test_a_type_that_changes_late_is_found(column, monkeypatch):
    monkeypatch.setattr(csv_file, "_BLOCK_BYTES", 5000)
    monkeypatch.setattr("monitor.tables.source.batch_rows", lambda _: 200)
    assert column(["1.5"] * 3000 + ["NA", "oops"])[-2:] == [None, inf]
    assert column(["12345"] * 3000 + ["01234"])[-2:] == ["12345", "01234"]
    assert column(["7"] * 3000 + ["7.5"])[-1] == 7.5
    assert column([""] * 3000 + ["word"])[-1] == "word"


@pytest.mark.parametrize(
    ("cells", "message", "options", "values"),
    [
        (["1,234", "987"], "--decimal", {"decimal": "."}, [1234, 987]),
        (["1,234", "987"], "--decimal", {"decimal": ","}, [1.234, 987]),
        (
            ["10", "20", "30", "big", "big"],
            "--numeric x",
            {"numeric": {"x"}},
            [10, 20, 30, inf, inf],
        ),
        (
            ["10", "20", "30", "n.d.", "n.d."],
            "--missing",
            {"missing": ["n.d."]},
            [10, 20, 30, None, None],
        ),
        (["$1.50", "$20.00"], "with a unit", {"categorical": {"x"}}, ["$1.50", "$20.00"]),
        (["01/02/2024"] * 2, "--date-format", {"date_format": "%d/%m/%Y"}, [date(2024, 2, 1)] * 2),
        (
            ["01/02/2024 9:30"] * 2,
            "--date-format",
            {"date_format": "%m/%d/%Y"},
            [datetime(2024, 1, 2, 9, 30)] * 2,
        ),
    ],
)
def test_an_ambiguous_column_names_the_option_that_settles_it(
    column, cells, message, options, values
):
    with pytest.raises(InputError, match=message):
        column(cells)
    assert column(cells, **options) == values


def test_other_columns_settle_the_decimal_mark(column):
    assert column(["1.234", "987"], beside="0,5", delimiter=";") == [1234, 987]
    assert column(["1.234", "987"], beside="0.5", delimiter=";") == [1.234, 987]
    with pytest.raises(InputError, match="--decimal"):
        column(["1.234", "987"], delimiter=";")


def test_a_doubt_troubles_nobody_who_leaves_the_column_out(tmp_path):
    (tmp_path / "data.csv").write_text("price,n\n$1.50,1\n$20.00,2\n")
    (batch,) = open_table(tmp_path / "data.csv").batches(["n"])
    assert batch.to_pydict() == {"n": [1, 2]}


def test_the_user_overrules_every_guess(column):
    assert column(["01", "02"], numeric={"x"}) == [1, 2]
    assert column(["1", "2", "3", "x"], categorical={"x"}) == ["1", "2", "3", "x"]
    assert column(["US", "NA", "DE"], missing=["NA"]) == ["US", None, "DE"]
    assert column(["red", "NA"], missing=[]) == ["red", "NA"]
    assert column(["5", "-999"], missing=["-999"]) == [5, None]


def test_r_tells_namibia_from_a_gap_by_its_quotes(tmp_path):
    text = '"country","n"\n"US",1\n"NA",NA\n"DE",2\nNA,3\n'
    assert read_text(tmp_path, text) == {"country": ["US", "NA", "DE", None], "n": [1, None, 2, 3]}


@pytest.mark.parametrize(
    "text",
    [
        "2024-01-31T21:05:00",
        "2024-01-31 21:05:00.000000000",
        "2024/01/31 21:05",
        "31/01/2024 21:05",
        "1/31/2024 9:05:00 PM",
        "1/31/24 21:05",
        "31.01.2024, 21:05",
        "31 Jan 2024 21:05:00",
        "31JAN2024:21:05:00",
        "January 31, 2024 9:05pm",
    ],
)
def test_dates_are_read_however_they_are_spelled(column, text):
    assert column([text, text]) == [datetime(2024, 1, 31, 21, 5)] * 2


def test_one_late_day_settles_the_order_of_all(column):
    assert column(["01/02/2024", "13/02/2024"])[0] == date(2024, 2, 1)
    assert column(["01/02/2024", "02/13/2024"])[0] == date(2024, 1, 2)


def test_zones_are_kept(column):
    cells = ["2024-01-31T21:05:00Z", "2024-01-31 22:05:00+01:00", "2024-01-31 21:05:00 UTC"]
    assert column(cells) == [datetime(2024, 1, 31, 21, 5, tzinfo=UTC)] * 3


def test_a_date_format_that_is_no_format_is_refused(column):
    with pytest.raises(InputError, match="--date-format"):
        column(["01/02/2024"] * 2, date_format="%Q")
    with pytest.raises(InputError, match="--date-format"):
        column(["01/02/2024"] * 2, date_format="dd/mm/yyyy")
