"""Where a fingerprint starts in a partition that it has never counted."""

from monitor.counting.plan import Plan
from monitor.durations import MINUTE_MS
from monitor.kafka.client import Client, Extent
from monitor.store.record import Mark

MOST_MESSAGES = 1_000_000
MOST_VALUES = 50_000_000  # so that wide models start as quickly as narrow ones


def rewind(
    client: Client, topic: str, extent: Extent, plan: Plan, features: int, now: int
) -> list[Mark]:
    """By partition: far enough back to fill the longest window, within a bound on the work."""
    by_time = _offsets_for_windows(client, topic, extent, plan, now)
    wanted = [
        # Twice, because a window by count takes whole panes.
        min(max(end - by_time.get(p, end), 2 * plan.most_events), end - begin)
        for p, (begin, end) in enumerate(zip(extent.begins, extent.ends, strict=True))
    ]
    share = min(1, min(MOST_MESSAGES, MOST_VALUES // features) / max(1, sum(wanted)))
    marks = []
    for begin, end, messages in zip(extent.begins, extent.ends, wanted, strict=True):
        offset = end - int(messages * share)
        expired = 0 < begin == offset < end
        marks.append(Mark(extent.topic_id, offset, skipped=expired or offset > end - messages))
    return marks


def _offsets_for_windows(
    client: Client, topic: str, extent: Extent, plan: Plan, now: int
) -> dict[int, int]:
    """Back from the newest message and not from now: windows end where the topic's time does."""
    if extent.begins == extent.ends or not plan.by_time:
        return {}
    silence_ms = MINUTE_MS
    while silence_ms < now and not client.offsets_at(topic, now - silence_ms):
        silence_ms *= 2
    return client.offsets_at(topic, max(0, now - silence_ms - plan.reach_ms))
