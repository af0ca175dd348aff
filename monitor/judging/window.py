"""What a judge is given: one window's counts, and the user's rules."""

from dataclasses import dataclass, field

from monitor.arrays import Ints
from monitor.psi import EPS, THRESHOLD


@dataclass(frozen=True, eq=False)
class Window:
    name: str  # "5m", "5000 events", "month"
    start_ms: int | None  # None for rows without a time
    end_ms: int | None
    events: int
    counts: Ints  # segments by cells
    filling: bool = False  # less than half covered: it shows scores and raises no skew

    @property
    def size_ms(self) -> int | None:
        return None if self.start_ms is None or self.end_ms is None else self.end_ms - self.start_ms


@dataclass(frozen=True)
class Rules:
    threshold: float = THRESHOLD  # calibration may raise it
    thresholds: dict[str, float] = field(default_factory=dict)  # by feature; never raised
    ignore: frozenset[str] = frozenset()  # neither scored nor shown to the classifier
    eps: float = EPS
    min_events: int = 100
