"""The shapes of a column of text: its values with every digit turned to 1, but for a leading 0.

Millions of numbers or dates have only a few shapes, so each shape can be looked at with care.
"""

import re
from collections.abc import Callable
from dataclasses import dataclass
from functools import cache

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from monitor.arrays import Ints
from monitor.features.values import NUMBER

MOST_SHAPES = 5000  # a column with more is text, whatever else it holds
STRAY_SHARE = 0.01  # of a column's values, up to which those of another kind are mistakes

# Only a program writes these, so they mean "no value" among text too.
PROGRAM_MARKERS = frozenset({"", "NULL", "null", "\\N", "NaN", "nan", "#N/A", "<NA>", "NaT"})
MARKERS = frozenset(m.lower() for m in (*PROGRAM_MARKERS, "NA", "N/A", "None", "?", "-", "."))

_PLAIN = re.compile(rf"{NUMBER.pattern}|[+-]?(?i:inf|infinity)", re.ASCII)
_GAPS = " '\u2019\u00a0\u202f"
_MINUS = "\u2212"
_ZERO = ord("0")
_FLATTEN_DIGITS = bytes.maketrans(b"023456789", b"1" * 9)


@dataclass
class Seen:
    count: int
    example: str  # the first value of this shape
    row: int  # where it is, counted from 1


class Shapes(dict[str, Seen]):
    def where(self, test: Callable[[str], object]) -> "Shapes":
        return Shapes({shape: seen for shape, seen in self.items() if test(shape)})

    @property
    def count(self) -> int:
        """Of the values."""
        return sum(seen.count for seen in self.values())

    @property
    def example(self) -> str:
        first = min(self.values(), key=lambda seen: seen.row)
        return f"{first.example[:40]!r} in row {first.row}"

    def are_strays_in(self, column: "Shapes") -> bool:
        return self.count <= max(1, STRAY_SHARE * column.count) and 2 * self.count < column.count


def _shapes_of(text: pa.Array) -> tuple[pa.Array, Ints]:
    """The distinct shapes, and each row's place among them. Null's place is just past the end."""
    text = pa.concat_arrays([text.cast(pa.string())]) if text.offset else text.cast(pa.string())
    validity, offsets, data = text.buffers()
    original = data.to_pybytes() if data else b""
    flat = np.frombuffer(bytearray(original.translate(_FLATTEN_DIGITS)), np.uint8)
    starts = np.frombuffer(offsets, np.int32, len(text))
    starts = starts[starts < len(flat)]
    flat[starts[np.frombuffer(original, np.uint8)[starts] == _ZERO]] = _ZERO
    shapes = pa.Array.from_buffers(pa.string(), len(text), [validity, offsets, pa.py_buffer(flat)])
    encoded = shapes.dictionary_encode()
    index = encoded.indices.fill_null(len(encoded.dictionary)).to_numpy().astype(np.int64)
    return encoded.dictionary, index


class ShapeCounter:
    """Every shape in one column. The order of the rows changes nothing but the examples."""

    def __init__(self) -> None:
        self.shapes = Shapes()
        self.nulls = 0
        self.too_varied = False

    def add(self, text: pa.Array, rows_before: int) -> None:
        self.nulls += text.null_count
        if self.too_varied or text.null_count == len(text):
            return
        shapes, index = _shapes_of(pc.ascii_trim_whitespace(text))
        counts = np.bincount(index)
        first = np.zeros(len(counts), np.int64)
        first[index[::-1]] = np.arange(len(index))[::-1]
        for i, shape in enumerate(shapes[: MOST_SHAPES + 1].to_pylist()):
            if shape not in self.shapes:
                row = int(first[i])
                self.shapes[shape] = Seen(0, text[row].as_py(), rows_before + row + 1)
            self.shapes[shape].count += int(counts[i])
        self.too_varied = len(self.shapes) > MOST_SHAPES


def is_marker(text: str) -> bool:
    """Whether it means "no value" where a number or a date belongs."""
    return text.lower() in MARKERS


def is_plain(text: str) -> bool:
    """Whether it is a number as programs write them."""
    return bool(_PLAIN.fullmatch(text))


def is_number(text: str, decimal: str) -> bool:
    """Thousands may be grouped, and a negative may be written as accountants do."""
    return bool(re.match(_spelling(decimal), text))


def spelled_numbers(text: pa.Array, decimal: str) -> pa.Array:
    """What `is_number` refuses becomes infinite, which is to say invalid."""
    valid = pc.match_substring_regex(text, _spelling(decimal))
    negative = pc.match_substring_regex(text, f"^[({_MINUS}-]|-$")
    digits = pc.utf8_trim(text, f"()+-{_MINUS}")
    digits = pc.replace_substring_regex(digits, f"[{_GAPS}{',.'.replace(decimal, '')}]", "")
    sizes = pc.if_else(valid, pc.replace_substring(digits, ",", "."), "inf").cast(pa.float64())
    return pc.if_else(negative, pc.negate(sizes), sizes)


@cache
def _spelling(decimal: str) -> str:
    """The same for Python's regular expressions and for Arrow's."""
    groups = _GAPS + ",.".replace(decimal, "")
    whole = rf"(?:[1-9][0-9]{{0,2}}(?:(?:[{groups}][0-9]{{2}})*(?:[{groups}][0-9]{{3}})+)|[0-9]+)"
    size = rf"(?:{whole}(?:[{decimal}][0-9]*)?|[{decimal}][0-9]+)(?:[eE][+-]?[0-9]+)?"
    return rf"^(?:[+{_MINUS}-]?{size}|\({size}\)|{size}-)$"
