"""One line of the results."""

from dataclasses import dataclass

MONITORS = {
    "skewd": "skewd",
    "evidently": "Evidently",
    "nannyml": "NannyML",
    "lightgbm": "LightGBM",
}


@dataclass(frozen=True)
class Row:
    case: str
    goal: str
    results: dict[str, str]  # by monitor
    met: bool

    @classmethod
    def of_shares(cls, case: str, goal: str, shares: dict[str, float], met: bool) -> "Row":
        return cls(case, goal, {name: f"{share:.1%}" for name, share in shares.items()}, met)

    @classmethod
    def of_share(cls, case: str, share: float, least: float = 0, most: float = 1) -> "Row":
        goal = f"at least {least:.0%}" if least else f"at most {100 * most:g}%"
        return cls.of_shares(case, goal, {"skewd": share}, least <= share <= most)

    @property
    def cells(self) -> list[str]:
        results = [self.results.get(name, "") for name in MONITORS]
        return [self.case, self.goal, *results, "yes" if self.met else "**no**"]
