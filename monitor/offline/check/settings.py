"""What can be told of a config without any event."""

from monitor.baseline.model import Baseline
from monitor.config.model import Config, ModelConfig
from monitor.drift.judge import Judge
from monitor.errors import InputError
from monitor.events.registry import Registry
from monitor.export.server import Certificate
from monitor.kafka.connect import connect


def check_connections(config: Config) -> None:
    """Client options and certificates. Nothing is connected to."""
    connect(config.kafka).close()
    if config.schema_registry:
        Registry(config.schema_registry)
    if config.listen.tls_cert:
        Certificate(config.listen.tls_cert, config.listen.tls_key)


def checked_baseline(model: ModelConfig) -> Baseline:
    """Raises what would stop the daemon from starting."""
    try:
        baseline = Baseline.load(model.baseline)
        Judge(baseline, model.rules)
        if model.outcomes:
            model.outcomes.rules(baseline.schema)
    except InputError as error:
        raise InputError(f"model {model.name!r}: {error}") from error
    return baseline


def mismatches(model: ModelConfig, baseline: Baseline) -> list[str]:
    """The daemon runs with these, since a retrained baseline may drop a feature."""
    mapping, names = model.mapping, dict.fromkeys(baseline.schema.columns)
    lines = [
        f"`events.{key}` names {name}, which the baseline does not have: correct or remove it."
        for key, named in (("fields", mapping.fields), ("decimals", mapping.decimals))
        for name in named
        if name not in names
    ]
    if isinstance(mapping.columns, tuple) and mapping.columns:
        placed = {*mapping.columns, *mapping.fields, *model.rules.ignore}
        if lacking := [name for name in names if name not in placed]:
            lines.append(
                f"`events.columns` lacks {', '.join(lacking)}, which would always be missing: "
                "add it there or to `fields`, or make the baseline with --exclude."
            )
    return lines
