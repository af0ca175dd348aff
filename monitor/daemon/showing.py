"""What the daemon shows. Whether it is still fresh is decided when it is asked for."""

import math
from collections.abc import Collection, Mapping
from dataclasses import dataclass, replace

from monitor.daemon.counter import TIME_REASONS
from monitor.daemon.totals import Totals
from monitor.daemon.watcher import Watcher
from monitor.durations import SECOND_MS
from monitor.events.decoded import REASONS
from monitor.export.status import ModelStatus, Status
from monitor.store.state import STALE_MS

SILENT_BROKER_MS = 10 * SECOND_MS  # a loop that waits this long for the broker is not ready
STUCK_LOOP_MS = 120 * SECOND_MS


@dataclass(frozen=True)
class StatusSnapshot:
    status: Status
    fresh_at: Mapping[str, int]  # by model: when it was last both caught up and moving
    made_at: int

    def at(self, now: int) -> Status:
        """A loop that hangs cannot leave frozen scores on show."""
        status = self.status
        if now - self.made_at > SILENT_BROKER_MS and not status.problem:
            status = replace(status, problem="waiting for the broker or the store to answer")
        models = tuple(
            _stalled(model)
            if status.problem or now - self.fresh_at[model.name] > STALE_MS
            else model
            for model in status.models
        )
        return replace(status, models=models, healthy=now - self.made_at < STUCK_LOOP_MS)


def model_status(watcher: Watcher, totals: Totals, started_at: int, now: int) -> ModelStatus:
    model, ledger = watcher.model, watcher.ledger
    config = model.config
    status = ModelStatus(
        name=config.name,
        topic=config.topic,
        labels=config.labels,
        checksum=model.baseline.checksum,
        calibrated=model.judge.calibrated,
        windows=tuple(watcher.windows.values()),
        history=watcher.history,
        events_total=totals.events[config.name],
        rejected_total={r: totals.rejected[config.name, r] for r in (*REASONS, *TIME_REASONS)},
        last_event_ms=ledger.last_event_at or ledger.opened_at or started_at,
        expect_events_within_ms=config.expect_events_within_ms,
    )
    silent = now - status.last_event_ms > (config.expect_events_within_ms or math.inf)
    # Windows by time drain in a silence. Those by count would keep their scores for ever.
    return _stalled(status, but={w.name for w in config.plan.by_time}) if silent else status


def _stalled(model: ModelStatus, but: Collection[str] = ()) -> ModelStatus:
    windows = tuple(
        w
        if w.name in but
        else replace(w, state="stalled", features=(), segments=(), classifier=None)
        for w in model.windows
    )
    return replace(model, windows=windows)
