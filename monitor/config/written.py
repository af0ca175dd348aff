"""The config as users write it: its keys, their defaults and the rules between them."""

import re
from collections import Counter
from pathlib import Path
from typing import Literal

import msgspec

from monitor.config import scalars
from monitor.config.model import ModelConfig, OutcomesConfig
from monitor.config.scalars import Count, Name, Threshold, Topic, WindowMs
from monitor.config.windows import WrittenWindow, plan_of
from monitor.drift.report import Distance
from monitor.drift.rules import Rules
from monitor.durations import HOUR_MS, MINUTE_MS
from monitor.errors import InputError
from monitor.events.mapping import EventMapping
from monitor.events.registry import RegistrySettings
from monitor.export.metrics import RESERVED_LABELS
from monitor.kafka.settings import KafkaSettings

WINDOWS = (5 * MINUTE_MS, HOUR_MS, 24 * HOUR_MS)
_RULES = Rules()


class WrittenModel(msgspec.Struct, frozen=True):
    name: Name
    topic: Topic
    baseline: scalars.Place | None = None
    against: Name | None = None
    windows: tuple[WrittenWindow | WindowMs, ...] = WINDOWS
    threshold: Threshold = _RULES.threshold
    thresholds: dict[str, Threshold] = {}
    ignore: tuple[str, ...] = ()
    eps: scalars.Eps = _RULES.eps
    min_events: Count = _RULES.min_events
    accept_after: scalars.DurationMs = _RULES.accept_after_ms
    distances: tuple[Distance, ...] = ()
    events: EventMapping = EventMapping()
    outcomes: OutcomesConfig | None = None
    labels: dict[str, Name] = {}
    expect_events_within: scalars.PatienceMs = HOUR_MS

    def __post_init__(self) -> None:
        if not (self.baseline or self.against):
            raise InputError("add `baseline`: it is required, unless the model has `against`")
        if self.against and (self.baseline or self.windows is not WINDOWS):
            own = "baseline" if self.baseline else "windows"
            raise InputError(f"it takes its `{own}` from {self.against!r}: remove that key")
        plan_of(self.windows, self.min_events)
        if self.outcomes and self.events.id is None:
            raise InputError("`outcomes` are joined by id: add `events: {id: PATH}`")
        for label in self.labels:
            if not re.fullmatch(r"(?!__)[A-Za-z_][A-Za-z0-9_]*", label):
                raise InputError(f"`labels`: Prometheus takes no {label!r}. Name it like on_call")
            if label in RESERVED_LABELS:
                raise InputError(f"`labels`: {label} is taken. Name it like my_{label}")

    def config(self, reference: "WrittenModel") -> ModelConfig:
        """`reference` is the model that it is judged against, or else itself."""
        assert reference.baseline
        return ModelConfig(
            self.name,
            self.topic,
            reference.baseline,
            plan_of(reference.windows, reference.min_events),
            Rules(
                self.threshold,
                self.thresholds,
                frozenset(self.ignore),
                self.eps,
                self.min_events,
                self.accept_after,
                tuple(dict.fromkeys(self.distances)),
            ),
            self.events,
            self.labels,
            None if self.expect_events_within == scalars.NEVER else self.expect_events_within,
            outcomes=self.outcomes,
            against=self.against,
        )


class WrittenKafka(KafkaSettings, frozen=True):
    group_id: Name | None = None

    def __post_init__(self) -> None:
        self.settings()

    def settings(self) -> KafkaSettings:
        servers = [part.strip() for text in self.bootstrap_servers for part in text.split(",")]
        return KafkaSettings(tuple(servers), self.client, self.tls, self.sasl, self.options)


class WrittenState(msgspec.Struct, frozen=True):
    backend: Literal["sqlite", "kafka"] = "sqlite"
    path: Path | None = None
    topic: Topic | None = None

    def __post_init__(self) -> None:
        if self.backend == "sqlite" and self.topic:
            raise InputError("`topic` is for the kafka backend: add `backend: kafka`")
        if self.backend == "kafka" and self.path:
            raise InputError("the kafka backend uses no disk: remove `path`")


class WrittenListenTls(msgspec.Struct, frozen=True):
    cert_file: Path
    key_file: Path | None = None


class WrittenModels(msgspec.Struct, frozen=True, kw_only=True):
    """For `replay`, which should need none of the daemon's secrets."""

    kafka: object = None
    models: tuple[WrittenModel, ...]
    listen: object = None
    listen_tls: object = None
    external_url: object = None
    state: object = None
    schema_registry: object = None

    def __post_init__(self) -> None:
        if not self.models:
            raise InputError("`models` is empty: add one, with `name`, `topic` and `baseline`")
        [(name, times)] = Counter(model.name for model in self.models).most_common(1)
        if times > 1:
            raise InputError(f"`models` has {times} named {name!r}: give each its own name")
        with_baseline = [model.name for model in self.models if model.baseline]
        for model in self.models:
            if model.against and model.against not in with_baseline:
                raise InputError(
                    f"model {model.name!r} is `against` {model.against!r}, and no model of that "
                    "name has a `baseline`: name one that does"
                )

    def configs(self) -> tuple[ModelConfig, ...]:
        by_name = {model.name: model for model in self.models}
        return tuple(model.config(by_name[model.against or model.name]) for model in self.models)


class WrittenConfig(WrittenModels, frozen=True, kw_only=True):
    kafka: WrittenKafka
    listen: scalars.Address | None = None
    listen_tls: WrittenListenTls | None = None
    external_url: scalars.Url | None = None
    state: WrittenState = WrittenState()
    schema_registry: RegistrySettings | None = None
