"""python -m benchmarks.accuracy: one Markdown table of goals and results."""

from enum import StrEnum
from functools import cache
from pathlib import Path
from typing import Annotated

import typer

from benchmarks.accuracy import alarms, breaks
from benchmarks.accuracy.canary import ROLLOUTS, canaries
from benchmarks.accuracy.data import tables
from benchmarks.accuracy.lift import lift
from benchmarks.accuracy.peers import beside_peers
from benchmarks.accuracy.row import MONITORS
from benchmarks.accuracy.topics import topics

Part = StrEnum("Part", "breaks peers canary noise ordinary faults lift recovery topics")


def _folder(help_: str, *names: str) -> object:
    return typer.Option(*names, exists=True, file_okay=False, help=help_)


def main(
    streams: Annotated[
        Path | None, _folder("Parquet files with a time column `ts`, and their splits.json.")
    ] = None,
    only: Annotated[list[Part] | None, typer.Option(help="Run just this part.")] = None,
    peers: Annotated[bool, typer.Option(help="Also run Evidently and NannyML.")] = True,
    folder: Annotated[Path | None, _folder("Parquet files to measure lift on.", "--tables")] = None,
    corpus: Annotated[
        Path | None,
        typer.Option(exists=True, help="Parquet with the columns text, embedding and group."),
    ] = None,
    rollouts: Annotated[int, typer.Option(min=1, help="For each figure of the canary.")] = ROLLOUTS,
) -> None:
    """Measure false alarms and caught faults, with every monitor's default settings.

    Without --streams, the streams are New York's flights. For impact and quality, run
    python -m benchmarks.accuracy.quality.
    """
    if streams and not (streams / "splits.json").exists():
        raise typer.BadParameter(
            'it needs a splits.json like {"NAME": {"live_from": "2024-07-01", "window": "2d"}}',
            param_hint="--streams",
        )
    found = cache(lambda: breaks.streams(streams))
    parts = {
        Part.breaks: lambda: (*breaks.ordinary_streams(found()), *breaks.broken_streams(found())),
        Part.peers: lambda: beside_peers(found()) if peers else (),
        Part.canary: lambda: canaries(found(), rollouts),
        Part.noise: alarms.no_drift,
        Part.ordinary: alarms.ordinary_flights,
        Part.faults: alarms.broken_flights,
        Part.lift: lambda: lift(tables(folder)),
        Part.recovery: alarms.recovery,
        Part.topics: lambda: topics(corpus, peers),
    }
    header = ["case", "goal", *MONITORS.values(), "met"]
    _print(header)
    _print(["---"] * len(header))
    for part in only or Part:
        for row in parts[part]():
            _print(row.cells)


def _print(cells: list[str]) -> None:
    print(f"| {' | '.join(cells)} |", flush=True)


if __name__ == "__main__":
    typer.run(main)
