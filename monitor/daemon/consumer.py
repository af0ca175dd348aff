"""From Kafka into the store.

Nothing counts until the fold has accepted it. After a failure, a refused record or any change of
partitions, all that was pending is dropped and reading goes on from the store's cursors.
"""

import logging
from collections import defaultdict
from collections.abc import Callable, Sequence

from monitor.config.model import Config, KafkaState
from monitor.daemon.counter import Counter, EventCounter
from monitor.daemon.health import STALE_MS, Totals
from monitor.daemon.model import Model, digest
from monitor.daemon.notices import Notices
from monitor.daemon.offsets import opening, rewind
from monitor.daemon.outcomes import OutcomeCounter, outcome_marks
from monitor.daemon.stream import TopicStream
from monitor.daemon.topics import Topics
from monitor.durations import SECOND_MS
from monitor.events.decoder import Decoder
from monitor.export.status import Blindness
from monitor.kafka.client import Client, Member, Partition, Reader, TopicUnavailable
from monitor.store.log import Store

log = logging.getLogger(__name__)

COMMIT_EVERY_MS = 5 * SECOND_MS
POLL_VALUES = 2_000_000  # messages times features, however small the messages are


class Consumer:
    def __init__(
        self,
        config: Config,
        models: Sequence[Model],
        client: Client,
        store: Store,
        totals: Totals,
        clock: Callable[[], int],
    ) -> None:
        self.topics = Topics(client, {topic for model in models for topic in model.topics})
        self.lag: dict[Partition, int] = {}  # with what waits behind open transactions
        self.unread = 0  # messages that could be read now
        # Many models store less often, so that a trickle on each of them stays cheap.
        self._store_every_ms = min(max(50 * len(models), 900), 5 * SECOND_MS)
        self._config, self._models, self._client, self._store = config, models, client, store
        self._totals, self._clock = totals, clock
        self._shared = isinstance(config.state, KafkaState)
        self._member: Member | None = None
        self._subscribed: frozenset[str] = frozenset()
        self._notices = Notices(config.schema_registry)
        self._decoders: dict[tuple[object, ...], Decoder] = {}
        # A model that catches up has a reader apart, so as not to hold back others of its topic.
        self._readers: dict[bool, Reader] = {}  # by whether it is that one
        self._streams: dict[bool, dict[str, TopicStream]] = {}
        self._counters: list[Counter] = []
        self._assigned: tuple[frozenset[Partition], set[str]] | None = None  # None while in doubt
        self._committed_at = 0

    @property
    def full(self) -> bool:
        return any(counter.full for counter in self._counters)

    def read(self, timeout_s: float) -> int:
        """Count a batch from each reader. Give how many messages that was."""
        assigned, self._assigned, messages = self._assigned, None, 0
        for apart, streams in sorted(self._streams.items()) if assigned else ():
            going = [stream for stream in streams.values() if not stream.registry_problem]
            if not any(stream.waiting for stream in going):
                self._poll(apart, timeout_s if apart == max(self._streams) else 0)
            messages += sum(stream.count(self._clock()) for stream in going)
            if any(stream.registry_problem for stream in going):
                self._pace(apart)
        self._assigned = assigned
        return messages

    def checkpoint(self, store_all: bool = False) -> None:
        """Ask the broker where the partitions end, and store what is due."""
        assigned, self._assigned = self._assigned, None
        now = self._ask() if assigned else 0
        if not (assigned and assigned == self._assignment() and self._holds(now)):
            self._store.sync()
            now = self._ask()
            if not (assigned := self._assign(now)):
                return
        if self._store_due(now, store_all):
            self._note_lag(now)
            self._assigned = assigned

    def trouble(self, topic: str) -> Blindness | None:
        streams = (own[topic] for own in self._streams.values() if topic in own)
        paused = next((s.registry_problem for s in streams if s.registry_problem), None)
        return self.topics.trouble(topic) or (Blindness("registry", paused) if paused else None)

    def close(self) -> None:
        for part in filter(None, [self._member, *self._readers.values()]):
            part.close()

    def _poll(self, apart: bool, timeout_s: float) -> None:
        widest = max(len(model.baseline.schema.features) for model in self._models)
        try:
            for read in self._readers[apart].poll(timeout_s, POLL_VALUES // widest):
                self._streams[apart][read.topic].waiting.append(read)
        except TopicUnavailable as error:
            self.topics.cannot_read(error, self._clock())

    def _pace(self, apart: bool) -> None:
        self._readers[apart].pause([p for s in self._streams[apart].values() for p in s.to_pause()])

    def _ask(self) -> int:
        """The time is read first, so that an answer that was held up never passes for fresh."""
        self.topics.ask(now := self._clock())
        return now

    def _assignment(self) -> tuple[frozenset[Partition], set[str]]:
        """The partitions that this process reads, and the topics that can be read.

        With a store of its own it reads them all, so two such daemons are a redundant pair.
        """
        extents = self.topics.extents
        every = frozenset(Partition(t, p) for t in extents for p in range(len(extents[t].ends)))
        if not (self._shared and self.topics.allowed):
            return every, set(extents)
        if not self._member or self._subscribed != self.topics.allowed:
            if self._member:
                self._member.close()
            # Replicas share partitions only with those that count the same fingerprints.
            group = digest(sorted(model.fingerprint for model in self._models))[:8]
            self._subscribed = self.topics.allowed
            self._member = self._client.join(f"{self._config.group_id}-{group}", self._subscribed)
        return every & self._member.share(), set(extents)

    def _holds(self, now: int) -> bool:
        apart = [c for stream in self._streams.get(True, {}).values() for c in stream.counters]
        if apart and not any(counter.state.behind(now, STALE_MS) for counter in apart):
            return False
        return all(counter.fits(self.topics.extents[counter.topic]) for counter in self._counters)

    def _assign(self, now: int) -> tuple[frozenset[Partition], set[str]] | None:
        """Start every counter from what the store and the broker say."""
        (share, _), extents = (assigned := self._assignment()), self.topics.extents
        models = [model for model in self._models if model.config.topic in extents]
        openings = (
            opening(m, self._store.fold, self._client, extents[m.config.topic], self._shared, now)
            for m in models
        )
        if records := list(filter(None, openings)):
            if not all(self._store.append(records)):
                return None
            if self._shared:  # the fold has moved on, and the broker's answer must be newer
                self._ask()
                return self._assign(now)
        self._counters = [c for model in models for c in self._counters_of(model, share, now)]
        current = {c.topic for c in self._counters if not c.state.behind(now, STALE_MS)}
        groups: dict[tuple[bool, str], list[Counter]] = defaultdict(list)
        for counter in self._counters:
            if counter.marks:
                apart = counter.topic in current and bool(counter.state.behind(now, STALE_MS))
                groups[apart, counter.topic].append(counter)
        self._streams = {}
        for (apart, topic), counters in groups.items():
            stream = TopicStream(counters, self._decoder(counters), self._notices)
            self._streams.setdefault(apart, {})[topic] = stream
            self._readers[apart] = self._readers.get(apart) or self._client.reader()
        for apart, reader in self._readers.items():
            streams = self._streams.get(apart, {}).values()
            reader.read_from({p: at for stream in streams for p, at in stream.cursors().items()})
        log.debug("reading %d partitions from the stored cursors", len(share))
        return assigned

    def _counters_of(self, model: Model, share: frozenset[Partition], now: int) -> list[Counter]:
        state, topic = self._store.fold.states[model.fingerprint], model.config.topic
        extent = self.topics.extents[topic]
        unread = [p for p in range(len(extent.ends)) if p not in state.marks]
        marks = state.marks | rewind(self._client, model, extent, unread, state.swapped, now)
        own = {p: mark for p, mark in marks.items() if (topic, p) in share}
        counters: list[Counter] = [EventCounter(model, state, extent, own)]
        if (outcomes := model.config.outcomes) and outcomes.topic in self.topics.extents:
            extent = self.topics.extents[outcomes.topic]
            marks = outcome_marks(self._client, model, outcomes, state, extent, now)
            own = {p: mark for p, mark in marks.items() if (outcomes.topic, p) in share}
            counters += [OutcomeCounter(model, outcomes, state, extent, own)] if own else []
        return counters

    def _decoder(self, counters: Sequence[Counter]) -> Decoder:
        key = tuple((counter.model.fingerprint, type(counter)) for counter in counters)
        if key not in self._decoders:
            wanted = [counter.wanted for counter in counters]
            self._decoders[key] = Decoder(wanted, self._config.schema_registry)
        return self._decoders[key]

    def _store_due(self, now: int, store_all: bool) -> bool:
        """Whether every record was accepted."""
        for apart, streams in self._streams.items():
            positions = self._readers[apart].positions()
            for topic, stream in streams.items():
                if stream.registry_problem:
                    stream.count(now)
                stream.observe(positions, self.topics.ends(topic), now)
        due = [
            counter
            for counter in self._counters
            if store_all
            or abs(now - counter.stored_at) >= self._store_every_ms
            or counter.has_news(now)
        ]
        accepted = self._store.append([counter.record(now) for counter in due])
        for counter, stored in zip(due, accepted, strict=True):
            if stored:
                self._totals.add(counter, self._notices, now)
                counter.stored(self._store.fold.states[counter.model.fingerprint], now)
        self._store.compact()
        for apart in self._streams:
            self._pace(apart)
        return all(accepted)

    def _note_lag(self, now: int) -> None:
        streams = (s for _, own in sorted(self._streams.items()) for s in own.values())
        cursors = {p: offset for stream in streams for p, offset in stream.cursors().items()}
        extents = self.topics.extents
        self.lag = {p: extents[p.topic].watermark(p.number) - at for p, at in cursors.items()}
        self.unread = sum(extents[p.topic].ends[p.number] - at for p, at in cursors.items())
        if cursors and abs(now - self._committed_at) >= COMMIT_EVERY_MS:
            self._committed_at = now
            if self._member:
                self._member.commit(cursors)
            else:
                self._client.commit(self._config.group_id, cursors)
