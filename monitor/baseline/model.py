"""What is known of the training data."""

from dataclasses import dataclass, field
from functools import cached_property
from os import PathLike
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from monitor.arrays import Codes, Floats, Ints
from monitor.baseline.packed import Packed
from monitor.features.schema import Schema


@dataclass(frozen=True, eq=False)
class History:
    """The training period cut into equal slots of time. Empty slots are left out."""

    column: str
    timezone: str  # in which hours of the day and weekends are reckoned
    slot_ms: int
    starts_ms: Ints
    packed: Packed  # a daemon may hold a hundred of these, and reads each only to calibrate

    @property
    def counts(self) -> NDArray[Any]:
        """Slots by segments by cells, in the narrowest type that fits. Unpacked on every read."""
        return self.packed.unpack()

    @property
    def end_ms(self) -> int:
        return int(np.max(self.starts_ms)) + self.slot_ms


@dataclass(frozen=True, eq=False)
class Reference:
    """Training rows drawn at random by weight, in random order, for the classifier."""

    codes: Codes  # rows by features
    times_ms: Ints | None


@dataclass(frozen=True, eq=False)
class Baseline:
    schema: Schema
    rows: int
    counts: Floats  # segments by cells; weights are scaled to add up to the effective sample size
    reference: Reference
    history: History | None = None
    left_out: dict[str, str] = field(default_factory=dict)  # column to reason
    notes: tuple[str, ...] = ()  # what its maker should know

    @staticmethod
    def fit(data: Any, **options: Any) -> "Baseline":
        """Learn from a pandas, Polars or Arrow table, or from a path, a folder or a glob.

        The options are those of `skewd baseline`, as `FitOptions` lists them.
        """
        from monitor.baseline.fit import fit  # the daemon only loads, and needs no Arrow
        from monitor.baseline.options import FitOptions

        return fit(data, FitOptions(**options))

    @staticmethod
    def load(path: str | PathLike[str]) -> "Baseline":
        from monitor.baseline.file import load

        return load(Path(path))

    def save(self, path: str | PathLike[str]) -> None:
        """A reader of `path` sees the old file or the new one, never a part."""
        from monitor.baseline.file import save

        save(self, Path(path))

    @cached_property
    def checksum(self) -> str:
        """Eight hex digits that name its content."""
        from monitor.baseline.file import checksum_of, encode

        return checksum_of(encode(self))

    @property
    def effective_rows(self) -> float:
        """Fewer than `rows` when they have unequal weights."""
        return float(self.counts[:, : self.schema.cell_starts[1]].sum())
