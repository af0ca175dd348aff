"""What goes wrong with the flights, and how that is shown."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass
from datetime import datetime
from itertools import groupby
from zoneinfo import ZoneInfo

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from rich.console import Console
from rich.text import Text

from monitor.baseline.model import Baseline
from monitor.demo.flights import TIMEZONE
from monitor.drift.report import WindowReport
from monitor.export.status import ModelStatus

KM_PER_MILE = 1.609344
_NEW_YORK = ZoneInfo(TIMEZONE)
_STYLES = {"ok": "green", "skewed": "yellow", "degraded": "bold yellow", "broken": "bold red"}
_GAUGE_WIDTH = 8
_HEADER = (
    f"  {'day':<10}  flights  {'PSI nearest its limit':<30}  {'classifier AUC':<14}  model AUC"
)


def _unchanged(flights: pa.Table) -> pa.Table:
    return flights


def _in_kilometres(flights: pa.Table) -> pa.Table:
    return _with(flights, "distance", pc.round(pc.multiply(flights["distance"], KM_PER_MILE)))


def _badly_joined(flights: pa.Table) -> pa.Table:
    return _with(flights, "air_time", shuffled(flights, len(flights))["air_time"])


def _held_at_the_gate(flights: pa.Table) -> pa.Table:
    held = np.random.default_rng(len(flights)).random(len(flights)) < 0.6
    return _with(flights, "arr_delay", pc.add(flights["arr_delay"], pa.array(45 * held)))


def _with(flights: pa.Table, name: str, column: pa.ChunkedArray) -> pa.Table:
    return flights.set_column(flights.column_names.index(name), name, column)


@dataclass(frozen=True)
class Act:
    caption: str
    days: int
    serve: Callable[[pa.Table], pa.Table]  # the flights as the model is given them
    starts: datetime | None = None  # or else right after the act before


@dataclass(frozen=True)
class Day:
    act: Act
    date: datetime
    status: ModelStatus  # at its end


ORDINARY = Act("Ordinary traffic, with its weekends and its weather.", 7, _unchanged)
KILOMETRES = Act("A deploy sends distance in kilometres, not miles.", 3, _in_kilometres)
MENDED = Act(
    "It is rolled back. The classifier takes a few thousand flights to forget.", 4, _unchanged
)
BAD_JOIN = Act(
    "A bad join gives each flight another's air_time. No histogram changes.", 3, _badly_joined
)
GATES = Act(
    "Planes queue for their gates. No feature moves, but more are late.", 2, _held_at_the_gate
)
SEASON = Act(
    "June brings thunderstorms. They differ from training, and nothing is broken: no page.",
    7,
    _unchanged,
    datetime(2013, 6, 24, tzinfo=_NEW_YORK),
)
ACTS = (ORDINARY, KILOMETRES, MENDED, GATES, BAD_JOIN, SEASON)

TRAINING = datetime(2013, 1, 1, tzinfo=_NEW_YORK), datetime(2013, 4, 1, tzinfo=_NEW_YORK)


def between(flights: pa.Table, start: datetime, end: datetime) -> pa.Table:
    """Of flights in the order of time."""
    times_ms = flights["timestamp"].cast(pa.int64()).to_numpy()
    first, last = times_ms.searchsorted([1000 * start.timestamp(), 1000 * end.timestamp()])
    return flights[first:last]


def shuffled(flights: pa.Table, seed: int) -> pa.Table:
    return flights.take(np.random.default_rng(seed).permutation(len(flights)))


def print_timeline(console: Console, baseline: Baseline, days: Iterable[Day]) -> None:
    console.print("skewd on real flights out of New York, 2013", style="bold")
    console.print(
        f"The baseline holds {baseline.rows:,} flights of January to March, "
        f"with {len(baseline.schema.features)} features.\n"
        "The model says whether a flight will land late, and the outcomes come on a second topic.\n"
        "The next go through the daemon as JSON events, in their true order.\n"
        "A full gauge has reached its limit.",
        style="dim",
    )
    for act, its_days in groupby(days, lambda day: day.act):
        console.print(f"\n{act.caption}", style="bold cyan")
        console.print(_HEADER.rstrip(), style="dim")
        told = "ok"
        for day in its_days:
            console.print(_row(day), soft_wrap=True)
            if (window := day.status.windows[0]).findings and verdict(window) != told:
                told = verdict(window)
                console.print(Text(f"    └ {window.findings[0]}", _STYLES[told]), soft_wrap=True)


def verdict(window: WindowReport) -> str:
    return "broken" if window.broken else window.level or "ok"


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
    measured = (window.quality and window.quality.measured) or {}
    degraded = bool(window.quality and window.quality.degraded)
    row.append(f"  {measured.get('auc', np.nan):>9.2f}", "red" if degraded else "")
    return row.append(f"  {verdict(window)}", _STYLES[verdict(window)])


def _gauge(score: float, share: float, skewed: bool) -> Text:
    full = _GAUGE_WIDTH if skewed else min(max(round(share * _GAUGE_WIDTH), 0), _GAUGE_WIDTH - 1)
    return Text.assemble(
        ("■" * full, "red" if skewed else "green"),
        ("·" * (_GAUGE_WIDTH - full), "dim"),
        (f" {score:>5.2f}", "red" if skewed else ""),
    )
