"""Where a model starts to read: at a first start, after a change to it, and after a loss."""

import math
from collections.abc import Collection

from monitor.daemon.model import Model
from monitor.durations import MINUTE_MS
from monitor.kafka.client import Client, TopicOffsets
from monitor.store.state import Fold, Opening, Record, Traffic
from monitor.windows.clock import BEHIND_MS, Cursor, PartitionProgress

MOST_MESSAGES = 1_000_000
MOST_VALUES = 50_000_000  # so that wide models start as quickly as narrow ones
RETENTION, TOPIC_RECREATED = RESET_REASONS = ("retention", "topic_recreated")


def opening(
    model: Model, fold: Fold, client: Client, extent: TopicOffsets, shared: bool, now: int
) -> Record | None:
    """The record that starts a model's state, unless it can go on with the one that it has."""
    own, origin, partitions = fold.states.get(model.fingerprint), model.origin, len(extent.ends)
    earlier = [
        (fold.used_ms[fingerprint], fingerprint, state.origin.baseline)
        for fingerprint, state in fold.states.items()
        if state.origin and (state.origin.name, state.origin.topic) == (origin.name, origin.topic)
    ]
    used_ms, latest, baseline = max(earlier, default=(0, "", origin.baseline))
    swap = baseline != origin.baseline
    # Replicas run both baselines during a rolling deploy, and neither has replaced the other.
    if own and not (swap and used_ms > fold.used_ms[model.fingerprint] + shared * BEHIND_MS):
        return None
    before = fold.states.get(latest)
    swapped = before.swapped if before else {}
    if swap:  # what the topic holds was served by the model before
        swapped = {p: (extent.topic_id, end) for p, end in enumerate(extent.ends)}
    if before and before.origin == origin:
        start, marks = Opening(copy_of=latest), {}
    else:
        start = Opening(swapped=swapped, traffic=before.traffic if before else Traffic())
        marks = rewind(client, model, extent, range(partitions), swapped, now)
    since = {p: own.cursor(p) if own else None for p in range(partitions)}
    plan = model.config.plan
    return Record(
        model.fingerprint, plan, now, partitions, since, marks, origin=origin, opening=start
    )


def rewind(
    client: Client,
    model: Model,
    extent: TopicOffsets,
    partitions: Collection[int],
    swapped: dict[int, Cursor],
    now: int,
) -> dict[int, PartitionProgress]:
    """Far enough back to fill the longest window, within a bound on the work for them all."""
    plan, begins, ends = model.config.plan, extent.begins, extent.ends
    floors = {p: offset for p, (topic_id, offset) in swapped.items() if topic_id == extent.topic_id}
    held = {p: max(0, ends[p] - max(begins[p], floors.get(p, 0))) for p in partitions}
    reach_ms = plan.reach_ms if any(held.values()) else 0
    by_time = offsets_by_time(client, model.config.topic, reach_ms, now)
    # Twice, because a window by count takes whole panes.
    wanted = {
        p: min(max(ends[p] - by_time.get(p, ends[p]), 2 * plan.most_events), held[p]) for p in held
    }
    most = min(MOST_MESSAGES, MOST_VALUES // len(model.baseline.schema.features))
    share = min(1, most / max(1, sum(wanted.values())))
    marks = {}
    for p, messages in wanted.items():
        offset = ends[p] - math.ceil(messages * share)
        expired = floors.get(p, 0) < begins[p] == offset < ends[p]
        marks[p] = PartitionProgress(
            extent.topic_id, offset, skipped=expired or offset > ends[p] - messages
        )
    return marks


def refit(mark: PartitionProgress, extent: TopicOffsets, partition: int) -> str | None:
    """Move a mark that has lost its place to the nearest offset that exists, and say why."""
    begin, end = extent.begins[partition], extent.ends[partition]
    if mark.topic_id != extent.topic_id or (mark.offset > end and not extent.topic_id):
        mark.topic_id, mark.offset = extent.topic_id, begin
        return TOPIC_RECREATED
    if not begin <= mark.offset <= end:
        mark.offset = min(max(mark.offset, begin), end)
        return RETENTION
    return None


def offsets_by_time(client: Client, topic: str, reach_ms: int, now: int) -> dict[int, int]:
    """Back from the newest message and not from now: windows end where the topic's time does."""
    if not reach_ms:
        return {}
    silence_ms = MINUTE_MS
    while silence_ms < now and not client.offsets_at(topic, now - silence_ms):
        silence_ms *= 2
    return client.offsets_at(topic, max(0, now - silence_ms - reach_ms))
