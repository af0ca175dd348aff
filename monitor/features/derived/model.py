"""What a baseline stores of an embedding, a text or a list column.

Each column is counted as a few *parts*, which are ordinary features named like `query#length`.
"""

from typing import ClassVar

import msgspec

# New topics in a tenth of the rows move a part's PSI far less than they would move a number's.
THRESHOLD_SCALE = 0.05


class _Column(msgspec.Struct, frozen=True):
    NUMERIC: ClassVar[tuple[str, ...]] = ("length",)
    CATEGORICAL: ClassVar[tuple[str, ...]] = ()

    name: str

    def part(self, part: str) -> str:
        return f"{self.name}#{part}"


class Embedding(_Column, frozen=True, tag="embedding"):
    pass


class Text(_Column, frozen=True, tag="text"):
    pass


class Items(_Column, frozen=True, tag="list"):
    pass


Derived = Embedding | Text | Items
