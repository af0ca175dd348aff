"""What the broker says of each topic. One topic's trouble is kept from the others."""

import time
from collections.abc import Collection
from dataclasses import dataclass

from monitor.durations import MINUTE_MS, SECOND_MS, format_duration
from monitor.export.status import Blindness
from monitor.kafka.client import Client, Partition, TopicOffsets, TopicUnavailable

UNREADABLE_MS = 15 * SECOND_MS  # within which a reader that still fails says so again
LONGEST_BACK_OFF_MS = 30 * SECOND_MS
# A transaction may stay open for twice as long as the last one did, within these.
TRANSACTION_MS = (MINUTE_MS, 5 * MINUTE_MS)


@dataclass
class _Transaction:
    offset: int  # at which it holds a partition's readers
    seen_at: int
    patience_ms: int


class Topics:
    def __init__(self, client: Client, names: Collection[str]) -> None:
        self.names = frozenset(names)
        self.extents: dict[str, TopicOffsets] = {}  # of those that can be read
        self._client = client
        self._missing: frozenset[str] = frozenset()
        self._refused: dict[str, tuple[int, Blindness]] = {}  # until when, and why
        self._unreadable: dict[str, tuple[int, Blindness]] = {}
        self._transactions: dict[Partition, _Transaction] = {}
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
            transaction = self._transactions[held]
            return Blindness(
                "open_transaction",
                f"a transaction has been open in partition {held.number} of topic {topic!r} for "
                f"over {format_duration(transaction.patience_ms)}, and nothing from offset "
                f"{transaction.offset} on can be read until it ends: find its producer with "
                "kafka-transactions.sh",
            )
        return None

    def _follow_transactions(self, now: int) -> None:
        least_ms, most_ms = TRANSACTION_MS
        self._held = set()
        for topic, extent in self.extents.items():
            for number, end in enumerate(extent.ends):
                partition, is_open = Partition(topic, number), end < extent.watermark(number)
                known = self._transactions.get(partition)
                if known and known.offset == end:
                    if now - known.seen_at > known.patience_ms:
                        self._held.add(partition)
                elif known and known.offset >= 0:
                    patience_ms = min(max(2 * (now - known.seen_at), least_ms), most_ms)
                    self._transactions[partition] = _Transaction(
                        end if is_open else -1, now, patience_ms
                    )
                elif is_open:
                    patience_ms = known.patience_ms if known else least_ms
                    self._transactions[partition] = _Transaction(end, now, patience_ms)


def _by_topic(error: TopicUnavailable, until: int) -> dict[str, tuple[int, Blindness]]:
    return {topic: (until, Blindness(error.cause, text)) for topic, text in error.problems.items()}
