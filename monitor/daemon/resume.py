"""Starts a counter from what the store and the broker say."""

from collections.abc import Collection
from copy import copy

from monitor.daemon.counter import Counter
from monitor.daemon.model import Model
from monitor.daemon.rewind import rewind
from monitor.daemon.track import Track
from monitor.kafka.client import Client, TopicOffsets
from monitor.store.state import Fold, ModelState
from monitor.windows.clock import PartitionProgress

RETENTION, TOPIC_RECREATED = RESET_REASONS = ("retention", "topic_recreated")


def resume(
    model: Model,
    fold: Fold,
    client: Client,
    extent: TopicOffsets,
    partitions: Collection[int],
    now: int,
) -> Counter:
    """The extent must be newer than the fold, or another replica's cursor could lie past it."""
    ledger = fold.ledgers.get(model.fingerprint) or ModelState(model.config.plan, opened_at=now)
    marks = {p: copy(ledger.marks[p]) for p in partitions if p in ledger.marks}
    if own := [p for p in partitions if p not in marks]:
        unread = [p for p in range(len(extent.ends)) if p not in ledger.marks]
        starts = rewind(client, model, extent, unread, now)
        marks |= {p: starts[p] for p in own}
    tracks = {p: Track(ledger.cursor(p), mark, active_at=now) for p, mark in marks.items()}
    counter = Counter(model, ledger, extent, tracks)
    for partition, mark in marks.items():
        mark.idle_at = 0
        if reason := _fit(mark, extent, partition):
            # The gap starts here: what a quiet partition lost is no older than the model's clock.
            mark.skipped, mark.clock_ms = True, max(mark.clock_ms, ledger.clock.time_ms)
            counter.resets.append((partition, reason))
    return counter


def _fit(mark: PartitionProgress, extent: TopicOffsets, partition: int) -> str | None:
    """Move a mark that has lost its place to the nearest offset that exists, and say why."""
    begin, end = extent.begins[partition], extent.ends[partition]
    if mark.topic_id != extent.topic_id or (mark.offset > end and not extent.topic_id):
        mark.topic_id, mark.offset = extent.topic_id, begin
        return TOPIC_RECREATED
    if not begin <= mark.offset <= end:
        mark.offset = min(max(mark.offset, begin), end)
        return RETENTION
    return None
