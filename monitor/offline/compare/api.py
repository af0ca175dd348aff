"""`monitor.compare`."""

from collections.abc import Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from typing import Any

from monitor.engine import with_classifier
from monitor.features.schema import Schema
from monitor.offline.compare.findings import findings_of
from monitor.offline.compare.options import CompareOptions
from monitor.offline.compare.report import Column, Comparison, HeldOut
from monitor.offline.compare.scan import Scan, count_rows, scan
from monitor.offline.compare.scores import fit_bins, score
from monitor.offline.compare.sides import Side, check_names, open_sides
from monitor.offline.compare.verdict import with_verdict
from monitor.tables.source import Source


def compare(a: Source, b: Source, **options: Any) -> Comparison:
    """Say whether two tables hold the same kind of rows, and where they differ.

    Each is a pandas, Polars or Arrow table, or a path, a folder or a glob. The options are those
    of `skewd compare`, as `CompareOptions` lists them.
    """
    return compare_tables(a, b, CompareOptions(**options))


def compare_tables(a: Source, b: Source, options: CompareOptions) -> Comparison:
    sides = open_sides(a, b, options)
    check_names(options, [name for side in sides for name in side.table.schema.names])
    return compare_sides(*sides, options)


def compare_sides(a: Side, b: Side, options: CompareOptions) -> Comparison:
    """Arrow, NumPy and the trees let go of the interpreter, so a second thread halves the wait."""
    shared = sorted({*a.columns} & {*b.columns})
    too_few_rows = min(a.table.rows, b.table.rows) < options.min_rows
    baseline = scores = trees = None
    with ThreadPoolExecutor(1) as background:
        scans = [background.submit(scan, side.table, side.columns, shared) for side in (a, b)]
        if shared and not too_few_rows:
            baseline = fit_bins(a.table, shared, options)
        if baseline:
            training = background.submit(_trees, scans, baseline.schema, options)
            scores = score(baseline, a.table, b.table, options)
            trees = training.result()
            scores = with_classifier(scores, trees)
    of_a, of_b = (each.result() for each in scans)

    rows = count_rows(of_a.hashes, of_b.hashes)
    unscored = dict.fromkeys({*a.columns} ^ {*b.columns}, "on one side only")
    reason = "too few rows" if too_few_rows else "no feature"
    unscored = (baseline.left_out if baseline else dict.fromkeys(shared, reason)) | unscored
    columns = {
        name: Column(of_a.profiles.get(name), of_b.profiles.get(name), unscored.get(name))
        for name in (*a.columns, *b.columns)
    }
    findings = tuple(findings_of(a.table, b.table, columns, rows, options))
    undecided = Comparison(
        a.table.name,
        b.table.name,
        "inconclusive",
        "",
        rows,
        findings,
        columns,
        scores,
        trees,
        baseline.checksum if baseline else None,
        too_few_rows,
    )
    return with_verdict(undecided, rows, options)


def _trees(
    scans: Sequence[Future[Scan]], schema: Schema, options: CompareOptions
) -> HeldOut | None:
    from monitor.offline.compare.trees import held_out  # scikit-learn takes a second to load

    of_a, of_b = (each.result() for each in scans)
    return held_out(of_a.sample, of_b.sample, schema, options.auc_threshold)
