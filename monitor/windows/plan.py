"""The windows that a model is watched over, and the panes that they need."""

import math

import msgspec

from monitor.durations import SECOND_MS

COUNT_PANE_MS = 30 * SECOND_MS  # for a model whose windows are all by count


class TimeWindow(msgspec.Struct, frozen=True, tag="time"):
    name: str
    size_ms: int
    step_ms: int

    @property
    def grain_ms(self) -> int:
        """The coarsest panes that it can be added up from."""
        return math.gcd(self.size_ms, self.step_ms)

    def span(self, closed_ms: int) -> tuple[int, int]:
        """Where it starts and ends, once the panes before `closed_ms` are closed."""
        end_ms = closed_ms - closed_ms % self.step_ms
        return end_ms - self.size_ms, end_ms


class CountWindow(msgspec.Struct, frozen=True, tag="count"):
    """The newest whole panes that hold at least this many events."""

    name: str
    events: int


class Plan(msgspec.Struct, frozen=True):
    windows: tuple[TimeWindow | CountWindow, ...]

    @property
    def by_time(self) -> list[TimeWindow]:
        return [window for window in self.windows if isinstance(window, TimeWindow)]

    @property
    def most_events(self) -> int:
        """What the largest window by count holds; 0 if there is none."""
        return max((w.events for w in self.windows if isinstance(w, CountWindow)), default=0)

    @property
    def pane_ms(self) -> int:
        return math.gcd(*(window.grain_ms for window in self.by_time)) or COUNT_PANE_MS

    @property
    def reach_ms(self) -> int:
        """No window by time starts further than this before the last closed pane's end."""
        return max((window.size_ms + window.step_ms for window in self.by_time), default=0)
