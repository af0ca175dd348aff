"""Breaks: a window that is unlike every known one, by far more than windows have been before.

The known windows are training's, and a bounded number of the stream's own. This file does not
know what is measured, so it serves features and pairs of features alike. Both are *columns* here.
"""

from collections.abc import Callable
from typing import NamedTuple

import msgspec
import numpy as np
from msgspec.structs import replace
from numpy.typing import NDArray

from monitor.arrays import Bools, Floats, Ints
from monitor.drift.checks import MARGIN, Measures
from monitor.durations import DAY_MS, HOUR_MS
from monitor.windows.timeline import Window

ENOUGH_WINDOWS = 8  # known ones, to tell what is usual
LEAST_WINDOWS_TO_ACCEPT = 4  # the one in which a change began, and three whole ones
RETURNS_TO_ACCEPT = 2
HALF_LIFE_MS, HALF_LIFE_WINDOWS = 90 * DAY_MS, 100  # of a level; the longer one counts
TIMELESS_MS = HOUR_MS  # what a window of rows without times is taken to last
NO_TIME = np.iinfo(np.int64).min
STAY = 0.7  # of its limit, above which a break goes on

Compare = Callable[[Floats, Floats, Floats], Measures]  # shares, references' shares, their noise


class Reference(NamedTuple):
    """Windows of training, and how far they were from those before them."""

    shares: Floats  # windows by shares
    rows: Floats  # windows by 1; infinite for a window, which is known exactly as it happened
    levels: Floats  # checks by columns; NaN where training could not show one
    usable: Bools  # checks by windows by 1


class Verdict(msgspec.Struct, frozen=True, array_like=True):
    """On one window. The arrays end with the columns."""

    end: int  # on the timeline
    start_ms: int
    end_ms: int
    rows: float
    shares: Floats
    sizes: Floats  # by check: the distance to the nearest known window
    novelty: Floats  # the same, were broken windows known too
    limits: Floats
    significant: Bools
    skewed: Bools

    @property
    def failed(self) -> Bools:
        return (self.sizes > self.limits) & self.significant

    @property
    def broken(self) -> Bools:
        return np.asarray(self.failed.any(axis=0))

    @property
    def unusual(self) -> Bools:
        """Over a limit, though perhaps by chance."""
        return np.asarray((self.sizes > self.limits).any(axis=0))


class Past(msgspec.Struct, frozen=True, array_like=True):
    """What is left of the whole windows of one size, up to and with the `last`."""

    shares: NDArray[np.float16]  # windows by shares, oldest first
    rows: Floats
    numbers: Ints  # counted from the first window ever
    known: Bools  # windows by columns
    levels: Floats  # checks by columns
    run: Ints  # by column: how many windows its break has lasted
    run_levels: Floats  # the levels that accepting that break would bring
    broken_since_ms: Ints  # of its break, or of its last one
    returns: Ints  # how many breaks in a row began a day or a week after the one before
    skewed_since_ms: Ints
    last: Verdict | None = None
    last_clean: Bools | None = None

    @classmethod
    def empty(cls, width: int, checks: int, columns: int) -> "Past":
        levels, since = np.zeros((checks, columns)), np.full(columns, NO_TIME)
        windows = np.empty((0, width), np.float16), np.empty(0), np.empty(0, np.int64)
        known, run = np.empty((0, columns), bool), np.zeros(columns, np.int64)
        return cls(*windows, known, levels, run, levels, since, run, since)

    def after(self, now: Verdict, accept_after_ms: int, most: int) -> "Past":
        """A window is known only once the next one is clean too, as a fault may begin within it."""
        size_ms = TIMELESS_MS if now.start_ms == NO_TIME else now.end_ms - now.start_ms
        levels = self.levels * 0.5 ** min(size_ms / HALF_LIFE_MS, 1 / HALF_LIFE_WINDOWS)
        known, unusual = self.known.copy(), now.unusual
        if self.last and self.last_clean is not None:
            known[-1] |= (confirmed := self.last_clean & ~unusual)
            warm = known.sum(axis=0) >= ENOUGH_WINDOWS / 2
            levels = np.fmax(levels, self.last.sizes * (confirmed & warm))

        run = (self.run + 1) * (now.broken | unusual & (self.run > 0))
        run_levels = np.fmax(self.run_levels, now.novelty) * (run >= LEAST_WINDOWS_TO_ACCEPT)
        since_ms = self.broken_since(now)
        lasted_ms = run * size_ms if now.start_ms == NO_TIME else now.end_ms - since_ms
        accepted = (run >= LEAST_WINDOWS_TO_ACCEPT) & (lasted_ms >= accept_after_ms)

        # A nightly or weekly job that training lacks would otherwise page for ever.
        begins = now.broken & (self.run == 0)
        returns = np.where(begins, (self.returns + 1) * self._in_rhythm(now), self.returns)
        levels = np.fmax(levels, now.sizes * (now.broken & (returns >= RETURNS_TO_ACCEPT)))

        numbers = np.append(self.numbers, self.numbers.max(initial=0) + 1)
        known = np.vstack([known, np.zeros_like(accepted)])
        known |= accepted & (numbers[-1] - numbers[:, None] < run)
        kept = _spread_out(numbers, most)
        return Past(
            np.vstack([self.shares, now.shares], dtype=np.float16)[kept],
            np.append(self.rows, now.rows)[kept],
            numbers[kept],
            known[kept],
            np.fmax(levels, run_levels * accepted),
            run * ~accepted,
            run_levels,
            np.where(run > 0, since_ms, self.broken_since_ms),
            returns,
            np.where(now.skewed, self.skewed_since(now), NO_TIME),
            replace(now, shares=now.shares[:0]),
            ~unusual & (self.run == 0),
        )

    def _in_rhythm(self, now: Verdict) -> Bools:
        size_ms, gaps_ms = (
            now.end_ms - now.start_ms,
            now.start_ms - self.broken_since_ms.astype(float),
        )
        periods_ms = np.array([ms for ms in (DAY_MS, 7 * DAY_MS) if 0 < 2 * size_ms <= ms])
        return np.asarray(
            (abs(gaps_ms[:, None] - periods_ms) <= max(size_ms / 2, HOUR_MS)).any(axis=1)
        )

    def broken_since(self, now: Verdict) -> Ints:
        """A window that slides was still clean when the last whole one ended."""
        within = self.last and now.start_ms < self.last.end_ms < now.end_ms
        start_ms = self.last.end_ms if self.last and within else now.start_ms
        return np.where(self.run > 0, self.broken_since_ms, start_ms)

    def skewed_since(self, now: Verdict) -> Ints:
        since_ms = self.skewed_since_ms
        return np.where(since_ms == NO_TIME, self.broken_since(now), since_ms)

    def newest_known(self, column: int) -> Floats | None:
        known = np.flatnonzero(self.known[:, column])
        return self.shares[known[-1]].astype(np.float32) if len(known) else None


State = tuple[Past, Verdict | None]  # of a detector: the newest window, and the past before it


def _spread_out(numbers: Ints, most: int) -> Bools:
    """Which windows to keep: all the recent ones, and fewer and fewer of the older."""
    kept = np.ones(len(numbers), bool)
    if len(numbers) > most:
        gaps = (numbers[2:] - numbers[:-2]) / (numbers[-1] - numbers[1:-1])
        kept[1 + gaps.argmin()] = False
    return kept


class BreakDetector:
    """For one size of window. A window is judged against what was known before it.

    The floors are checks by columns. The plain ones hold while too few windows are known.
    """

    def __init__(
        self, width: int, floors: Floats, plain_floors: Floats, accept_after_ms: int, most: int
    ) -> None:
        self._floors, self._plain_floors = floors, plain_floors
        self._accept_after_ms, self._most = accept_after_ms, most
        self._before = self._after = Past.empty(width, *floors.shape)
        self._newest: Verdict | None = None

    @property
    def state(self) -> State:
        return self._before, self._newest

    def restore(self, before: Past, newest: Verdict | None) -> None:
        self._before = self._after = before
        if newest:
            self.learn(newest)

    def learn(self, verdict: Verdict) -> None:
        self._before, self._newest = self._after, verdict
        self._after = self._before.after(verdict, self._accept_after_ms, self._most)

    def past(self, window: Window) -> Past:
        return self._before if self._newest and window.end == self._newest.end else self._after

    def judge(
        self, window: Window, rows: float, shares: Floats, training: Reference, compare: Compare
    ) -> Verdict:
        past = self.past(window)
        references = np.vstack([training.shares, past.shares])
        exact = np.full((len(past.shares), 1), np.inf)
        measures = compare(
            shares, references, 1 / (1 / rows + 1 / np.vstack([training.rows, exact]))
        )
        checks, columns = training.levels.shape
        usable = np.ones((checks, len(references), columns), bool)
        usable[:, : len(training.shares)] = training.usable
        usable[:, len(training.shares) :] = past.known
        sizes, significant = measures.nearest(usable)
        earlier = np.arange(len(references))[:, None] < max(len(references) - 1, 1)

        seen = ~np.isnan(measures.sizes[:, len(training.shares) :]) & past.known
        # A few windows have not shown all that is usual, so limits come down as more are seen.
        young = 1 + ENOUGH_WINDOWS / (past.numbers.max(initial=0) + len(training.shares))
        limits = np.maximum(self._floors, MARGIN * young * np.fmax(training.levels, past.levels))
        plain = np.maximum(self._plain_floors, limits)
        own = np.where(
            seen.sum(axis=1) < ENOUGH_WINDOWS, plain, np.clip(young * self._floors, limits, plain)
        )
        limits = np.where(np.isnan(training.levels), own, limits)
        limits = np.where(past.run > 0, STAY * limits, limits)
        start_ms, end_ms = (NO_TIME if t is None else t for t in (window.start_ms, window.end_ms))
        place, novelty = (window.end, start_ms, end_ms), measures.nearest(earlier).sizes
        skewed = np.zeros(columns, bool)
        return Verdict(*place, rows, shares, sizes, novelty, limits, significant, skewed)


def backtest(shares: Floats, rows: Floats | Ints, compare: Compare) -> Floats:
    """The levels that training's windows reach, each against those before its neighbour."""
    first = min(ENOUGH_WINDOWS, len(shares) // 2)
    sizes = [
        compare(shares[i], shares[: i - 1], np.full((i - 1, 1), rows[i])).nearest().sizes
        for i in range(first, len(shares))
    ]
    return np.asarray(np.fmax.reduce(sizes))


def known_time(ms: int) -> int | None:
    return None if ms == NO_TIME else int(ms)
