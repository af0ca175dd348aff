"""Two folders of tables, paired by name."""

import re
from collections import Counter
from pathlib import Path

from monitor.errors import InputError
from monitor.offline.compare.api import compare_sides
from monitor.offline.compare.report import Comparison, Finding
from monitor.offline.compare.sides import CompareOptions, open_sides
from monitor.tables.files import table_name, tables_in

# How Spark, Arrow, Dask, Hive and DuckDB name the pieces of one table.
_PIECE = re.compile(r"part[-.]\d.*|\d{6}_\d+|data_\d|[0-9a-f-]{32,36}(-\d+)?")


def are_folders_of_tables(a: Path, b: Path) -> bool:
    return all(path.is_dir() for path in (a, b)) and not all("." in _tables(p) for p in (a, b))


def compare_folders(a: Path, b: Path, options: CompareOptions) -> dict[str, Comparison]:
    """By name. One table that cannot be read does not stop the others."""
    in_a, in_b = _tables(a), _tables(b)
    if not in_a and not in_b:
        raise InputError(f"{a} and {b} hold no Parquet, CSV or JSON Lines file: check the paths")
    comparisons, known = {}, []
    for name in sorted(in_a.keys() | in_b.keys()):
        paths = [str(tables[name]) if name in tables else None for tables in (in_a, in_b)]
        if None in paths:
            finding = Finding("unpaired", None, f"only in {'A' if name in in_a else 'B'}")
            comparisons[name] = Comparison(
                paths[0], paths[1], "different", finding.message, findings=(finding,)
            )
            continue
        try:
            sides = open_sides(in_a[name], in_b[name], options)
            known += [column for side in sides for column in side.table.schema.names]
            comparisons[name] = compare_sides(*sides, options)
        except InputError as error:
            finding = Finding("unreadable", None, str(error), decisive=False)
            comparisons[name] = Comparison(
                paths[0], paths[1], "inconclusive", str(error), findings=(finding,)
            )
    if all(comparison.rows for comparison in comparisons.values()):
        options.check_names(known)
    return comparisons


def _tables(folder: Path) -> dict[str, Path]:
    """By name without the ending, so that orders.csv meets orders.parquet and orders/."""
    paths = list(dict.fromkeys(_whole(file.relative_to(folder)) for file in tables_in(folder)))
    names = [path.parent / table_name(path) for path in paths]
    uses = Counter(names)
    return {
        (name if uses[name] == 1 else path).as_posix(): folder / path
        for name, path in zip(names, paths, strict=True)
    }


def _whole(file: Path) -> Path:
    """The folder that a file is a piece or a partition of, or else the file."""
    for depth, folder in enumerate(file.parent.parts):
        if "=" in folder:
            return Path(*file.parts[:depth])
    return file.parent if _PIECE.fullmatch(table_name(file)) else file
