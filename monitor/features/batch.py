"""Rows of feature values, as arrays."""

from dataclasses import dataclass

from monitor.arrays import Bools, Codes, Floats, Ints


@dataclass(frozen=True)
class Batch:
    """Columns are in the schema's order."""

    numbers: Floats  # rows by numeric features; NaN is missing, an infinity is invalid
    categories: Codes  # rows by categorical features

    def __len__(self) -> int:
        return len(self.numbers)

    def __getitem__(self, rows: Bools | Ints | slice) -> "Batch":
        return Batch(self.numbers[rows], self.categories[rows])
