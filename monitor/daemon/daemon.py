"""The loop's turn: read, store, judge, show. It runs on one thread; only `status` on others."""

import logging
import math
import time
from collections.abc import Callable, Sequence
from dataclasses import replace

from monitor.config.model import Config, KafkaState
from monitor.daemon.consumer import Consumer
from monitor.daemon.health import Totals, model_status, stalled
from monitor.daemon.model import Model, Scorer
from monitor.daemon.notices import Notices
from monitor.daemon.offsets import RESET_REASONS
from monitor.durations import SECOND_MS
from monitor.errors import Unavailable
from monitor.export.status import Blindness, ModelStatus, Status
from monitor.kafka.client import Client
from monitor.store.kafka import KafkaLog
from monitor.store.log import Store, StoreUnavailable
from monitor.store.sqlite import SqliteLog

log = logging.getLogger(__name__)

TICK_MS = SECOND_MS
JUDGING_S = 1.0  # in one tick: many models' first scores must not hold up the loop
LONGEST_BACK_OFF_S = 5.0
SILENT_BROKER_MS = 10 * SECOND_MS  # a loop that waits this long for the broker is not ready
STUCK_LOOP_MS = 120 * SECOND_MS
_SMALL_BATCH = 1000


def wall_ms() -> int:
    return time.time_ns() // 1_000_000


class Daemon:
    def __init__(
        self,
        config: Config,
        models: Sequence[Model],
        client: Client,
        clock: Callable[[], int] = wall_ms,
    ) -> None:
        """It takes the client over. It does no I/O until its first turn."""
        self.reload_ok = True
        self._clock = clock
        self._started_at, self._ticked_at = clock(), 0
        self._totals, self._notices = Totals(), Notices()
        self._scorers: dict[str, Scorer] = {}  # by model
        self._failure: Unavailable | None = Unavailable("starting")
        self._failures = 0
        self._connect(config, client)
        self._watch(config, models)

    def status(self) -> Status:
        """A loop that hangs cannot leave frozen scores on show."""
        status, shown_at = self._shown
        waited_ms = self._clock() - shown_at
        if waited_ms > SILENT_BROKER_MS and not status.problem:
            blind = Blindness("not_ready", "waiting for the broker or the store to answer")
            models = tuple(stalled(model, blind) for model in status.models)
            status = replace(status, problem=blind.text, models=models)
        return replace(status, healthy=waited_ms < STUCK_LOOP_MS)

    def turn(self) -> float:
        """Do a little work. Give how many seconds to rest before the next turn."""
        try:
            messages = self._consumer.read(0.1)
            if self._failure or self._consumer.full or self._until_tick_ms() <= 0:
                self.tick()
        except Unavailable as failure:
            self._fail(failure)
            return min(0.125 * 2.0 ** min(self._failures, 10), LONGEST_BACK_OFF_S)
        if max(messages, self._consumer.unread) >= _SMALL_BATCH:
            return 0 if messages else 0.01
        return max(0, min(self._gather_ms, self._until_tick_ms())) / SECOND_MS

    def tick(self, store_all: bool = False) -> None:
        self._ticked_at = self._clock()
        self._consumer.checkpoint(store_all)
        self._score(math.inf if store_all else JUDGING_S)
        self._store_scores()
        if self._failure:
            log.info("ready: the state is loaded and the broker answers")
        self._failure, self._failures = None, 0
        self._show()

    def catch_up(self) -> None:
        """Count and judge all that the topics hold, for a caller that sets the clock itself."""
        self._consumer.read(0)
        self.tick(store_all=True)
        while self._consumer.unread:
            self._consumer.read(0.1)
            self.tick(store_all=True)

    def reload(self, config: Config, models: Sequence[Model], client: Client | None) -> None:
        """With a new client where the way to Kafka has changed."""
        self._wind_up()
        if client:
            self._disconnect()
            self._connect(config, client)
        self._watch(config, models)
        self._ticked_at = 0

    def close(self) -> None:
        self._wind_up()
        self._disconnect()

    def _wind_up(self) -> None:
        """What cannot be stored now is read again."""
        try:
            if not self._failure:
                self._consumer.checkpoint(store_all=True)
                self._store_scores(everything=True)
        except Unavailable as failure:
            log.warning("%s", failure)
        self._consumer.close()

    def _until_tick_ms(self) -> int:
        return max(TICK_MS, self._gather_ms) - abs(self._clock() - self._ticked_at)

    def _connect(self, config: Config, client: Client) -> None:
        state = config.state
        self._client = client
        self._store = Store(
            KafkaLog(client, state.topic)
            if isinstance(state, KafkaState)
            else SqliteLog(state.path)
        )

    def _disconnect(self) -> None:
        self._store.close()
        self._client.close()

    def _watch(self, config: Config, models: Sequence[Model]) -> None:
        self._config = config
        self._consumer = Consumer(
            config, models, self._client, self._store, self._totals, self._clock
        )
        # A batch has a fixed cost, so a trickle is left to gather, and longer for many models.
        self._gather_ms = min(max(15 * len(models), 200), 1500)
        known, self._scorers = self._scorers, {}
        for model in models:
            old = known.get(name := model.config.name)
            self._scorers[name] = old if old and old.serves(model) else Scorer(model)
            self._scorers[name].model = model
        self._score(JUDGING_S)
        self._show()

    def _score(self, seconds: float) -> None:
        """Those that have waited longest go first."""
        deadline = time.monotonic() + seconds
        for name, scorer in sorted(self._scorers.items(), key=lambda each: each[1].updated_at):
            if state := self._store.fold.states.get(scorer.model.fingerprint):
                if state.opened_at != scorer.state.opened_at:  # new, or the state was lost
                    scorer = self._scorers[name] = Scorer(scorer.model, state)
                against = self._scorers.get(scorer.model.config.against or "")
                other = self._store.fold.states.get(against.model.fingerprint) if against else None
                scorer.update(state, other, self._clock(), rests=seconds < math.inf)
                if time.monotonic() > deadline:
                    break

    def _store_scores(self, everything: bool = False) -> None:
        due = (scorer.record(self._clock(), everything) for scorer in self._scorers.values())
        if records := list(filter(None, due)):
            self._store.append(records)

    def _fail(self, failure: Unavailable) -> None:
        self._failure, self._failures = failure, self._failures + 1
        self._notices.warn(str(failure), f"not ready, and trying again: {failure}")
        self._show()

    def _show(self) -> None:
        failure, consumer, now = self._failure, self._consumer, self._clock()
        problem = str(failure) if failure else consumer.topics.problem()
        disk_failed = isinstance(failure, StoreUnavailable)
        status = Status(
            models=tuple(self._model_status(scorer, now) for scorer in self._scorers.values()),
            lag={(topic, number): lag for (topic, number), lag in consumer.lag.items()},
            offset_resets_total={
                (topic, reason): self._totals.resets[topic, reason]
                for topic in sorted(consumer.topics.names)
                for reason in RESET_REASONS
            },
            healthy=True,
            problem=problem,
            broker_up=not failure or disk_failed,
            store_up=not (disk_failed or (failure and isinstance(self._config.state, KafkaState))),
            reload_ok=self.reload_ok,
            external_url=self._config.external_url,
        )
        self._shown = status, now

    def _model_status(self, scorer: Scorer, now: int) -> ModelStatus:
        config = scorer.model.config
        trouble = self._consumer.trouble(config.topic)
        if self._failure:
            trouble = Blindness("not_ready", str(self._failure))
        busy = any(other.state.last_event_at for other in self._scorers.values())
        status = model_status(scorer, trouble, self._totals, busy, self._started_at, now)
        if config.outcomes and not status.blind:  # its scores still hold
            blind = self._consumer.trouble(config.outcomes.topic)
            status = replace(status, blind=blind, waiting=None) if blind else status
        if (blind := status.blind) and blind.cause not in ("not_ready", "behind"):
            text = f"model {config.name!r} is blind: {blind.text}"
            self._notices.warn((config.name, "blind", blind.cause), text)
        return status
