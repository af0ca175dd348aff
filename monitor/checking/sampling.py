"""A topic's newest messages and its rate, read with no group and no commit."""

import math
import time
from contextlib import closing

import numpy as np

from monitor.arrays import Ints
from monitor.durations import DAY_MS, HOUR_MS, MINUTE_MS, SECOND_MS
from monitor.errors import Unavailable
from monitor.events.survey import gathered
from monitor.kafka.client import Client, Extent, Messages, Partition

_PATIENCE_S = 15
_MAX_BYTES = 32_000_000
_LEAST_FOR_A_RATE = 10
_SPANS_MS = (7 * DAY_MS, DAY_MS, HOUR_MS, 5 * MINUTE_MS)


def newest(client: Client, topic: str, extent: Extent, count: int) -> Messages:
    """About `count` messages, from the end of every partition that has any."""
    held = {p: span for p, span in enumerate(map(range, extent.begins, extent.ends)) if span}
    share = math.ceil(count / max(len(held), 1))
    starts = {Partition(topic, p): span[-share:].start for p, span in held.items()}
    reads: list[tuple[Messages, Ints]] = []
    size = 0
    deadline = time.monotonic() + _PATIENCE_S
    with closing(client.reader()) as reader:
        reader.read_from(starts)
        done: set[Partition] = set()
        while len(done) < len(starts) and size < _MAX_BYTES:
            if time.monotonic() > deadline:
                if reads:
                    break
                raise Unavailable(f"topic {topic!r} gave no message within {_PATIENCE_S} s")
            for read in reader.poll(0.2):
                before_end = read.offsets < np.array(extent.ends)[read.partitions]
                reads.append((read, np.flatnonzero(before_end)))
                size += sum(map(len, filter(None, read.values)))
            done = {p for p, offset in reader.positions().items() if offset >= held[p.number].stop}
            reader.pause(done)
    return gathered(topic, reads)


def messages_a_second(client: Client, extent: Extent, sample: Messages) -> float | None:
    """Over the longest of a few spans that the topic has lived through, up to its last message."""
    first_ms, last_ms = int(sample.timestamps_ms.min()), int(sample.timestamps_ms.max())

    def count(span_ms: int) -> tuple[int, bool]:
        """The messages in that last span, and whether the topic still has any from before."""
        starts = client.offsets_at(sample.topic, max(last_ms - span_ms, 0))
        older = any(starts.get(p, 0) > begin for p, begin in enumerate(extent.begins))
        return sum(max(extent.ends[p] - start, 0) for p, start in starts.items()), older

    for span_ms in _SPANS_MS:
        messages, older = count(span_ms)
        if older and messages >= _LEAST_FOR_A_RATE:
            return messages * SECOND_MS / span_ms
    span_ms = last_ms - first_ms
    return (count(span_ms)[0] - 1) * SECOND_MS / span_ms if span_ms >= SECOND_MS else None
