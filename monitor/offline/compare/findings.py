"""Differences that no distribution shows."""

import math
from collections.abc import Iterator, Mapping

from monitor.offline.compare.options import CompareOptions
from monitor.offline.compare.report import Column, Finding, Profile, Rows
from monitor.offline.compare.sides import stored_kind
from monitor.tables.table import Table

NULL_SHIFT = 0.05  # of the rows, in a column that is no feature
_DEVIATIONS = 4


def findings_of(
    a: Table, b: Table, columns: Mapping[str, Column], rows: Rows, options: CompareOptions
) -> Iterator[Finding]:
    for name, column in columns.items():
        if column.b is None:
            yield Finding("missing", name, f"{name} is missing from B")
        elif column.a is None:
            yield Finding("added", name, f"{name} is only in B")
        else:
            if column.a.nulls < rows.a and column.b.nulls < rows.b:  # or it has no type to speak of
                other_kind = stored_kind(a, name) != stored_kind(b, name)
                declared = name not in a.inferred | b.inferred
                if other_kind or (declared and column.a.type != column.b.type):
                    message = f"{name} is {column.a.type} in A and {column.b.type} in B"
                    settled = name in (*options.numeric, *options.categorical)
                    yield Finding("retyped", name, message, other_kind and not settled)
            if column.unscored and _nulls_differ(column.a, column.b, rows):
                shares = (
                    f"{column.a.nulls / rows.a:.1%} of A and {column.b.nulls / rows.b:.1%} of B"
                )
                yield Finding("nulls", name, f"{name} is null in {shares}")
    if options.exact and not rows.identical:
        counts = f"{rows.only_in_a:,} only in A and {rows.only_in_b:,} only in B"
        yield Finding("rows", None, f"rows differ: {counts}")


def _nulls_differ(a: Profile, b: Profile, rows: Rows) -> bool:
    if not (rows.a and rows.b):
        return False
    pooled = (a.nulls + b.nulls) / (rows.a + rows.b)
    noise = math.sqrt(pooled * (1 - pooled) * (1 / rows.a + 1 / rows.b))
    return abs(a.nulls / rows.a - b.nulls / rows.b) >= max(NULL_SHIFT, _DEVIATIONS * noise)
