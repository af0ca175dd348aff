"""The options that every command which reads a table shares."""

import functools
import inspect
from collections.abc import Callable
from typing import Annotated, Any

import typer

from monitor.tables.options import USUAL, ReadOptions, comma_list

__all__ = ["comma_list", "reads_files"]


def _option(metavar: str, help_: str) -> Any:
    return typer.Option(
        metavar=metavar, help=help_, rich_help_panel="CSV and JSON files", show_default=False
    )


def _read_options(
    encoding: Annotated[
        str, _option("NAME", "Such as utf-16 or cp1252. Default: utf-8.")
    ] = "utf-8",
    delimiter: Annotated[str | None, _option("CHAR", "Between fields: ';', 'tab'...")] = None,
    header_line: Annotated[
        int | None, _option("N", "The line that names the columns; 0 if none does.")
    ] = None,
    column_names: Annotated[
        str | None, _option("A,B", "Names for the columns, in the file's order.")
    ] = None,
    decimal: Annotated[str | None, _option("CHAR", "The decimal mark: '.' or ','.")] = None,
    date_format: Annotated[
        str | None, _option("FORMAT", "How dates are written, like '%d/%m/%Y'.")
    ] = None,
    missing: Annotated[
        str | None, _option("A,B", "The words that mean no value, like NA; '' for none.")
    ] = None,
) -> ReadOptions:
    return USUAL.updated(**locals())


def reads_files(command: Callable[..., None]) -> Callable[..., None]:
    """Give a command these options, and hand them to it as its `read` parameter."""
    shared = inspect.signature(_read_options).parameters
    own = [p for p in inspect.signature(command).parameters.values() if p.name != "read"]
    parameters = [p.replace(kind=p.KEYWORD_ONLY) for p in (*own, *shared.values())]

    @functools.wraps(command)
    def with_options(**given: Any) -> None:
        read = _read_options(**{name: given.pop(name) for name in shared})
        command(**given, read=read)

    with_options.__signature__ = inspect.Signature(parameters)  # type: ignore[attr-defined]
    with_options.__annotations__ = {p.name: p.annotation for p in parameters}
    return with_options
