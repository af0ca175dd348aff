"""The `skewd` command. Each subcommand imports its work when it runs, to keep `--help` quick."""

import io
import sys

import typer

from monitor.cli.baseline import baseline, inspect
from monitor.cli.check import check
from monitor.cli.compare import compare
from monitor.cli.demo import demo
from monitor.cli.replay import replay
from monitor.cli.run import run
from monitor.cli.version import options
from monitor.errors import InputError

PIPE_CLOSED = 141  # as a shell reports SIGPIPE

app = typer.Typer(
    help="Watch live features for skew against the training data.",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
)
app.callback()(options)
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
    except SystemExit as stop:
        # Typer and Rich answer `| head` with 1, which is how `compare` says "different".
        if isinstance(stop.__context__, BrokenPipeError):
            sys.exit(PIPE_CLOSED)
        raise
