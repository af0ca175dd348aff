"""Records of events that have one feature and no meaning, for tests of the store."""

from collections import defaultdict
from hashlib import shake_128

import numpy as np

from monitor.store.state import Record
from monitor.windows.clock import PartitionProgress
from monitor.windows.plan import Plan, TimeWindow
from monitor.windows.tally import Counts, Sample, Tally

START_MS = 1_700_000_040_000  # on the minute
NOW = 1_800_000_000_000
PLAN = Plan((TimeWindow("1m", 60_000, 10_000), TimeWindow("10m", 600_000, 60_000)))
SHAPE = (1, 4)


def tally(keys, width=1):
    """Each key is one event, in the cell that its remainder names."""
    keys = np.array(sorted(keys), np.uint64)
    cells = np.bincount(keys.astype(int) % 4, minlength=4).reshape(SHAPE)
    codes = np.array([_noise(key, width) for key in keys.tolist()])
    return Tally(Counts.of(len(keys), cells, (), {}), Sample(keys, codes))


def _noise(key, width):
    return np.frombuffer(shake_128(b"%d" % key).digest(width), np.uint8)


def record(ranges, partitions=1, fingerprint="f", width=1, at=NOW):
    """`ranges` is from partition to (from, to). Each has one event a second from START_MS."""
    keys = defaultdict(list)
    for partition, (start, end) in ranges.items():
        for offset in range(start, end):
            keys[START_MS + offset // 10 * 10_000].append(offset * partitions + partition)
    return Record(
        fingerprint,
        PLAN,
        at,
        partitions,
        since={p: ("id", start) if start else None for p, (start, _) in ranges.items()},
        marks={
            p: PartitionProgress("id", end, START_MS + 1000 * (end - 1))
            for p, (_, end) in ranges.items()
        },
        tallies={start: tally(own, width) for start, own in keys.items()},
        gaps=[],
    )


def windows(state):
    found = (state.window(planned, SHAPE) for planned in state.plan.windows)
    return [(w.start_ms, w.end_ms, w.events, w.counts.tolist()) for w in found]
