"""Everything that the daemon shows at one moment."""

from collections.abc import Mapping
from dataclasses import dataclass, field

from monitor.drift.report import CanaryReport, ClassifierReport, Distance, WindowReport
from monitor.export.history import History


@dataclass(frozen=True)
class Blindness:
    cause: str  # one word of a short list, for a label
    text: str  # names the topic, the partition or the setting, and the fix


@dataclass(frozen=True, eq=False)
class ModelStatus:
    name: str
    topic: str
    labels: Mapping[str, str]  # the user's, for routing alerts
    checksum: str
    calibrated: bool
    windows: tuple[WindowReport, ...]
    history: Mapping[str, History]  # by window name
    events_total: int  # counted by this process
    rejected_total: Mapping[str, int]  # by reason; every known reason is there from the start
    last_event_ms: int  # wall time at which any replica last counted one, or first looked
    expect_events_within_ms: int | None
    blind: Blindness | None = None  # why it shows no scores of current events, if that is wrong
    waiting: str | None = None  # why it shows none yet, where that is in order
    distances: tuple[Distance, ...] = ()  # those to export
    outcomes_total: Mapping[str, int] = field(default_factory=dict)  # by result
    canary: CanaryReport | None = None  # for a model with `against`

    @property
    def adversary(self) -> ClassifierReport | None:
        """The worst of its windows', and of those the newest."""
        scored = [(w.classifier, w.end_ms or 0) for w in self.windows if w.classifier]
        worst = max(scored, key=lambda s: (s[0].broken, s[0].skewed, s[1]), default=None)
        return worst[0] if worst else None


@dataclass(frozen=True, eq=False)
class Status:
    models: tuple[ModelStatus, ...]
    lag: Mapping[tuple[str, int], int]  # by topic and partition, for those this process reads
    offset_resets_total: Mapping[tuple[str, str], int]  # by topic and reason
    healthy: bool  # the loop is turning
    problem: str | None  # why it is not ready; None when it is
    broker_up: bool
    store_up: bool
    reload_ok: bool
    external_url: str | None
