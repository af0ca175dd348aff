"""Comparisons as tables for people: on a terminal, on a page and in a notebook."""

import json
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import NamedTuple

from monitor.export import notebook
from monitor.export.terminal import feature_table, new_table, plain, stdout
from monitor.offline.compare.findings import key_text, percent
from monitor.offline.compare.report import Comparison, HeldOut, Value

_STYLES = {"same": "bold green", "different": "bold red", "inconclusive": "bold yellow"}
_FIGURES = {"nulls", "min", "max", "rows", "share", "null in A", "null in B", "median", "largest"}
_MOST_IMPORTANCES = 10
_PRINTED_EXAMPLES = 3  # of each column


class _Grid(NamedTuple):
    title: str
    header: Sequence[str]
    rows: Sequence[Sequence[str]]


def print_comparison(comparison: Comparison) -> None:
    """The verdict comes last, where a long report leaves it in view."""
    console = stdout()
    for grid in _grids(comparison, _PRINTED_EXAMPLES)[::-1]:
        figures = [i for i, name in enumerate(grid.header) if name in _FIGURES]
        start, end = (figures[0], figures[-1] + 1) if figures else (len(grid.header),) * 2
        table = new_table(grid.header[:start], grid.header[start:end], grid.header[end:])
        for row in grid.rows:
            table.add_row(*map(plain, row))
        console.print(table, "", sep="\n")
    if comparison.scores:
        console.print(feature_table(comparison.scores.features), "", sep="\n")
    lines = [f"A: {comparison.a}", f"B: {comparison.b}", *_facts(comparison)]
    lines += [f"- {line}" for line in _all_findings(comparison)]
    console.print(*map(plain, lines), "", sep="\n", soft_wrap=True)
    verdict = plain(comparison.verdict, _STYLES[comparison.verdict])
    console.print(verdict + plain(f": {comparison.summary}"), soft_wrap=True)


def print_pairs(comparisons: Mapping[str, Comparison]) -> None:
    table = new_table(["table", "verdict"], ["rows in A", "rows in B", "AUC", "top PSI"], ["why"])
    for name, each in comparisons.items():
        top = max(feature.psi for feature in each.scores.features) if each.scores else None
        table.add_row(
            plain(name),
            plain(each.verdict, _STYLES[each.verdict]),
            *((f"{each.rows.a:,}", f"{each.rows.b:,}") if each.rows else ("-", "-")),
            f"{each.adversarial.auc:.2f}" if each.adversarial else "-",
            "-" if top is None else f"{top:.3f}",
            plain(each.summary),
        )
    same = sum(each.verdict == "same" for each in comparisons.values())
    stdout().print(table, "", f"{same:,} of {len(comparisons):,} tables are the same.", sep="\n")


def write_page(path: Path, comparisons: Mapping[str, Comparison]) -> None:
    from monitor.export.page import Compared, Grid, compare_page  # it loads the engine

    views = [
        Compared(
            each.a or "",
            each.b or "",
            each.verdict,
            each.summary,
            each.scores,
            [*_all_findings(each), *_facts(each)[:2]],
            [Grid(*grid) for grid in _grids(each)],
            name,
            {own.column: own.message for own in each.findings if own.decisive and own.column},
        )
        for name, each in comparisons.items()
    ]
    compare_page(path, views)


def for_notebook(comparison: Comparison) -> str:
    lines = [[line] for line in (*_all_findings(comparison), *_facts(comparison))]
    tables = [notebook.html_table(f"{comparison.verdict}: {comparison.summary}", [], lines)]
    if comparison.scores:
        tables.append(notebook.window_html(comparison.scores))
    tables += [notebook.html_table(*grid) for grid in _grids(comparison)]
    return "".join(tables)


def _all_findings(comparison: Comparison) -> list[str]:
    remarks = [finding.message for finding in comparison.findings if not finding.decisive]
    return comparison.differences + remarks


def _facts(comparison: Comparison) -> list[str]:
    lines = []
    if rows := comparison.rows:
        both = rows.a - rows.only_in_a
        lines.append(f"Rows: {rows.a:,} in A and {rows.b:,} in B, of which {both:,} are in both")
    if keys := comparison.keys:
        lines.append(
            f"Keys ({', '.join(keys.columns)}): {keys.matched:,} matched, {keys.only_in_a:,} only "
            f"in A, {keys.only_in_b:,} only in B, {keys.repeated:,} repeated"
        )
    return lines + (_tree_facts(comparison.adversarial) if comparison.adversarial else [])


def _tree_facts(trees: HeldOut) -> list[str]:
    low, high = trees.interval
    lines = [f"AUC: {trees.auc:.3f} (90%: {low:.3f} to {high:.3f}), threshold {trees.threshold:g}"]
    if leaders := list(trees.importance.items())[:_MOST_IMPORTANCES]:
        lines.append("Importance: " + ", ".join(f"{name} {share:.0%}" for name, share in leaders))
    return lines


def _grids(comparison: Comparison, examples: int | None = None) -> list[_Grid]:
    """What matters most comes first."""
    found = [(n, c.mismatch) for n, c in comparison.columns.items() if c.mismatch]
    found = sorted((pair for pair in found if pair[1].rows), key=lambda pair: -pair[1].rows)
    counts = [
        [
            *(
                name,
                f"{own.rows:,}",
                percent(own.ratio),
                f"{own.null_in_a:,}",
                f"{own.null_in_b:,}",
            ),
            *("" if d is None else f"{d:.4g}" for d in (own.median_difference, own.max_difference)),
            own.finding or "",
        ]
        for name, own in found
    ]
    pairs = [
        ["" if i else name, key_text(each.key), _quoted(each.a), _quoted(each.b)]
        for name, own in found
        for i, each in enumerate(own.examples[:examples])
    ]
    sizes = "rows", "share", "null in A", "null in B", "median", "largest"
    profile = "column", "side", "type", "nulls", "min", "max", "not scored"
    grids = [
        _Grid("Rows that differ", ("column", *sizes, "finding"), counts),
        _Grid("Examples", ("column", "key", "A", "B"), pairs),
        _Grid("Columns", profile, _column_rows(comparison)),
    ]
    return [grid for grid in grids if grid.rows]


def _column_rows(comparison: Comparison) -> list[list[str]]:
    """One row for a column where both sides agree, and else one for each side."""
    rows = []
    for name, column in comparison.columns.items():
        sides = {"both": column.a} if column.a == column.b else {"A": column.a, "B": column.b}
        label, reason = name, column.unscored or ""
        for side, p in sides.items():
            facts = p and [p.type, f"{p.nulls:,}", _bound(p.min), _bound(p.max)]
            rows.append([label, side, *(facts or ["absent", "", "", ""]), reason])
            label = reason = ""
    return rows


def _bound(value: Value) -> str:
    return "" if value is None else f"{value:.15g}" if isinstance(value, float) else str(value)


def _quoted(value: Value) -> str:
    """So that a space shows, and null is not the word."""
    return json.dumps(value, ensure_ascii=False)
