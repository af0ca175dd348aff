"""What the engine says of a window. Every verdict and sentence is decided here or before; the
metrics, the page, the terminal and the JSON only draw it. Reports never change once made.
"""

from collections.abc import Iterable
from dataclasses import dataclass, field, replace
from datetime import datetime
from typing import Literal, get_args
from zoneinfo import ZoneInfo

from monitor.arrays import Floats, Ints

WindowState = Literal["scored", "filling", "too_few_events", "stalled"]
WindowStatus = Literal["ok", "skewed", "too_few_events", "stalled"]
Cause = Literal["distribution", "missing", "invalid"]
Kind = Literal["missing", "invalid", "flood", "range", "scale", "categories", "shape"]
Distance = Literal[
    "jensen_shannon", "l_infinity", "total_variation", "kolmogorov_smirnov", "wasserstein"
]
Level = Literal["critical", "broken", "degraded", "skewed", "ok"]

LEVELS: tuple[Level, ...] = get_args(Level)  # worst first
TRAINING = "training"
PAST_TRAFFIC = "past traffic"  # what a baseline that was learned from a topic stands for


@dataclass(frozen=True)
class Finding:
    """One thing that a window flags, as alerts, incidents and the terminal list it."""

    subject: Literal["feature", "classifier", "quality"]
    level: Level
    text: str
    feature: str = ""
    segment: str = ""
    kind: Kind | None = None
    since_ms: int | None = None
    size: float = 0.0  # the PSI or the AUC, to pick the worst window of a run

    @property
    def broken(self) -> bool:
        return self.level in ("critical", "broken")

    @property
    def key(self) -> tuple[str, str, str, bool]:
        """The same from window to window while it is the same incident."""
        return self.subject, self.feature, self.segment, self.broken

    @property
    def what(self) -> str:
        return " in ".join(filter(None, [self.feature or f"({self.subject})", self.segment]))

    def __str__(self) -> str:
        return f"{self.what}: {self.text}" if self.feature or self.segment else self.text


@dataclass(frozen=True, eq=False, slots=True)
class FeatureScore:
    name: str
    psi: float
    threshold: float
    skewed: bool  # it differs from the baseline, or is broken
    cause: Cause | None  # None unless skewed
    reason: str  # why it is or is not skewed, in a few words
    bins: tuple[str, ...]  # ending with missing and invalid
    expected: Floats  # proportions
    counts: Ints
    terms: Floats  # each bin's part of the PSI
    missing_ratio: float
    invalid_ratio: float
    unseen_ratio: float | None  # categorical features only
    below_range_ratio: float | None  # numeric features only
    above_range_ratio: float | None
    prediction: bool = False
    broken: bool = False  # it is unlike every known window
    critical: bool = False  # it is broken, and that matters to the model or may
    kind: Kind | None = None  # None unless skewed
    finding: str = ""  # how it changed, in a plain sentence; empty unless skewed
    since_ms: int | None = None  # None unless skewed, and for rows without a time
    distances: dict[Distance, float] = field(default_factory=dict)
    before: Floats | None = None  # if broken: its shares by cell in the last known live window
    importance: float | None = None  # None where the baseline knows none
    impact: float | None = None
    examples: tuple[tuple[int, int], ...] = ()  # the partitions and offsets of a few broken events

    @property
    def excess(self) -> float:
        """The PSI in thresholds, which makes calibrated features comparable."""
        return self.psi / max(self.threshold, 1e-9)

    @property
    def level(self) -> Level:
        return _level(self)


@dataclass(frozen=True)
class PredictionReport:
    mean: float | None  # None for classes
    positive_rate: float | None  # None unless the model is binary


@dataclass(frozen=True)
class QualityReport:
    """The three mappings give each metric's value, or are None."""

    labelled: int  # outcomes settled in the window
    baseline: dict[str, float] | None
    measured: dict[str, float] | None
    estimated: dict[str, float] | None
    degraded: bool = False
    finding: str = ""  # what fell, and how far; empty unless degraded
    notes: tuple[str, ...] = ()  # why an estimate is withheld, or that outcomes are sampled

    @property
    def sources(self) -> dict[str, dict[str, float] | None]:
        return {"baseline": self.baseline, "measured": self.measured, "estimated": self.estimated}


@dataclass(frozen=True)
class CanaryReport:
    """The verdict on a whole rollout, so far."""

    against: str
    events: int
    decided: bool
    passed: bool  # False until it is decided
    reason: str

    @property
    def verdict(self) -> Literal["passed", "failed", "undecided"]:
        return "passed" if self.passed else "failed" if self.decided else "undecided"


@dataclass(frozen=True, eq=False)
class SegmentScore:
    name: str
    events: int
    features: tuple[FeatureScore, ...]  # empty with too few events
    quality: QualityReport | None = None


@dataclass(frozen=True)
class ClassifierReport:
    auc: float
    threshold: float
    skewed: bool
    reason: str
    importance: dict[str, float]  # shares of 1, largest first
    rows: int  # live rows behind the AUC
    broken_pair: tuple[str, str] | None = None  # the first no longer agrees with the second
    broken: bool = False  # a dependence between features is gone
    critical: bool = False
    finding: str = ""  # empty unless skewed
    since_ms: int | None = None  # when it broke
    span_ms: tuple[int, int] | None = None  # of the live rows behind the AUC

    @property
    def level(self) -> Level:
        return _level(self)

    @property
    def blamed(self) -> list[str]:
        """The features that its finding names."""
        if self.broken_pair:
            return list(self.broken_pair)
        return [name for name, share in self.importance.items() if self.skewed and share >= 0.15]


@dataclass(frozen=True, eq=False)
class WindowReport:
    name: str
    start_ms: int | None
    end_ms: int | None
    events: int
    state: WindowState
    features: tuple[FeatureScore, ...] = ()  # empty unless scored or filling
    segments: tuple[SegmentScore, ...] = ()
    calibrated: bool = False
    classifier: ClassifierReport | None = None  # None unless there are scores
    prediction: PredictionReport | None = None
    quality: QualityReport | None = None
    baseline: str = ""  # its checksum
    canary: CanaryReport | None = None  # in a replay: the rollout up to this window's end
    reference: str = TRAINING  # what the window is compared with, as sentences name it
    timezone: str = "UTC"  # the baseline's

    @property
    def status(self) -> WindowStatus:
        if self.state == "too_few_events" or self.state == "stalled":
            return self.state
        return "skewed" if any(part.skewed for part in self._verdicts) else "ok"

    @property
    def broken(self) -> bool:
        return any(part.broken for part in self._verdicts)

    @property
    def level(self) -> Level | None:
        """The worst that it flags. None where it has no verdict, as while it is filling."""
        flagged = self.flagged
        return flagged[0].level if flagged else "ok" if self.state == "scored" else None

    @property
    def flagged(self) -> list[Finding]:
        """Worst first. A segment's finding is left out where all traffic shows as much."""
        overall = {feature.name: feature for feature in self.features if feature.skewed}
        found = [_finding(f) for f in ranked(overall.values())]
        found += [
            _finding(f, segment.name)
            for segment in self.segments
            for f in ranked(f for f in segment.features if f.skewed)
            if f.name not in overall or f.broken > overall[f.name].broken
        ]
        if (rows := self.classifier) and rows.skewed:
            about = Finding("classifier", rows.level, rows.finding, since_ms=rows.since_ms)
            found.append(replace(about, size=float(rows.auc)))
        qualities = {segment.name: segment.quality for segment in self.segments}
        if self.quality and self.quality.degraded:
            qualities = {"": self.quality}
        found += [
            Finding("quality", "degraded", quality.finding, segment=name)
            for name, quality in qualities.items()
            if quality and quality.degraded
        ]
        return sorted(found, key=lambda finding: LEVELS.index(finding.level))

    @property
    def findings(self) -> list[str]:
        return [str(finding) for finding in self.flagged]

    @property
    def period(self) -> str:
        """`April 2013` for a month, else from when to when in the baseline's zone, if known."""
        if self.start_ms is None or self.end_ms is None:
            return ""
        zone = ZoneInfo(self.timezone)
        start, end = (
            datetime.fromtimestamp(ms / 1000, zone) for ms in (self.start_ms, self.end_ms)
        )
        if self.name == "month":
            return f"{start + (end - start) / 2:%B %Y}"
        clock = "%H:%M:%S" if start.second or end.second else "%H:%M"
        until = clock if start.date() == end.date() else f"%Y-%m-%d {clock}"
        return f"{start:%Y-%m-%d {clock}} to {end:{until} %Z}"

    @property
    def _verdicts(self) -> list[FeatureScore | ClassifierReport]:
        in_segments = (feature for segment in self.segments for feature in segment.features)
        return [*self.features, *in_segments, *filter(None, [self.classifier])]


def ranked(features: Iterable[FeatureScore]) -> list[FeatureScore]:
    """Worst first: broken features, then skewed ones, each by its impact where that is known."""
    return sorted(
        features,
        key=lambda f: (not f.critical, not f.broken, not f.skewed, -(f.impact or 0), -f.excess),
    )


def _level(score: FeatureScore | ClassifierReport) -> Level:
    if score.broken:
        return "critical" if score.critical else "broken"
    return "skewed" if score.skewed else "ok"


def _finding(score: FeatureScore, segment: str = "") -> Finding:
    about = score.name, segment, score.kind, score.since_ms, float(score.psi)
    return Finding("feature", score.level, score.finding, *about)
