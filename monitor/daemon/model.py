"""A model's config together with its baseline, and the scorer that keeps its reports current."""

import hashlib
import time
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cached_property

import msgspec

from monitor.baseline.file import Place
from monitor.baseline.model import Baseline
from monitor.config.model import Config, ModelConfig
from monitor.drift.report import CanaryReport, WindowReport
from monitor.drift.rules import watched_features
from monitor.durations import MINUTE_MS, SECOND_MS
from monitor.engine import MEMORY_EVERY, CanaryEngine, Engine
from monitor.errors import InputError
from monitor.events.decoder import Decoder
from monitor.events.mapping import EventMapping
from monitor.export.history import History
from monitor.features.sketch import SKETCH_WIDTH
from monitor.store.state import ModelState, Origin, Record
from monitor.windows.join import JoinRules

MOST_PANES_BYTES = 512_000_000
HISTORY_EVERY_MS = MINUTE_MS
LONGEST_REST_MS = 15 * SECOND_MS


@dataclass(frozen=True, eq=False)
class Model:
    config: ModelConfig
    baseline: Baseline

    @property
    def topics(self) -> list[str]:
        return [self.config.topic, *([own.topic] if (own := self.config.outcomes) else [])]

    @cached_property
    def join_rules(self) -> JoinRules | None:
        outcomes = self.config.outcomes
        return outcomes.rules(self.baseline.schema) if outcomes else None

    @cached_property
    def fingerprint(self) -> str:
        """Of all that decides its tallies. Thresholds and labels are not in it."""
        config = self.config
        return digest(config.name, config.topic, self.baseline.checksum, self._mapping, config.plan)

    @cached_property
    def origin(self) -> Origin:
        config = self.config
        return Origin(config.name, config.topic, self.baseline.checksum, digest(self._mapping))

    @cached_property
    def pane_bytes(self) -> int:
        """What a pane's counts take, about."""
        schema = self.baseline.schema
        segments, cells = schema.counts_shape
        task_sums = 3 * schema.task.bins if schema.task else 0
        return segments * (2 * cells + 8 * (SKETCH_WIDTH * len(schema.numeric) + task_sums))

    @property
    def _mapping(self) -> dict[str, object]:
        """Only what the user set, so that a release with a new key keeps its stored windows."""
        defaults, own = map(msgspec.structs.asdict, (EventMapping(), self.config.mapping))
        own |= {"outcomes": self.config.outcomes, "against": self.config.against}
        return {key: value for key, value in own.items() if value != defaults.get(key)}


def load_models(
    config: Config, running: Sequence[Model] = (), load: Callable[[Place], Baseline] = Baseline.load
) -> list[Model]:
    """A running model that has not changed is given back, and lends its baseline if it has."""
    baselines = {model.baseline.checksum: model.baseline for model in running}
    before = {model.config.name: model for model in running}
    models = []
    for wanted in config.models:
        try:
            baseline = load(wanted.baseline)
            baseline = baselines.setdefault(baseline.checksum, baseline)
            model = before.get(wanted.name)
            if not (model and model.config == wanted and model.baseline is baseline):
                _check(model := Model(wanted, baseline), config)
        except InputError as error:
            raise InputError(f"model {wanted.name!r}: {error}") from error
        models.append(model)
    return models


def digest(*parts: object) -> str:
    return hashlib.sha256(msgspec.json.encode(parts, order="sorted")).hexdigest()[:16]


def _check(model: Model, config: Config) -> None:
    schema, plan = model.baseline.schema, model.config.plan
    watched_features(schema, model.config.rules)
    Decoder([(model.config.mapping, schema)], config.schema_registry)  # it checks both
    if model.join_rules and (outcomes := model.config.outcomes):
        Decoder([outcomes.wanted(schema)], config.schema_registry)
    panes = sum(window.size_ms // window.grain_ms for window in plan.by_time)
    if (nbytes := panes * model.pane_bytes) > MOST_PANES_BYTES:
        raise InputError(
            f"its windows need {panes:,} panes, which would take {nbytes // 10**6:,} MB, and the "
            f"limit is {MOST_PANES_BYTES // 10**6} MB: take longer steps, or fewer segments"
        )


class Scorer:
    """Keeps one model's reports and history in step with its state."""

    def __init__(self, model: Model, state: ModelState | None = None) -> None:
        plan, names = model.config.plan, [window.name for window in model.config.plan.windows]
        self.model = model
        self.state = state or ModelState(plan, opened_at=0)
        self.engine = Engine(model.baseline, model.config.rules)
        if against := model.config.against:
            self.engine = CanaryEngine(model.baseline, model.config.rules, against)
        self.updated_at = self._due_at = 0
        self.fresh_at = 0  # the reports hold all that was written before this
        self.windows = {n: WindowReport(n, None, None, 0, "too_few_events") for n in names}
        stored = {name: History.decode(data) for name, data in self.state.history.items()}
        self.history = dict.fromkeys(names, History()) | stored
        self._learned = self._reported = 0, 0  # revisions: its own and the other model's
        self._stored, self._stored_at = self.history, 0

    def serves(self, model: Model) -> bool:
        own = self.model
        return (own.fingerprint, own.config.rules) == (model.fingerprint, model.config.rules)

    @property
    def canary(self) -> CanaryReport | None:
        return self.engine.canary.report() if isinstance(self.engine, CanaryEngine) else None

    def update(self, state: ModelState, other: ModelState | None, now: int, rests: bool) -> None:
        """`other` is the state of the model that it is judged against.

        The engine learns of every change. If it `rests`, reports take at most a fifth of the time.
        """
        self.state, self.updated_at = state, now
        if (revisions := (state.revision, other.revision if other else 0)) != self._learned:
            self._learned = revisions
            if other and isinstance(self.engine, CanaryEngine):
                self.engine.other = other
            self.engine.learn(state)
        if revisions != self._reported:
            if rests and 0 < self._due_at - now <= LONGEST_REST_MS:
                return
            self._reported, began = revisions, time.monotonic()
            for planned in state.plan.windows:
                if (report := self.engine.report(state, planned)) is not self.windows[planned.name]:
                    self._show(report)
            self._due_at = now + min(round(5000 * (time.monotonic() - began)), LONGEST_REST_MS)
        self.fresh_at = state.caught_up_at

    def record(self, now: int, store_all: bool) -> Record | None:
        """The engine's memory and the page's history, once either is worth storing."""
        changed = {n: own for n, own in self.history.items() if own is not self._stored[n]}
        turned = any(own.ongoing != self._stored[name].ongoing for name, own in changed.items())
        if store_all or turned or abs(now - self._stored_at) >= HISTORY_EVERY_MS:
            self._stored, self._stored_at = self.history, now
        else:
            changed = {}
        due = self._learned[0] == self.state.revision and len(self.state.finished) >= MEMORY_EVERY
        memory = self.engine.memory() if due else None
        if not (changed or memory):
            return None
        return Record(
            self.model.fingerprint,
            self.state.plan,
            now,
            opened_at=self.state.opened_at,
            memory=memory,
            history={name: history.encode() for name, history in changed.items()},
        )

    def _show(self, report: WindowReport) -> None:
        if report.end_ms is not None:
            self.windows[report.name] = report
            self.history = {**self.history, report.name: self.history[report.name].after(report)}
