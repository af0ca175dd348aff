"""A baseline's summary as text for people."""

from collections import Counter, defaultdict
from collections.abc import Iterator, Mapping
from typing import Any

from rich.console import Console
from rich.table import Table

from monitor.export.terminal import new_table, plain

_BAR_WIDTH = 24
_NAMES_SHOWN = 30


def print_overview(console: Console, path: object, held: Mapping[str, Any]) -> None:
    console.print(plain(f"Baseline {held['checksum']} in {path}", "bold"), soft_wrap=True)
    for heading, text in _overview(held):
        style = "yellow" if heading == "note" else ""
        console.print(plain(f"  {heading:<11} ", "dim") + plain(text, style), soft_wrap=True)


def _overview(held: Mapping[str, Any]) -> Iterator[tuple[str, str]]:
    rows = f"{held['rows']:,}"
    if held["effective_rows"] != held["rows"]:
        rows += f", worth {held['effective_rows']:,} of equal weight"
    yield "rows", f"{rows}; {held['reference_rows']:,} kept, coded, for the classifier"
    kinds = Counter(feature["kind"] for feature in held["features"].values())
    yield "features", ", ".join(f"{count:,} {kind}" for kind, count in kinds.items())
    yield "", _some(list(held["features"]))
    if held["prediction"]:
        yield "prediction", held["prediction"]
    if segments := held["segments"]:
        shares = ", ".join(f"{name} {share:.0%}" for name, share in segments["shares"].items())
        yield "segments", f"by {segments['feature']}: {shares}"
    if time := held["time"]:
        span = f"{time['start']} to {time['end']} in slots of {time['slot']}"
        yield "time", f"{time['column']}, {span}; hours of the day in {time['timezone']}"
    else:
        yield (
            "time",
            "no time column, so windows are not compared with the same hours of the day and "
            "thresholds are not calibrated: daily cycles may read as skew. Name one with "
            "`skewd baseline --time-column`.",
        )
    by_reason = defaultdict(list)
    for name, reason in held["left_out"].items():
        by_reason[reason].append(name)
    for reason, names in by_reason.items():
        yield "left out", f"{_some(names)} ({reason})"
    for note in held["notes"]:
        yield "note", note


def _some(names: list[str]) -> str:
    more = f" and {len(names) - _NAMES_SHOWN:,} more" if len(names) > _NAMES_SHOWN else ""
    return ", ".join(names[:_NAMES_SHOWN]) + more


def print_details(console: Console, held: Mapping[str, Any]) -> None:
    """The thresholds for each size of window, and then each feature's bins."""
    windows = held["calibration"]
    console.print()
    for size, learned in windows.items():
        console.print(plain(f"  {size:<11} ", "dim") + plain(learned["note"]), soft_wrap=True)
    table = new_table(["feature", "kind"], ["missing", *(f"PSI limit {size}" for size in windows)])
    for name, feature in held["features"].items():
        limits = (f"{learned['thresholds'][name]:.2f}" for learned in windows.values())
        table.add_row(plain(name), feature["kind"], _percent(feature["missing_ratio"]), *limits)
    console.print()
    console.print(table)
    for name, feature in held["features"].items():
        console.print()
        console.print(_bin_table(name, feature))


def _bin_table(name: str, feature: Mapping[str, Any]) -> Table:
    table = new_table([name], ["expected"], [""])
    tallest = max(feature["expected"])
    for label, share in zip(feature["bins"], feature["expected"], strict=True):
        bar = plain("━" * round(_BAR_WIDTH * share / tallest), "cyan")
        table.add_row(plain(label), _percent(share), bar)
    return table


def _percent(share: float) -> str:
    return "0" if not share else "<0.1%" if share < 0.001 else f"{share:.1%}"
