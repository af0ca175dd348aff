"""The story's days as lines on a terminal."""

from collections.abc import Iterable
from itertools import groupby

from rich.console import Console
from rich.text import Text

from monitor.baseline.model import Baseline
from monitor.demo.player import Day
from monitor.export.diagnosis import findings
from monitor.export.results import verdict

_GAUGE_WIDTH = 8
_HEADER = f"  {'day':<10}  flights  {'PSI nearest its limit':<30}  {'classifier AUC':<14}"


def print_timeline(console: Console, baseline: Baseline, days: Iterable[Day]) -> None:
    console.print("skewd on real flights out of New York, 2013", style="bold")
    console.print(
        f"The baseline holds {baseline.rows:,} flights of January to March, "
        f"with {len(baseline.schema.features)} features.\n"
        "April's go through the daemon as JSON events, in their true order.\n"
        "A full gauge has reached its limit.",
        style="dim",
    )
    flagged: list[str] = []
    for act, its_days in groupby(days, lambda day: day.act):
        console.print(f"\n{act.caption}", style="bold cyan")
        console.print(_HEADER.rstrip(), style="dim")
        for day in its_days:
            console.print(_row(day), soft_wrap=True)
            before, flagged = flagged, findings(day.status.windows[0], day.status.adversary)
            if flagged and not before:
                console.print(Text(f"    └ {flagged[0]}", "bold red"), soft_wrap=True)


def _row(day: Day) -> Text:
    window, adversary = day.status.windows[0], day.status.adversary
    row = Text(f"  {day.date:%a %d %b}  {window.events:>7,}  ")
    if not window.features:
        return row.append(window.state.replace("_", " "), "dim")
    worst = max(window.features, key=lambda f: (f.skewed, f.psi / f.threshold))
    row += _gauge(worst.psi, worst.psi / worst.threshold, worst.skewed)
    row.append(f" {worst.name:<14}   ", "red" if worst.skewed else "dim")
    if adversary:
        lift = (adversary.auc - 0.5) / (adversary.threshold - 0.5)
        row += _gauge(adversary.auc, lift, adversary.skewed)
    else:
        row.append(f"{'learning':<{_GAUGE_WIDTH + 6}}", "dim")
    status = verdict(window, adversary)
    return row.append(f"  {status}", "green" if status == "ok" else "bold red")


def _gauge(score: float, share: float, skewed: bool) -> Text:
    full = _GAUGE_WIDTH if skewed else min(max(round(share * _GAUGE_WIDTH), 0), _GAUGE_WIDTH - 1)
    return Text.assemble(
        ("■" * full, "red" if skewed else "green"),
        ("·" * (_GAUGE_WIDTH - full), "dim"),
        (f" {score:>5.2f}", "red" if skewed else ""),
    )
