"""JSON Lines, or one JSON array of objects, parsed by DuckDB.

DuckDB is loaded on first use and kept to local files. Users' text reaches it only as parameters.
"""

import glob
import json
import re
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from functools import cache
from pathlib import Path
from typing import TYPE_CHECKING

import pyarrow as pa
import pyarrow.compute as pc

from monitor.errors import InputError
from monitor.tables.files import PlainText, open_text
from monitor.tables.options import ReadOptions
from monitor.tables.parts import Part, flattened
from monitor.tables.table import Table, batch_rows

if TYPE_CHECKING:
    from duckdb import DuckDBPyConnection, DuckDBPyRelation
    from duckdb.sqltypes import DuckDBPyType

MOST_KEYS = 10_000  # an object with more is a map of data, and no set of columns
DEEPEST = 32  # what lies deeper stays JSON text

_READ = "FROM read_json($path, format = $layout, records = true, hive_partitioning = false, {})"
_FIND_TYPES = _READ.format(
    "sample_size = -1, field_appearance_threshold = 0, "
    f"map_inference_threshold = {MOST_KEYS}, maximum_depth = {DEEPEST}"
)
_READ_AS = _READ.format("columns = $columns")
_KEPT_TYPES = ("bigint", "ubigint", "double", "boolean", "map")
_CONFIG: dict[str, str | bool | int | float | list[str]] = {
    "autoinstall_known_extensions": False,
    "autoload_known_extensions": False,
    "python_enable_replacements": False,
    "temp_directory": "",  # it would otherwise write into the working folder
    "threads": 2,
}


def json_part(path: Path, options: ReadOptions, like: Table | None) -> Part | None:
    """None for a file with no rows."""
    with open_text(path, options.encoding, newline="") as text:
        head = text.read(1 << 16).lstrip()
    if re.fullmatch(r"(\[\s*\])?\s*", head):
        return None
    if re.fullmatch(r'\{"[^"]*":\{"\d+":.*\s*', head):
        raise InputError(f"{path} holds columns, not rows: write it with orient='records'")
    file = _File(path, options.encoding, head)
    with file.query(_FIND_TYPES + " LIMIT 0") as result:
        found = dict(zip(result.columns, result.types, strict=True))
    _refuse_twins(path, list(found))
    columns = {name: str(_with_text_left_alone(type_)) for name, type_ in found.items()}
    mixed = {leaf for name, type_ in found.items() for leaf in _mixed_leaves(name, type_)}
    for field in like.schema if like else ():  # nested types that JSON lacks are cast from text
        if (
            re.search("map<|: (time|date|decimal|binary)", str(field.type))
            and field.name in columns
        ):
            columns[field.name] = "VARCHAR"

    def read(names: Sequence[str]) -> Iterator[pa.RecordBatch]:
        with file.query(_READ_AS, columns=columns) as result:
            row_bytes = len(head) / (1 + head.count("}"))
            for batch in result.to_arrow_reader(batch_rows(len(schema), row_bytes)):
                rows = flattened(pa.table(batch))
                for name in mixed.intersection(names):  # a NaN literal among text is missing
                    column = pc.if_else(pc.equal(rows[name], "NaN"), None, rows[name])
                    rows = rows.set_column(schema.get_field_index(name), name, column)
                yield from rows.to_batches()

    with file.query(_READ_AS + " LIMIT 0", columns=columns) as result:
        schema = flattened(result.to_arrow_table()).schema
    untyped = frozenset(field.name for field in schema if field.type == pa.string())
    return Part(str(path), schema, read, untyped=untyped, quoted=untyped - mixed)


def cast_text(text: pa.Array, type_: pa.DataType) -> pa.Array:
    """Lists and maps, from JSON or from how DuckDB writes them. Null where that fails."""
    with _connect() as database:
        rows = database.from_arrow(pa.table({"text": text, "sample": pa.nulls(len(text), type_)}))
        as_json = "try(cast_to_type(text::JSON, sample))"
        if "string" in str(type_):  # DuckDB writes the text 1.10 bare, which JSON would shorten
            as_json = f"CASE WHEN contains(text, '\"') THEN {as_json} END"
        either = f"coalesce({as_json}, try(cast_to_type(text, sample)))"
        return rows.project(either).to_arrow_table()[0].combine_chunks()


def _connect() -> "DuckDBPyConnection":
    connection = _database().cursor()
    connection.execute("SET TimeZone = 'UTC'; SET enable_progress_bar = false")
    return connection


@cache
def _database() -> "DuckDBPyConnection":
    import duckdb

    return duckdb.connect(config=_CONFIG)


class _File:
    def __init__(self, path: Path, encoding: str, head: str) -> None:
        self._path, self._encoding = path, encoding
        old_mac = re.search(r"\r(?!\n|$)", head)
        self._text = PlainText(path, encoding, (lambda line: line + "\n") if old_mac else None)
        if re.match(r"\{\s*[\r\n]", head):
            self._layout = "unstructured"
        else:
            self._layout = "array" if re.match(r"\[\s*\{", head) else "newline_delimited"

    @contextmanager
    def query(self, sql: str, **parameters: object) -> Iterator["DuckDBPyRelation"]:
        import duckdb

        path = glob.escape(str(self._text.readable.absolute()))
        given = {"path": path, "layout": self._layout, **parameters}
        try:
            with _connect() as database:
                yield database.sql(sql, params=given)
        except (duckdb.Error, OSError) as error:
            problem = self._first_bad_line() or str(error).splitlines()[0].rstrip(".")
            raise InputError(f"{self._path}: {problem}. Write one JSON object a line") from None

    def _first_bad_line(self) -> str | None:
        """DuckDB's own line numbers are often wrong."""
        with open_text(self._path, self._encoding) as text:
            for number, line in enumerate(text if self._layout == "newline_delimited" else (), 1):
                try:
                    if line.strip() and not isinstance(json.loads(line), dict):
                        return f"line {number} is not an object"
                except (ValueError, RecursionError) as error:
                    cause = getattr(error, "msg", "too deep or too long")
                    return f"line {number} is not valid JSON, or is cut short ({cause})"
        return None


def _with_text_left_alone(type_: "DuckDBPyType") -> "DuckDBPyType":
    """DuckDB would guess at dates, 01/02/2024 among them."""
    import duckdb

    if type_.id == "struct":
        return duckdb.struct_type({n: _with_text_left_alone(t) for n, t in _fields(type_)})
    if type_.id == "list":
        item = _fields(type_)[0][1]  # HUGEINT is DuckDB's guess for integers of both signs
        return duckdb.list_type(
            _with_text_left_alone(duckdb.dtype("BIGINT") if item.id == "hugeint" else item)
        )
    return type_ if type_.id in _KEPT_TYPES else duckdb.string_type()


def _mixed_leaves(name: str, type_: "DuckDBPyType") -> Iterator[str]:
    if str(type_) in ("JSON", "HUGEINT"):
        yield name
    elif type_.id == "struct":
        for child, child_type in _fields(type_):
            yield from _mixed_leaves(f"{name}.{child}", child_type)


def _fields(parent: "DuckDBPyType") -> list[tuple[str, "DuckDBPyType"]]:
    return [(name, type_) for name, type_ in parent.children if isinstance(type_, type(parent))]


def _refuse_twins(path: Path, names: Sequence[str]) -> None:
    """DuckDB renames the second of two keys that differ only by case, and then finds it empty."""
    by_lower = {name.lower(): name for name in names}
    for name in names:
        stem = name.removesuffix("_1")
        if (twin := by_lower.get(stem.lower(), stem)) != stem:
            raise InputError(f"{path} has both {twin!r} and {stem!r} as keys: rename one")
