"""What is kept of one pane of time. Tallies add to the same result in any order and grouping."""

from collections.abc import Collection, Iterable
from typing import Any

import msgspec
import numpy as np
from numpy.typing import NDArray

from monitor.arrays import Codes, Ints, Keys

SAMPLE_ROWS = 1000
ANY_KEY = 2**64 - 1


class Counts(msgspec.Struct, frozen=True, array_like=True):
    events: int
    cells: NDArray[Any]  # segments by cells, as narrow as `events` allows
    hours: tuple[int, ...]  # since the epoch, that the events fall in

    @classmethod
    def of(cls, events: int, cells: Ints, hours: Iterable[int]) -> "Counts":
        return cls(events, cells.astype(np.min_scalar_type(events)), tuple(hours))

    def __add__(self, other: "Counts") -> "Counts":
        return Counts.of(*add_up((self, other), self.cells.shape))


def add_up(parts: Collection[Counts], shape: tuple[int, ...]) -> tuple[int, Ints, list[int]]:
    cells = np.zeros(shape, np.int64)
    for part in parts:
        np.add(cells, part.cells, out=cells, casting="unsafe")
    hours = sorted({hour for part in parts for hour in part.hours})
    return sum(part.events for part in parts), cells, hours


class Sample(msgspec.Struct, frozen=True, array_like=True):
    """The coded rows with the smallest keys, in the order of their keys."""

    keys: Keys
    codes: Codes

    def __len__(self) -> int:
        return len(self.keys)

    def __add__(self, other: "Sample") -> "Sample":
        keys = np.concatenate([self.keys, other.keys])
        kept = np.argsort(keys, kind="stable")[:SAMPLE_ROWS]
        return Sample(keys[kept], np.concatenate([self.codes, other.codes])[kept])

    def up_to(self, key: int) -> "Sample":
        kept = self.keys <= key
        return Sample(self.keys[kept], self.codes[kept])

    @property
    def nbytes(self) -> int:
        return self.keys.nbytes + self.codes.nbytes

    @property
    def ceiling(self) -> int:
        """No row with a larger key can get in."""
        return int(self.keys[-1]) if len(self) == SAMPLE_ROWS else ANY_KEY


class Tally(msgspec.Struct, frozen=True, array_like=True):
    counts: Counts
    sample: Sample

    def __add__(self, other: "Tally") -> "Tally":
        return Tally(self.counts + other.counts, self.sample + other.sample)


def add_to(parts: dict[int, Any], start_ms: int, part: Counts | Sample | Tally) -> None:
    parts[start_ms] = parts[start_ms] + part if start_ms in parts else part
