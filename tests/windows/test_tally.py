import numpy as np
from hypothesis import given, settings
from hypothesis import strategies as st

from monitor.durations import DAY_MS
from monitor.features.keys import keys_of
from monitor.features.schema import Batch
from monitor.store.log import encode
from monitor.windows.tally import SAMPLE_ROWS, Rows, Tallier
from tests.support.events import schema_of

SCHEMA = schema_of("x", "y", colour=["red", "green"])
ROWS = 4000
seeded = settings(derandomize=True, deadline=None, max_examples=40)


def rows(seed, panes=3):
    random = np.random.default_rng(seed)
    numbers = random.choice([-1, 0, 5, 100, 200, np.nan, np.inf, -np.inf], (ROWS, 2))
    batch = Batch(numbers, random.integers(0, 5, (ROWS, 1), np.uint8))
    times_ms = random.integers(0, panes * DAY_MS, ROWS)
    return Rows(batch, times_ms - times_ms % DAY_MS, keys_of(np.arange(ROWS) + seed), times_ms)


def tallied(*parts, stored=None):
    tallier = Tallier(SCHEMA)
    for part in parts:
        tallier.add(part, stored or {})
    return dict(sorted(tallier.tallies.items()))


def cut(whole, borders):
    return [whole[own] for own in np.split(np.arange(ROWS), sorted(borders))]


borders = st.sets(st.integers(1, ROWS - 1), min_size=1, max_size=12)


def test_every_value_lands_in_its_cell():
    whole = rows(0, panes=1)
    batch, keys, [tally] = whole.batch, whole.keys, tallied(whole).values()
    x = batch.numbers[:, 0]
    by_hand = [np.isnan(x), np.isinf(x), x == -1, (x == 0) | (x == 5), (x == 100) | (x == 200)]
    assert (tally.counts.events, tally.counts.hours) == (ROWS, tuple(range(24)))
    assert tally.counts.cells[0, :5].tolist() == [cell.sum() for cell in by_hand]
    assert tally.counts.cells[0, 10:].tolist() == np.bincount(batch.categories[:, 0]).tolist()
    assert tally.sample.keys.tolist() == sorted(keys.tolist())[:SAMPLE_ROWS]


@seeded
@given(st.integers(0, 1000), borders)
def test_batch_size_changes_nothing(seed, borders):
    whole = rows(seed)
    assert encode(tallied(*cut(whole, borders))) == encode(tallied(whole))


@seeded
@given(st.integers(0, 1000), borders, st.randoms(use_true_random=False))
def test_tallies_add_in_any_order_and_grouping(seed, borders, random):
    whole = rows(seed, panes=1)
    parts = [tallied(part)[0] for part in cut(whole, borders)]
    while len(parts) > 1:
        random.shuffle(parts)
        parts.append(parts.pop() + parts.pop())
    assert encode(parts[0]) == encode(tallied(whole)[0])


def test_rows_that_the_stored_sample_shuts_out_are_counted_but_not_kept():
    whole = rows(1, panes=1)
    first, second = cut(whole, [3000])
    stored = tallied(first)[0]
    more = tallied(second, stored={0: stored.sample})[0]
    assert len(more.sample) < SAMPLE_ROWS / 2
    assert encode(stored + more) == encode(tallied(whole)[0])


def test_a_batch_with_more_panes_than_fit_at_once(monkeypatch):
    whole = rows(2, panes=50)
    at_once = tallied(whole)
    monkeypatch.setattr("monitor.windows.tally._MOST_CELLS", 100)
    assert encode(tallied(whole)) == encode(at_once)
