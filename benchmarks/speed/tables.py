"""Reading CSV beside Parquet, and `compare --key` beside datacompy."""

import json
import sys
from collections.abc import Iterator
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
from pyarrow.csv import write_csv

from benchmarks.environments import python_of
from benchmarks.speed.bench import Bench, Row, check
from benchmarks.speed.commands import SKEWD
from benchmarks.speed.processes import Finished, finish
from benchmarks.speed.workloads import TIME, table

_PIECE_ROWS = 500_000
_CHANGED = ("num_01", "num_02", "num_03")  # each in one row of a hundred
# Both read the files, pair the rows and write their report.
_DATACOMPY = """
import sys, datacompy, {0}
a, b = map({0}.read_parquet, sys.argv[1:])
result = datacompy.{1}(a, b, join_columns="request_id")
result.report()
print(result.count_matching_rows())
"""
_BACKENDS = {"polars": "PolarsCompare", "pandas": "PandasCompare"}
_SKEWD = """
from monitor.cli.main import main
try: main()
except SystemExit as stop: assert stop.code == 1, "the sides differ"
"""


def csv(bench: Bench) -> Iterator[Row]:
    """`baseline` and `replay` from CSV, as a multiple of their time from Parquet."""
    rows, saved = bench.scaled(1_000_000, 20_000), bench.folder / "csv.skewd"
    paths = bench.folder / "rows.parquet", bench.folder / "rows.csv"
    pq.write_table(data := table(50, rows, 0), paths[0])
    write_csv(data, paths[1])
    replaying = "--baseline", saved, "--window", "6h", "--time-column", TIME, "--format", "json"
    for command, options in ("baseline", ("-o", saved)), ("replay", replaying):
        parquet, text = (_best(bench, SKEWD, command, path, *options) for path in paths)
        if command == "replay":
            check("windows that CSV scores as Parquet does", text.output == parquet.output, True)
        ratio = text.wall_s / parquet.wall_s
        measured = f"{text.wall_s:.1f} s, {ratio:.2f} times Parquet's; {text.peak_mb:,.0f} MB"
        yield Row(f"`{command}` of {rows:,} x 50 from CSV", measured, "under 2 times", ratio < 2)


def keyed(bench: Bench) -> Iterator[Row]:
    """`compare --key` against each of datacompy's local backends."""
    rows = bench.scaled(1_000_000, 20_000)
    paths, ours, differing = _keyed(bench, rows)
    peers = {}
    for library, class_ in _BACKENDS.items():
        program = _DATACOMPY.format(library, class_)
        peers[library] = run = _best(bench, python_of("datacompy"), "-c", program, *paths)
        check("datacompy's count of equal rows", int(run.output), rows - differing)
        yield Row(f"datacompy on {library}", f"{run.wall_s:.1f} s, {run.peak_mb:,.0f} MB")
    ratio = min(run.wall_s for run in peers.values()) / ours.wall_s
    measured = f"{ours.wall_s:.1f} s, {ours.peak_mb:,.0f} MB; {ratio:.1f} times as fast"
    yield Row(f"`compare --key` of {rows:,} x 50 a side", measured, "2 times", ratio >= 2)


def large(bench: Bench) -> Iterator[Row]:
    """`compare --key` on more rows than fit in memory."""
    rows = bench.scaled(10_000_000, 20_000)
    _, run, _ = _keyed(bench, rows)
    measured = f"{run.wall_s:.0f} s, {run.peak_mb:,.0f} MB"
    yield Row(f"`compare --key` of {rows:,} x 50 a side", measured, "2 GB", run.peak_mb < 2000)


def _keyed(bench: Bench, rows: int) -> tuple[tuple[Path, Path], Finished, int]:
    paths = bench.folder / "offline.parquet", bench.folder / "served.parquet"
    differing = _write_sides(paths, rows)
    options = "--key", "request_id", "--format", "json"
    run = _best(bench, sys.executable, "-c", _SKEWD, "compare", *paths, *options)
    keys = json.loads(run.output)["keys"]
    check("the count of matched keys", keys["matched"], rows)
    check("the count of rows that differ", keys["differing"], differing)
    return paths, run, differing


def _write_sides(paths: tuple[Path, Path], rows: int) -> int:
    """B has A's rows in random order, with a few changed. Gives how many."""
    piece = table(48, min(rows, _PIECE_ROWS), 0)
    orders = np.arange(rows), np.random.default_rng(0).permutation(rows)
    for path, order, factor in zip(paths, orders, (1, 100), strict=True):
        writer = None
        for ids in np.array_split(order, -(-rows // _PIECE_ROWS)):
            part = piece.take(ids % len(piece))
            for i, name in enumerate(_CHANGED):
                values = np.asarray(part[name]) + 1e-7  # so that none is 0
                values *= np.where(ids % 100 == i, factor, 1)
                part = part.set_column(part.schema.get_field_index(name), name, pa.array(values))
            names = np.char.add("request-", (ids * 7919).astype(str))
            part = part.append_column("request_id", pa.array(names))
            writer = writer or pq.ParquetWriter(path, part.schema)
            writer.write_table(part)
        writer.close()
    return int(np.count_nonzero(orders[0] % 100 < len(_CHANGED)))


def _best(bench: Bench, *command: object) -> Finished:
    return min((finish(*command) for _ in range(bench.repeats)), key=lambda run: run.wall_s)
