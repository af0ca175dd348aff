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

    @property
    def cells(self) -> list[str]:
        results = [self.results.get(name, "") for name in MONITORS]
        return [self.case, self.goal, *results, "yes" if self.met else "**no**"]
