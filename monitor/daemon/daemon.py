"""The loop's turn: read, store, judge, show. It runs on one thread; only `status` on others."""

import logging
import time
from collections.abc import Callable, Sequence

from monitor.config.model import Config, KafkaState
from monitor.daemon.model import Model
from monitor.daemon.notices import Notices
from monitor.daemon.pipeline import Pipeline
from monitor.daemon.resume import RESET_REASONS
from monitor.daemon.showing import Showing, model_status
from monitor.daemon.totals import Totals
from monitor.daemon.watcher import Watcher
from monitor.durations import SECOND_MS
from monitor.errors import Unavailable
from monitor.export.status import Status
from monitor.kafka.client import Client
from monitor.store.kafka_log import KafkaLog
from monitor.store.ledger import Ledger
from monitor.store.log import StoreUnavailable
from monitor.store.sqlite_log import SqliteLog
from monitor.store.store import Store

log = logging.getLogger(__name__)

TICK_MS = SECOND_MS
LONGEST_BACK_OFF_S = 5.0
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
        self._watchers: list[Watcher] = []
        self._failure: Unavailable | None = Unavailable("starting")
        self._failures = 0
        self._connect(config, client)
        self._watch(config, models)

    def status(self) -> Status:
        return self._showing.at(self._clock())

    def turn(self) -> float:
        """Do a little work. Give how many seconds to rest before the next turn."""
        try:
            if self._failure or self._pipeline.full or self._until_tick_ms() <= 0:
                self.tick()
            messages = self._pipeline.read(0.1)
        except Unavailable as failure:
            self._fail(failure)
            return min(0.125 * 2.0 ** min(self._failures, 10), LONGEST_BACK_OFF_S)
        if messages >= _SMALL_BATCH or sum(self._pipeline.lag.values()) >= _SMALL_BATCH:
            return 0 if messages else 0.01
        # A batch has a fixed cost, so a trickle is left to gather.
        return max(0, min(self._pipeline.store_every_ms / 5, self._until_tick_ms())) / SECOND_MS

    def tick(self, store_all: bool = False) -> None:
        self._ticked_at = self._clock()
        self._pipeline.tick(store_all)
        self._watchers = [self._watcher(watcher.model, watcher) for watcher in self._watchers]
        if self._failure:
            log.info("ready: the state is loaded and the broker answers")
        self._failure, self._failures = None, 0
        self._show()

    def catch_up(self) -> None:
        """Count and judge all that the topics hold, for a caller that sets the clock itself."""
        self.tick(store_all=True)
        while any(self._pipeline.lag.values()):
            self._pipeline.read(0.1)
            self.tick(store_all=True)

    def reload(self, config: Config, models: Sequence[Model], client: Client | None) -> None:
        """With a new client where the way to Kafka has changed."""
        self._pipeline.close()
        if client:
            self._disconnect()
            self._connect(config, client)
        self._watch(config, models)
        self._ticked_at = 0

    def close(self) -> None:
        """What cannot be stored now is read again at the next start."""
        try:
            if not self._failure:
                self._pipeline.tick(store_all=True)
        except Unavailable as failure:
            log.warning("%s", failure)
        self._pipeline.close()
        self._disconnect()

    def _until_tick_ms(self) -> int:
        return TICK_MS - abs(self._clock() - self._ticked_at)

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
        self._pipeline = Pipeline(
            config, models, self._client, self._store, self._totals, self._clock
        )
        known = {watcher.model.fingerprint: watcher for watcher in self._watchers}
        self._watchers = [self._watcher(model, known.get(model.fingerprint)) for model in models]
        self._show()

    def _watcher(self, model: Model, old: Watcher | None) -> Watcher:
        """Up to date. The old one goes on unless its rules have changed, or its ledger is gone."""
        ledger = self._store.fold.ledgers.get(model.fingerprint) or Ledger(model.config.plan, 0)
        if (
            not old
            or old.model.judge is not model.judge
            or old.ledger.opened_at != ledger.opened_at
        ):
            return Watcher(model, ledger)
        old.model = model
        old.update(ledger)
        return old

    def _fail(self, failure: Unavailable) -> None:
        self._failure, self._failures = failure, self._failures + 1
        self._notices.warn(str(failure), f"not ready, and trying again: {failure}")
        self._show()

    def _show(self) -> None:
        failure, pipeline, totals = self._failure, self._pipeline, self._totals
        problem = str(failure) if failure else None
        if not failure and pipeline.missing_topics == pipeline.topics:
            problem = f"topic {min(pipeline.topics)!r} does not exist"
        now = self._clock()
        disk_failed = isinstance(failure, StoreUnavailable)
        status = Status(
            models=tuple(model_status(w, totals, self._started_at, now) for w in self._watchers),
            lag={(topic, number): lag for (topic, number), lag in pipeline.lag.items()},
            offset_resets_total={
                (topic, reason): totals.resets[topic, reason]
                for topic in sorted(pipeline.topics)
                for reason in RESET_REASONS
            },
            healthy=True,
            problem=problem,
            broker_up=not failure or disk_failed,
            store_up=not (disk_failed or (failure and isinstance(self._config.state, KafkaState))),
            reload_ok=self.reload_ok,
            external_url=self._config.external_url,
        )
        fresh_at = {w.model.config.name: w.ledger.fresh_at for w in self._watchers}
        self._showing = Showing(status, fresh_at, now)
