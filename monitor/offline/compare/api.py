"""`monitor.compare`: two tables by their distributions or row by row, and the verdict."""

from collections.abc import Collection, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from typing import Unpack

from monitor.offline.compare import findings
from monitor.offline.compare.hashes import narrowing
from monitor.offline.compare.mismatches import row_by_row
from monitor.offline.compare.pairs import pair
from monitor.offline.compare.report import Column, Comparison, Finding, HeldOut, Rows, Verdict
from monitor.offline.compare.scan import count_pairs, scan
from monitor.offline.compare.sides import CompareOptions, Side, open_sides
from monitor.psi import THRESHOLD
from monitor.tables.options import USUAL, ReadKeywords, ReadOptions
from monitor.tables.source import Source

_ONE_SIDE = "on one side only"
_MOST_KEYS_TRIED = 3


def compare(
    a: Source,
    b: Source,
    *,
    key: Collection[str] = (),
    rtol: float | None = None,
    atol: float | None = None,
    exact: bool = False,
    include: Collection[str] = (),
    exclude: Collection[str] = (),
    categorical: Collection[str] = (),
    numeric: Collection[str] = (),
    embedding: Collection[str] = (),
    text: Collection[str] = (),
    list: Collection[str] = (),
    threshold: float = THRESHOLD,
    auc_threshold: float = 0.6,
    min_rows: int = 100,
    read: ReadOptions = USUAL,
    **reading: Unpack[ReadKeywords],
) -> Comparison:
    """Say whether two tables hold the same kind of rows, or with a `key` the same rows.

    Each is a pandas, Polars or Arrow table, or a path, a folder or a glob. The options are those
    of `skewd compare`, and a list of columns may also be one comma-separated string.

    >>> a = {"id": [1, 2, 3], "price": [1.5, 2.0, 4.25]}
    >>> b = {"id": [3, 2, 1], "price": [425, 200, 150]}
    >>> compare(a, b, key="id").columns["price"].mismatch.finding
    'B is 100 times A'
    """
    return compare_tables(a, b, CompareOptions.among(locals() | {"read": read.updated(**reading)}))


def compare_tables(a: Source, b: Source, options: CompareOptions) -> Comparison:
    sides = open_sides(a, b, options)
    options.check_names([name for side in sides for name in side.table.schema.names])
    return compare_sides(*sides, options)


def compare_sides(a: Side, b: Side, options: CompareOptions) -> Comparison:
    shared = sorted({*a.columns} & {*b.columns})
    found = (_by_key if options.key else _by_distribution)(a, b, shared, options)
    if lines := found.differences:
        more = f" (and {len(lines) - 1} more)" if lines[1:] else ""
        return replace(found, verdict="different", summary=lines[0] + more)
    return found


def _by_key(a: Side, b: Side, shared: Sequence[str], options: CompareOptions) -> Comparison:
    pairing = pair(a, b, [*options.key], shared)
    compared = row_by_row(a, b, shared, pairing, options)
    (of_a, of_b), keys = compared.profiles, compared.keys
    unscored = dict.fromkeys({*of_a} ^ {*of_b}, _ONE_SIDE) | dict.fromkeys(options.key, "the key")
    columns = {
        name: Column(
            of_a.get(name), of_b.get(name), unscored.get(name), compared.mismatches.get(name)
        )
        for name in (*of_a, *of_b)
    }
    rows = _rows(a, b, pairing.paired_rows - keys.differing)
    found = [
        *findings.of_keys(keys, columns, rows, options.exact),
        *findings.of_schemas(a.table, b.table, columns, options),
    ]
    too_few = keys.matched < options.min_rows
    verdict: Verdict = "inconclusive" if too_few or not compared.mismatches else "same"
    summary = f"all {keys.matched:,} matched rows agree in {_columns(len(compared.mismatches))}"
    if too_few:
        summary = f"{keys.matched:,} matched rows are too few: --min-rows is {options.min_rows:,}"
    elif not compared.mismatches:
        summary = "no column but the key is left to compare: check --include and --exclude"
    names = a.table.name, b.table.name
    return Comparison(
        *names, verdict, summary, rows, tuple(found), columns, too_few_rows=too_few, keys=keys
    )


def _by_distribution(
    a: Side, b: Side, shared: Sequence[str], options: CompareOptions
) -> Comparison:
    from monitor.offline.compare.scores import scores_of  # the engine takes a while to load

    narrowed = narrowing(a.table.schema, b.table.schema, shared)
    with ThreadPoolExecutor(2) as threads:  # Arrow and NumPy let go of the interpreter
        of_a, of_b = threads.map(lambda side: scan(side, shared, narrowed), (a, b))
    rows = _rows(a, b, count_pairs(of_a.hashes, of_b.hashes))
    too_few, samples = min(rows.a, rows.b) < options.min_rows, (of_a.sample, of_b.sample)
    scored = scores_of(a.table, b.table, samples, options) if shared and not too_few else None
    baseline, scores = scored or (None, None)

    reason = "too few rows" if too_few else "no feature"
    unscored = baseline.left_out if baseline else dict.fromkeys(shared, reason)
    unscored = unscored | dict.fromkeys({*a.columns} ^ {*b.columns}, _ONE_SIDE)
    columns = {
        name: Column(of_a.profiles.get(name), of_b.profiles.get(name), unscored.get(name))
        for name in (*a.columns, *b.columns)
    }
    for own in baseline.schema.derived if baseline else ():  # the bounds of a text would quote it
        in_a, in_b = (replace(of.profiles[own.name], min=None, max=None) for of in (of_a, of_b))
        columns[own.name] = Column(in_a, in_b, None)
    found = [*findings.of_schemas(a.table, b.table, columns, options)]
    for name in (name for name in shared if name in unscored):
        found += findings.of_unscored(name, columns[name], *samples, rows)
    if options.exact and not rows.identical:
        counts = f"{rows.only_in_a:,} only in A and {rows.only_in_b:,} only in B"
        found.append(Finding("rows", None, f"rows differ: {counts}"))
    trees = scores.classifier if scores and isinstance(scores.classifier, HeldOut) else None
    comparison = Comparison(
        *(a.table.name, b.table.name, "inconclusive", "", rows, tuple(found), columns),
        *(scores, trees, baseline.checksum if baseline else None, too_few),
    )
    verdict, summary = _verdict(comparison, rows, options)
    comparison = replace(comparison, verdict=verdict, summary=summary)
    if rows.identical or too_few:
        return comparison
    return _with_hint(comparison, a, b, findings.key_candidates(*samples), options)


def _verdict(comparison: Comparison, rows: Rows, options: CompareOptions) -> tuple[Verdict, str]:
    """Unless something makes the tables different."""
    if not comparison.columns:
        return "inconclusive", "no column is left to compare: check --include and --exclude"
    if comparison.too_few_rows:
        alike = "identical, but " if rows.identical and rows.a else ""
        return "inconclusive", (
            f"{alike}{min(rows.a, rows.b):,} rows are too few: --min-rows is {options.min_rows:,}"
        )
    if rows.identical:
        return "same", f"both hold exactly the same rows, in {_columns(len(comparison.columns))}"
    if not comparison.scores:
        return "inconclusive", "the rows differ, and no column is a feature: see --include or --key"
    trees = comparison.adversarial
    if trees is None:
        return "inconclusive", "there are too few distinct rows to train and test trees on"
    if trees.interval[1] >= trees.threshold:
        return "inconclusive", (
            f"no feature is skewed, but the AUC may be as high as {trees.interval[1]:.2f}, "
            f"and its threshold is {trees.threshold:g}"
        )
    if trees.interval[1] <= 1 - trees.threshold:
        return "inconclusive", "the trees do worse than chance: rows may be near copies; see --key"
    count = sum(column.unscored is None for column in comparison.columns.values())
    scored = f" ({count:,} of {_columns(len(comparison.columns))} scored)"
    if most := next(iter(trees.importance), None):
        return "same", f"they differ under every threshold, most in {most}{scored}"
    return "same", f"no feature is skewed, and the trees cannot tell the rows apart{scored}"


def _with_hint(
    comparison: Comparison, a: Side, b: Side, candidates: Sequence[str], options: CompareOptions
) -> Comparison:
    """Tables that share their ids are not the same while rows with one id disagree."""
    shared = sorted({*a.columns} & {*b.columns})
    for name in candidates[:_MOST_KEYS_TRIED]:
        pairing = pair(a, b, [name], [name])
        keys = pairing.keys
        if keys.overlap < 0.5 or keys.repeated > keys.matched / 10:
            continue
        hint = (
            f"{keys.matched:,} values of {name} are on both sides: --key {name} compares those rows"
        )
        found = replace(
            comparison, findings=(*comparison.findings, Finding("hint", name, hint, False))
        )
        if found.verdict != "same" or found.differences:
            return found
        differing = row_by_row(a, b, shared, pairing, options).keys.differing
        summary = (
            f"the distributions agree, but {differing:,} rows with the same {name} do not: "
            f"use --key {name}, or --exclude {name} if it only numbers the rows"
        )
        return replace(found, verdict="inconclusive", summary=summary) if differing else found
    return comparison


def _rows(a: Side, b: Side, paired: int) -> Rows:
    return Rows(a.table.rows, b.table.rows, a.table.rows - paired, b.table.rows - paired)


def _columns(count: int) -> str:
    return f"{count:,} column{'s' * (count != 1)}"
