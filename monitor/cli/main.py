"""The `skewd` command. Each subcommand imports its work when it runs, to keep `--help` quick."""

import io
import sys

import typer

from monitor.cli.baseline import baseline
from monitor.cli.check import check
from monitor.cli.compare import compare
from monitor.cli.demo import demo
from monitor.cli.inspect import inspect
from monitor.cli.replay import replay
from monitor.cli.run import run
from monitor.errors import InputError

app = typer.Typer(
    help="Watch live features for skew against the training data.",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
)
app.command()(demo)
app.command()(baseline)
app.command()(inspect)
app.command()(check)
app.command()(run)
app.command()(replay)
app.command()(compare)


def main() -> None:
    if isinstance(sys.stdout, io.TextIOWrapper):  # users' names must print in any locale
        sys.stdout.reconfigure(errors="backslashreplace")
    try:
        app(prog_name="skewd")
    except InputError as error:
        print(f"error: {error}", file=sys.stderr)
        sys.exit(2)
