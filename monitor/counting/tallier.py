"""Adds batches of rows to the tallies of their panes."""

from collections import defaultdict
from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np

from monitor.arrays import Bools, Ints, Keys
from monitor.counting.tally import ANY_KEY, SAMPLE_ROWS, Counts, Sample, Tally, add_to
from monitor.durations import HOUR_MS
from monitor.features.batch import Batch
from monitor.features.coder import Coder
from monitor.features.keys import ranks_in_runs
from monitor.features.schema import Schema

_MOST_CELLS = 2_000_000  # counted in one go, over all the panes of a batch


@dataclass(frozen=True, eq=False)
class Rows:
    """A batch, with each row's place."""

    batch: Batch
    panes: Ints  # where its pane starts
    keys: Keys
    times_ms: Ints | None

    def __getitem__(self, rows: Bools | Ints) -> "Rows":
        times_ms = None if self.times_ms is None else self.times_ms[rows]
        return Rows(self.batch[rows], self.panes[rows], self.keys[rows], times_ms)


class Tallier:
    def __init__(self, schema: Schema) -> None:
        self.tallies: dict[int, Tally] = {}  # by the pane's start
        self.nbytes = 0  # that they take, at most
        self._coder = Coder(schema)
        segments, cells = schema.counts_shape
        self._most_panes = max(1, _MOST_CELLS // (segments * cells))

    def add(self, rows: Rows, stored: Mapping[int, Sample]) -> None:
        """Rows that could not get into the `stored` sample of their pane are counted, not coded."""
        starts = _distinct(rows.panes)
        groups = starts.searchsorted(rows.panes)
        if len(starts) > self._most_panes:
            early = groups < len(starts) // 2
            self.add(rows[early], stored)
            self.add(rows[~early], stored)
            return
        batch, keys = rows.batch, rows.keys
        hours = _hours(rows.times_ms, groups)
        counts = self._coder.count(batch, groups, len(starts))
        events = np.bincount(groups).tolist()
        ceilings = np.array([self._ceiling(start, stored) for start in starts.tolist()], np.uint64)
        chosen = _smallest(keys, groups, ceilings)
        keys, codes = keys[chosen], self._coder.codes(batch[chosen])
        bounds = np.searchsorted(groups[chosen], np.arange(len(starts) + 1)).tolist()
        for i, start in enumerate(starts.tolist()):
            own = slice(bounds[i], bounds[i + 1])
            tally = Tally(Counts.of(events[i], counts[i], hours[i]), Sample(keys[own], codes[own]))
            add_to(self.tallies, start, tally)
            self.nbytes += tally.counts.cells.nbytes + tally.sample.nbytes

    def clear(self) -> None:
        self.tallies, self.nbytes = {}, 0

    def _ceiling(self, start_ms: int, stored: Mapping[int, Sample]) -> int:
        tally, sample = self.tallies.get(start_ms), stored.get(start_ms)
        return min(
            tally.sample.ceiling if tally else ANY_KEY, sample.ceiling if sample else ANY_KEY
        )


def _distinct(values: Ints) -> Ints:
    """Sorted. Neighbours are mostly equal, and dropping those first is far quicker."""
    return np.unique(np.append(values[:-1][values[:-1] != values[1:]], values[-1:]))


def _hours(times_ms: Ints | None, groups: Ints) -> Mapping[int, list[int]]:
    """By group, in order."""
    hours = defaultdict(list)
    if times_ms is not None:
        for pair in _distinct(times_ms // HOUR_MS * len(groups) + groups).tolist():
            hour, group = divmod(pair, len(groups))
            hours[group].append(hour)
    return hours


def _smallest(keys: Keys, groups: Ints, ceilings: Keys) -> Ints:
    """The rows with each group's smallest keys, by group and then by key."""
    rows = np.flatnonzero(keys <= ceilings[groups])
    rows = rows[np.argsort(keys[rows])]
    rows = rows[np.argsort(groups[rows], kind="stable")]
    return rows[ranks_in_runs(groups[rows]) < SAMPLE_ROWS]
