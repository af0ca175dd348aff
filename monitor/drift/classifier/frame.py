"""A NumPy array in the shape that River's mini-batch methods take.

River reads frames through Narwhals, and asks only for the names and the array. Answering that
here keeps pandas and Arrow, and two copies of every batch, out of the daemon.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any, Self

from narwhals import Implementation

from monitor.arrays import Floats


@dataclass(frozen=True)
class _Array:
    values: Floats
    columns: Sequence[int] = ()
    name: str | None = None
    _version: Any = None
    _implementation: Implementation = Implementation.UNKNOWN

    def _with_version(self, version: Any) -> Self:
        return replace(self, _version=version)

    def to_numpy(self, *_: object, **__: object) -> Floats:
        return self.values


class Frame(_Array):
    def __narwhals_dataframe__(self) -> Self:
        return self


class Series(_Array):
    def __narwhals_series__(self) -> Self:
        return self
