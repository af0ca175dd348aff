"""What a judge is given: one window's counts, and the user's rules."""

from dataclasses import dataclass, field

import numpy as np

from monitor.arrays import Ints
from monitor.durations import HOUR_MS
from monitor.psi import EPS, THRESHOLD


@dataclass(frozen=True, eq=False)
class Window:
    name: str  # "5m", "5000 events", "month"
    start_ms: int | None  # None for rows without a time
    end_ms: int | None
    events: int
    counts: Ints  # segments by cells
    filling: bool = False  # less than half covered: it shows scores and raises no skew
    busy_hours_ms: Ints | None = None  # the starts of the hours that hold events, sorted, if known

    @property
    def parts(self) -> tuple[Ints, Ints] | None:
        """The starts and ends of the time that it has events from.

        A feed that began at noon is not to be compared with a whole day.
        """
        if self.start_ms is None or self.end_ms is None:
            return None
        if (hours_ms := self.busy_hours_ms) is None or not len(hours_ms):
            return np.array([self.start_ms]), np.array([self.end_ms])
        return hours_ms.clip(self.start_ms), (hours_ms + HOUR_MS).clip(max=self.end_ms)

    @property
    def size_ms(self) -> int | None:
        """Its length, or that of its events where they fill less than half of it."""
        if self.start_ms is None or self.end_ms is None or not (parts := self.parts):
            return None
        whole_ms, busy_ms = self.end_ms - self.start_ms, int(parts[1][-1] - parts[0][0])
        return busy_ms if 2 * busy_ms < whole_ms else whole_ms


@dataclass(frozen=True)
class Rules:
    threshold: float = THRESHOLD  # calibration may raise it
    thresholds: dict[str, float] = field(default_factory=dict)  # by feature; never raised
    ignore: frozenset[str] = frozenset()  # neither scored nor shown to the classifier
    eps: float = EPS
    min_events: int = 100
