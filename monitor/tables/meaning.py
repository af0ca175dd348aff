"""What a column of text stands for, and what is known of the file around it."""

from collections.abc import Callable, Collection
from dataclasses import dataclass

import pyarrow as pa
import pyarrow.compute as pc

from monitor.tables.options import ReadOptions
from monitor.tables.parts import Part


@dataclass(frozen=True)
class Meaning:
    """Where there are two fair readings and the wrong one would mislead, it has a doubt."""

    type: pa.DataType
    convert: Callable[[pa.Array], pa.Array] = lambda text: text
    missing: frozenset[str] = frozenset()  # turned to null first
    note: str | None = None
    doubt: str | None = None

    def of(self, text: pa.Array) -> pa.Array:
        return self.convert(without(self.missing, text)).cast(self.type)


@dataclass(frozen=True)
class Context:
    part: Part
    options: ReadOptions
    decimal: str | None  # the mark that the file's columns show, if they agree on one
    gaps_are_empty: bool  # and are not written as NA


def without(words: Collection[str], text: pa.Array) -> pa.Array:
    return pc.if_else(pc.is_in(text, pa.array(list(words))), None, text) if words else text
