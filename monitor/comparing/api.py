"""`monitor.compare`."""

from dataclasses import replace
from typing import Any

from monitor.comparing.options import CompareOptions
from monitor.comparing.report import Column, Comparison, Finding
from monitor.comparing.scan import count_rows, scan
from monitor.comparing.scores import fit_bins, score
from monitor.comparing.sides import Side, check_names, column_findings, open_sides
from monitor.comparing.trees import held_out
from monitor.comparing.verdict import with_verdict
from monitor.errors import InputError
from monitor.features.schema import Schema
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
    shared = sorted({*a.columns} & {*b.columns})
    too_few_rows = min(a.table.rows, b.table.rows) < options.min_rows
    baseline, left_out = None, dict.fromkeys(shared, "too few rows")
    if shared and not too_few_rows:
        try:
            baseline = fit_bins(a.table, shared, options)
            left_out = baseline.left_out
        except InputError:  # it has only identifiers and times; a damaged file fails again below
            if {*options.include, *options.numeric, *options.categorical} & {*shared}:
                raise
            left_out = dict.fromkeys(shared, "no feature")
    left_out = left_out | dict.fromkeys({*a.columns} ^ {*b.columns}, "on one side only")
    schema = baseline.schema if baseline else Schema((), ())
    of_a, of_b = (scan(side.table, side.columns, shared, schema) for side in (a, b))

    rows = count_rows(of_a.hashes, of_b.hashes)
    columns = {
        name: Column(of_a.profiles.get(name), of_b.profiles.get(name), left_out.get(name))
        for name in (*a.columns, *b.columns)
    }
    findings = tuple(column_findings(a.table, b.table, columns, rows, options))
    if options.exact and not rows.identical:
        message = (
            f"{rows.only_in_a:,} of A's rows are not in B, and {rows.only_in_b:,} of B's not in A"
        )
        findings += (Finding("rows", None, message),)
    comparison = Comparison(
        a.table.name,
        b.table.name,
        "inconclusive",
        "",
        rows,
        findings,
        columns,
        too_few_rows=too_few_rows,
    )
    if baseline:
        comparison = replace(
            comparison,
            scores=score(baseline, of_a.counts, of_b.counts, rows.b, options),
            adversarial=held_out(of_a.sample, of_b.sample, schema, options.auc_threshold),
            baseline=baseline.checksum,
        )
    return with_verdict(comparison, rows, options)
