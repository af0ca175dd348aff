"""One file's or one frame's rows, and several of them joined into one table."""

import logging
from collections import Counter
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from monitor.errors import InputError
from monitor.tables.table import listed

log = logging.getLogger(__name__)


@dataclass(frozen=True, eq=False)
class Part:
    name: str
    schema: pa.Schema
    read: Callable[[Sequence[str]], Iterator[pa.RecordBatch]]  # may give more columns than asked
    rows: int | None = None  # None where they must be read to be counted
    untyped: frozenset[str] = frozenset()  # columns of text that may stand for something else
    quoted: frozenset[str] = frozenset()  # those in which "1.10" may not be 1.1
    decimal: str | None = "."  # the mark to assume where no value shows it
    by_hand: bool = False  # whether numbers may be spelled for people, and gaps as NA
    stray_spaces: bool = False  # whether spaces around text are no part of it

    def __post_init__(self) -> None:
        if twice := [name for name, count in Counter(self.schema.names).items() if count > 1]:
            raise InputError(
                f"{self.name} has more than one column named {listed(twice)}: rename them "
                "(--column-names does that for a CSV file)"
            )


def flattened(rows: pa.Table) -> pa.Table:
    """Nested fields become columns with dotted names, and each type takes its plainest form."""
    while any(pa.types.is_struct(type_) for type_ in rows.schema.types):
        rows = rows.flatten()
    schema = pa.schema([(field.name, _plainest(field.type)) for field in rows.schema])
    if schema == rows.schema:
        return rows
    return pa.table(list(map(_as_type, rows.columns, schema.types)), schema=schema)


def _as_type(column: pa.ChunkedArray, type_: pa.DataType) -> pa.ChunkedArray:
    if column.type == pa.uuid():
        return pa.chunked_array(map(spelled_uuids, column.chunks), type_)
    if pa.types.is_run_end_encoded(column.type):
        column = pc.run_end_decode(column)
    elif pa.types.is_list_view(column.type) or pa.types.is_large_list_view(column.type):
        return pa.chunked_array([pa.array(column.to_pylist(), type_)])  # Arrow's cast is faulty
    return column.cast(type_)


def spelled_uuids(uuids: pa.Array) -> pa.Array:
    """As text files and events hold them."""
    raw = pa.concat_arrays([uuids.cast(pa.binary(16))]).buffers()[1] or pa.py_buffer(b"")
    digits = np.frombuffer(raw.to_pybytes()[: 16 * len(uuids)].hex().encode(), np.uint8)
    text = np.insert(digits.reshape(-1, 32), [8, 12, 16, 20], ord("-"), axis=1).tobytes()
    nulls = np.asarray(uuids.is_null())
    return pa.array(np.frombuffer(text, "S36"), pa.binary(), mask=nulls).cast(pa.string())


def _plainest(type_: pa.DataType, nested: bool = False) -> pa.DataType:
    if pa.types.is_dictionary(type_):
        return pa.dictionary(pa.int32(), _plainest(type_.value_type))
    if type_ in (pa.string_view(), pa.large_string()) or (type_ == pa.uuid() and not nested):
        return pa.string()
    if type_ in (pa.binary_view(), pa.large_binary()) or pa.types.is_fixed_size_binary(type_):
        return pa.binary()
    if pa.types.is_run_end_encoded(type_):
        return _plainest(type_.value_type)
    if isinstance(type_, pa.ListType | pa.LargeListType | pa.ListViewType | pa.LargeListViewType):
        is_map = pa.types.is_map(type_)
        return type_ if is_map else pa.large_list(_plainest(type_.value_type, nested=True))
    if pa.types.is_struct(type_):
        return pa.struct([(field.name, _plainest(field.type, nested=True)) for field in type_])
    if type_ == pa.bool8():
        return pa.bool_()
    return _plainest(type_.storage_type) if isinstance(type_, pa.BaseExtensionType) else type_


def joined(name: str, parts: Sequence[tuple[Part, Mapping[str, str | None]]]) -> Part:
    """Columns are matched by name. Each part's partition values become columns of its rows."""
    keys = dict.fromkeys(k for part, values in parts for k in values if k not in part.schema.names)
    schema = _common_schema(name, [part for part, _ in parts])
    schema = pa.schema([*schema, *((key, pa.string()) for key in keys if key not in schema.names)])
    types = dict(zip(schema.names, schema.types, strict=True))

    def read(names: Sequence[str]) -> Iterator[pa.RecordBatch]:
        for part, values in parts:
            own = set(part.schema.names)
            for batch in part.read([column for column in names if column in own]):
                columns = {
                    n: batch[n] if n in own else pa.repeat(values.get(n), batch.num_rows)
                    for n in names
                }
                cast = {
                    n: c if c.type == types[n] else c.cast(types[n], safe=False)
                    for n, c in columns.items()
                }
                yield pa.record_batch(cast) if cast else batch.select([])

    counts = [part.rows for part, _ in parts]
    untyped = frozenset(keys).union(*(part.untyped for part, _ in parts))
    return Part(
        name,
        schema,
        read,
        None if None in counts else sum(count or 0 for count in counts),
        frozenset(column for column in untyped if types[column] == pa.string()),
        frozenset(parts[0][0].quoted).intersection(*(part.quoted for part, _ in parts)),
        parts[0][0].decimal,
        parts[0][0].by_hand,
        all(part.stray_spaces for part, _ in parts),
    )


def _common_schema(name: str, parts: Sequence[Part]) -> pa.Schema:
    types: dict[str, dict[pa.DataType, Part]] = {}
    for part in parts:
        for field in part.schema:
            types.setdefault(field.name, {}).setdefault(field.type, part)
    narrowest = min(parts, key=lambda part: len(part.schema))
    if absent := sorted(types.keys() - set(narrowest.schema.names)):
        problem = f"{narrowest.name} lacks {listed(absent)}, which other files of {name} have"
        if 2 * len(absent) >= len(types):
            raise InputError(f"{problem}: name the files of one table, with a glob if need be")
        log.warning("%s: they count as missing there", problem)
    return pa.schema([(column, _common_type(column, seen)) for column, seen in types.items()])


def _common_type(column: str, seen: Mapping[pa.DataType, Part]) -> pa.DataType:
    if len(seen) == 1:
        return next(iter(seen))
    if any(column in part.untyped for part in seen.values()) and not any(
        map(pa.types.is_nested, seen)
    ):
        return pa.string()
    types = [type_.value_type if pa.types.is_dictionary(type_) else type_ for type_ in seen]
    try:
        schemas = [pa.schema([(column, type_)]) for type_ in types]
        return pa.unify_schemas(schemas, promote_options="permissive").types[0]
    except pa.ArrowException:
        where = " but ".join(f"{type_} in {part.name}" for type_, part in seen.items())
        raise InputError(f"column {column!r} is {where}: write it with one type") from None
