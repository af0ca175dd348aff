"""Wall time of the commands that end by themselves."""

import json
import statistics
import sys
from collections.abc import Iterator
from pathlib import Path

import msgspec
import pyarrow.parquet as pq

from benchmarks.speed.bench import Bench, Row, check
from benchmarks.speed.floor import PARTITIONS
from benchmarks.speed.processes import Finished, finish
from benchmarks.speed.traffic import Traffic, now_ms, spread
from benchmarks.speed.workloads import TIME, table
from monitor import Baseline
from monitor.durations import DAY_MS
from tests.support.flights import flights, shuffled

SKEWD = Path(sys.executable).with_name("skewd")


def start(bench: Bench) -> Iterator[Row]:
    """The lightest uses, from a new process."""
    statement = "from monitor import detect_skew"
    commands = {"skewd --help": (SKEWD, "--help"), statement: (sys.executable, "-c", statement)}
    for name, command in commands.items():
        wall_s = statistics.median(finish(*command).wall_s for _ in range(7))
        yield Row(f"`{name}`", f"{wall_s:.2f} s", "0.3 s", wall_s < 0.3)


def small(bench: Bench) -> Iterator[Row]:
    """`baseline`, `inspect` and `replay` of 5,000 real flights, where imports are most of it."""
    train, events, saved = (bench.folder / name for name in ("a.parquet", "b.parquet", "m.skewd"))
    pq.write_table(shuffled(flights("2013-01-01", "2013-01-22"))[:5000], train)
    pq.write_table(flights("2013-01-22")[:5000], events)
    for command in [
        ("baseline", train, "-o", saved),
        ("inspect", saved),
        ("replay", events, "--baseline", saved, "--window", "24h"),
    ]:
        wall_s = statistics.median(finish(SKEWD, *command).wall_s for _ in range(5))
        yield Row(f"`{command[0]}` of 5,000 rows", f"{wall_s:.2f} s", "1 s", wall_s < 1)


def files(bench: Bench) -> Iterator[Row]:
    """`baseline`, `replay` and `compare` on Parquet, at two sizes."""
    rows = bench.scaled(1_000_000, 20_000)
    tenth, large = _file_commands(bench.folder, rows // 10), _file_commands(bench.folder, rows)
    for name, run in large.items():
        growth = run.wall_s / tenth[name].wall_s
        yield Row(
            name.format(rows=rows),
            f"{run.wall_s:.1f} s, {run.peak_mb:,.0f} MB; {growth:.1f} times a tenth of the rows",
            "15 s, and 10 times",
            run.wall_s < 15 and growth <= 10,
        )


def learn(bench: Bench) -> Iterator[Row]:
    """`baseline --topic` on a week of flat JSON events."""
    events, saved = bench.scaled(1_000_000, 20_000), bench.folder / "topic.skewd"
    rows = table(50, 20_000, 0).drop_columns(TIME).to_pylist()
    with bench.topics(1, PARTITIONS) as [topic]:
        traffic = Traffic(bench.bootstrap, [topic], list(map(msgspec.json.encode, rows)))
        traffic.send(spread(now_ms() - 6 * DAY_MS, now_ms(), events))
        options = "--topic", topic, "--bootstrap", bench.bootstrap, "--last", "7d"
        run = finish(SKEWD, "baseline", *options, "-o", saved)
    check("the baseline's count of rows", Baseline.load(saved).rows, events)
    yield Row(
        f"`baseline --topic` of {events:,} x 50",
        f"{run.wall_s:.1f} s, {run.peak_mb:,.0f} MB",
        "30 s and 1 GB",
        run.wall_s < 30 and run.peak_mb < 1000,
    )


def _file_commands(folder: Path, rows: int) -> dict[str, Finished]:
    first, second, saved = folder / "a.parquet", folder / "b.parquet", folder / "file.skewd"

    def write(features: int) -> None:
        for seed, path in enumerate((first, second)):
            pq.write_table(table(features, rows, seed), path)

    write(50)
    baseline = finish(SKEWD, "baseline", first, "-o", saved)
    check("the baseline's count of rows", Baseline.load(saved).rows, rows)
    options = "--baseline", saved, "--window", "6h", "--time-column", TIME, "--format", "json"
    replay = finish(SKEWD, "replay", second, *options)
    events = sum(json.loads(line)["events"] for line in replay.output.splitlines())
    check("replay's count of events", events, rows)
    write(100)
    return {
        "`baseline` of {rows:,} x 50": baseline,
        "`replay` of {rows:,} x 50 in 6h windows": replay,
        "`compare` of {rows:,} x 100 a side": finish(SKEWD, "compare", first, second),
    }
