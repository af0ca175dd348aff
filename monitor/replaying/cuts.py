"""Ways to cut a file's rows into panes and windows: by time, by month or by rows."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from datetime import datetime
from itertools import pairwise
from typing import NamedTuple
from zoneinfo import ZoneInfo

import numpy as np

from monitor.arrays import Ints
from monitor.counting.plan import CountWindow, Plan, TimeWindow
from monitor.durations import DAY_MS

Times = tuple[int | None, int | None]


class Span(NamedTuple):
    end: int
    start: int
    name: str
    filling: bool = False


@dataclass(frozen=True, eq=False)
class Cut:
    """Places are times, or row numbers for windows by rows."""

    panes: Ints  # where each row's pane starts
    pane_length: int  # at most
    spans: list[Span]  # of the windows that hold rows, by their ends
    times_of: Callable[[int, int], Times] = lambda start, end: (start, end)


def by_plan(plan: Plan, times_ms: Ints) -> Cut:
    panes = times_ms - times_ms % plan.pane_ms
    starts, events = np.unique(panes, return_counts=True)
    spans: list[Span] = []
    for window in plan.windows:
        if isinstance(window, TimeWindow):
            spans += _sliding(window, starts)
        else:
            spans += _newest(window, starts, events, plan.pane_ms)
    return Cut(panes, plan.pane_ms, sorted(spans, key=lambda span: span.end))


def by_month(timezone: str, times_ms: Ints) -> Cut:
    """Panes are days, so that the classifier keeps up within a month."""
    months = np.unique(times_ms.astype("datetime64[ms]").astype("datetime64[M]")).astype(int)
    around = np.unique(months[:, None] + np.arange(-1, 3)).tolist()  # a zone moves the borders
    zone = ZoneInfo(timezone)
    firsts = (datetime(1970 + month // 12, 1 + month % 12, 1, tzinfo=zone) for month in around)
    borders = np.array([int(first.timestamp()) * 1000 for first in firsts])
    starts = borders[np.searchsorted(borders, times_ms, side="right") - 1]
    held = set(np.unique(starts).tolist())
    spans = [
        Span(end, start, "month") for start, end in pairwise(borders.tolist()) if start in held
    ]
    return Cut(times_ms - (times_ms - starts) % DAY_MS, DAY_MS, spans)


def by_rows(size: int, step: int, rows: int, times_ms: Ints | None, sort: bool) -> Cut:
    """In the file's order, unless told to sort by time."""
    places = np.arange(rows)
    if sort and times_ms is not None:
        order = np.argsort(times_ms, kind="stable")
        places[order], times_ms = np.arange(rows), times_ms[order]

    def times_of(start: int, end: int) -> Times:
        if times_ms is None:
            return None, None
        return int(times_ms[start:end].min()), int(times_ms[start:end].max()) + 1

    starts = range(0, max(rows - size + step, 1), step)
    spans = [Span(start + size, start, f"{size} events") for start in starts]
    # A pane begins wherever a window starts or ends.
    panes = places - np.minimum(places % step, (places - size) % step)
    return Cut(panes, step, spans, times_of)


def _sliding(window: TimeWindow, starts: Ints) -> Iterator[Span]:
    size, step = window.size_ms, window.step_ms
    last = int(starts[0])
    for start in starts.tolist():
        for end in range((max(start, last) // step + 1) * step, start + size + 1, step):
            yield Span(end, end - size, window.name)
            last = end


def _newest(window: CountWindow, starts: Ints, events: Ints, pane_ms: int) -> Iterator[Span]:
    until = np.cumsum(events)
    firsts = starts[np.searchsorted(until, until - window.events, side="right")]
    for start, first, seen in zip(starts.tolist(), firsts.tolist(), until.tolist(), strict=True):
        yield Span(start + pane_ms, first, window.name, filling=2 * seen < window.events)
