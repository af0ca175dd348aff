"""Reading a stretch of a topic once, as commands do. The daemon follows topics another way."""

import math
import time
from collections.abc import Iterator
from contextlib import closing

import numpy as np

from monitor.arrays import Bools
from monitor.errors import Unavailable
from monitor.kafka.client import Client, Messages, Partition, TopicOffsets

Spans = dict[int, range]  # offsets, by partition; none is empty

_PATIENCE_S = 15


def spans_since(client: Client, topic: str, held: TopicOffsets, since_ms: int | None) -> Spans:
    starts = dict(enumerate(held.begins))
    if since_ms is not None:
        starts = client.offsets_at(topic, max(since_ms, 0))
    return {p: span for p, start in starts.items() if (span := range(start, held.ends[p]))}


def size_of(spans: Spans) -> int:
    """Messages at most: compaction and transactions leave gaps."""
    return sum(map(len, spans.values()))


def newest_spans(spans: Spans, count: int) -> Spans:
    """About this many messages. Each partition gives its share, so that all cover a like time."""
    total = size_of(spans)
    return {p: span[-math.ceil(len(span) * count / total) :] for p, span in spans.items()}


def read_spans(client: Client, topic: str, spans: Spans) -> Iterator[tuple[Messages, Bools]]:
    """Each poll's messages, and which of them lie in the spans."""
    ends = np.zeros(max(spans, default=0) + 1, np.int64)
    ends[list(spans)] = [span.stop for span in spans.values()]
    with closing(client.reader()) as reader:
        reader.read_from(positions := {Partition(topic, p): s.start for p, s in spans.items()})
        moved_at = time.monotonic()
        while len(done := {p for p, at in positions.items() if at >= ends[p.number]}) < len(spans):
            reader.pause(done)
            for messages in reader.poll(0.2):
                yield messages, messages.offsets < ends[messages.partitions]
            before, positions = positions, reader.positions()
            if positions != before:
                moved_at = time.monotonic()
            elif time.monotonic() - moved_at > _PATIENCE_S:
                begins = [held.begins for held in client.extents([topic]).values()]
                kept = {p: max(at, own[p.number]) for own in begins for p, at in before.items()}
                if kept in ({}, before):
                    raise Unavailable(f"topic {topic!r} gave no message within {_PATIENCE_S} s")
                reader.read_from(positions := kept)  # retention had overtaken the reader
                moved_at = time.monotonic()
