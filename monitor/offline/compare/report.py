"""What a comparison found."""

from dataclasses import asdict, dataclass, field
from typing import Any, Literal

from monitor.drift.report import ClassifierReport, WindowReport
from monitor.export.json import adversary_json, features_json

Verdict = Literal["same", "different", "inconclusive"]
Bound = bool | int | float | str | None


@dataclass(frozen=True)
class Profile:
    """Of every row of one column on one side. NaN counts as null."""

    type: str
    nulls: int
    min: Bound
    max: Bound


@dataclass(frozen=True)
class Column:
    a: Profile | None
    b: Profile | None
    unscored: str | None  # why it is no feature


@dataclass(frozen=True)
class Finding:
    kind: Literal["missing", "added", "retyped", "nulls", "rows", "unpaired", "unreadable"]
    column: str | None
    message: str
    decisive: bool = True  # enough to make the tables different


@dataclass(frozen=True)
class Rows:
    a: int
    b: int
    only_in_a: int  # by every column that both have; a row that is repeated counts each time
    only_in_b: int

    @property
    def identical(self) -> bool:
        return not self.only_in_a and not self.only_in_b


@dataclass(frozen=True)
class HeldOut(ClassifierReport):
    interval: tuple[float, float] = (0.0, 1.0)  # that holds the true AUC 90 times in 100


@dataclass(frozen=True, eq=False)
class Comparison:
    a: str | None  # None for a file that has no partner
    b: str | None
    verdict: Verdict
    summary: str
    rows: Rows | None = None
    findings: tuple[Finding, ...] = ()
    columns: dict[str, Column] = field(default_factory=dict, repr=False)
    scores: WindowReport | None = field(default=None, repr=False)
    adversarial: HeldOut | None = None
    baseline: str | None = None  # the checksum of the bins made from A
    too_few_rows: bool = False

    def to_dict(self) -> dict[str, Any]:
        """In plain Python types, as `--format json` prints it."""
        status = {"same": "ok", "different": "skewed"}.get(self.verdict, self.verdict)
        adversarial = adversary_json(self.adversarial)
        if adversarial and self.adversarial:
            adversarial["interval"] = list(self.adversarial.interval)
        return {
            "a": self.a,
            "b": self.b,
            "verdict": self.verdict,
            "summary": self.summary,
            "status": "too_few_events" if self.too_few_rows and status != "skewed" else status,
            "events": self.rows and self.rows.b,
            "baseline": self.baseline,
            "features": features_json(self.scores.features if self.scores else ()),
            "adversarial": adversarial,
            "rows": self.rows and asdict(self.rows),
            "findings": [asdict(finding) for finding in self.findings],
            "columns": {name: asdict(column) for name, column in self.columns.items()},
        }
