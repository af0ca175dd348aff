"""A model's `windows`, from how they are written to a plan."""

from collections import Counter
from collections.abc import Sequence

import msgspec

from monitor.config.scalars import Count, DurationMs
from monitor.durations import DAY_MS, SECOND_MS, format_duration, parse_duration_ms
from monitor.errors import InputError
from monitor.windows.plan import CountWindow, Plan, TimeWindow

MOST_WINDOWS = 10
MOST_PANES = 2016  # a week in steps of five minutes
LONGEST_MS = 366 * DAY_MS
_USUAL_STEPS_MS = [parse_duration_ms(s) for s in ("1d", "6h", "1h", "15m", "5m", "1m", "30s", "5s")]


class WrittenWindow(msgspec.Struct, frozen=True):
    size: DurationMs | None = None
    step: DurationMs | None = None
    events: Count | None = None

    def __post_init__(self) -> None:
        self.window()

    def window(self) -> TimeWindow | CountWindow:
        if self.events and not (self.size or self.step):
            return CountWindow(f"{self.events} events", self.events)
        if self.events or not self.size:
            raise InputError("write a window as {size: 1h, step: 5m}, or as {events: 5000}")
        name, usual_ms = format_duration(self.size), _usual_step_ms(self.size)
        window = TimeWindow(name, self.size, self.step or usual_ms)
        if window.size_ms > LONGEST_MS:
            raise InputError(f"a window is at most {format_duration(LONGEST_MS)}: shorten it")
        if window.step_ms > window.size_ms:
            raise InputError(f"a step longer than {name} would skip events: shorten the step")
        if (panes := window.size_ms // window.grain_ms) > MOST_PANES:
            raise InputError(
                f"{name} in steps of {format_duration(window.step_ms)} needs {panes:,} panes, and "
                f"the limit is {MOST_PANES:,}: take a longer step that divides the size"
            )
        return window


def plan_of(written: Sequence[WrittenWindow | int], min_events: int) -> Plan:
    """A bare duration is a window of that size."""
    if not 0 < len(written) <= MOST_WINDOWS:
        raise InputError(f"`windows` must list 1 to {MOST_WINDOWS} windows")
    windows = [(WrittenWindow(w) if isinstance(w, int) else w).window() for w in written]
    [(name, times)] = Counter(window.name for window in windows).most_common(1)
    if times > 1:
        raise InputError(f"`windows` has {name} twice: keep one")
    for window in windows:
        if isinstance(window, CountWindow) and window.events < min_events:
            raise InputError(
                f"a window of {window.name} is under `min_events` ({min_events}) and would not be "
                "scored: enlarge it, or lower `min_events`"
            )
    return Plan(tuple(windows))


def _usual_step_ms(size_ms: int) -> int:
    """The longest round step that goes into it ten times or more."""
    fitting = (step for step in _USUAL_STEPS_MS if size_ms % step == 0 and size_ms >= 10 * step)
    return next(fitting, SECOND_MS)
