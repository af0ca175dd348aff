"""What this process has counted. Only accepted records are in it, so nothing is in it twice."""

import collections

from monitor.daemon.counter import FUTURE, FUTURE_MS, TOO_OLD, Counter
from monitor.daemon.notices import Notices
from monitor.daemon.resume import RETENTION, TOPIC_RECREATED
from monitor.durations import format_duration

_WHY = {
    TOO_OLD: "they are older than every window",
    FUTURE: f"they are stamped over {format_duration(FUTURE_MS)} ahead of this machine's clock",
    RETENTION: "the broker deleted messages before they were counted",
    TOPIC_RECREATED: "the topic was made anew",
}


class Totals:
    def __init__(self) -> None:
        self.events: collections.Counter[str] = collections.Counter()  # by model
        self.rejected: collections.Counter[tuple[str, str]] = collections.Counter()  # and reason
        self.resets: collections.Counter[tuple[str, str]] = collections.Counter()  # topic, reason

    def add(self, counter: Counter, notices: Notices) -> None:
        name, topic = counter.model.config.name, counter.topic
        self.events[name] += counter.events
        for reason, events in counter.rejected.items():
            self.rejected[name, reason] += events
            if events and reason in _WHY:
                text = f"model {name!r} rejects events as {reason}: {_WHY[reason]}"
                notices.warn((name, reason), text)
        for partition, reason in counter.resets:
            self.resets[topic, reason] += 1
            notices.warn(
                (topic, partition, reason),
                f"partition {partition} of topic {topic!r} lost its place ({reason}): "
                f"{_WHY[reason]}. Going on from the nearest message",
            )
