"""Reports as tables for people. Users' text is never read as markup or as terminal codes."""

from collections import Counter
from collections.abc import Iterable, Sequence

from rich import box
from rich.cells import cell_len, set_cell_size
from rich.console import Console
from rich.table import Table
from rich.text import Text

from monitor.drift.report import FeatureScore, WindowReport, ranked
from monitor.durations import format_instant
from monitor.export.printable import printable

_STYLES = {"ok": "green", "skewed": "bold red"}
_WHEN, _STATUS, _SCORES = "{:<19}  {:<12}  {:>9}  ", "{:<7}", "  {:>13}  {:>11}  {}"


def plain(text: str, style: str = "") -> Text:
    return Text(printable(text), style)


def band(psi: float) -> str:
    return "stable" if psi < 0.1 else "moderate" if psi <= 0.25 else "significant"


def stdout() -> Console:
    """A pipe or a file has no edge to wrap at."""
    console = Console(highlight=False)
    return console if console.is_terminal else Console(highlight=False, width=10_000)


def print_timeline(results: Iterable[WindowReport]) -> None:
    """A line for each window as it comes, and then the totals."""
    console = stdout()
    verdicts: Counter[str] = Counter()
    flags: Counter[str] = Counter()
    for number, window in enumerate(results, 1):
        if number == 1:
            when = "number" if window.end_ms is None else "end (UTC)"
            header = (_WHEN + _STATUS + _SCORES).format(
                when, "window", "events", "status", "PSI / limit", "AUC / limit", "finding"
            )
            console.print(f"Against baseline {window.baseline}\n")
            console.print(header, style="bold", soft_wrap=True)
        verdicts[window.status] += 1
        flags.update(feature.name for feature in window.features if feature.skewed)
        for segment in window.segments:
            flags.update(f"{f.name} in {segment.name}" for f in segment.features if f.skewed)
        if window.classifier and window.classifier.skewed:
            flags["(classifier)"] += 1
        console.print(_timeline_row(number, window), soft_wrap=True)
    console.print(_totals(verdicts, flags), soft_wrap=True)


def _timeline_row(number: int, window: WindowReport) -> Text:
    adversary = window.classifier
    when = number if window.end_ms is None else _instant(window.end_ms)
    row = Text(_WHEN.format(when, window.name, f"{window.events:,}"))
    status = window.status
    if not window.features:
        return row.append(status.replace("_", " "), "dim")
    row.append(_STATUS.format(status), _STYLES[status])
    lines = window.findings
    if len(lines) > 1:
        lines[0] += f" (and {len(lines) - 1} more)"
    note = lines[0] if lines else "window still filling" if window.state == "filling" else ""
    worst = ranked(window.features)[0]
    if not note and worst.psi >= worst.threshold:
        note = f"{worst.name}: {worst.reason}"
    psi = f"{worst.psi:.3f} / {worst.threshold:.2f}"
    auc = f"{adversary.auc:.2f} / {adversary.threshold:.2f}" if adversary else "-"
    return row + plain(_SCORES.format(psi, auc, note).rstrip())


def _totals(verdicts: Counter[str], flags: Counter[str]) -> Text:
    if not verdicts:
        return Text("No window holds any event.")
    totals = f"\n{verdicts['skewed']:,} of {verdicts['ok'] + verdicts['skewed']:,} windows skewed"
    if few := verdicts["too_few_events"]:
        totals += f"; {few:,} more had too few events to score (a longer --window holds more)"
    lines = [plain(f"{count:>7,}  {name}") for name, count in flags.most_common(20)]
    return Text("\n").join([Text(totals + ".", "bold"), *lines])


def print_bin_tables(results: Iterable[WindowReport]) -> None:
    """Each window's PSI, feature by feature and bin by bin, as model validators file it."""
    console = stdout()
    for window in results:
        status = window.status
        title = f"{_period(window)}: {window.events:,} events, {status.replace('_', ' ')}"
        console.print(plain(f"{title}. Baseline {window.baseline}.", "bold"), soft_wrap=True)
        for line in window.findings:
            console.print(plain(f"  {line}"), soft_wrap=True)
        for feature in window.features:
            score = (
                f"PSI {feature.psi:.4f} ({band(feature.psi)}), threshold {feature.threshold:.3g}"
            )
            heading = plain(f"{feature.name}: {score}")
            flag = Text(", skewed" if feature.skewed else "", _STYLES["skewed"])
            console.print(Text("\n") + heading + flag, soft_wrap=True)
            console.out(_bin_table(feature))
        console.print()


def _bin_table(feature: FeatureScore) -> str:
    """Plain text: there may be thousands of these, and Rich takes long over each of its tables."""
    events = feature.counts.sum()
    live = feature.counts / events
    terms = feature.terms
    bins = zip(
        map(printable, feature.bins), feature.expected, live, feature.counts, terms, strict=True
    )
    rows = [("bin", "expected", "actual", "events", "PSI")] + [
        (label, f"{expected:.2%}", f"{actual:.2%}", f"{count:,}", f"{term:.4f}")
        for label, expected, actual, count, term in (*bins, ("total", 1, 1, events, feature.psi))
    ]
    width = max(cell_len(label) for label, *_ in rows)
    return "\n".join(
        f"  {set_cell_size(label, width)}" + "".join(f" {figure:>11}" for figure in figures)
        for label, *figures in rows
    )


def feature_table(features: Iterable[FeatureScore]) -> Table:
    """Worst first, with how each skewed feature changed."""
    table = new_table(["feature"], ["PSI", "threshold"], ["finding"])
    for feature in ranked(features):
        style = "red" if feature.skewed else ""
        table.add_row(
            plain(feature.name, style),
            f"{feature.psi:.3f}",
            f"{feature.threshold:.3g}",
            plain(feature.finding, style),
        )
    return table


def new_table(words: Sequence[str], numbers: Sequence[str], notes: Sequence[str] = ()) -> Table:
    """With columns for names, for figures and for remarks, in that order."""
    table = Table(box=box.SIMPLE_HEAD, show_edge=False, pad_edge=False)
    for name in (*words, *numbers, *notes):
        table.add_column(
            plain(name), justify="right" if name in numbers else "left", overflow="fold"
        )
    return table


def _instant(ms: int) -> str:
    return format_instant(ms)[:19].replace("T", " ")


def _period(window: WindowReport) -> str:
    if window.start_ms is None or window.end_ms is None:
        return window.name
    span = f"{_instant(window.start_ms)} to {_instant(window.end_ms)} UTC"
    if window.name != "month":
        return span
    return f"{format_instant((window.start_ms + window.end_ms) // 2)[:7]} ({span})"
