"""A config after it has been read and checked."""

import math
from dataclasses import dataclass
from pathlib import Path

from monitor.config.scalars import Count, DurationMs, Topic
from monitor.drift.rules import Rules
from monitor.durations import DAY_MS, SECOND_MS
from monitor.errors import InputError
from monitor.events.mapping import EventMapping, OutcomeMapping, Scalar
from monitor.events.registry import RegistrySettings
from monitor.export.server import Listen
from monitor.features.schema import Schema
from monitor.kafka.settings import KafkaSettings
from monitor.windows.join import JoinRules
from monitor.windows.plan import Plan

LEAST_KEPT, MOST_KEPT = 1000, 5_000_000


class OutcomesConfig(OutcomeMapping, frozen=True, kw_only=True):
    topic: Topic
    within: DurationMs = 7 * DAY_MS  # after its prediction
    absent: Scalar | None = None  # the label of a prediction that gets no outcome
    keep: Count = 500_000  # ids, at 25 bytes each

    def __post_init__(self) -> None:
        super().__post_init__()
        if not LEAST_KEPT <= self.keep <= MOST_KEPT:
            raise InputError(f"`keep` takes {LEAST_KEPT:,} to {MOST_KEPT:,} ids")
        if self.within > 3650 * DAY_MS:
            raise InputError("`within` takes up to ten years")

    def wanted(self, schema: Schema) -> tuple[EventMapping, Schema]:
        """What to decode from its topic."""
        return self.as_events(schema.of_label.names[0]), schema.of_label

    def rules(self, schema: Schema) -> JoinRules:
        if not (schema.task and schema.label):
            raise InputError(
                "`outcomes` needs a baseline that knows the model's quality: make it with "
                "`skewd baseline --prediction COLUMN --label COLUMN`"
            )
        absent = None if self.absent is None else schema.label_of(self.absent)
        if absent is not None and not math.isfinite(absent):
            raise InputError(
                f"`outcomes.absent`: {self.absent!r} is no value of {schema.label.name!r}. "
                "Write it as the baseline's labels are written"
            )
        return JoinRules(
            schema.task, schema.counts_shape, self.within // SECOND_MS, absent, self.keep
        )


@dataclass(frozen=True)
class ModelConfig:
    name: str
    topic: str
    baseline: Path | str  # a URL is text
    plan: Plan
    rules: Rules
    mapping: EventMapping
    labels: dict[str, str]
    expect_events_within_ms: int | None
    outcomes: OutcomesConfig | None = None
    against: str | None = None  # the model whose baseline and plan these are


@dataclass(frozen=True)
class SqliteState:
    path: Path  # a folder


@dataclass(frozen=True)
class KafkaState:
    topic: str


@dataclass(frozen=True)
class Config:
    kafka: KafkaSettings
    group_id: str
    schema_registry: RegistrySettings | None
    listen: Listen
    external_url: str | None
    state: SqliteState | KafkaState
    models: tuple[ModelConfig, ...]
    baselines_folder: Path  # for those that are learned, and for copies of those at URLs
    learns: bool = False  # its one model may learn a baseline from its topic
