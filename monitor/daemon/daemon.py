"""The loop's turn: read, store, judge, show. It runs on one thread; only `status` on others."""

import logging
import math
import time
from collections.abc import Callable, Sequence

from monitor.config.model import Config, KafkaState
from monitor.daemon.model import Model
from monitor.daemon.notices import Notices
from monitor.daemon.pipeline import Pipeline
from monitor.daemon.resume import RESET_REASONS
from monitor.daemon.showing import StatusSnapshot, model_status
from monitor.daemon.totals import Totals
from monitor.daemon.watcher import Watcher
from monitor.durations import SECOND_MS
from monitor.errors import Unavailable
from monitor.export.status import Status
from monitor.kafka.client import Client
from monitor.store.kafka import KafkaLog
from monitor.store.log import Store, StoreUnavailable
from monitor.store.sqlite import SqliteLog

log = logging.getLogger(__name__)

TICK_MS = SECOND_MS
JUDGING_S = 1.0  # in one tick: many models' first scores must not hold up the loop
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
            messages = self._pipeline.read(0.1)
            if self._failure or self._pipeline.full or self._until_tick_ms() <= 0:
                self.tick()
        except Unavailable as failure:
            self._fail(failure)
            return min(0.125 * 2.0 ** min(self._failures, 10), LONGEST_BACK_OFF_S)
        if messages >= _SMALL_BATCH or sum(self._pipeline.lag.values()) >= _SMALL_BATCH:
            return 0 if messages else 0.01
        return max(0, min(self._gather_ms, self._until_tick_ms())) / SECOND_MS

    def tick(self, store_all: bool = False) -> None:
        self._ticked_at = self._clock()
        self._pipeline.tick(store_all)
        self._judge(math.inf if store_all else JUDGING_S)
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
        self._pipeline = Pipeline(
            config, models, self._client, self._store, self._totals, self._clock
        )
        # A batch has a fixed cost, so a trickle is left to gather, and longer for many models.
        self._gather_ms = min(max(15 * len(models), 200), 1500)
        known = {(old.model.fingerprint, old.model.judge): old for old in self._watchers}
        self._watchers = []
        for model in models:
            watcher = known.get((model.fingerprint, model.judge)) or Watcher(model)
            watcher.model = model
            self._watchers.append(watcher)
        self._judge(JUDGING_S)
        self._show()

    def _judge(self, seconds: float) -> None:
        """A model that has to wait for a later tick is not taken for fresh meanwhile."""
        deadline = time.monotonic() + seconds
        for i, watcher in enumerate(self._watchers):
            if ledger := self._store.fold.ledgers.get(watcher.model.fingerprint):
                if ledger.opened_at != watcher.ledger.opened_at:  # new, or the state was lost
                    watcher = self._watchers[i] = Watcher(watcher.model)
                watcher.update(ledger)
            if time.monotonic() > deadline:
                break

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
        fresh_at = {w.model.config.name: w.fresh_at for w in self._watchers}
        self._showing = StatusSnapshot(status, fresh_at, now)
