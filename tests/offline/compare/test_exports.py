"""What pandas, Polars and DuckDB write is exactly its source, until one cell changes."""

import os
import random
import uuid
from datetime import date, time, timedelta
from decimal import Decimal

import duckdb
import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest

from monitor import compare

ROWS = 24
SEEDS = int(os.environ.get("EXPORT_SEEDS", 6))
AWKWARD = [
    *("", " ", " a", "a  ", "a,b", "a;b;c", 'say "a"', '"', "'", "a\n", "\nb", "a\r\nb", "a\rb"),
    *("\t", "\\", '\\"', "NULL", "NA", "nan", "\\N", "007", "1.10", "1e5", "true", "2024-01-31"),
    *("# note", "Total", "é😀", "=1+1", '{"a": 1}', "[1]", "|", "x" * 300),
]


def integers(bits, signed=True):
    low = -(2 ** (bits - 1)) * signed
    return lambda r: r.choice([low, low + 2**bits - 1, r.randrange(low, low + 2**bits), 0, 7])


def floats(type_):
    return lambda r: type_(r.choice([r.gauss(0, 1) * 10 ** r.randint(-4, 4), 0.1, 3, -0.0]))


def ticks(limit):
    return lambda r: r.randrange(-limit, limit)


def text(r):
    return r.choice(AWKWARD)


def some(draw):
    return lambda r: [draw(r) for _ in range(r.randrange(3))]


COLUMNS = {
    **{f"int{n}": (getattr(pa, f"int{n}")(), integers(n)) for n in (8, 16, 32, 64)},
    **{f"uint{n}": (getattr(pa, f"uint{n}")(), integers(n, False)) for n in (8, 16, 32, 64)},
    **{
        f"float{n}": (getattr(pa, f"float{n}")(), floats(getattr(np, f"float{n}")))
        for n in (16, 32, 64)
    },
    "bool": (pa.bool_(), lambda r: r.random() < 0.5),
    "decimal": (pa.decimal128(9, 2), lambda r: Decimal(r.randrange(-(10**8), 10**8)) / 100),
    "long_decimal": (pa.decimal128(28, 10), lambda r: Decimal(r.randrange(10**27)).scaleb(-10)),
    "string": (pa.string(), text),
    "large_string": (pa.large_string(), text),
    "string_view": (pa.string_view(), text),
    "digits": (pa.string(), lambda r: r.choice(["1.1", "1.10", "2", "02"])),
    "dictionary": (pa.dictionary(pa.int32(), pa.string()), text),
    "binary": (pa.binary(), lambda r: r.randbytes(r.randint(1, 4))),
    "fixed_binary": (pa.binary(3), lambda r: r.randbytes(3)),
    "uuid": (pa.uuid(), lambda r: uuid.UUID(int=r.getrandbits(128)).bytes),
    "date": (pa.date32(), lambda r: date.fromordinal(r.randint(700_000, 800_000))),
    "date64": (pa.date64(), lambda r: date.fromordinal(r.randint(700_000, 800_000))),
    "seconds": (pa.timestamp("s"), ticks(4 * 10**9)),
    "zoned": (pa.timestamp("us", "Asia/Kolkata"), lambda r: r.randrange(4 * 10**15)),
    "nanoseconds": (pa.timestamp("ns"), ticks(4 * 10**18)),
    "time32": (pa.time32("ms"), lambda r: time(r.randrange(24), 5, 6, 1000 * r.randrange(1000))),
    "time64": (pa.time64("us"), lambda r: time(r.randrange(24), 5, 6, r.randrange(10**6))),
    "duration": (pa.duration("us"), lambda r: timedelta(microseconds=ticks(10**12)(r))),
    "null": (pa.null(), lambda r: None),
    "list": (pa.list_(pa.int32()), some(integers(32))),
    "words": (pa.large_list(pa.string()), some(text)),
    "days": (pa.list_(pa.date32()), some(lambda r: date.fromordinal(r.randint(700_000, 800_000)))),
    "vector": (pa.list_(pa.float32(), 2), lambda r: [r.random(), r.random()]),
    "struct": (
        pa.struct({"n": pa.int8(), "s": pa.string()}),
        lambda r: {"n": r.randrange(99), "s": text(r)},
    ),
    "map": (pa.map_(pa.string(), pa.int8()), lambda r: [(r.choice("abc"), r.randrange(99))]),
}
NESTED = {"list", "days", "words", "vector", "struct", "map"}
BYTES = {"binary", "fixed_binary", "uuid"}


def frame(table):
    return table.to_pandas(types_mapper=pd.ArrowDtype)


def duck(table):
    return duckdb.connect().from_arrow(table)


def pandas_json(table, path):
    frame(table).to_json(path, orient="records", lines=True, date_format="iso", date_unit="ns")


# Each writer, and the columns that it refuses, or writes with less than they hold.
WRITERS = {
    "pandas.parquet": (lambda t, p: frame(t).to_parquet(p), set()),
    "pandas.csv": (
        lambda t, p: frame(t).to_csv(p, index=False, lineterminator="\r\n"),
        {*NESTED, "string_view", "uuid"},
    ),
    "pandas.jsonl": (
        pandas_json,
        {
            *BYTES,
            "string_view",
            "float16",
            "float32",
            "float64",
            "vector",
            "decimal",
            "long_decimal",
            "map",
        },
    ),
    "polars.parquet": (lambda t, p: pl.from_arrow(t).write_parquet(p), set()),
    "polars.csv": (lambda t, p: pl.from_arrow(t).write_csv(p), {*NESTED, *BYTES, "duration"}),
    "polars.jsonl": (lambda t, p: pl.from_arrow(t).write_ndjson(p), BYTES),
    "duckdb.parquet": (lambda t, p: duck(t).to_parquet(p), {"float16", "duration", "vector"}),
    "duckdb.csv": (lambda t, p: duck(t).to_csv(p), {"float16", "struct"}),
    "duckdb.jsonl": (
        lambda t, p: duck(t).query("t", f"COPY t TO '{p}' (FORMAT json)"),
        {"float16"},
    ),
}


def drawn(names, r):
    return {n: [COLUMNS[n][1](r) if r.random() < 0.9 else None for _ in range(ROWS)] for n in names}


def table_of(values):
    return pa.table({name: pa.array(own, COLUMNS[name][0]) for name, own in values.items()})


def change_a_cell(values, name, r):
    column, row = values[name], r.randrange(ROWS)
    old = column[row]
    while column[row] == old or not (old or column[row]):  # CSV may write "" as null
        column[row] = COLUMNS[name][1](r)
    return row


def exported(source, table, path):
    WRITERS[path.name][0](table, str(path))
    return compare(source, path, exact=True)


@pytest.mark.parametrize("seed", range(SEEDS))
@pytest.mark.parametrize("writer", WRITERS)
def test_an_export_is_its_source_until_a_cell_changes(tmp_path, writer, seed):
    """The first seed takes every type at once. Few columns make the layout hard to find."""
    r = random.Random(f"{writer} {seed}")
    names = [name for name in COLUMNS if name not in WRITERS[writer][1]]
    values = drawn(r.sample(names, r.randint(1, 4)) if seed else names, r)
    source = table_of(values)
    result = exported(source, source, tmp_path / writer)
    assert (result.differences, result.rows.identical) == ([], True)

    if names := [name for name in values if name != "null"]:
        change_a_cell(values, r.choice(names), r)
        assert exported(source, table_of(values), tmp_path / writer).verdict == "different"


@pytest.mark.parametrize("writer", ["pandas.parquet", "duckdb.csv", "polars.jsonl"])
def test_a_key_finds_the_one_changed_cell_of_each_type(tmp_path, writer):
    r = random.Random(writer)
    values = drawn([name for name in COLUMNS if name not in WRITERS[writer][1] | {"struct"}], r)
    source = table_of(values).append_column("id", pa.array(range(ROWS)))
    rows = {name: change_a_cell(values, name, r) for name in values if name != "null"}
    export = table_of(values).append_column("id", source["id"])
    WRITERS[writer][0](export, str(tmp_path / writer))
    columns = compare(source, tmp_path / writer, key="id").columns
    found = {name: [each.key["id"] for each in columns[name].mismatch.examples] for name in rows}
    assert found == {name: [row] for name, row in rows.items()}


def test_every_type_can_be_scored_or_checked():
    r = random.Random(0)
    a, b = (pa.concat_tables(table_of(drawn(COLUMNS, r)) for _ in range(5)) for _ in range(2))
    assert compare(a, b).differences == []
