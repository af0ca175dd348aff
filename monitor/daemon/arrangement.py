"""Counters, feeds and readers for one share of the partitions. Any change makes a new one."""

from collections import defaultdict
from collections.abc import Callable, Mapping, Sequence

from monitor.daemon.counter import Counter
from monitor.daemon.feed import Feed
from monitor.daemon.intake import Intake
from monitor.kafka.client import Partition, Reader, TopicOffsets


class Arrangement:
    def __init__(
        self,
        counters: Sequence[Counter],
        share: frozenset[Partition],
        new_feed: Callable[[list[Counter]], Feed],
        reader: Callable[[bool], Reader],
        now: int,
    ) -> None:
        self.counters = counters
        self._share = share
        self._topics = {counter.topic for counter in counters}
        # A model that catches up gets a reader apart, so as not to hold back others of its topic.
        current = {c.topic for c in counters if c.ledger.caught_up(now)}
        self._behind = [c for c in counters if c.topic in current and not c.ledger.caught_up(now)]
        groups: dict[bool, dict[str, list[Counter]]] = defaultdict(lambda: defaultdict(list))
        for counter in counters:
            if counter.tracks:
                groups[counter in self._behind][counter.topic].append(counter)
        self.intakes = [
            Intake(reader(behind), [new_feed(own) for own in topics.values()])
            for behind, topics in sorted(groups.items())
        ]

    def holds(
        self, share: frozenset[Partition], extents: Mapping[str, TopicOffsets], now: int
    ) -> bool:
        if share != self._share or self._topics != extents.keys():
            return False
        if self._behind and all(counter.ledger.caught_up(now) for counter in self._behind):
            return False
        return all(counter.fits(extents[counter.topic]) for counter in self.counters)

    def cursors(self) -> dict[Partition, int]:
        """The lowest of every partition: the readers that are behind come last."""
        feeds = (feed for intake in self.intakes for feed in intake.feeds.values())
        return {p: offset for feed in feeds for p, offset in feed.cursors().items()}
