"""The panes of one model, and windows as sums of them."""

import math

import msgspec
import numpy as np

from monitor.counting.plan import CountWindow, Plan, TimeWindow
from monitor.counting.tally import ANY_KEY, Counts, Sample, Tally, add_to, add_up
from monitor.durations import HOUR_MS
from monitor.judging.window import Window


class Panes(msgspec.Struct):
    """Everything is by the start of its pane."""

    closed_ms: int = 0  # the panes before this are closed
    counts: dict[int, Counts] = {}
    samples: dict[int, Sample] = {}  # those not handed out by `close` yet

    def add(self, start_ms: int, tally: Tally) -> None:
        add_to(self.counts, start_ms, tally.counts)
        if tally.sample:
            add_to(self.samples, start_ms, tally.sample)

    def close(self, until_ms: int) -> list[tuple[int, Sample]]:
        """Hand out the samples of the closed panes, oldest first.

        Late rows are thinned to the rate of the rest, or a few of them would outweigh a busy pane.
        """
        starts = sorted(start for start in self.samples if start < until_ms)
        ceilings = (self.samples[start].ceiling for start in starts if start >= self.closed_ms)
        ceiling, self.closed_ms = max(ceilings, default=ANY_KEY), until_ms
        samples = ((start, self.samples.pop(start).up_to(ceiling)) for start in starts)
        return [(start, sample) for start, sample in samples if sample]

    def span(self, window: TimeWindow | CountWindow) -> tuple[int, int]:
        if isinstance(window, TimeWindow):
            return window.span(self.closed_ms)
        return self._start_of_newest(window.events)[0], self.closed_ms

    def window(self, name: str, start_ms: int, end_ms: int, shape: tuple[int, int]) -> Window:
        inside = [counts for start, counts in self.counts.items() if start_ms <= start < end_ms]
        events, cells, hours = add_up(inside, shape)
        hours_ms = HOUR_MS * np.array(hours, np.int64)
        return Window(name, start_ms, end_ms, events, cells, busy_hours_ms=hours_ms)

    def needed_by_count_ms(self, plan: Plan) -> int | None:
        """From when on windows by count need panes; None if there are no such windows."""
        if not plan.most_events:
            return None
        start_ms, full = self._start_of_newest(plan.most_events)
        return start_ms if full else 0

    def frontier_ms(self, most_bytes: int) -> int | None:
        """The open pane at which the open panes, oldest first, come to take more than this."""
        for start_ms in sorted(start for start in self.samples if start >= self.closed_ms):
            most_bytes -= self.counts[start_ms].cells.nbytes + self.samples[start_ms].nbytes
            if most_bytes < 0:
                return start_ms
        return None

    def roll_up(self, plan: Plan) -> None:
        """Merge old panes as far as the windows that still need them allow. Drop the rest."""
        needs = [(self.span(window)[0], window.grain_ms) for window in plan.by_time]
        if (by_count_ms := self.needed_by_count_ms(plan)) is not None:
            needs.append((by_count_ms, plan.pane_ms))
        kept: dict[int, Counts] = {}
        for start, counts in self.counts.items():
            if start >= self.closed_ms:
                kept[start] = counts
            elif grain := math.gcd(*(grain for since, grain in needs if start >= since)):
                add_to(kept, start - start % grain, counts)
        self.counts = kept

    def _start_of_newest(self, events: int) -> tuple[int, bool]:
        """Of the newest closed panes that hold this many events, and whether they do."""
        start_ms = self.closed_ms
        for start_ms in sorted((s for s in self.counts if s < self.closed_ms), reverse=True):
            events -= self.counts[start_ms].events
            if events <= 0:
                break
        return start_ms, events <= 0
