"""Results as the tables that a notebook shows. Users' text is never read as HTML or as TeX."""

from collections.abc import Iterable, Sequence
from html import escape

from monitor.drift.report import FeatureScore, WindowReport, ranked
from monitor.durations import format_instant

MOST_ROWS = 60


def html_table(caption: str, header: Sequence[str], rows: Iterable[Sequence[object]]) -> str:
    """Only the first rows of a long one."""
    lines = [_row("td", row) for row in rows]
    if (more := len(lines) - MOST_ROWS) > 0:
        lines[MOST_ROWS:] = [_row("td", [f"and {more:,} more"])]
    return (
        f'<div class="tex2jax_ignore mathjax_ignore"><p><b>{escape(caption)}</b></p>'
        f"<table><thead>{_row('th', header)}</thead><tbody>{''.join(lines)}</tbody></table></div>"
    )


def _row(tag: str, cells: Sequence[object]) -> str:
    own = (f'<{tag} style="text-align: left">{escape(str(cell))}</{tag}>' for cell in cells)
    return f"<tr>{''.join(own)}</tr>"


def verdict(part: WindowReport | FeatureScore) -> str:
    if part.broken:
        return "broken"
    if isinstance(part, FeatureScore):
        return "skewed" if part.skewed else "ok"
    return part.status.replace("_", " ")


def window_html(window: WindowReport) -> str:
    """Worst first."""
    named = [(f.name, f) for f in ranked(window.features)]
    named += [(f"{f.name} in {s.name}", f) for s in window.segments for f in s.features if f.skewed]
    rows = [
        (name, verdict(f), f"{f.psi:.3f}", f"{f.threshold:.3g}", f.finding) for name, f in named
    ]
    if auc := window.classifier:
        status = "broken" if auc.broken else "skewed" if auc.skewed else "ok"
        row = "whole rows", status, f"AUC {auc.auc:.2f}", f"{auc.threshold:.2f}", auc.finding
        rows.insert(0 if auc.skewed else len(rows), row)
    caption = f"{window.events:,} events against {window.reference}: {verdict(window)}"
    return html_table(caption, ("feature", "status", "PSI", "threshold", "finding"), rows)


def windows_html(caption: str, windows: Sequence[WindowReport]) -> str:
    """A row for each window. Of a long replay, those where the verdict changes."""
    numbered = list(enumerate(windows))
    if len(windows) > MOST_ROWS:
        caption += ". These are the ones where the status changes"
        numbered = [(i, w) for i, w in numbered if not i or verdict(w) != verdict(windows[i - 1])]
    rows = (
        (i, _end(window), window.name, f"{window.events:,}", verdict(window), _finding(window))
        for i, window in numbered
    )
    return html_table(caption, ("", "end", "window", "events", "status", "finding"), rows)


def _end(window: WindowReport) -> str:
    return "" if window.end_ms is None else format_instant(window.end_ms)


def _finding(window: WindowReport) -> str:
    first, *rest = window.findings or [""]
    return f"{first} (and {len(rest)} more)" if rest else first
