import collections

import numpy as np
import pytest

from monitor.features.keys import keys_of
from monitor.features.task import OUTCOMES, UNSAMPLED, Task
from monitor.store.log import decode, encode
from monitor.windows.join import Arrivals, Entries, Join, JoinRules, sampled

WITHIN = 100
TASK = Task("binary", (0.5,), probability=True)


class Joining:
    """Times are in seconds."""

    def __init__(self, absent=None, keep=10_000):
        self.join = Join(JoinRules(TASK, (1, 1), WITHIN, absent, keep))
        self.panes = {}

    def predict(self, ids, times, score=0.9):
        self._add(ids, times, scores=score)

    def report(self, ids, times, label=1):
        self._add(ids, times, labels=label)

    def _add(self, ids, times, **side):
        keys = keys_of(np.atleast_1d(ids))
        entries = Entries.of(keys, 1000 * np.broadcast_to(times, keys.shape), **side)
        self.join.add(Arrivals(entries, 0))

    def until(self, time):
        for start_ms, counts in self.join.settle(1000 * time, 10_000).items():
            start = start_ms // 1000
            self.panes[start] = self.panes[start] + counts if start in self.panes else counts

    @property
    def results(self):
        return {result: count for result, count in self.join.results.items() if count}

    def settled(self, since=0):
        """By pane: how many negatives and positives."""
        sums = {start: counts.sums[OUTCOMES][0] for start, counts in self.panes.items()}
        return {t: (own[:2].sum(), own[2:4].sum()) for t, own in sums.items() if t >= since}


def test_an_outcome_counts_when_the_later_of_the_two_has_come():
    joining = Joining()
    joining.predict(1, 5)
    joining.report([1, 2], [42, 11])
    joining.predict(2, 25)
    joining.until(30)
    assert joining.settled() == {20: (0, 1)}
    joining.until(50)
    assert joining.settled() == {20: (0, 1), 40: (0, 1)}
    assert joining.results == {"joined": 2}


def test_what_cannot_be_joined_is_counted_by_reason():
    joining = Joining()
    joining.predict([1, 2, 3, 1], 0)
    joining.report([1, 1, 9], 10)
    joining.until(20)
    joining.report([1, 2], [30, WITHIN + 1])
    joining.until(WITHIN + 20)
    joining.report(3, WITHIN + 20)
    expected = {"joined": 1, "duplicate": 2, "late": 2, "unmatched": 1, "missing": 2}
    assert joining.results == expected
    assert joining.settled() == {10: (0, 1)}


def test_with_absent_positives_wait_as_long_as_negatives():
    joining = Joining(absent=0.0)
    joining.predict(range(10), 5)
    joining.report([0, 1], 6)
    joining.until(WITHIN)
    assert not joining.settled()
    joining.until(WITHIN + 10)
    assert joining.settled() == {WITHIN: (8, 2)}


def test_nothing_is_taken_for_absent_where_outcomes_were_lost():
    joining = Joining(absent=0.0)
    joining.predict([1, 2, 3], [5, 5, 25])
    joining.report(1, 30)
    joining.join.add(Arrivals(Entries.joined([]), 0, lost_ms=20_000))
    joining.until(2 * WITHIN)
    assert joining.settled() == {WITHIN + 20: (1, 0)}


def test_an_id_may_be_used_again_once_its_time_is_up():
    joining = Joining()
    for start in (0, 2 * WITHIN):
        joining.predict(1, start)
        joining.report(1, start + 10)
        joining.until(start + WITHIN + 10)
    assert joining.results == {"joined": 2}


@pytest.mark.parametrize("seed", range(5))
def test_any_order_of_arrival_and_any_restart_give_the_same_counts(seed):
    random, ids = np.random.default_rng(seed), np.arange(600)
    predicted, labels = random.integers(200, 400, 600), random.integers(0, 2, 600)
    reported = predicted + random.integers(-30, WITHIN + 30, 600)
    joining = Joining()
    sides = [(0, part) for part in np.array_split(random.permutation(ids[50:]), 20)]
    sides += [(1, part) for part in np.array_split(random.permutation([*ids, *ids[::7]]), 20)]
    for place in random.permutation(len(sides)):
        outcomes, own = sides[place]
        if outcomes:
            joining.report(own, reported[own], labels[own])
        else:
            joining.predict(own, predicted[own])
        joining.join = decode(encode(joining.join), Join)
    joining.until(1000)

    timely = (ids >= 50) & (reported <= predicted + WITHIN)
    panes = np.maximum(predicted, reported) // 10 * 10
    pairs = collections.Counter(zip(panes[timely], labels[timely], strict=True))
    assert joining.settled() == {pane: (pairs[pane, 0], pairs[pane, 1]) for pane, _ in pairs}
    assert sum(joining.results.values()) - joining.results["missing"] == 600 + len(ids[::7])


@pytest.mark.parametrize("absent", [None, 0.0])
def test_past_the_cap_it_is_a_fair_sample_and_whole_again_once_traffic_falls(absent):
    """Positives come at once, and negatives late or never, so a sample could favour them."""
    joining, sent = Joining(absent, keep=8000), {}
    for time in range(0, 12 * WITHIN, 10):
        sent[time] = ids = 100_000 * time + np.arange(8000 if time < 3 * WITHIN else 100)
        joining.predict(ids, time)
        joining.report(ids[::2], time, 1)
        if absent is None and time >= 90:
            joining.report(sent[time - 90][1::2], time, 0)
        joining.until(time + 5)
        assert len(joining.join.entries) <= 8000
    settled = joining.settled()
    for start, end in (150, 300), (400, 1200):
        negatives, positives = np.sum([settled[t] for t in settled if start <= t < end], axis=0)
        assert positives / (negatives + positives) == pytest.approx(0.5, abs=0.025)
    assert settled[1190] == (50, 50)
    busy = joining.panes[200].sums
    assert sum(settled[200]) + busy[UNSAMPLED].sum() == pytest.approx(8000, rel=0.15)
    assert UNSAMPLED not in joining.panes[1190].sums


def test_a_writer_that_samples_more_thinly_thins_what_is_counted():
    joining, keys = Joining(), keys_of(np.arange(1000))
    kept = keys[sampled(keys, 1)]
    joining.join.add(Arrivals(Entries.of(kept, np.zeros(len(kept), int), scores=0.9), 1))
    joining.report(np.arange(1000), 10)
    joining.until(WITHIN + 20)
    assert joining.results == {"joined": len(kept), "not_sampled": 1000 - len(kept)}
