"""What a judge says. Reports never change once made."""

from dataclasses import dataclass
from typing import Literal

from monitor.arrays import Floats, Ints

WindowState = Literal["scored", "filling", "too_few_events", "stalled"]
Cause = Literal["distribution", "missing", "invalid"]


@dataclass(frozen=True, eq=False, slots=True)
class FeatureScore:
    name: str
    psi: float
    threshold: float
    skewed: bool
    cause: Cause | None  # None unless skewed
    reason: str  # why it is or is not skewed, in a few words
    bins: tuple[str, ...]  # ending with missing and invalid
    expected: Floats  # proportions
    counts: Ints
    missing_ratio: float
    invalid_ratio: float
    unseen_ratio: float | None  # categorical features only
    below_range_ratio: float | None  # numeric features only
    above_range_ratio: float | None
    prediction: bool = False


@dataclass(frozen=True, eq=False)
class SegmentScore:
    name: str
    events: int
    features: tuple[FeatureScore, ...]  # empty with too few events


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


@dataclass(frozen=True)
class AdversaryReport:
    auc: float
    threshold: float
    skewed: bool
    reason: str
    importance: dict[str, float]  # shares of 1, largest first
    rows: int  # live rows behind the AUC
    broken_pair: tuple[str, str] | None = None  # the first no longer agrees with the second
