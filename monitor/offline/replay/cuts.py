"""Ways to lay a file's rows along a timeline: by time, by month or by rows."""

from dataclasses import dataclass
from datetime import datetime
from zoneinfo import ZoneInfo

import numpy as np

from monitor.arrays import Ints
from monitor.durations import DAY_MS
from monitor.engine import TimesOf
from monitor.windows.plan import CountWindow, Plan, TimeWindow

_MONTH = 32  # places: one for each day, so that the classifier keeps up within a month


@dataclass(frozen=True, eq=False)
class Cut:
    """The plan's sizes are in places: milliseconds, days of a month, or rows."""

    plan: Plan
    panes: Ints  # where each row's pane starts
    ends: list[tuple[int, int]]  # in order: a place, and which of the plan's windows ends there
    times_of: TimesOf = lambda start, end: (start, end)


class _PanedPlan(Plan, frozen=True):
    longest_pane: int

    @property
    def pane_ms(self) -> int:
        return self.longest_pane


def by_plan(plan: Plan, times_ms: Ints) -> Cut:
    panes = times_ms - times_ms % plan.pane_ms
    return Cut(plan, panes, _ends(plan, np.unique(panes).tolist()))


def by_month(timezone: str, times_ms: Ints) -> Cut:
    months = np.unique(times_ms.astype("datetime64[ms]").astype("datetime64[M]")).astype(int)
    around = np.unique(months[:, None] + np.arange(-1, 3)).tolist()  # a zone moves the borders
    zone = ZoneInfo(timezone)
    firsts = (datetime(1970 + month // 12, 1 + month % 12, 1, tzinfo=zone) for month in around)
    borders = np.array([int(first.timestamp()) * 1000 for first in firsts])
    month = np.searchsorted(borders, times_ms, side="right") - 1
    panes = month * _MONTH + (times_ms - borders[month]) // DAY_MS

    def time_of(place: int) -> int:
        return int(borders[place // _MONTH]) + place % _MONTH * DAY_MS

    plan = _PanedPlan((TimeWindow("month", _MONTH, _MONTH),), 1)
    ends = _ends(plan, np.unique(panes).tolist())
    return Cut(plan, panes, ends, lambda start, end: (time_of(start), time_of(end)))


def by_rows(size: int, step: int, rows: int, times_ms: Ints | None, sort: bool) -> Cut:
    """In the file's order, unless told to sort by time."""
    first = -size % step  # so that the first window ends on a step
    places = first + np.arange(rows)
    if sort and times_ms is not None:
        order = np.argsort(times_ms, kind="stable")
        places[order], times_ms = places.copy(), times_ms[order]

    def times_of(start: int, end: int) -> tuple[int | None, int | None]:
        if times_ms is None:
            return None, None
        own = times_ms[max(start - first, 0) : end - first]
        return int(own.min()), int(own.max()) + 1

    plan = _PanedPlan((TimeWindow(f"{size} events", size, step),), step)
    ends = [(first + start + size, 0) for start in range(0, max(rows - size + step, 1), step)]
    # A pane begins wherever a window starts or ends.
    panes = places - np.minimum(places % step, (places + size) % step)
    return Cut(plan, panes, ends, times_of)


def _ends(plan: Plan, panes: list[int]) -> list[tuple[int, int]]:
    """Of the windows that hold any of these panes."""
    ends = []
    for i, window in enumerate(plan.windows):
        if isinstance(window, CountWindow):
            ends += [(pane + plan.pane_ms, i) for pane in panes]
            continue
        step, last = window.step_ms, 0
        for pane in panes:
            first = (max(pane, last) // step + 1) * step
            ends += [(last := end, i) for end in range(first, pane + window.size_ms + 1, step)]
    return sorted(ends)
