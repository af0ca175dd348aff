"""Evidently and NannyML, with their default settings, on the windows and faults that skewd gets.

Each judges one column at a time. Its answers are kept in .cache/.
"""

import hashlib
import json
import subprocess
from collections.abc import Callable, Iterator
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import pandas as pd

from benchmarks.accuracy.breaks import (
    FAULTS,
    LASTING,
    SHUFFLE,
    TIME,
    Stream,
    caught,
    ordinary,
)
from benchmarks.accuracy.row import Row
from benchmarks.environments import NO_TELEMETRY, python_of
from monitor.drift.rules import Rules

PEERS = ("evidently", "nannyml")


def beside_peers(found: list[Stream]) -> Iterator[Row]:
    """skewd's flag is a break, which is what pages. Each stream weighs the same."""
    begins, holds, faults = {}, {}, {}
    for stream in found:
        own = {peer: _peer(peer, stream) for peer in PEERS}
        ours = caught(stream).drop(SHUFFLE, errors="ignore").astype(float)
        own["skewd"] = (*ordinary(stream), ours[["broken"]].assign(fresh=ours["broken"]))
        for monitor, figures in own.items():
            key = monitor, stream.name
            begins[key], holds[key], faults[key] = figures
        shares = {monitor: holds[monitor, stream.name] for monitor in own}
        yield _row(f"{stream.name}: ordinary windows with a flag", shares, min)
    yield _row("mean: ordinary windows with a flag", _mean(pd.Series(holds)), min)
    yield _row("mean: ordinary windows in which a flag begins", _mean(pd.Series(begins)), min)
    results = pd.concat(faults)
    for name in filter(results.index.levels[2].__contains__, FAULTS):
        yield _row(f"{name}: flagged", _mean(results["broken"].xs(name, level=2)), max)
    yield _row("all faults: flagged", _mean(results["broken"]), max)
    yield _row("all faults: flagged, and not so already", _mean(results["fresh"]), max)


def _peer(peer: str, stream: Stream) -> tuple[float, float, pd.DataFrame]:
    """As `ordinary` and `caught` give them. A `fresh` flag was down in the same window, clean."""
    cases = [case for case in stream.cases() if case[1] != SHUFFLE]
    by_column = {c: [case for case in cases if case[2] == c] for c in stream.baseline.schema.names}
    tables = [
        table
        for column, own in by_column.items()
        for table in _tables(stream, column, [rows for *_, faulty in own for rows in faulty])
    ]
    clean, rows = [], []
    for own, answer in zip(by_column.values(), _run(peer, tables), strict=True):
        flags, faulty = np.split(np.array(answer, bool), [len(stream.windows)])
        clean.append(flags)
        for (place, name, *_), lasted in zip(own, faulty.reshape(-1, LASTING), strict=True):
            rows.append((name, lasted.all(), lasted.all() and not flags[place]))
    begins = np.diff(np.array(clean, int), prepend=0).max(axis=0) > 0
    table = pd.DataFrame(rows, columns=["fault", "broken", "fresh"]).set_index("fault")
    return begins.mean(), np.any(clean, axis=0).mean(), table.astype(float)


def _tables(stream: Stream, column: str, faulty: list[pd.DataFrame]) -> list[pd.DataFrame]:
    """Training, and live windows followed by faulty ones. Thin windows get the number -1."""
    windows = [*stream.windows, *faulty]
    numbers = stream.training[TIME].dt.floor(pd.Timedelta(stream.window.replace("d", "D")))
    enough = numbers.groupby(numbers).transform("size") >= Rules().min_events
    training = pd.DataFrame(
        {"x": stream.training[column], "window": np.where(enough, pd.factorize(numbers)[0], -1)}
    )
    first = training["window"].max() + 1
    live = pd.concat(
        pd.DataFrame({"x": rows[column], "window": i}) for i, rows in enumerate(windows, first)
    )
    if column in [feature.name for feature in stream.baseline.schema.numeric]:
        return [training, live]
    return [own.assign(x=own["x"].map(str, na_action="ignore")) for own in (training, live)]


def _run(peer: str, tables: list[pd.DataFrame]) -> list[list[bool]]:
    python, script = python_of(peer), Path(__file__).with_name(f"with_{peer}.py")
    digest = hashlib.sha256(script.read_bytes())
    for table in tables:
        digest.update(pd.util.hash_pandas_object(table, index=False).to_numpy().tobytes())
    answer = python.parents[1] / f"flags-{digest.hexdigest()[:16]}.json"
    if not answer.exists():
        with TemporaryDirectory() as folder:
            paths = [Path(folder, f"{i}.parquet") for i in range(len(tables))]
            for table, path in zip(tables, paths, strict=True):
                table.to_parquet(path, index=False)
            command = [python, "-W", "ignore", script, *paths]
            answer.write_bytes(subprocess.check_output(command, env=NO_TELEMETRY))
    return json.loads(answer.read_bytes())


def _mean(shares: pd.Series) -> dict[str, float]:
    """By monitor, of the streams' means."""
    return shares.groupby(level=[0, 1]).mean().groupby(level=0).mean().to_dict()


def _row(case: str, shares: dict[str, float], best: Callable) -> Row:
    goal = "the fewest" if best is min else "the most"
    return Row.of_shares(case, goal, shares, shares["skewd"] == best(shares.values()))
