"""The `skewd` command. Each subcommand imports its work when it runs, to keep `--help` quick."""

import gc
import io
import os
import sys
from contextlib import suppress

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
    gc.set_threshold(100_000)  # imports and batches make many objects, and few cycles
    if isinstance(sys.stdout, io.TextIOWrapper):  # users' names must print in any locale
        sys.stdout.reconfigure(errors="backslashreplace")
    try:
        try:
            app(prog_name="skewd")
        finally:
            sys.stdout.flush()
    except InputError as error:
        _fail(str(error))
    except OSError as error:
        # What is still buffered would fail once more as Python exits, and change the exit code.
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        if isinstance(error, BrokenPipeError):
            sys.exit(PIPE_CLOSED)
        _fail(f"{error.filename or 'cannot write the output'}: {error.strerror or error}")
    except SystemExit as stop:
        # Typer and Rich answer `| head` with 1, which is how `compare` says "different".
        if isinstance(stop.__context__, BrokenPipeError):
            sys.exit(PIPE_CLOSED)
        raise


def _fail(message: str) -> None:
    with suppress(OSError):
        print(f"error: {message}", file=sys.stderr)
    sys.exit(2)
