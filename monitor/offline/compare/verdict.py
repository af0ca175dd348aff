"""From everything that was found to one word and one sentence."""

from dataclasses import replace

from monitor.offline.compare.options import CompareOptions
from monitor.offline.compare.report import Comparison, Rows, Verdict


def with_verdict(comparison: Comparison, rows: Rows, options: CompareOptions) -> Comparison:
    verdict, summary = _decide(comparison, rows, options)
    return replace(comparison, verdict=verdict, summary=summary)


def differences(comparison: Comparison) -> list[str]:
    """A line for each thing that makes the tables different."""
    lines = [finding.message for finding in comparison.findings if finding.decisive]
    if comparison.scores:
        lines += comparison.scores.findings
    return lines


def _decide(comparison: Comparison, rows: Rows, options: CompareOptions) -> tuple[Verdict, str]:
    if lines := differences(comparison):
        return "different", lines[0] + (f" (and {len(lines) - 1} more)" if lines[1:] else "")
    if not comparison.columns:
        return "inconclusive", "no column is left to compare: check --include and --exclude"
    if comparison.too_few_rows:
        alike = "identical, but " if rows.identical and rows.a else ""
        return "inconclusive", (
            f"{alike}{min(rows.a, rows.b):,} rows are too few: --min-rows is {options.min_rows:,}"
        )
    if rows.identical:
        return "same", "both hold exactly the same rows"
    if not comparison.scores:
        return (
            "inconclusive",
            "the rows differ, and no column is a feature: name some with --include",
        )
    trees = comparison.adversarial
    if trees is None:
        return "inconclusive", "there are too few distinct rows to train and test trees on"
    if trees.interval[1] >= trees.threshold:
        return "inconclusive", (
            f"no feature is skewed, but the AUC may be as high as {trees.interval[1]:.2f}, "
            f"and its threshold is {trees.threshold:g}"
        )
    if trees.interval[1] <= 1 - trees.threshold:
        return (
            "inconclusive",
            "the trees do worse than chance: rows may be near copies; try --exact",
        )
    if trees.importance:
        return (
            "same",
            f"they differ under every threshold, most in {next(iter(trees.importance))}",
        )
    return "same", "no feature is skewed, and the trees cannot tell the rows apart"
