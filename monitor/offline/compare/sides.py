"""What a user can say about a comparison, and both tables opened alike."""

import math
from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass, fields, replace
from typing import Any, Self

import pyarrow as pa
import pyarrow.compute as pc

from monitor.errors import InputError
from monitor.tables.columns import kind_of, plain
from monitor.tables.inference import without
from monitor.tables.options import ReadOptions, column_names
from monitor.tables.parts import spelled_uuids
from monitor.tables.source import Source, open_table, typedness
from monitor.tables.table import Table, listed
from monitor.tables.typed import FRAME_NAME

_ROLES = ("categorical", "numeric", "embedding", "text", "list")
_COLUMN_OPTIONS = ("key", "include", "exclude", *_ROLES)

Change = Callable[[pa.Array], pa.Array]


@dataclass
class CompareOptions:
    """As `compare` describes them."""

    key: Collection[str]
    rtol: float | None
    atol: float | None
    exact: bool
    include: Collection[str]
    exclude: Collection[str]
    categorical: Collection[str]
    numeric: Collection[str]
    embedding: Collection[str]
    text: Collection[str]
    list: Collection[str]
    threshold: float
    auc_threshold: float
    min_rows: int
    read: ReadOptions

    @classmethod
    def among(cls, arguments: Mapping[str, Any]) -> Self:
        """From the arguments of a function that takes every option, under the same name."""
        return cls(**{option.name: arguments[option.name] for option in fields(cls)})

    def __post_init__(self) -> None:
        for option in _COLUMN_OPTIONS:
            setattr(self, option, tuple(dict.fromkeys(column_names(getattr(self, option)))))
        for one, other in ("numeric", "categorical"), ("key", "exclude"):
            if both := sorted({*getattr(self, one)} & {*getattr(self, other)}):
                raise InputError(f"{both[0]!r} is in both --{one} and --{other}: choose one")
        for option, tolerance in ("rtol", self.rtol), ("atol", self.atol):
            if tolerance is not None and not self.key:
                raise InputError(f"--{option} is for rows that are paired: name their --key")
            if not 0 <= (tolerance or 0) < math.inf:
                raise InputError(f"--{option} takes a number of 0 or more, not {tolerance}")
        if not 0 < self.threshold < math.inf:
            raise InputError(f"--threshold takes a PSI above 0, not {self.threshold}")
        if not 0.5 < self.auc_threshold <= 1:
            raise InputError(f"--auc-threshold lies between 0.5 and 1, not {self.auc_threshold}")
        if self.min_rows < 1:
            raise InputError(f"--min-rows takes 1 or more, not {self.min_rows}")

    def check_names(self, known: Sequence[str]) -> None:
        for option in _COLUMN_OPTIONS:
            if unknown := [name for name in getattr(self, option) if name not in known]:
                raise InputError(
                    f"--{option} names {listed(unknown)}, which neither side has: "
                    f"the columns are {listed([*dict.fromkeys(known)])}"
                )


@dataclass(frozen=True, eq=False)
class Side:
    table: Table
    columns: list[str]  # those to compare


def open_sides(a: Source, b: Source, options: CompareOptions) -> tuple[Side, Side]:
    """The side that knows less of its own types takes the other's word for them."""
    read = replace(
        options.read,
        numeric=frozenset(options.numeric),
        categorical=frozenset(options.categorical),
        exact=options.exact or bool(options.key),
    )
    order = 1 if typedness(a) >= typedness(b) else -1
    first, second = (a, b)[::order]
    leading = open_table(first, read)
    following = open_table(second, read, like=leading)
    # Most CSV writers have one way to write both empty text and null.
    texts = {name for name in leading.schema.names if stored_kind(leading, name) == "text"}
    texts = {name for name in texts & following.inferred if stored_kind(following, name) == "text"}
    lost = {n: _with_null_for_empty for n in texts if len(following.holds(n, ["", None])) < 2}

    tables, sides = (leading, following)[::order], []
    for table, other, letter in zip(tables, tables[::-1], "AB", strict=True):
        table = changed(table, lost | dict.fromkeys(_bare_uuids(table, other), spelled_uuids))
        if table.name == FRAME_NAME:
            table = replace(table, name=f"table {letter}")
        table.require(
            options.key, f"Both sides need the --key, and it has {listed(table.schema.names)}"
        )
        wanted = {*(options.include or table.schema.names), *options.key} - {*options.exclude}
        sides.append(Side(table, [name for name in table.schema.names if name in wanted]))
        table.check(sides[-1].columns)
    return sides[0], sides[1]


def stored_kind(table: Table, name: str) -> str:
    type_ = table.schema.field(name).type
    if pa.types.is_duration(type_):
        return "duration"
    return kind_of(type_.value_type if pa.types.is_dictionary(type_) else type_)


def changed(table: Table, changes: Mapping[str, Change]) -> Table:
    """With these columns passed through a function each."""

    def read(names: Sequence[str]) -> Iterator[pa.RecordBatch]:
        return (changed_rows(batch, changes) for batch in table.read(names))

    empty = pa.RecordBatch.from_pylist([], table.schema)
    return replace(table, schema=changed_rows(empty, changes).schema, read=read)


def changed_rows(rows: pa.RecordBatch, changes: Mapping[str, Change]) -> pa.RecordBatch:
    for place, name in enumerate(rows.schema.names if changes else ()):
        if name in changes:
            rows = rows.set_column(place, name, changes[name](rows[name]))
    return rows


def _bare_uuids(table: Table, other: Table) -> Iterator[str]:
    """Columns of 16 bytes that are text on the other side. Polars and Spark have no UUID type."""
    for name in {*table.schema.names} & {*other.schema.names}:
        if table.schema.field(name).type == pa.binary() and stored_kind(other, name) == "text":
            lengths = (pc.binary_length(batch[name]) for batch in table.read([name]))
            if not any(pc.not_equal(own, 16).true_count for own in lengths):
                yield name


def _with_null_for_empty(text: pa.Array) -> pa.Array:
    return without([""], plain(text))
