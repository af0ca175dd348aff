"""What the engine says of a window. Every verdict and sentence is decided here or before; the
metrics, the page, the terminal and the JSON only draw it. Reports never change once made.
"""

from collections.abc import Iterable
from dataclasses import dataclass, field
from typing import Literal

from monitor.arrays import Floats, Ints

WindowState = Literal["scored", "filling", "too_few_events", "stalled"]
WindowStatus = Literal["ok", "skewed", "too_few_events", "stalled"]
Cause = Literal["distribution", "missing", "invalid"]
Kind = Literal["missing", "invalid", "flood", "range", "scale", "categories", "shape"]
Distance = Literal[
    "jensen_shannon", "l_infinity", "total_variation", "kolmogorov_smirnov", "wasserstein"
]

TRAINING = "training"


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
    importance: float | None = None  # None where the baseline knows none
    impact: float | None = None
    examples: tuple[tuple[int, int], ...] = ()  # the partitions and offsets of a few broken events

    @property
    def excess(self) -> float:
        """The PSI in thresholds, which makes calibrated features comparable."""
        return self.psi / max(self.threshold, 1e-9)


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


@dataclass(frozen=True)
class CanaryReport:
    """The verdict on a whole rollout, so far."""

    against: str
    events: int
    decided: bool
    passed: bool  # False until it is decided
    reason: str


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
    def findings(self) -> list[str]:
        """A line for everything that is flagged, worst first."""
        overall = {feature.name: feature for feature in self.features if feature.skewed}
        lines = [(f.broken, f"{f.name}: {f.finding}") for f in ranked(overall.values())]
        lines += [
            (f.broken, f"{f.name} in {segment.name}: {f.finding}")
            for segment in self.segments
            for f in ranked(f for f in segment.features if f.skewed)
            if f.name not in overall or f.broken > overall[f.name].broken
        ]
        if self.classifier and self.classifier.skewed:
            lines.append((self.classifier.broken, self.classifier.finding))
        if self.quality and self.quality.degraded:
            lines.append((False, self.quality.finding))
        return [line for _, line in sorted(lines, key=lambda line: not line[0])]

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
