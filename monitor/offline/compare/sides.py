"""Opening both tables alike."""

from dataclasses import dataclass, replace

import pyarrow as pa

from monitor.errors import InputError
from monitor.offline.compare.options import COLUMN_OPTIONS, CompareOptions
from monitor.tables.columns import kind_of
from monitor.tables.source import Source, open_table, typedness
from monitor.tables.table import Table, listed
from monitor.tables.typed import FRAME_NAME as NAME


@dataclass(frozen=True, eq=False)
class Side:
    table: Table
    columns: list[str]  # those to compare


def open_sides(a: Source, b: Source, options: CompareOptions) -> tuple[Side, Side]:
    read = replace(
        options.read, numeric=frozenset(options.numeric), categorical=frozenset(options.categorical)
    )
    if typedness(a) >= typedness(b):
        tables = [first := open_table(a, read), open_table(b, read, first)]
    else:
        tables = [first := open_table(b, read), open_table(a, read, first)][::-1]
    sides = []
    for table, letter in zip(tables, "AB", strict=True):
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


def stored_kind(table: Table, name: str) -> str:
    type_ = table.schema.field(name).type
    return kind_of(type_.value_type if pa.types.is_dictionary(type_) else type_)
