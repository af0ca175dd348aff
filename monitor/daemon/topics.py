"""What the broker says of each topic. One topic's trouble is kept from the others."""

import time
from collections.abc import Collection

from monitor.durations import MINUTE_MS, SECOND_MS, format_duration
from monitor.export.status import Blindness
from monitor.kafka.client import Client, Partition, TopicOffsets, TopicUnavailable

UNREADABLE_MS = 15 * SECOND_MS  # within which a reader that still fails says so again
LONGEST_BACK_OFF_MS = 30 * SECOND_MS
# A transaction may stay open for twice as long as any in its topic has, within these.
TRANSACTION_MS = (MINUTE_MS, 5 * MINUTE_MS)


class Topics:
    def __init__(self, client: Client, names: Collection[str]) -> None:
        self.names = frozenset(names)
        self.extents: dict[str, TopicOffsets] = {}  # of those that can be read
        self._client = client
        self._missing: frozenset[str] = frozenset()
        self._refused: dict[str, tuple[int, Blindness]] = {}  # until when, and why
        self._unreadable: dict[str, tuple[int, Blindness]] = {}
        self._open: dict[Partition, tuple[int, int]] = {}  # a transaction's offset, and since when
        self._patience_ms = dict.fromkeys(names, TRANSACTION_MS[0])
        self._held: set[Partition] = set()  # by a transaction that is open for too long

    def ask(self, now: int) -> None:
        """A topic that was slow to fail is left alone for a while, so as not to slow the rest."""
        for failed in (self._refused, self._unreadable):
            for topic, (until, _) in list(failed.items()):
                if not now < until <= now + LONGEST_BACK_OFF_MS:
                    del failed[topic]
        while True:
            began = time.monotonic()
            try:
                self.extents = self._client.extents(self.names - self._refused.keys())
                break
            except TopicUnavailable as error:
                wait_ms = min(round(10_000 * (time.monotonic() - began)), LONGEST_BACK_OFF_MS)
                self._refused |= _by_topic(error, now + wait_ms)
        self._missing = self.names - self.extents.keys() - self._refused.keys()
        self._follow_transactions(now)

    def cannot_read(self, error: TopicUnavailable, now: int) -> None:
        self._unreadable |= _by_topic(error, now + UNREADABLE_MS)

    @property
    def allowed(self) -> frozenset[str]:
        return self.names - {t for t, (_, why) in self._refused.items() if why.cause == "denied"}

    def ends(self, topic: str) -> dict[int, int]:
        """How far each partition must be read for its models to be up to date."""
        extent = self.extents[topic]
        return {
            p: extent.watermark(p) if (topic, p) in self._held else end
            for p, end in enumerate(extent.ends)
        }

    def problem(self) -> str | None:
        """Why the daemon is not ready, if no topic at all can be read."""
        if self.names <= {*self._missing, *self._refused, *self._unreadable}:
            return trouble.text if (trouble := self.trouble(min(self.names))) else None
        return None

    def trouble(self, topic: str) -> Blindness | None:
        if failed := self._refused.get(topic) or self._unreadable.get(topic):
            return failed[1]
        if topic in self._missing:
            text = f"topic {topic!r} does not exist: create it, or correct the name"
            return Blindness("no_topic", text)
        if held := min((p for p in self._held if p.topic == topic), default=None):
            return Blindness(
                "open_transaction",
                f"a transaction has been open in partition {held.number} of topic {topic!r} for "
                f"over {format_duration(self._patience_ms[topic])}, and nothing from offset "
                f"{self._open[held][0]} on can be read until it ends: find its producer with "
                "kafka-transactions.sh",
            )
        return None

    def _follow_transactions(self, now: int) -> None:
        before, self._open = self._open, {}
        for topic, extent in self.extents.items():
            for number, end in enumerate(extent.ends):
                offset, since = before.get(partition := Partition(topic, number), (end, now))
                if offset != end:
                    patience_ms = max(self._patience_ms[topic], 2 * (now - since))
                    self._patience_ms[topic], since = min(patience_ms, TRANSACTION_MS[1]), now
                if end < extent.watermark(number):
                    self._open[partition] = end, min(since, now)
        self._held = {
            partition
            for partition, (_, since) in self._open.items()
            if now - since > self._patience_ms[partition.topic]
        }


def _by_topic(error: TopicUnavailable, until: int) -> dict[str, tuple[int, Blindness]]:
    return {topic: (until, Blindness(error.cause, text)) for topic, text in error.problems.items()}
