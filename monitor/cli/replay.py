"""`skewd replay`."""

from contextlib import nullcontext
from pathlib import Path
from typing import Annotated, Any, Literal

import typer

from monitor.cli.file_options import reads_files
from monitor.cli.logs import configure_logs
from monitor.tables.options import ReadOptions


def _option(metavar: str, help_: str, *names: str) -> Any:
    return typer.Option(*names, metavar=metavar, help=help_, show_default=False)


@reads_files
def replay(
    events: Annotated[
        str, typer.Argument(help="Past events, in any order: a Parquet, CSV or JSON Lines file.")
    ],
    baseline: Annotated[str | None, _option("FILE", "Made by `skewd baseline`.")] = None,
    window: Annotated[
        str | None, _option("SIZE", "A duration like 6h, a number of rows, or month.")
    ] = None,
    step: Annotated[
        str | None, _option("SIZE", "From one window to the next. Default: the window.")
    ] = None,
    time_column: Annotated[
        str | None, _option("NAME", "Default: the baseline's, or the only column of times.")
    ] = None,
    timezone: Annotated[
        str | None, _option("ZONE", "Of months, and of times with none. Default: the baseline's.")
    ] = None,
    config: Annotated[
        Path | None, _option("FILE", "Take a model's settings from a config.", "--config", "-c")
    ] = None,
    model: Annotated[str | None, _option("NAME", "Which of the config's models.")] = None,
    format: Annotated[
        Literal["table", "json", "csv"],
        typer.Option(help="JSON is one object a window, and CSV one row a bin."),
    ] = "table",
    html: Annotated[Path | None, _option("FILE", "Also write a page that stands alone.")] = None,
    *,
    read: ReadOptions,
) -> None:
    """Say what the daemon would have said of a file of past events."""
    from monitor.export import csv, json, terminal
    from monitor.export.replay_view import replay_page
    from monitor.offline.replay.request import Request

    configure_logs()
    request = Request.of(baseline, window, step, time_column, timezone, config, model)
    with replay_page(html, events) if html else nullcontext(iter) as record:
        reports = record(request.replay(events, read))
        if format == "json":
            json.print_json(reports)
        elif format == "csv":
            csv.print_csv(reports)
        elif window == "month":
            terminal.print_bin_tables(reports)
        else:
            terminal.print_timeline(reports)
