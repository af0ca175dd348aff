"""python -m benchmarks.accuracy: one Markdown table of goals and results."""

from enum import StrEnum
from pathlib import Path
from typing import Annotated

import typer

from benchmarks.accuracy import alarms
from benchmarks.accuracy.data import tables
from benchmarks.accuracy.lift import lift
from benchmarks.accuracy.monitors import PEERS
from benchmarks.accuracy.row import MONITORS

Part = StrEnum("Part", ["noise", "ordinary", "faults", "lift", "recovery"])


def main(
    only: Annotated[list[Part] | None, typer.Option(help="Run just this part.")] = None,
    peers: Annotated[bool, typer.Option(help="Also run Evidently and NannyML.")] = True,
    folder: Annotated[
        Path | None,
        typer.Option(
            "--tables", exists=True, file_okay=False, help="Parquet files to measure lift on."
        ),
    ] = None,
) -> None:
    """Measure false alarms and caught faults, with every monitor's default settings."""
    others = PEERS if peers else ()
    parts = {
        Part.noise: alarms.no_drift,
        Part.ordinary: lambda: alarms.ordinary_flights(others),
        Part.faults: lambda: alarms.broken_flights(others),
        Part.lift: lambda: lift(tables(folder)),
        Part.recovery: alarms.recovery,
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
