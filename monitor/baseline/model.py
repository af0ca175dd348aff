"""What is known of the training data."""

from dataclasses import dataclass, field

from monitor.arrays import Codes, Floats, Ints
from monitor.features.schema import Schema


@dataclass(frozen=True, eq=False)
class History:
    """The training period cut into equal slots of time. Empty slots are left out."""

    column: str
    timezone: str  # in which hours of the day and weekends are reckoned
    slot_ms: int
    starts_ms: Ints
    counts: Floats  # slots by segments by cells


@dataclass(frozen=True, eq=False)
class Reference:
    """Training rows drawn at random by weight, in random order, for the classifier."""

    codes: Codes  # rows by features
    times_ms: Ints | None


@dataclass(frozen=True, eq=False)
class Baseline:
    schema: Schema
    rows: int
    counts: Floats  # segments by cells; weights are scaled to add up to the effective sample size
    reference: Reference
    history: History | None = None
    left_out: dict[str, str] = field(default_factory=dict)  # column to reason
