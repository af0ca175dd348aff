"""Reading a text file's column back as the type that it has in another table.

CSV and JSON cannot say that 12345 is text, or that "NULL" is a name. When such a file is compared
with a table that can, it takes that table's word wherever its values allow.
"""

import ast
import re
from collections.abc import Callable
from contextlib import suppress
from dataclasses import replace
from functools import partial

import pyarrow as pa
import pyarrow.compute as pc

from monitor.features.times import DATES
from monitor.tables.columns import kind_of
from monitor.tables.inference import Conversion
from monitor.tables.json_lines import cast_text
from monitor.tables.parts import Part
from monitor.tables.shapes import MARKERS, PROGRAM_MARKERS, Shapes, is_marker
from monitor.tables.table import Table
from monitor.tables.times import parse_durations, parse_timestamps


def declared_type(like: Table | None, name: str) -> pa.DataType | None:
    if like is None or name not in like.schema.names or name in like.inferred:
        return None
    type_ = like.schema.field(name).type
    return type_.value_type if pa.types.is_dictionary(type_) else type_


def needs_text(type_: pa.DataType | None) -> bool:
    """Whether a plain int64 or float64 could lose something of it."""
    if type_ is None or pa.types.is_floating(type_) or pa.types.is_null(type_):
        return False
    return not pa.types.is_integer(type_)


def as_declared(
    part: Part, name: str, shapes: Shapes, inferred: Conversion, like: Table, words: bool
) -> Conversion:
    """With `words`, text like NULL means no value unless the other table holds it too."""
    type_ = declared_type(like, name)
    if type_ is None:
        return inferred
    if kind_of(type_) == "text" or type_ == pa.binary():
        gaps = (PROGRAM_MARKERS | {"NA"} if words else frozenset({""})) if part.by_hand else ()
        gaps = frozenset(gaps).intersection(shapes or gaps)
        if inferred.type == pa.string() and "NA" not in inferred.missing:
            gaps -= {"NA"}
        gaps -= like.holds(name, tuple(gaps))
        if kind_of(type_) == "text":
            trim = part.stray_spaces and not _is_padded(like, name)
            return Conversion(pa.string(), missing=gaps, trim=trim)
        found = Conversion(type_, _unescaped, gaps, trim=False)
    elif convert := _reader_of(type_, inferred):
        found = Conversion(type_, convert, frozenset(filter(is_marker, {*shapes, *MARKERS})))
    else:
        return inferred
    with suppress(ValueError, SyntaxError, pa.ArrowException):
        nulls = replace(found, type=pa.string(), convert=lambda text: text)
        columns = (batch[name] for batch in part.read([name]))
        if all(found.of(text).null_count == nulls.of(text).null_count for text in columns):
            return found
    return inferred


def _reader_of(type_: pa.DataType, inferred: Conversion) -> Callable[[pa.Array], pa.Array] | None:
    """None where inference loses nothing."""
    types = pa.types
    if types.is_decimal(type_) or (types.is_integer(type_) and inferred.type != pa.int64()):
        return lambda text: pc.replace_substring_regex(text, r"\.0+$", "")
    if types.is_timestamp(type_) and type_.unit == "ns":
        return partial(parse_timestamps, dates=DATES, unit="ns")
    if types.is_duration(type_):
        return lambda text: parse_durations(text, "ns" if type_.unit == "ns" else "us")
    if types.is_time(type_):
        return lambda text: parse_durations(text, "ns").cast(pa.int64()).cast(pa.time64("ns"))
    return partial(cast_text, type_=type_) if types.is_nested(type_) else None


def _is_padded(table: Table, name: str) -> bool:
    texts = (batch[name].cast(pa.string()) for batch in table.read([name]))
    return any(pc.not_equal(pc.ascii_trim_whitespace(text), text).true_count for text in texts)


def _unescaped(text: pa.Array) -> pa.Array:
    r"""pandas writes bytes as b'a\n', and DuckDB as a\x0A."""

    def read(value: str) -> bytes:
        if re.fullmatch(r"""b('([^'\\]|\\.)*'|"([^"\\]|\\.)*")""", value):
            return bytes(ast.literal_eval(value))
        return re.sub(rb"\\x([0-9A-F]{2})", lambda hex_: bytes([int(hex_[1], 16)]), value.encode())

    return pa.array([None if v is None else read(v) for v in text.to_pylist()], pa.binary())
