import random

from monitor.durations import DAY_MS, MINUTE_MS
from monitor.store.log import decode, encode
from monitor.store.state import Fold
from tests.support.records import NOW, record, windows

PARTITIONS, END = 3, 80


def cursors(fold):
    marks = fold.states["f"].marks if fold.states else {}
    return [marks[p].offset if p in marks else 0 for p in range(PARTITIONS)]


def disturbed(seed):
    """Three writers that take any partitions, and whose writes are lost, late or repeated."""
    luck, fold, in_flight = random.Random(seed), Fold(), []
    writers = [{} for _ in range(3)]
    while min(cursors(fold)) < END:
        writer = luck.choice(writers)
        if not writer or luck.random() < 0.4:  # a crash or a rebalance
            writer.clear()
            for p in luck.sample(range(PARTITIONS), luck.randint(1, PARTITIONS)):
                writer[p] = cursors(fold)[p]
        ranges = {p: (start, min(END, start + luck.randint(1, 40))) for p, start in writer.items()}
        writer.update({p: end for p, (_, end) in ranges.items()})  # a zombie goes on regardless
        in_flight += [record(ranges, PARTITIONS)] * luck.choice([0, 1, 1, 1, 2])
        while in_flight and luck.random() < 0.7:
            fold.apply([in_flight.pop(luck.randrange(len(in_flight)))])
        if luck.random() < 0.1:  # a restart from a snapshot
            fold = decode(encode(fold), Fold)
    fold.apply(in_flight)
    return fold.states["f"]


def test_crashes_duplicates_and_zombies_change_no_window_and_no_sample():
    calm = Fold()
    calm.apply([record(dict.fromkeys(range(PARTITIONS), (0, END)), PARTITIONS)])
    expected = calm.states["f"]
    assert [events for _, _, events, _ in windows(expected)] == [180, 180]
    for seed in range(3000):
        state = disturbed(seed)
        assert windows(state) == windows(expected), seed
        assert encode(state.lessons) == encode(expected.lessons), seed


def test_a_record_is_refused_whole_if_one_partition_is_out_of_step():
    fold = Fold()
    assert fold.apply([record({0: (0, 5), 1: (0, 5)}, 2)]) == [True]
    before = encode(fold)
    assert fold.apply([record({0: (5, 9), 1: (3, 9)}, 2)]) == [False]
    assert encode(fold) == before


def test_fingerprints_keep_apart():
    fold = Fold()
    fold.apply([record({0: (0, 70)}, fingerprint="old"), record({0: (0, 5)}, fingerprint="new")])
    assert [windows(state)[0][2] for state in fold.states.values()] == [60, 0]


def test_a_retired_fingerprint_expires_but_not_through_downtime():
    fold = Fold()
    fold.apply([record({0: (0, 5)}, fingerprint="old")])
    for minute in range(62):
        assert "old" in fold.states or minute > 59
        fold.apply([record({}, at=NOW + 30 * DAY_MS + minute * MINUTE_MS)])
    assert list(fold.states) == ["f"]
