"""Opening both tables alike, and what their columns alone show."""

import math
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, replace

import pyarrow as pa

from monitor.comparing.options import COLUMN_OPTIONS, CompareOptions
from monitor.comparing.report import Column, Finding, Profile, Rows
from monitor.errors import InputError
from monitor.tables.columns import kind_of
from monitor.tables.frames import NAME
from monitor.tables.source import Source, open_table
from monitor.tables.table import Table, listed

NULL_SHIFT = 0.05  # of the rows, in a column that is no feature
_DEVIATIONS = 4


@dataclass(frozen=True, eq=False)
class Side:
    table: Table
    columns: list[str]  # those to compare


def open_sides(a: Source, b: Source, options: CompareOptions) -> tuple[Side, Side]:
    read = replace(
        options.read, numeric=frozenset(options.numeric), categorical=frozenset(options.categorical)
    )
    tables = [open_table(a, read), open_table(b, read)]
    sides = []
    for source, table, other, letter in zip((a, b), tables, tables[::-1], "AB", strict=True):
        # A CSV file cannot say that 12345 is text, so it takes the other side's word for it.
        verbatim = frozenset(
            field.name
            for field in other.schema
            if field.name in table.inferred - other.inferred
            and _stored_kind(other, field.name) == "text" != _stored_kind(table, field.name)
        )
        if verbatim:
            table = open_table(source, replace(read, verbatim=verbatim))
        if table.name == NAME:
            table = replace(table, name=f"table {letter}")
        wanted = {*(options.include or table.schema.names)} - {*options.exclude}
        sides.append(Side(table, [name for name in table.schema.names if name in wanted]))
        table.check(sides[-1].columns)
    return sides[0], sides[1]


def check_names(options: CompareOptions, known: list[str]) -> None:
    for option in COLUMN_OPTIONS:
        if unknown := [name for name in getattr(options, option) if name not in known]:
            raise InputError(
                f"--{option} names {listed(unknown)}, which neither side has: "
                f"the columns are {listed(list(dict.fromkeys(known)))}"
            )


def column_findings(
    a: Table, b: Table, columns: Mapping[str, Column], rows: Rows, options: CompareOptions
) -> Iterator[Finding]:
    for name, column in columns.items():
        if column.b is None:
            yield Finding("missing", name, f"{name} is missing from B")
        elif column.a is None:
            yield Finding("added", name, f"{name} is only in B")
        else:
            if column.a.nulls < rows.a and column.b.nulls < rows.b:  # or it has no type to speak of
                other_kind = _stored_kind(a, name) != _stored_kind(b, name)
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


def _stored_kind(table: Table, name: str) -> str:
    type_ = table.schema.field(name).type
    return kind_of(type_.value_type if pa.types.is_dictionary(type_) else type_)


def _nulls_differ(a: Profile, b: Profile, rows: Rows) -> bool:
    if not (rows.a and rows.b):
        return False
    pooled = (a.nulls + b.nulls) / (rows.a + rows.b)
    noise = math.sqrt(pooled * (1 - pooled) * (1 / rows.a + 1 / rows.b))
    return abs(a.nulls / rows.a - b.nulls / rows.b) >= max(NULL_SHIFT, _DEVIATIONS * noise)
