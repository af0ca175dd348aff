"""`skewd inspect`."""

import json
from dataclasses import asdict
from pathlib import Path
from typing import Annotated, Literal

import typer

from monitor.cli.file_options import comma_list
from monitor.durations import parse_duration_ms


def inspect(
    file: Annotated[Path, typer.Argument(metavar="FILE", help="Made by `skewd baseline`.")],
    window: Annotated[
        str, typer.Option(metavar="A,B", help="The sizes of window to show thresholds for.")
    ] = "5m,1h,24h",
    format: Annotated[Literal["table", "json"], typer.Option(help="How to print it.")] = "table",
) -> None:
    """Show what a baseline holds: its features, their bins and the thresholds it has learned."""
    from monitor.baseline.model import Baseline
    from monitor.baseline.summary import summary
    from monitor.cli.baseline_text import print_details, print_overview
    from monitor.drift.learned import describe
    from monitor.export.terminal import stdout

    sizes_ms = {size: parse_duration_ms(size) for size in comma_list(window)}
    baseline = Baseline.load(file)
    held = summary(baseline)
    held["calibration"] = {size: asdict(describe(baseline, ms)) for size, ms in sizes_ms.items()}
    if format == "json":
        print(json.dumps(held))
    else:
        console = stdout()
        print_overview(console, file, held)
        print_details(console, held)
