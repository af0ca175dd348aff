"""From Kafka into the store.

Nothing counts until the fold has accepted it. After a failure, a refused record or any change of
partitions, all that was pending is dropped and reading goes on from the store's cursors.
"""

import logging
from collections.abc import Callable, Mapping, Sequence

from monitor.config.model import Config, KafkaState
from monitor.daemon.arrangement import Arrangement
from monitor.daemon.counter import Counter
from monitor.daemon.feed import Feed
from monitor.daemon.model import Model
from monitor.daemon.notices import Notices
from monitor.daemon.resume import resume
from monitor.daemon.sharing import Alone, InGroup
from monitor.daemon.totals import Totals
from monitor.durations import SECOND_MS
from monitor.events.decoder import Decoder
from monitor.kafka.client import Client, Partition, Reader, TopicOffsets
from monitor.store.log import Store

log = logging.getLogger(__name__)

COMMIT_EVERY_MS = 5 * SECOND_MS


class Pipeline:
    def __init__(
        self,
        config: Config,
        models: Sequence[Model],
        client: Client,
        store: Store,
        totals: Totals,
        clock: Callable[[], int],
    ) -> None:
        self.topics = {model.config.topic for model in models}
        self.missing_topics: set[str] = set()
        self.lag: dict[Partition, int] = {}
        # Many models store less often, so that a trickle on each of them stays cheap.
        self.store_every_ms = min(max(50 * len(models), 900), 5 * SECOND_MS)
        self._models, self._client, self._store = models, client, store
        self._registry, self._totals, self._clock = config.schema_registry, totals, clock
        self._sharing = (
            InGroup(client, config.group_id, models)
            if isinstance(config.state, KafkaState)
            else Alone(client, config.group_id)
        )
        self._notices = Notices(config.schema_registry)
        self._readers: dict[bool, Reader] = {}
        self._decoders: dict[tuple[str, ...], Decoder] = {}
        self._arrangement: Arrangement | None = None
        self._committed_at = 0

    def read(self, timeout_s: float) -> int:
        """Count a batch from each reader. Give how many messages that was."""
        arrangement, self._arrangement = self._arrangement, None  # gone, if a batch breaks off
        intakes = arrangement.intakes if arrangement else []
        messages = sum(
            intake.read(timeout_s if intake is intakes[-1] else 0, self._clock())
            for intake in intakes
        )
        self._arrangement = arrangement
        return messages

    @property
    def full(self) -> bool:
        return any(c.full for c in self._arrangement.counters) if self._arrangement else False

    def tick(self, store_all: bool = False) -> None:
        """Ask the broker where the partitions end, and store what is due."""
        arrangement, self._arrangement = self._arrangement, None
        if arrangement:
            now, extents = self._ask()
        if not (arrangement and arrangement.holds(self._sharing.share(extents), extents, now)):
            self._store.sync()
            now, extents = self._ask()
            arrangement = self._arrange(extents, now)
        if self._store_due(arrangement, extents, now, store_all):
            self._report(arrangement.cursors(), extents, now)
            self._arrangement = arrangement

    def close(self) -> None:
        self._sharing.close()
        for reader in self._readers.values():
            reader.close()

    def _ask(self) -> tuple[int, Mapping[str, TopicOffsets]]:
        """The time is read first, so that an answer that was held up never passes for fresh."""
        return self._clock(), self._client.extents(self.topics)

    def _store_due(
        self,
        arrangement: Arrangement,
        extents: Mapping[str, TopicOffsets],
        now: int,
        store_all: bool,
    ) -> bool:
        """Whether every record was accepted."""
        for intake in arrangement.intakes:
            intake.observe(extents, now)
        due = [
            counter
            for counter in arrangement.counters
            if store_all
            or abs(now - counter.stored_at) >= self.store_every_ms
            or counter.has_news(now)
        ]
        accepted = self._store.append([counter.record(now) for counter in due])
        for counter in due:
            if (fingerprint := counter.model.fingerprint) in accepted:
                self._totals.add(counter, self._notices)
                counter.stored(self._store.fold.ledgers[fingerprint], now)
        self._store.compact()
        for intake in arrangement.intakes:
            intake.pace()
        return len(accepted) == len(due)

    def _arrange(self, extents: Mapping[str, TopicOffsets], now: int) -> Arrangement:
        share = self._sharing.share(extents)
        counters = []
        for model in self._models:
            if extent := extents.get(topic := model.config.topic):
                own = [p for p in range(len(extent.ends)) if (topic, p) in share]
                counters.append(resume(model, self._store.fold, self._client, extent, own, now))
        for reader in self._readers.values():
            reader.read_from({})
        log.debug("reading %d partitions from the stored cursors", len(share))
        return Arrangement(counters, share, self._new_feed, self._reader, now)

    def _reader(self, behind: bool) -> Reader:
        if behind not in self._readers:
            self._readers[behind] = self._client.reader()
        return self._readers[behind]

    def _new_feed(self, counters: list[Counter]) -> Feed:
        models = [counter.model for counter in counters]
        key = tuple(model.fingerprint for model in models)
        if key not in self._decoders:
            wanted = [(model.config.mapping, model.baseline.schema) for model in models]
            self._decoders[key] = Decoder(wanted, self._registry)
        return Feed(counters, self._decoders[key], self._notices)

    def _report(
        self, cursors: Mapping[Partition, int], extents: Mapping[str, TopicOffsets], now: int
    ) -> None:
        self.lag = {p: extents[p.topic].ends[p.number] - offset for p, offset in cursors.items()}
        self.missing_topics = self.topics - extents.keys()
        for topic in self.missing_topics:
            text = f"topic {topic!r} does not exist: create it, or correct the name. Waiting for it"
            self._notices.warn(topic, text)
        if cursors and abs(now - self._committed_at) >= COMMIT_EVERY_MS:
            self._sharing.commit(cursors)
            self._committed_at = now
