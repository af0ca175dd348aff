"""`skewd baseline` and `skewd inspect`."""

import json
from contextlib import closing
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any, Literal

import typer

from monitor.cli.file_options import comma_list, reads_files
from monitor.durations import parse_duration_ms
from monitor.errors import InputError, Unavailable
from monitor.tables.options import ReadOptions

if TYPE_CHECKING:
    from monitor.baseline.model import Baseline
    from monitor.baseline.options import FitOptions


def _option(panel: str, metavar: str, help_: str, *names: str) -> Any:
    return typer.Option(*names, metavar=metavar, help=help_, rich_help_panel=panel)


def _topic(metavar: str, help_: str, *names: str) -> Any:
    return _option("From a topic, in place of TRAIN", metavar, help_, *names)


def _columns(help_: str) -> Any:
    return _option("Columns", "A,B", help_)


def _column(help_: str) -> Any:
    return _option("Columns", "NAME", help_)


@reads_files
def baseline(
    *,
    train: Annotated[
        str | None,
        typer.Argument(
            metavar="TRAIN", help="Parquet, CSV or JSON Lines: a file, folder, quoted glob or URL."
        ),
    ] = None,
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
    topic: Annotated[
        str | None, _topic("NAME", "Learn from the JSON events that it holds.")
    ] = None,
    bootstrap: Annotated[str | None, _topic("HOST:PORT", "A Kafka broker.")] = None,
    last: Annotated[str | None, _topic("SIZE", "Such as 7d. Default: all that it holds.")] = None,
    config: Annotated[
        Path | None, _topic("FILE", "Take the login, topic and mapping.", "--config", "-c")
    ] = None,
    model: Annotated[str | None, _topic("NAME", "Which of the config's models.")] = None,
) -> None:
    """Turn training data, or a topic's past, into the file that live events are compared with."""
    given = {name: _joined(value) for name, value in locals().items()}
    from monitor.baseline.fit import fit
    from monitor.baseline.options import FitOptions
    from monitor.export.terminal import stdout
    from monitor.offline.inspect import print_overview, summary

    if bool(train) == any((topic, bootstrap, last, config, model)):
        raise InputError("give either a file of training data, or --topic and --bootstrap, or -c")
    _check_output(output, train, bins_file, importance, config)
    options = FitOptions.among(given)
    fitted = (
        fit(train, options) if train else _learn(topic, bootstrap, last, config, model, options)
    )
    fitted.save(output)
    print_overview(stdout(), output, summary(fitted))


def _learn(
    topic: str | None,
    bootstrap: str | None,
    last: str | None,
    path: Path | None,
    name: str | None,
    options: "FitOptions",
) -> "Baseline":
    from monitor.baseline.topic import TopicSource, fit_topic
    from monitor.config.load import config_from_options, load_config
    from monitor.kafka.connect import connect
    from monitor.offline.replay.request import model_of

    if path and not bootstrap:
        config, model = load_config(path), model_of(path, name)
    elif topic and bootstrap and not (path or name):
        config = config_from_options(None, topic, bootstrap)
        [model] = config.models
    else:
        raise InputError("give --topic and --bootstrap, or -c CONFIG, which names its own brokers")
    last_ms = parse_duration_ms(last) if last else None
    source = TopicSource(topic or model.topic, model.mapping, config.schema_registry, last_ms)
    try:
        with closing(connect(config.kafka)) as client:
            return fit_topic(client, source, options)
    except Unavailable as error:
        raise InputError(str(error)) from None


def _check_output(output: str, train: str | None, *inputs: Path | None) -> None:
    from monitor.baseline.file import is_baseline
    from monitor.remote import Remote, is_url
    from monitor.tables.files import find_files, named_like_table

    path = Path(output)
    if is_url(output):
        Remote(output).check_writable()
    elif path.is_dir():
        raise InputError(f"-o {path} is a folder: name a file, like {path / 'model.skewd'}")
    sources = [*(find_files(train) if train else ()), *inputs] if path.exists() else []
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
