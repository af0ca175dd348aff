"""`skewd baseline` and `skewd inspect`."""

import json
from pathlib import Path
from typing import Annotated, Any, Literal

import typer

from monitor.cli.file_options import comma_list, reads_files
from monitor.errors import InputError
from monitor.tables.options import ReadOptions


def _option(panel: str, metavar: str, help_: str) -> Any:
    return typer.Option(metavar=metavar, help=help_, rich_help_panel=panel)


def _columns(help_: str) -> Any:
    return _option("Columns", "A,B", help_)


def _column(help_: str) -> Any:
    return _option("Columns", "NAME", help_)


@reads_files
def baseline(
    train: Annotated[
        str,
        typer.Argument(
            metavar="TRAIN", help="Parquet, CSV or JSON Lines: a file, folder, quoted glob or URL."
        ),
    ],
    output: Annotated[
        str, typer.Option("--output", "-o", metavar="FILE", help="Such as model.skewd, or a URL.")
    ],
    read: ReadOptions,
    include: Annotated[
        list[str] | None, _columns("Only these are features, even if they look like ids.")
    ] = None,
    exclude: Annotated[list[str] | None, _columns("Columns that are no features.")] = None,
    categorical: Annotated[list[str] | None, _columns("Categories, like zip codes.")] = None,
    numeric: Annotated[list[str] | None, _columns("Numbers, whatever they look like.")] = None,
    embedding: Annotated[list[str] | None, _columns("Vectors of one length.")] = None,
    text: Annotated[list[str] | None, _columns("Free text. None of it is stored.")] = None,
    list: Annotated[list[str] | None, _columns("Lists of ids or tags.")] = None,
    prediction: Annotated[str | None, _column("The model's output: its skew ranks higher.")] = None,
    label: Annotated[
        str | None, _option("Model", "NAME", "The true outcome. It is never a feature.")
    ] = None,
    importance: Annotated[
        Path | None,
        _option("Model", "FILE", "Feature to number, as JSON, YAML or CSV. Default: learn it."),
    ] = None,
    decision_threshold: Annotated[
        float, _option("Model", "X", "The score from which a binary model says yes.")
    ] = 0.5,
    segment_by: Annotated[
        str | None, _column("Also score each common value of this column apart (up to 20).")
    ] = None,
    weight_column: Annotated[
        str | None, _column("How many real rows each row stands for; undoes down-sampling.")
    ] = None,
    time_column: Annotated[
        str | None,
        _option(
            "Time", "NAME", "When each row happened, or 'none'. Default: a sole timestamp column."
        ),
    ] = None,
    timezone: Annotated[
        str, _option("Time", "ZONE", "Of your users' day, and of times that name no zone.")
    ] = "UTC",
    bins: Annotated[int, _option("Bins", "N", "Quantile bins for each numeric feature.")] = 10,
    bins_file: Annotated[
        Path | None, _option("Bins", "FILE", "A scorecard's own edges, special codes and groups.")
    ] = None,
) -> None:
    """Turn training data into the baseline file that live events are compared with."""
    given = {name: _joined(value) for name, value in locals().items()}
    from monitor.baseline.fit import fit
    from monitor.baseline.options import FitOptions
    from monitor.export.terminal import stdout
    from monitor.offline.inspect import print_overview, summary

    _check_output(output, train, bins_file, importance)
    fitted = fit(train, FitOptions.among(given))
    fitted.save(output)
    print_overview(stdout(), output, summary(fitted))


def _check_output(output: str, train: str, *inputs: Path | None) -> None:
    from monitor.baseline.file import is_baseline
    from monitor.remote import Remote, is_url
    from monitor.tables.files import find_files, named_like_table

    path = Path(output)
    if is_url(output):
        Remote(output).check_writable()
    elif path.is_dir():
        raise InputError(f"-o {path} is a folder: name a file, like {path / 'model.skewd'}")
    sources = [*find_files(train), *inputs] if path.exists() else []
    if output == train or any(own and own.exists() and path.samefile(own) for own in sources):
        raise InputError(f"-o {output} would overwrite the input: name another file")
    if named_like_table(path) and (is_url(output) or (path.exists() and not is_baseline(path))):
        raise InputError(f"-o {output} would overwrite a data file: name one like model.skewd")


def inspect(
    file: Annotated[str, typer.Argument(metavar="FILE", help="Made by `skewd baseline`.")],
    window: Annotated[
        str, typer.Option(metavar="A,B", help="The sizes of window to show thresholds for.")
    ] = "5m,1h,24h",
    format: Annotated[Literal["table", "json"], typer.Option(help="How to print it.")] = "table",
) -> None:
    """Show what a baseline holds: its features, their bins and the thresholds it has learned."""
    from monitor.baseline.model import Baseline
    from monitor.export.terminal import stdout
    from monitor.offline.inspect import inspect, print_details, print_overview

    held = inspect(Baseline.load(file), comma_list(window))
    if format == "json":
        print(json.dumps(held))
    else:
        console = stdout()
        print_overview(console, file, held)
        print_details(console, held)


def _joined(value: object) -> object:
    """A list of columns that is given twice adds up."""
    return ",".join(value) if isinstance(value, list) else value
