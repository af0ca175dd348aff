"""What a comparison found."""

from dataclasses import asdict, dataclass, field
from typing import Any, Literal

from monitor.drift.report import ClassifierReport, WindowReport
from monitor.export.json import adversary_json, features_json

Verdict = Literal["same", "different", "inconclusive"]
FindingKind = Literal[
    "missing", "added", "retyped", "nulls", "values", "rows", "keys", "repeated", "mismatch",
    "hint", "unpaired", "unreadable",
]  # fmt: skip
Value = bool | int | float | str | None


@dataclass(frozen=True)
class Profile:
    """Of every row of one column on one side. NaN counts as null."""

    type: str
    nulls: int
    min: Value
    max: Value


@dataclass(frozen=True)
class Example:
    key: dict[str, Value]
    a: Value
    b: Value


@dataclass(frozen=True)
class Mismatch:
    """How one column differs between the rows that a key has paired."""

    rows: int
    ratio: float  # of the paired rows
    finding: str | None = None  # what the difference is, and where; None if no row differs
    examples: tuple[Example, ...] = ()
    null_in_a: int = 0  # and not in B
    null_in_b: int = 0
    median_difference: float | None = None  # in size, of numbers, and of times in seconds
    max_difference: float | None = None
    rtol: float = 0
    atol: float = 0


@dataclass(frozen=True)
class Column:
    a: Profile | None
    b: Profile | None
    unscored: str | None  # why it is no feature
    mismatch: Mismatch | None = None


@dataclass(frozen=True)
class Finding:
    kind: FindingKind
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
class KeyCounts:
    """A key that is repeated counts once."""

    columns: tuple[str, ...]
    matched: int
    only_in_a: int
    only_in_b: int
    repeated: int  # on either side
    conflicting: int  # repeated with other values each time, and not alike on both sides
    differing: int = 0  # matched, and unequal in some column
    examples: dict[str, tuple[dict[str, Value], ...]] = field(default_factory=dict)  # by count

    @property
    def overlap(self) -> float:
        """The matched share of the smaller side."""
        return self.matched / max(self.matched + min(self.only_in_a, self.only_in_b), 1)


@dataclass(frozen=True)
class HeldOut(ClassifierReport):
    interval: tuple[float, float] = (0.0, 1.0)  # that holds the true AUC 90 times in 100


@dataclass(frozen=True, eq=False, repr=False)
class Comparison:
    a: str | None  # None for a file that has no partner
    b: str | None
    verdict: Verdict
    summary: str
    rows: Rows | None = None
    findings: tuple[Finding, ...] = ()
    columns: dict[str, Column] = field(default_factory=dict)
    scores: WindowReport | None = None
    adversarial: HeldOut | None = None
    baseline: str | None = None  # the checksum of the bins made from A
    too_few_rows: bool = False
    keys: KeyCounts | None = None

    @property
    def differences(self) -> list[str]:
        """A line for each thing that makes the tables different."""
        lines = [finding.message for finding in self.findings if finding.decisive]
        return lines + (self.scores.findings if self.scores else [])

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
            "keys": self.keys and _with_lists(asdict(self.keys)),
            "findings": [asdict(finding) for finding in self.findings],
            "columns": {name: _with_lists(asdict(own)) for name, own in self.columns.items()},
        }

    def __repr__(self) -> str:
        return f"<Comparison: {self.verdict}: {self.summary[:200]}>"

    def _repr_html_(self) -> str:
        from monitor.offline.compare.output import for_notebook

        return for_notebook(self)


def _with_lists(value: Any) -> Any:
    if isinstance(value, dict):
        return {key: _with_lists(own) for key, own in value.items()}
    return list(map(_with_lists, value)) if isinstance(value, tuple) else value
