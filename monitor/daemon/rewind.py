"""Where a fingerprint starts in a partition that it has never counted."""

import math
from collections.abc import Collection

from monitor.daemon.model import Model
from monitor.durations import MINUTE_MS
from monitor.kafka.client import Client, TopicOffsets
from monitor.windows.clock import PartitionProgress
from monitor.windows.plan import Plan

MOST_MESSAGES = 1_000_000
MOST_VALUES = 50_000_000  # so that wide models start as quickly as narrow ones


def rewind(
    client: Client, model: Model, extent: TopicOffsets, partitions: Collection[int], now: int
) -> dict[int, PartitionProgress]:
    """Far enough back to fill the longest window, within a bound on the work for them all."""
    plan, begins, ends = model.config.plan, extent.begins, extent.ends
    by_time = _offsets_for_windows(client, model.config.topic, extent, plan, now)
    wanted = {
        # Twice, because a window by count takes whole panes.
        p: min(max(ends[p] - by_time.get(p, ends[p]), 2 * plan.most_events), ends[p] - begins[p])
        for p in partitions
    }
    most = min(MOST_MESSAGES, MOST_VALUES // len(model.baseline.schema.features))
    share = min(1, most / max(1, sum(wanted.values())))
    marks = {}
    for p, messages in wanted.items():
        offset = ends[p] - math.ceil(messages * share)
        expired = 0 < begins[p] == offset < ends[p]
        marks[p] = PartitionProgress(
            extent.topic_id, offset, skipped=expired or offset > ends[p] - messages
        )
    return marks


def _offsets_for_windows(
    client: Client, topic: str, extent: TopicOffsets, plan: Plan, now: int
) -> dict[int, int]:
    """Back from the newest message and not from now: windows end where the topic's time does."""
    if extent.begins == extent.ends or not plan.by_time:
        return {}
    silence_ms = MINUTE_MS
    while silence_ms < now and not client.offsets_at(topic, now - silence_ms):
        silence_ms *= 2
    return client.offsets_at(topic, max(0, now - silence_ms - plan.reach_ms))
