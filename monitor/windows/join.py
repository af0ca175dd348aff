"""Predictions joined to their outcomes by id, in bounded memory.

A join is a pure fold over what the log accepted of both topics, so every replica holds the same one
and neither topic need be partitioned by id. Past `keep` ids it holds only those whose hash is
lowest, halving their share as often as it takes. That is a random sample, the same for both topics.

Times are whole seconds of event time.
"""

from collections.abc import Sequence
from typing import Any

import msgspec
import numpy as np
from msgspec.structs import astuple
from numpy.typing import NDArray

from monitor.arrays import Bools, Codes, Floats, Ints, Keys
from monitor.durations import SECOND_MS
from monitor.features.schema import NO_ID
from monitor.features.task import OUTCOMES, UNSAMPLED, Task
from monitor.windows.tally import ANY_KEY, Counts

JOINED = "joined"
DUPLICATE = "duplicate"  # its prediction has an outcome already
LATE = "late"  # it came more than `within` after its prediction
UNMATCHED = "unmatched"  # no prediction has its id
MISSING = "missing"  # a prediction's outcome never came
NOT_SAMPLED = "not_sampled"
NO_KEY = "no_id"
BAD_LABEL = "bad_label"
RESULTS = (JOINED, DUPLICATE, LATE, UNMATCHED, MISSING, NOT_SAMPLED, NO_KEY, BAD_LABEL)

_SETTLED = 2**32 - 1  # in place of the time at which an entry is due


class JoinRules(msgspec.Struct, frozen=True):
    task: Task
    shape: tuple[int, int]  # of a pane's counts
    within_s: int
    absent: float | None  # the label of a prediction that gets no outcome
    keep: int


class Entries(msgspec.Struct, frozen=True, array_like=True):
    """Predictions, outcomes and pairs, in 25 bytes each. The side that is lacking is NaN."""

    keys: Keys
    times: NDArray[np.uint32]  # of the prediction, once there is one
    due: NDArray[np.uint32]
    scores: NDArray[np.float32]
    labels: NDArray[np.float32]
    segments: Codes

    @classmethod
    def of(
        cls,
        keys: Keys,
        times_ms: Ints,
        *,
        scores: Floats | float = np.nan,
        labels: Floats | float = np.nan,
        segments: Ints | int = 0,
    ) -> "Entries":
        def column(values: Any, dtype: type) -> NDArray[Any]:
            return np.broadcast_to(values, keys.shape).astype(dtype)

        times = column((times_ms // SECOND_MS).clip(0, _SETTLED - 1), np.uint32)
        sides = column(scores, np.float32), column(labels, np.float32)
        return cls(keys, times, np.zeros_like(times), *sides, column(segments, np.uint8))

    @classmethod
    def joined(cls, parts: Sequence["Entries"]) -> "Entries":
        parts = parts or [cls.of(np.empty(0, np.uint64), np.empty(0, np.int64))]
        return cls(*map(np.concatenate, zip(*map(astuple, parts), strict=True)))

    def __len__(self) -> int:
        return len(self.keys)

    def __getitem__(self, rows: Bools | Ints | slice) -> "Entries":
        return Entries(*(column[rows] for column in astuple(self)))

    def __setitem__(self, rows: Ints, other: "Entries") -> None:
        for column, values in zip(astuple(self), astuple(other), strict=True):
            column[rows] = values


class Arrivals(msgspec.Struct, frozen=True):
    """What one record brings to the join: predictions, or else outcomes."""

    entries: Entries
    halvings: int  # of the share of ids that its writer let through
    rules: JoinRules | None = None  # for a state that has no join yet
    refused: dict[str, int] = {}  # outcomes by result
    lost_ms: int = 0  # outcomes from before this time may have been passed over


def sampled(keys: Keys, halvings: int) -> Bools:
    return np.asarray((keys <= ANY_KEY >> halvings) & (keys != NO_ID))


class Join(msgspec.Struct):
    rules: JoinRules
    entries: Entries = msgspec.field(default_factory=lambda: Entries.joined([]))  # by key
    results: dict[str, int] = {}
    halvings: int = 0  # for what comes in
    # For what is counted. It stays higher while entries of a thinner sample may still meet their
    # other side, or quick outcomes would be likelier to count than slow ones.
    counted_halvings: int = 0
    thinner_until: int = 0
    lost_ms: int = 0
    time: int = 0  # up to which entries are settled

    def add(self, arrivals: Arrivals) -> None:
        for result, count in arrivals.refused.items():
            self._count(result, count)
        self.lost_ms = max(self.lost_ms, arrivals.lost_ms)
        if arrivals.halvings > self.halvings:
            self._note_thinner(arrivals.halvings)
        new = arrivals.entries
        kept = sampled(new.keys, self.halvings)
        self._count(NOT_SAMPLED, np.isnan(new.scores[~kept]).sum())
        if len(new := new[kept]):
            self._merge(new[np.lexsort((new.times, new.keys))])
            self._make_room()

    def settle(self, time_ms: int, pane_ms: int, oldest_ms: int = 0) -> dict[int, Counts]:
        """What is due, by pane from `oldest_ms` on. Both topics have been read up to `time_ms`."""
        if (time := time_ms // SECOND_MS) == self.time:
            return {}
        self.time, entries = time, self._writable()
        rows = np.flatnonzero(entries.due < time)
        due = entries[rows]
        entries.due[rows] = _SETTLED
        counted = sampled(due.keys, self.counted_halvings)
        predicted, labelled = ~np.isnan(due.scores), ~np.isnan(due.labels)
        self._count(UNMATCHED, (~predicted & counted).sum())
        self._count(NOT_SAMPLED, (~predicted & ~counted).sum())
        if self.rules.absent is None:
            self._count(MISSING, (~labelled & counted).sum())
        else:
            due.labels[~labelled] = self.rules.absent
            labelled = due.times >= self.lost_ms // SECOND_MS
        shown = due.due >= oldest_ms // SECOND_MS
        panes = self._panes(due[predicted & labelled & counted & shown], pane_ms)
        self._tidy()
        return panes

    def _merge(self, new: Entries) -> None:
        """The new entries are sorted, and all of one side."""
        outcomes, within = bool(np.isnan(new.scores[0])), self.rules.within_s
        repeated = np.append(False, new.keys[1:] == new.keys[:-1])
        new, entries = new[~repeated], self._writable()
        new.due[:] = _after(new.times, within)
        places = entries.keys.searchsorted(new.keys)
        known = places < len(entries)
        known[known] = entries.keys[places[known]] == new.keys[known]

        rows, again = places[known], new[known]
        old = entries[rows]
        settled = old.due == _SETTLED
        reused = (again.times > _after(old.times, within)) & (not outcomes)
        forgotten = settled & (np.isnan(old.scores) | reused)
        other_side = np.isnan(old.labels if outcomes else old.scores) & ~forgotten
        prediction, outcome = (old, again) if outcomes else (again, old)
        late = other_side & (settled | (outcome.times > _after(prediction.times, within)))
        replaced = forgotten | (late & (not outcomes))
        entries[rows[replaced]] = again[replaced]
        paired = other_side & ~late
        entries[rows[paired]] = self._pairs(prediction[paired], outcome[paired])

        self._count(LATE, late.sum())
        if outcomes:
            self._count(DUPLICATE, repeated.sum() + (~other_side & ~forgotten).sum())
        if not known.all():
            columns = zip(astuple(entries), astuple(new[~known]), strict=True)
            self.entries = Entries(*(np.insert(a, places[~known], b) for a, b in columns))

    def _pairs(self, predictions: Entries, outcomes: Entries) -> Entries:
        """With `absent`, a pair waits as long as a prediction with no outcome does."""
        counted = sampled(predictions.keys, self.counted_halvings)
        self._count(JOINED, counted.sum())
        self._count(NOT_SAMPLED, (~counted).sum())
        due = np.maximum(predictions.times, outcomes.times)
        if self.rules.absent is not None:
            due = predictions.due
        due = np.maximum(due, self.time)
        return msgspec.structs.replace(predictions, due=due, labels=outcomes.labels)

    def _panes(self, pairs: Entries, pane_ms: int) -> dict[int, Counts]:
        task, (segments, _) = self.rules.task, self.rules.shape
        numbers, panes = np.unique(
            SECOND_MS * pairs.due.astype(np.int64) // pane_ms, return_inverse=True
        )
        groups, size = panes * segments + pairs.segments, len(numbers) * segments
        scores, labels = pairs.scores.astype(np.float64), pairs.labels.astype(np.float64)
        sums = {OUTCOMES: task.outcome_sums(scores, labels, groups, size)} if size else {}
        if more := 2**self.counted_halvings - 1:
            sums[UNSAMPLED] = np.bincount(groups, None, size).astype(np.float64) * more
        no_events = np.zeros(self.rules.shape, np.int64)
        return {
            number * pane_ms: Counts.of(
                0, no_events, (), {n: s[i * segments :][:segments].copy() for n, s in sums.items()}
            )
            for i, number in enumerate(numbers.tolist())
        }

    def _make_room(self) -> None:
        """Entries that could only name an outcome as late go first."""
        if len(self.entries) > self.rules.keep:
            self.entries = self.entries[~self._settled_before(self.time - self.rules.within_s)]
        while len(self.entries) > self.rules.keep:
            self.halvings += 1
            self.counted_halvings = max(self.counted_halvings, self.halvings)
            kept = sampled(self.entries.keys, self.halvings)
            waiting = np.isnan(self.entries.scores) & (self.entries.due != _SETTLED)
            self._count(NOT_SAMPLED, (waiting & ~kept).sum())
            self.entries = self.entries[kept]

    def _tidy(self) -> None:
        """Forget old entries, a good many at a time, and sample more once traffic has fallen."""
        old = self._settled_before(self.time - 2 * self.rules.within_s)
        if 8 * old.sum() > len(self.entries):
            self.entries = self.entries[~old]
        if self.counted_halvings > self.halvings:
            if self.time > self.thinner_until:
                self.counted_halvings = self.halvings
        elif self.halvings:
            needed = (~self._settled_before(self.time - self.rules.within_s)).sum()
            if spare := int(np.log2(max(self.rules.keep / 2 / max(needed, 1), 1))):
                self._note_thinner(self.halvings)
                self.halvings = max(self.halvings - spare, 0)

    def _note_thinner(self, halvings: int) -> None:
        self.counted_halvings = max(self.counted_halvings, halvings)
        newest = max(self.time, int(self.entries.times.max(initial=0)))
        self.thinner_until = newest + 2 * self.rules.within_s

    def _settled_before(self, time: int) -> Bools:
        return np.asarray((self.entries.due == _SETTLED) & (self.entries.times < max(time, 0)))

    def _writable(self) -> Entries:
        """A snapshot's arrays are read-only."""
        if not self.entries.due.flags.writeable:
            self.entries = Entries.joined([self.entries])
        return self.entries

    def _count(self, result: str, count: int | np.integer[Any]) -> None:
        self.results[result] = self.results.get(result, 0) + int(count)


def _after(times: NDArray[np.uint32], seconds: int) -> NDArray[np.uint32]:
    return np.minimum(times.astype(np.int64) + seconds, _SETTLED - 1).astype(np.uint32)
