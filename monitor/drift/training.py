"""What training says to expect of a window, for all the traffic or for one segment.

Its own windows are backtested: each is measured as if it were live, with itself held out.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property, partial

import numpy as np

from monitor.arrays import Bools, Floats, Ints
from monitor.baseline.model import Baseline, History
from monitor.drift.checks import CHECKS, OUTAGES, Layout, compare, rows_of
from monitor.drift.hours import (
    HOURS,
    WEEK_MS,
    Profile,
    coverage,
    grain_ms,
    period_ms,
    usable_history,
)
from monitor.drift.past import Reference, backtest
from monitor.durations import DAY_MS, HOUR_MS, MINUTE_MS
from monitor.psi import psi_terms
from monitor.windows.tally import SKETCH
from monitor.windows.timeline import Window

FOLDS = 6
_ENOUGH_ROWS = 200  # in a typical window; thinner ones are widened
_QUIET = 0.3  # of a typical window's rows; the few rows of quieter windows teach nothing
_FREQUENT = 0.9  # a quantile
_MOST_WIDENING = 2
_SIZES_MS = [
    *(minutes * MINUTE_MS for minutes in (1, 5, 15, 30)),
    *(hours * HOUR_MS for hours in (1, 2, 3, 6, 12)),
    *(days * DAY_MS for days in (1, 2, 4, 7, 14, 28, 91)),
]


def usual_size_ms(size_ms: int) -> int:
    """One of a few sizes, so that windows of ever-changing span share a backtest."""
    return max((size for size in _SIZES_MS if size <= size_ms), default=_SIZES_MS[0])


@dataclass(frozen=True, eq=False)
class Backtest:
    """The levels are checks by features, and are what held-out windows reached.

    For skew it is what *recurs*: the worst window of the median fold, against the other folds. So
    a busy Monday counts, and one storm does not. For a break it is the most that any window
    reached against those before it. Outages get one step less of each: what one window in ten
    reached, and what recurs.
    """

    size_ms: int  # of the training windows that it was run on
    shares: Floats  # of those windows
    break_levels: Floats
    skew_levels: Floats
    psi: Floats  # by feature: what recurs


class Training:
    """Everything is worked out when first asked for, and kept."""

    def __init__(
        self, baseline: Baseline, layout: Layout, segment: int | None, chance: float, most: int
    ) -> None:
        self._layout, self._most = layout, most
        self.compare = partial(compare, layout, chance=chance)
        self._history = usable_history(baseline)
        self._segments = slice(None) if segment is None else slice(segment, segment + 1)
        self._overall = self.totals(baseline.counts, baseline.sketch)[None]
        self._backtests: dict[int, Backtest | None] = {}
        self._measurable_ms: dict[int, int] = {}

    def totals(self, counts: Floats | Ints, sketch: Floats | None) -> Floats:
        """From arrays that are by segments first."""
        own = None if sketch is None else sketch[self._segments].sum(axis=0)
        return self._layout.totals(counts[self._segments].sum(axis=0, dtype=float), own)

    def expected(self, window: Window) -> Floats:
        """The totals of training at the window's hours, and where the clock is vague, at the next.

        It is when no zone was given, since summer time moves the users' day, and when the window
        is shorter than any that training could measure.
        """
        if other := window.reference:
            return self.totals(other.counts, other.sums.get(SKETCH))[None]
        history, parts, size_ms = self._history, window.parts, window.size_ms
        if not (history and parts and size_ms) or parts[1][-1] - parts[0][0] >= WEEK_MS:
            return self._overall
        tested = self.backtest(size_ms)
        exact = history.timezone != "UTC" and tested and tested.size_ms <= size_ms
        lags_ms = np.multiply([0] if exact else [0, -1, 1], grain_ms(history))
        covered = coverage(history, *(np.add.outer(lags_ms, part).ravel() for part in parts))
        expected = self._profile.expected(covered.reshape(len(lags_ms), -1, HOURS).sum(axis=1))
        return expected if rows_of(self._layout.schema, expected).min() >= 1 else self._overall

    def skew_levels(self, size_ms: int | None) -> tuple[Floats, Floats] | None:
        """Of the checks and of the PSI. None where the period holds too few such windows."""
        if not (size_ms and (tested := self.backtest(size_ms))):
            return None
        if period_ms(self._history) < FOLDS * usual_size_ms(size_ms):
            return None
        return tested.skew_levels * _widening(tested, size_ms), tested.psi

    def reference(self, expected: Floats, size_ms: int | None) -> Reference:
        """What a window must be unlike to be broken."""
        layout = self._layout
        shares, rows = layout.shares(expected), rows_of(layout.schema, expected)
        usable = np.ones((len(CHECKS), len(shares), 1), bool)
        if not (size_ms and (tested := self.backtest(size_ms))):
            unknown = np.full((len(CHECKS), len(layout.starts)), np.nan)
            return Reference(shares, rows, unknown, usable)
        rows = np.vstack([rows, np.full((len(tested.shares), 1), np.inf)])
        newest = np.arange(len(tested.shares))[:, None] == len(tested.shares) - 1
        usable = np.hstack([usable, newest | ~OUTAGES[..., None]])
        levels = tested.break_levels * _widening(tested, size_ms)
        return Reference(np.vstack([shares, tested.shares]), rows, levels, usable)

    def backtest(self, size_ms: int) -> Backtest | None:
        """On windows of about this size, or of the nearest size that training can measure."""
        if not (history := self._history):
            return None
        if (size_ms := usual_size_ms(size_ms)) not in self._measurable_ms:
            self._measurable_ms[size_ms] = self._measurable(history, size_ms)
        if (size_ms := self._measurable_ms[size_ms]) not in self._backtests:
            self._backtests[size_ms] = self._run(history, size_ms)
        return self._backtests[size_ms]

    def _measurable(self, history: History, asked_ms: int) -> int:
        longest_ms = max(usual_size_ms(period_ms(history) // FOLDS), history.slot_ms)
        asked_ms = min(max(asked_ms, history.slot_ms), longest_ms)
        rows = self._slot_rows
        for size_ms in [asked_ms, *(size for size in _SIZES_MS if asked_ms < size <= longest_ms)]:
            if _typical(np.bincount(_numbers(history, size_ms), rows)) >= _ENOUGH_ROWS:
                break
        return size_ms

    def _run(self, history: History, size_ms: int) -> Backtest | None:
        numbers = _numbers(history, size_ms)
        held = np.bincount(numbers, self._slot_rows)
        chosen = np.flatnonzero(held >= _QUIET * _typical(held))
        if len(chosen) < FOLDS:
            return None
        slots = self._slots()
        totals = np.add.reduceat(slots, np.flatnonzero(np.diff(numbers, prepend=-1)))
        totals = totals[np.isin(np.unique(numbers), chosen)]
        shares = self._layout.shares(totals)
        kept = _most_varied(shares[:, : self._layout.cells], self._most)
        folds = [
            self._held_out(history, slots, size_ms, chosen[fold], totals[fold])
            for fold in np.array_split(np.arange(len(chosen)), FOLDS)
        ]
        sizes, significant, psi = zip(*folds, strict=True)
        skews = [own * sure for own, sure in zip(sizes, significant, strict=True)]
        frequent = np.quantile(np.nan_to_num(np.hstack(skews)), _FREQUENT, axis=1)
        reached = backtest(shares[kept], held[chosen[kept]], self.compare)
        return Backtest(
            size_ms,
            shares[kept],
            np.where(OUTAGES, _recurring(sizes), reached),
            np.minimum(_recurring(skews), np.where(OUTAGES, frequent, np.inf)),
            _recurring(psi),
        )

    def _held_out(
        self, history: History, slots: Floats, size_ms: int, fold: Ints, totals: Floats
    ) -> tuple[Floats, Bools, Floats]:
        """The measures and the PSI of a fold's windows, against the same hours of the others."""
        layout, schema = self._layout, self._layout.schema
        numbers = _numbers(history, size_ms)
        inside = (numbers >= fold[0]) & (numbers <= fold[-1])
        starts_ms = history.starts_ms[0] // size_ms * size_ms + fold * size_ms
        others = self._profile.without(history, history.starts_ms[inside], slots[inside])
        expected = others.expected(coverage(history, starts_ms, starts_ms + size_ms))
        rows = 1 / (1 / rows_of(schema, totals) + 1 / rows_of(schema, expected))
        now, then = layout.shares(totals), layout.shares(expected)
        before, after = (schema.bin_counts(own[:, : layout.cells]) for own in (then, now))
        psi = np.add.reduceat(psi_terms(before, after), schema.bin_starts[:-1], axis=-1)
        return *self.compare(now, then, rows), psi

    @cached_property
    def _slot_rows(self) -> Floats:
        return rows_of(self._layout.schema, self._slots())[:, 0]

    @cached_property
    def _profile(self) -> Profile:
        assert self._history
        return Profile.of(self._layout.schema, self._history, self._slots())

    def _slots(self) -> Floats:
        """Slots by totals. They are large, so they are not kept."""
        assert self._history
        counts, sketches = self._history.counts, self._history.sketches
        own = None if sketches is None else sketches[:, self._segments].sum(axis=1)
        return self._layout.totals(counts[:, self._segments].sum(axis=1, dtype=np.float32), own)


def _recurring(folds: Sequence[Floats]) -> Floats:
    """Each fold's array ends with its windows by the features."""
    return np.asarray(np.median([np.fmax.reduce(fold, axis=-2) for fold in folds], axis=0))


def _most_varied(shares: Floats, most: int) -> Ints:
    """The newest window, and then each time the one that is furthest from those taken."""
    if len(shares) <= most:
        return np.arange(len(shares))
    taken, distances = [len(shares) - 1], np.full(len(shares), np.inf)
    while len(taken) < most:
        distances = np.minimum(distances, np.abs(shares - shares[taken[-1]]).max(axis=1))
        taken.append(int(distances.argmax()))
    return np.unique(taken)


def _widening(tested: Backtest, size_ms: int) -> float:
    """Windows that are shorter than those measured stray further."""
    return float(np.clip((tested.size_ms / usual_size_ms(size_ms)) ** 0.25, 1, _MOST_WIDENING))


def _numbers(history: History, size_ms: int) -> Ints:
    """By slot: which window it lies in."""
    return np.asarray(history.starts_ms // size_ms - history.starts_ms[0] // size_ms)


def _typical(rows: Floats | Ints) -> float:
    """How many rows share a window with the average row."""
    return float(rows @ rows / max(rows.sum(), 1e-9))
