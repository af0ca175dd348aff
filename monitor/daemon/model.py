"""A model's config together with its baseline."""

import hashlib
from collections.abc import Sequence
from dataclasses import dataclass

import msgspec

from monitor.baseline.model import Baseline
from monitor.config.model import Config, ModelConfig
from monitor.drift.judge import Judge
from monitor.errors import InputError
from monitor.events.decoder import Decoder
from monitor.events.mapping import EventMapping


@dataclass(frozen=True, eq=False)
class Model:
    config: ModelConfig
    baseline: Baseline
    judge: Judge
    fingerprint: str  # of all that decides its tallies; thresholds and labels are not in it


def load_models(config: Config, running: Sequence[Model] = ()) -> list[Model]:
    """A running model lends its baseline and its judge where they are unchanged."""
    baselines = {model.baseline.checksum: model.baseline for model in running}
    judges = {model.config.name: model for model in running}
    models = []
    for model in config.models:
        try:
            baseline = Baseline.load(model.baseline)
            baseline = baselines.setdefault(baseline.checksum, baseline)
            old = judges.get(model.name)
            same = old and old.baseline is baseline and old.config.rules == model.rules
            judge = old.judge if old and same else Judge(baseline, model.rules)
            Decoder([(model.mapping, baseline.schema)], config.schema_registry)  # it checks both
        except InputError as error:
            raise InputError(f"model {model.name!r}: {error}") from error
        models.append(Model(model, baseline, judge, _fingerprint(model, baseline)))
    return models


def digest(*parts: object) -> str:
    return hashlib.sha256(msgspec.json.encode(parts, order="sorted")).hexdigest()[:16]


def _fingerprint(model: ModelConfig, baseline: Baseline) -> str:
    # Only what the user set, so that a release with a new mapping key keeps its stored windows.
    defaults = msgspec.structs.asdict(EventMapping())
    mapping = {k: v for k, v in msgspec.structs.asdict(model.mapping).items() if v != defaults[k]}
    return digest(model.name, model.topic, baseline.checksum, mapping, model.plan)
