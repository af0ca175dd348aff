"""Reports as tables for people. Users' text is never read as markup or as terminal codes."""

from collections import Counter
from collections.abc import Iterable, Sequence

from rich import box
from rich.cells import cell_len, set_cell_size
from rich.console import Console
from rich.table import Table
from rich.text import Text

from monitor.drift.report import TRAINING, FeatureScore, QualityReport, WindowReport, ranked
from monitor.durations import format_instant
from monitor.errors import printable
from monitor.export.wording import band, limit, prediction_figures, totals, verdicts, word

_STYLES = {
    "ok": "green",
    "skewed": "yellow",
    "degraded": "red",
    "broken": "red",
    "critical": "bold red",
}
_MOST_TOTALS = 20
_WHEN, _STATUS, _SCORES = "{:<19}  {:<12}  {:>9}  ", "{:<8}", "  {:>14}  {:>12}  {}"


def plain(text: str, style: str = "") -> Text:
    return Text(printable(text), style)


def stdout() -> Console:
    """A pipe or a file has no edge to wrap at."""
    console = Console(highlight=False)
    return console if console.is_terminal else Console(highlight=False, width=10_000)


def print_timeline(results: Iterable[WindowReport]) -> None:
    """A line for each window as it comes, and then the totals."""
    console = stdout()
    windows: Counter[str] = Counter()
    flags: Counter[tuple[bool, str]] = Counter()
    canary = None
    for number, window in enumerate(results, 1):
        if number == 1:
            when = "number" if window.end_ms is None else "end (UTC)"
            header = (_WHEN + _STATUS + _SCORES).format(
                when, "window", "events", "status", "PSI / limit", "AUC / limit", "finding"
            )
            console.print(plain(f"Against {_reference(window)}"), end="\n\n")
            console.print(header, style="bold", soft_wrap=True)
        windows.update(verdicts(window))
        flags.update((finding.broken, finding.what) for finding in window.flagged)
        console.print(_timeline_row(number, window), soft_wrap=True)
        canary = window.canary if window.canary and window.canary.events else canary
    console.print(_totals(windows, flags), soft_wrap=True)
    if canary:  # as it stood while it last had traffic
        verdict = canary.verdict if canary.decided else "is undecided"
        line = f"The canary {verdict}, with {canary.events:,} events: {canary.reason}."
        console.print(plain(line, "bold"), soft_wrap=True)


def _timeline_row(number: int, window: WindowReport) -> Text:
    adversary = window.classifier
    when = number if window.end_ms is None else _instant(window.end_ms)
    row = Text(_WHEN.format(when, window.name, f"{window.events:,}"))
    if not window.features:
        return row.append(window.status.replace("_", " "), "dim")
    level = window.level or window.state
    row.append(_STATUS.format(word(level)), _STYLES.get(level, "dim"))
    worst, lines = ranked(window.features)[0], window.findings
    notes = lines[:1]
    if len(lines) > 1:
        notes[0] += f" (and {len(lines) - 1} more)"
    if not lines and worst.psi >= worst.threshold:
        notes.append(f"{worst.name}: {worst.reason}")
    if quality := window.quality:
        notes += [f"[{figure}]" for figure in _quality_figures(quality)[:1]]
    psi = f"{worst.psi:.3f} / {limit(worst.threshold)}"
    auc = f"{adversary.auc:.2f} / {limit(adversary.threshold)}" if adversary else "-"
    return row + plain(_SCORES.format(psi, auc, " ".join(notes)).rstrip())


def _totals(windows: Counter[str], flags: Counter[tuple[bool, str]]) -> Text:
    if not windows:
        return Text("No window holds any event.")
    worst = sorted(flags.items(), key=lambda flag: (not flag[0][0], -flag[1]))
    lines = [
        plain(f"{count:>7,}  {what}{', broken' if broken else ''}")
        for (broken, what), count in worst[:_MOST_TOTALS]
    ]
    if len(worst) > _MOST_TOTALS:
        lines.append(Text(f"and {len(worst) - _MOST_TOTALS:,} more: see --html or --format csv"))
    return Text("\n").join([Text(f"\n{totals(windows)}", "bold"), *lines])


def print_bin_tables(results: Iterable[WindowReport]) -> None:
    """Each window's PSI, feature by feature and bin by bin, as model validators file it."""
    console = stdout()
    for window in results:
        status = word(window.level or window.state)
        title = f"{_period(window)}: {window.events:,} events, {status}"
        console.print(plain(f"{title}. Baseline {window.baseline}.", "bold"), soft_wrap=True)
        for line in (*window.findings, *_model_lines(window)):
            console.print(plain(f"  {line}"), soft_wrap=True)
        for feature in window.features:
            score = f"PSI {feature.psi:.4f} ({band(feature.psi)})"
            heading = plain(f"{feature.name}: {score}, threshold {limit(feature.threshold)}")
            if feature.impact is not None:
                heading.append(f", impact {feature.impact:.3f}")
            if feature.skewed:
                heading.append(f", {word(feature.level)}", _STYLES[feature.level])
            console.print(Text("\n") + heading, soft_wrap=True)
            console.out(_bin_table(feature))
        console.print()


def _model_lines(window: WindowReport) -> list[str]:
    lines = [f"{name} {figure}" for name, figure in prediction_figures(window).items()]
    if quality := window.quality:
        lines += [*_quality_figures(quality), *quality.notes]
    return lines


def _quality_figures(quality: QualityReport) -> list[str]:
    """Each metric as measured, or else as estimated."""
    how, values = ("", quality.measured) if quality.measured else ("estimated ", quality.estimated)
    usual = quality.baseline or {}
    return [
        f"{how}{metric} {value:.3g}"
        + (f", baseline {usual[metric]:.3g}" if metric in usual else "")
        for metric, value in (values or {}).items()
    ]


def _reference(window: WindowReport) -> str:
    baseline = f"baseline {window.baseline}"
    return baseline if window.reference == TRAINING else f"{window.reference} ({baseline})"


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
            limit(feature.threshold),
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
