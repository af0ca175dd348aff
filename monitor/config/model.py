"""A config after it has been read and checked."""

from dataclasses import dataclass
from pathlib import Path

from monitor.drift.rules import Rules
from monitor.events.mapping import EventMapping
from monitor.events.registry import RegistrySettings
from monitor.export.server import Listen
from monitor.kafka.settings import KafkaSettings
from monitor.windows.plan import Plan


@dataclass(frozen=True)
class ModelConfig:
    name: str
    topic: str
    baseline: Path
    plan: Plan
    rules: Rules
    mapping: EventMapping
    labels: dict[str, str]
    expect_events_within_ms: int | None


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
