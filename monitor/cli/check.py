"""`skewd check`."""

from itertools import repeat
from pathlib import Path
from typing import Annotated

import typer

from monitor.errors import InputError, Unavailable


def check(
    config: Annotated[
        Path, typer.Option("--config", "-c", metavar="FILE", help="The YAML config.")
    ],
    live: Annotated[
        bool, typer.Option("--live", help="Read recent events, and show how each field maps.")
    ] = False,
    messages: Annotated[
        int, typer.Option(metavar="N", min=1, max=100_000, help="How many to read of each topic.")
    ] = 500,
) -> None:
    """Check a config and its baselines and, with --live, that they fit the real events.

    It joins no group and commits nothing.

    Exit 0: all is well. 1: a problem was found. 2: bad config, or Kafka or the registry is away.
    """
    from monitor.config.load import load_config
    from monitor.export.terminal import stdout
    from monitor.offline.check.live import check_live
    from monitor.offline.check.settings import check_connections, checked_baseline, mismatches
    from monitor.offline.check.text import print_lines, print_model, print_survey

    loaded = load_config(config)
    check_connections(loaded)
    baselines = [checked_baseline(model) for model in loaded.models]
    checks = check_live(loaded, baselines, messages) if live else repeat(None, len(baselines))
    console = stdout()
    total, waiting = 0, []
    try:
        for model, baseline, checked in zip(loaded.models, baselines, checks, strict=True):
            print_model(console, model, baseline)
            problems = mismatches(model, baseline)
            if checked:
                if checked.seen:
                    print_survey(console, checked.seen)
                print_lines(console, checked.notes)
                problems += checked.problems
                waiting += [model.name] * checked.waiting
            print_lines(console, problems, "problem: ", "bold red")
            console.print()
            total += len(problems)
    except Unavailable as error:
        raise InputError(str(error)) from error
    if total:
        print_lines(console, [f"{total} problem{'s' * (total > 1)} found."])
        raise typer.Exit(1)
    ending = "and fits the events." if live else "so far: add --live to try it on real events."
    if waiting:
        ending = f"so far: {', '.join(waiting)} had no events to try it on."
    print_lines(console, [f"{config} is valid {ending}"])
