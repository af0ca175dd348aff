import bz2
import gzip
import lzma
import zipfile
from datetime import UTC, date, datetime
from decimal import Decimal
from math import inf

import pandas as pd
import polars as pl
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from monitor.errors import InputError
from monitor.tables.source import open_table
from tests.support.tables import read, read_text

VALUES = {"x": [1, 2, 3], "kind": ["a", "b", None]}
TEXTS = {
    "csv": b"x,kind\n1,a\n2,b\n3,\n",
    "jsonl": b'{"x": 1, "kind": "a"}\n\n{"kind": "b", "x": 2}\n{"x": 3}\n',
}
PACKERS = {
    "gz": gzip.compress,
    "bz2": bz2.compress,
    "xz": lzma.compress,
    "zst": lambda data: pa.compress(data, "zstd", asbytes=True),
    "lz4": lambda data: pa.compress(data, "lz4", asbytes=True),
}


@pytest.mark.parametrize("packing", PACKERS)
@pytest.mark.parametrize("kind", TEXTS)
def test_compressed_text_is_read_and_a_cut_one_refused(tmp_path, kind, packing):
    packed = PACKERS[packing](TEXTS[kind])
    assert read_text(tmp_path, packed, f"data.{kind}.{packing}") == VALUES
    with pytest.raises(InputError, match="cut short"):
        read_text(tmp_path, packed[:-6], f"data.{kind}.{packing}")


def test_a_zip_of_one_file_is_read(tmp_path):
    with zipfile.ZipFile(tmp_path / "data.csv.zip", "w") as archive:
        archive.writestr("data.csv", TEXTS["csv"])
    assert read(tmp_path / "data.csv.zip").to_pydict() == VALUES


@pytest.mark.parametrize("kind", TEXTS)
@pytest.mark.parametrize("name", ["export", "caf\udce9.txt", "it's [1]*; DROP TABLE t; --.txt"])
def test_any_name_will_do(tmp_path, kind, name):
    assert read_text(tmp_path, TEXTS[kind], name) == VALUES


def test_parquet_keeps_its_types_and_flattens_its_structs(tmp_path):
    noon = datetime(2024, 1, 31, 12, tzinfo=UTC)
    columns = {
        "price": pa.array([Decimal("1.10"), None]),
        "kind": pa.array(["a", "b"]).dictionary_encode(),
        "at": pa.array([noon, noon], pa.timestamp("ms", "Asia/Tokyo")),
        "user": pa.array([{"age": 3, "home": {"zip": "01234"}}, None]),
    }
    pq.write_table(pa.table(columns), tmp_path / "data.parquet")
    assert read(tmp_path / "data.parquet").to_pylist() == [
        {"price": Decimal("1.1"), "kind": "a", "at": noon, "user.age": 3, "user.home.zip": "01234"},
        {"price": None, "kind": "b", "at": noon, "user.age": None, "user.home.zip": None},
    ]
    (batch,) = open_table(tmp_path / "data.parquet").batches(["user.age", "kind"])
    assert batch.schema.names == ["user.age", "kind"]


def test_a_partitioned_folder_gives_its_keys_as_columns(tmp_path):
    rows = pa.table({"x": [1, 2, 3], "year": [2023, 2024, 2024], "shop": ["007", "a b", None]})
    pq.write_to_dataset(rows, tmp_path, partition_cols=["year", "shop"])
    (tmp_path / "_SUCCESS").touch()
    (tmp_path / "_temporary").mkdir()
    pq.write_table(rows, tmp_path / "_temporary" / "part.parquet")
    assert read(tmp_path).sort_by("x").to_pydict() == rows.to_pydict()
    assert read(f"{tmp_path}/year=*4/**/*.parquet").sort_by("x")["x"].to_pylist() == [2, 3]


def test_files_whose_columns_grew_are_joined_by_name(tmp_path, caplog):
    pq.write_table(pa.table({"x": [1], "y": [None]}), tmp_path / "1.parquet")
    pq.write_table(pa.table({"y": ["a"], "x": [2.5], "z": [True]}), tmp_path / "2.parquet")
    assert read(tmp_path).to_pydict() == {"x": [1, 2.5], "y": [None, "a"], "z": [None, True]}
    assert "lacks 'z'" in caplog.text


@pytest.mark.parametrize(
    ("other", "message"), [({"x": ["a"]}, "int64 in .* but string in"), ({"y": [1]}, "one table")]
)
def test_files_of_different_tables_are_refused(tmp_path, other, message):
    pq.write_table(pa.table({"x": [1]}), tmp_path / "1.parquet")
    pq.write_table(pa.table(other), tmp_path / "2.parquet")
    with pytest.raises(InputError, match=message):
        open_table(tmp_path)


@pytest.mark.parametrize(
    ("files", "source", "message"),
    [
        ({}, "absent.csv", "was not found"),
        ({}, "*.csv", "was not found"),
        ({}, "", "holds no Parquet"),
        ({"a.parquet": "PAR1 and no more"}, "a.parquet", "damaged or cut short"),
        ({"a.xlsx": "PK"}, "a.xlsx", "save it as one of those"),
        ({"a.csv": "x\n1", "a.jsonl": "{}"}, "", "CSV and JSON files"),
        ({"_delta_log": "", "a.csv": "x\n1"}, "", "Delta or Iceberg"),
        ({"a.jsonl": '{"x": 1}\n{"x": 2'}, "a.jsonl", "line 2 is not valid JSON"),
        ({"a.json": '{"x":{"0":1,"1":2}}'}, "a.json", "orient='records'"),
        ({"a.jsonl": '{"x": 1}\n[2]'}, "a.jsonl", "line 2 is not an object"),
        ({"a.jsonl": '{"x": 1}\n{"X": 2}'}, "a.jsonl", "both 'x' and 'X'"),
    ],
)
def test_what_cannot_be_read_is_refused_with_the_cause(tmp_path, files, source, message):
    for name, text in files.items():
        (tmp_path / name).write_text(text)
    with pytest.raises(InputError, match=message):
        read(tmp_path / source)


def test_a_url_is_not_fetched():
    with pytest.raises(InputError, match="no URL that skewd reads"):
        open_table("file://data.parquet")


def test_json_values_mean_what_they_mean_in_events(tmp_path):
    text = (
        '{"n": 1, "s": "NA", "o": {"it\'s \\"a\\"": 1.5}, "at": "01/31/2024", "zip": "01234"}\n'
        '{"n": "2.5", "s": NaN, "o": null, "zip": 90210}\n'
        '{"n": NaN, "s": ""}\n'
        '{"n": "NA", "s": "NULL"}\n'
    )
    assert read_text(tmp_path, text, "data.jsonl") == {
        "n": [1, 2.5, None, inf],
        "s": ["NA", None, "", "NULL"],
        'o.it\'s "a"': [1.5, None, None, None],
        "at": [date(2024, 1, 31), None, None, None],
        "zip": ["01234", "90210", None, None],
    }


@pytest.mark.parametrize("text", ['[{"x": 1},\n {"x": 2}]', '{\n "x": 1\n}\n{\n "x": 2\n}'])
def test_a_json_array_and_indented_objects_are_read(tmp_path, text):
    assert read_text(tmp_path, text, "data.json") == {"x": [1, 2]}


def test_deep_json_is_read_and_bottomless_json_refused(tmp_path):
    assert len(read_text(tmp_path, '{"a":' * 100 + "1" + "}" * 100, "data.jsonl")) == 1
    with pytest.raises(InputError, match="depth"):
        read_text(tmp_path, '{"a":' * 200 + "1" + "}" * 200, "data.jsonl")


@pytest.mark.parametrize("make", [pd.DataFrame, pl.DataFrame, pl.LazyFrame, pa.table, dict])
def test_frames_are_read(make):
    assert read(make(VALUES)).to_pydict() == VALUES


def test_categoricals_of_pandas_and_polars_are_read():
    assert read(pd.DataFrame(VALUES).astype("category")).to_pydict() == VALUES
    assert read(pl.DataFrame(VALUES).cast({"kind": pl.Categorical})).to_pydict() == VALUES


def test_the_bands_of_pandas_cut_are_categories():
    assert read(pd.DataFrame({"x": pd.cut([1, 9], [0, 5])}))["x"].to_pylist() == ["(0, 5]", None]


def test_polars_lists_of_text_can_be_sampled():
    assert read(pl.DataFrame({"x": [["a"], ["b"]]})).take([1]).to_pydict() == {"x": [["b"]]}


def test_a_pandas_index_is_a_column_only_if_it_has_a_name(tmp_path):
    frame = pd.DataFrame({0: [1.5, 2.5, 3.5]}, index=[7, 3, 5])
    assert read(frame).column_names == ["0"]
    assert read(frame.rename_axis("id")).column_names == ["id", "0"]
    frame.rename(columns=str).to_parquet(tmp_path / "data.parquet")
    assert read(tmp_path / "data.parquet").column_names == ["0"]


def test_a_pandas_column_of_numbers_and_a_word_stays_numeric():
    frame = pd.DataFrame({"x": [1, 2.5, "oops", None, 4]})
    assert read(frame).to_pydict() == {"x": [1, 2.5, inf, None, 4]}


def test_something_that_is_no_table_is_refused():
    with pytest.raises(InputError, match="pandas, Polars or Arrow"):
        open_table(42)


def test_json_lines_may_end_in_a_bare_carriage_return(tmp_path):
    assert read_text(tmp_path, TEXTS["jsonl"].replace(b"\n", b"\r"), "data.jsonl") == VALUES


def test_quoted_fractions_in_json_stay_text_as_in_parquet(tmp_path):
    assert read_text(tmp_path, '{"v": "1.1"}\n{"v": "1.10"}', "a.jsonl") == {"v": ["1.1", "1.10"]}


def test_the_far_dates_of_spark_are_kept(tmp_path):
    rows = pa.table({"until": [datetime(9999, 12, 31), datetime(1, 1, 1)]})
    path = tmp_path / "spark.parquet"
    pq.write_table(rows, path, use_deprecated_int96_timestamps=True, store_schema=False)
    assert read(path).to_pydict() == rows.to_pydict()
