"""The shapes of a column of text: its values with every digit turned to 1, but for a leading 0.

Millions of numbers or dates have only a few shapes, so each shape can be looked at with care.
"""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
import pyarrow as pa

from monitor.arrays import Ints

MOST_SHAPES = 5000  # a column with more is text, whatever else it holds
STRAY_SHARE = 0.01  # of a column's values, up to which those of another kind are mistakes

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


def shapes_of(text: pa.Array) -> tuple[pa.Array, Ints]:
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


class Survey:
    """Every shape in one column. The order of the rows changes nothing but the examples."""

    def __init__(self) -> None:
        self.shapes = Shapes()
        self.nulls = 0
        self.too_varied = False

    def add(self, text: pa.Array, rows_before: int) -> None:
        self.nulls += text.null_count
        if self.too_varied or text.null_count == len(text):
            return
        shapes, index = shapes_of(text)
        counts = np.bincount(index)
        first = np.zeros(len(counts), np.int64)
        first[index[::-1]] = np.arange(len(index))[::-1]
        for i, shape in enumerate(shapes[: MOST_SHAPES + 1].to_pylist()):
            if shape not in self.shapes:
                row = int(first[i])
                self.shapes[shape] = Seen(0, text[row].as_py(), rows_before + row + 1)
            self.shapes[shape].count += int(counts[i])
        self.too_varied = len(self.shapes) > MOST_SHAPES
