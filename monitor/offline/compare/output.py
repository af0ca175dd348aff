"""Comparisons as tables for people, on a terminal or on a page."""

from collections.abc import Mapping

from monitor.export.page import Compared, Grid
from monitor.export.terminal import feature_table, new_table, plain, stdout
from monitor.offline.compare.report import Bound, Column, Comparison, HeldOut
from monitor.offline.compare.verdict import differences

_STYLES = {"same": "bold green", "different": "bold red", "inconclusive": "bold yellow"}
_COLUMN_HEADER = ("column", "side", "type"), ("nulls", "min", "max"), ("not scored",)
_MOST_IMPORTANCES = 10


def print_comparison(comparison: Comparison) -> None:
    """The verdict comes last, where a long report leaves it in view."""
    console = stdout()
    table = new_table(*_COLUMN_HEADER)
    for row in _column_rows(comparison.columns):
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


def for_page(comparison: Comparison) -> Compared:
    header = [name for group in _COLUMN_HEADER for name in group]
    rows = _column_rows(comparison.columns)
    return Compared(
        comparison.a or "",
        comparison.b or "",
        comparison.verdict,
        comparison.summary,
        comparison.scores,
        [*_all_findings(comparison), *_facts(comparison)[:2]],
        [Grid("Columns", header, rows)] if rows else [],
    )


def _all_findings(comparison: Comparison) -> list[str]:
    remarks = [finding.message for finding in comparison.findings if not finding.decisive]
    return differences(comparison) + remarks


def _facts(comparison: Comparison) -> list[str]:
    lines = []
    if rows := comparison.rows:
        lines.append(
            f"Rows: {rows.a:,} in A and {rows.b:,} in B, of which {rows.a - rows.only_in_a:,} "
            "are in both"
        )
    return lines + (_tree_facts(comparison.adversarial) if comparison.adversarial else [])


def _tree_facts(trees: HeldOut) -> list[str]:
    low, high = trees.interval
    lines = [f"AUC: {trees.auc:.3f} (90%: {low:.3f} to {high:.3f}), threshold {trees.threshold:g}"]
    if leaders := list(trees.importance.items())[:_MOST_IMPORTANCES]:
        lines.append("Importance: " + ", ".join(f"{name} {share:.0%}" for name, share in leaders))
    return lines


def _column_rows(columns: Mapping[str, Column]) -> list[list[str]]:
    """One row for a column where both sides agree, and else one for each side."""
    rows = []
    for name, column in columns.items():
        sides = {"both": column.a} if column.a == column.b else {"A": column.a, "B": column.b}
        label, reason = name, column.unscored or ""
        for side, p in sides.items():
            facts = (
                [p.type, f"{p.nulls:,}", _shown(p.min), _shown(p.max)]
                if p
                else ["absent", "", "", ""]
            )
            rows.append([label, side, *facts, reason])
            label = reason = ""
    return rows


def _shown(bound: Bound) -> str:
    return "" if bound is None else f"{bound:.15g}" if isinstance(bound, float) else str(bound)
