"""A msgspec type that parses the wanted paths of a JSON message and skips the rest.

The type takes any JSON value at any place, so what a value means is decided later, in one way
for every format. Nothing in it but speed depends on the sample that it is fitted to.
"""

import re
from collections.abc import Iterable
from dataclasses import dataclass, field
from typing import Any, Literal

import msgspec

from monitor.events.columns import ABSENT, Record
from monitor.events.paths import Path

Use = Literal["number", "scalar", "whole"]  # a number's integers are parsed as floats

NEEDS_ESCAPE = re.compile(r'["\\\x00-\x1f\ud800-\udfff]')  # in a key that no Struct can have


@dataclass
class Layout:
    uses: set[Use] = field(default_factory=set)
    members: dict[str, "Layout"] = field(default_factory=dict)
    item: "Layout | None" = None

    @classmethod
    def of(cls, needs: Iterable[tuple[Path, Use]]) -> "Layout":
        root = cls()
        for path, use in needs:
            node = root
            for step in path:
                if isinstance(step, str):
                    node = node.members.setdefault(step, cls())
                else:
                    node.item = node = node.item or cls()
            node.uses.add(use)
        return root

    def follow(self, sample: object) -> bool:
        """Put keys in the sample's order, and say whether that moved any.

        msgspec looks for each key from where it found the last, so another order costs the
        square of their number.
        """
        if isinstance(sample, list) and sample and self.item:
            return self.item.follow(sample[0])
        if not isinstance(sample, dict):
            return False
        seen = {key: self.members[key] for key in sample if key in self.members}
        moved = [node.follow(sample[key]) for key, node in seen.items()]
        if list(seen) == [key for key in self.members if key in seen]:
            return any(moved)
        self.members = seen | self.members
        return True

    def parsed_type(self) -> Any:
        if "whole" in self.uses or any(map(NEEDS_ESCAPE.search, self.members)):
            return Any
        scalar: Any = float | str | bool | None
        if "scalar" in self.uses:
            scalar |= int
        item = self.item.parsed_type() if self.item else Any
        return scalar | list[item] | (self._record() if self.members else dict)  # type: ignore[valid-type]

    def _record(self) -> type:
        keys = {f"field{i}": key for i, key in enumerate(self.members)}
        return msgspec.defstruct(
            "Record",
            [(name, self.members[key].parsed_type(), ABSENT) for name, key in keys.items()],
            bases=(Record,),
            namespace={"places": {key: i for i, key in enumerate(self.members)}},
            rename=keys,
        )
