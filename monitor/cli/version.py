"""`skewd --version`."""

from typing import Annotated

import typer


def _print_version(asked: bool) -> None:
    if asked:
        from importlib.metadata import version

        print(f"skewd {version('skewd')}")
        raise typer.Exit


def options(
    version: Annotated[
        bool, typer.Option("--version", callback=_print_version, help="Show the release and exit.")
    ] = False,
) -> None:
    pass
