"""The panes of one model, and windows as sums of them. The daemon and `replay` both keep one."""

import math
from collections.abc import Callable, Iterator

import msgspec
import numpy as np

from monitor.arrays import Codes, Ints
from monitor.durations import HOUR_MS
from monitor.features.keys import RowSampler, row_hashes
from monitor.windows.plan import CountWindow, Plan, TimeWindow
from monitor.windows.tally import ANY_KEY, Counts, Examples, Sample, Sums, Tally, add_to, add_up

RELEARN_ROWS = 8000  # the classifier is not stored, and learns again from this many rows
WINDOW_SAMPLE_ROWS = 1000
MOST_FINISHED_BYTES = 32_000_000  # of finished windows that no engine has taken in


class Window(msgspec.Struct, frozen=True, eq=False):
    name: str  # "5m", "5000 events", "month"
    start_ms: int | None  # None for rows without a time
    end_ms: int | None
    events: int
    counts: Ints  # segments by cells
    filling: bool = False  # less than half covered: it shows scores and raises no skew
    hours: tuple[int, ...] = ()  # since the epoch, that hold events, sorted, if known
    sums: Sums = {}
    sample: Codes | None = None  # its newest sampled rows
    sampled: float = 1.0  # the share of its length that they come from
    end: int = 0  # on its timeline, which `replay` may also lay out by rows or months
    examples: Examples | None = None
    reference: "Window | None" = None  # another model's over the same time, in place of training

    @property
    def parts(self) -> tuple[Ints, Ints] | None:
        """The starts and ends of the time that it has events from.

        A feed that began at noon is not to be compared with a whole day.
        """
        if self.start_ms is None or self.end_ms is None:
            return None
        if not self.hours:
            return np.array([self.start_ms]), np.array([self.end_ms])
        hours_ms = HOUR_MS * np.array(self.hours)
        return hours_ms.clip(self.start_ms), (hours_ms + HOUR_MS).clip(max=self.end_ms)

    @property
    def size_ms(self) -> int | None:
        """Its length, or that of its events where they fill less than half of it."""
        if self.start_ms is None or self.end_ms is None or not (parts := self.parts):
            return None
        whole_ms, busy_ms = self.end_ms - self.start_ms, int(parts[1][-1] - parts[0][0])
        return busy_ms if 2 * busy_ms < whole_ms else whole_ms

    @property
    def nbytes(self) -> int:
        arrays = [self.counts, self.sample, *self.sums.values()]
        return sum(array.nbytes for array in arrays if array is not None)


class Lesson(msgspec.Struct, frozen=True, array_like=True):
    """A closed pane's sample, for the classifier."""

    number: int
    start_ms: int
    codes: Codes


class Memory(msgspec.Struct, frozen=True, array_like=True):
    """What an engine made of the finished windows up to this number. Only an engine reads it."""

    number: int = 0
    data: bytes = b""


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

    def whole_spans(
        self, window: TimeWindow | CountWindow, since_ms: int, pane_ms: int
    ) -> Iterator[tuple[int, int]]:
        """Closed windows that hold events and do not overlap, from `since_ms` on."""
        starts = sorted(start for start in self.counts if since_ms <= start < self.closed_ms)
        if isinstance(window, TimeWindow):
            stride_ms = math.ceil(window.size_ms / window.step_ms) * window.step_ms
            for end_ms in dict.fromkeys((start // stride_ms + 1) * stride_ms for start in starts):
                if end_ms <= self.closed_ms:
                    yield end_ms - window.size_ms, end_ms
            return
        first, events = 0, 0
        for i, start_ms in enumerate(starts):
            if (events := events + self.counts[start_ms].events) >= window.events:
                yield starts[first], start_ms + pane_ms
                first, events = i + 1, 0

    def needed_by_count_ms(self, plan: Plan) -> int | None:
        """From when on windows by count need panes; None if there are no such windows."""
        if not plan.most_events:
            return None
        start_ms, full = self._start_of_newest(plan.most_events)
        return start_ms if full else 0

    def frontier_ms(self, most_bytes: int) -> int | None:
        """The open pane at which the open panes, oldest first, come to take more than this."""
        for start_ms in sorted(start for start in self.samples if start >= self.closed_ms):
            most_bytes -= self.counts[start_ms].nbytes + self.samples[start_ms].nbytes
            if most_bytes < 0:
                return start_ms
        return None

    def grains(self, plan: Plan) -> Callable[[int], int]:
        """From a time to how long its pane is once rolled up; 0 where no window needs it."""
        needs = [(self.span(window)[0], window.grain_ms) for window in plan.by_time]
        if (by_count_ms := self.needed_by_count_ms(plan)) is not None:
            needs.append((by_count_ms, plan.pane_ms))
        needs.append((self.closed_ms, plan.pane_ms))
        return lambda at: math.gcd(*(grain for since, grain in needs if at >= since))

    def roll_up(self, plan: Plan) -> None:
        """Merge old panes as far as the windows that still need them allow. Drop the rest."""
        kept: dict[int, Counts] = {}
        grain_of = self.grains(plan)
        for start, counts in self.counts.items():
            if start >= self.closed_ms:
                kept[start] = counts
            elif grain := grain_of(start):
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


class Timeline(msgspec.Struct):
    """Tallies go in. What an engine needs comes out as their panes close."""

    plan: Plan
    panes: Panes = msgspec.field(default_factory=Panes)
    gaps: list[tuple[int, int]] = []  # stretches of event time in which messages were passed over
    lessons: list[Lesson] = []  # the newest that the classifier can be rebuilt from
    examples: Examples | None = None  # the newest
    finished: list[tuple[int, Window]] = []  # by number: whole windows that `memory` lacks
    finished_ms: dict[str, int] = {}  # by window name: where the last of them ended
    memory: Memory = Memory()
    revision: int = 0  # rises whenever a window may have changed

    def close(self, until_ms: int) -> None:
        first = self.lessons[-1].number + 1 if self.lessons else 1
        for number, (start_ms, sample) in enumerate(self.panes.close(until_ms), first):
            order = np.argsort(RowSampler().draw(row_hashes(sample.codes)))  # alike for any reader
            self.lessons.append(Lesson(number, start_ms, sample.codes[order]))
            if sample.examples:
                self.examples = sample.examples.before(self.examples)
        self._finish_windows()
        self.lessons = _newest(self.lessons)
        self.panes.roll_up(self.plan)
        self.gaps = [gap for gap in self.gaps if gap[1] > until_ms - self.plan.reach_ms]
        self.revision += 1

    def reopen(self, since_ms: int) -> None:
        """The clock had run ahead. Panes that were merged meanwhile stay so."""
        self.panes.closed_ms = since_ms
        self.finished_ms = {name: min(end, since_ms) for name, end in self.finished_ms.items()}
        self.revision += 1

    def keep(self, memory: Memory) -> None:
        """Let an engine's memory stand for the finished windows that it has taken in."""
        if memory.number > self.memory.number:
            self.memory = memory
            self.finished = [each for each in self.finished if each[0] > memory.number]

    def window(self, planned: TimeWindow | CountWindow, shape: tuple[int, ...]) -> Window:
        """As it stands now. It has no times until a pane has closed."""
        window = self._window(planned, *self.panes.span(planned), shape)
        if not self.panes.closed_ms:
            return msgspec.structs.replace(window, start_ms=None, end_ms=None, filling=False)
        return msgspec.structs.replace(window, examples=self.examples)

    def _window(
        self, planned: TimeWindow | CountWindow, start_ms: int, end_ms: int, shape: tuple[int, ...]
    ) -> Window:
        inside = [own for start, own in self.panes.counts.items() if start_ms <= start < end_ms]
        events, cells, hours, sums = add_up(inside, shape)
        if isinstance(planned, CountWindow):
            filling = 2 * events < planned.events
        else:
            filling = 2 * self._uncovered_ms(start_ms, end_ms) > planned.size_ms
        lessons = [lesson for lesson in self.lessons if start_ms <= lesson.start_ms < end_ms]
        sample, sampled = None, 1.0
        if newest := _newest(lessons, WINDOW_SAMPLE_ROWS):
            sample = np.concatenate([own.codes for own in newest])[-WINDOW_SAMPLE_ROWS:].copy()
            sampled = (end_ms - min(own.start_ms for own in newest)) / (end_ms - start_ms)
        span = planned.name, start_ms, end_ms
        return Window(*span, events, cells, filling, hours, sums, sample, sampled, end_ms)

    def _finish_windows(self) -> None:
        number = self.finished[-1][0] if self.finished else self.memory.number
        spans = [
            (end_ms, start_ms, i)
            for i, planned in enumerate(self.plan.windows)
            for start_ms, end_ms in self.panes.whole_spans(
                planned, self.finished_ms.get(planned.name, 0), self.plan.pane_ms
            )
        ]
        nbytes = sum(window.nbytes for _, window in self.finished) if spans else 0
        for end_ms, start_ms, i in sorted(spans):
            shape = next(iter(self.panes.counts.values())).cells.shape
            window = self._window(self.plan.windows[i], start_ms, end_ms, shape)
            self.finished.append((number := number + 1, window))
            self.finished_ms[window.name] = end_ms
            nbytes += window.nbytes
            while nbytes > MOST_FINISHED_BYTES and len(self.finished) > len(self.plan.windows):
                nbytes -= self.finished.pop(0)[1].nbytes

    def _uncovered_ms(self, start_ms: int, end_ms: int) -> int:
        uncovered_ms = 0
        for since_ms, until_ms in sorted(self.gaps):
            uncovered_ms += max(0, min(until_ms, end_ms) - max(since_ms, start_ms))
            start_ms = max(start_ms, until_ms)
        return uncovered_ms


def _newest(lessons: list[Lesson], rows: int = RELEARN_ROWS) -> list[Lesson]:
    for i in reversed(range(len(lessons))):
        if (rows := rows - len(lessons[i].codes)) <= 0:
            return lessons[i:]
    return lessons
