"""A config from a file, or from the options of `skewd run`."""

import os
import ssl
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path

from monitor.config.model import Config, KafkaState, ModelConfig, SqliteState
from monitor.config.scalars import parse_name, parse_topic
from monitor.config.typed import read_typed
from monitor.config.written import WrittenConfig, WrittenKafka, WrittenModel, WrittenModels
from monitor.errors import InputError
from monitor.export.server import Listen, parse_listen
from monitor.kafka.connect import connect
from monitor.kafka.settings import Tls
from monitor.remote import Remote, is_url, shown

DEFAULT_LISTEN = "127.0.0.1:12774"
DEFAULT_GROUP = "skewd"
DEFAULT_TALLIES = "skewd-tallies"


def load_config(path: str | Path) -> Config:
    """Reads the secrets and certificates that it names, and no baseline."""
    path = Path(path)
    written = read_typed(path, WrittenConfig)
    with _blaming(path):
        return _config(written, path.absolute().parent)


def load_models(path: str | Path) -> tuple[ModelConfig, ...]:
    """The models alone. The rest of the file is not evaluated, so its secrets need not exist."""
    return read_typed(Path(path), WrittenModels).configs()


def config_from_options(
    baseline: str | Path | None, topic: str, bootstrap: str, listen: str | None = None
) -> Config:
    """One model with every default, named after its baseline file, or else after its topic."""
    with _blaming("--topic"):
        learned = _state_folder(Path.cwd()) / "baselines" / f"{parse_topic(topic)[:200]}.skewd"
    with _blaming("--baseline"):
        place = Remote(baseline).url if is_url(baseline) else Path(baseline or learned).absolute()
        model = WrittenModel(parse_name(Path(shown(place)).stem.strip()), topic, place)
    with _blaming("--bootstrap"):
        kafka = WrittenKafka((bootstrap,))
    with _blaming("--listen"):
        address = parse_listen(listen) if listen else None
    config = _config(WrittenConfig(kafka=kafka, models=(model,), listen=address), Path.cwd())
    return replace(config, learns=not baseline)


@contextmanager
def _blaming(source: object) -> Iterator[None]:
    try:
        yield
    except InputError as error:
        raise InputError(f"{source}: {error}") from None


def _config(written: WrittenConfig, folder: Path) -> Config:
    kafka = written.kafka.settings()
    if kafka.tls:
        _check_certificates(kafka.tls)
    if kafka.options or kafka.client != "auto":
        connect(kafka).close()  # it checks both
    return Config(
        kafka,
        written.kafka.group_id or DEFAULT_GROUP,
        written.schema_registry,
        _listen(written),
        written.external_url,
        _state(written, folder),
        written.configs(),
        (written.state.path or _state_folder(folder)) / "baselines",
    )


def _listen(written: WrittenConfig) -> Listen:
    with _blaming("SKEWD_LISTEN"):
        listen = written.listen or parse_listen(os.environ.get("SKEWD_LISTEN") or DEFAULT_LISTEN)
    tls = written.listen_tls
    return replace(listen, tls_cert=tls.cert_file, tls_key=tls.key_file) if tls else listen


def _state_folder(folder: Path) -> Path:
    return Path(os.environ.get("SKEWD_STATE_PATH") or folder / "state").absolute()


def _state(written: WrittenConfig, folder: Path) -> SqliteState | KafkaState:
    if written.state.backend == "sqlite":
        return SqliteState(written.state.path or _state_folder(folder))
    if not written.kafka.group_id:
        raise InputError(
            "kafka.group_id: the kafka backend needs one. Give the replicas of this deployment a "
            "name that no other deployment uses"
        )
    topic = written.state.topic or DEFAULT_TALLIES
    if any(topic in (own.topic, own.outcomes and own.outcomes.topic) for own in written.models):
        raise InputError(f"state.topic: {topic} holds a model's events. Name a topic of its own")
    return KafkaState(topic)


def _check_certificates(tls: Tls) -> None:
    for key in ("ca_file", "cert_file", "key_file"):
        if (file := getattr(tls, key)) and not (os.access(file, os.R_OK) and file.is_file()):
            raise InputError(f"kafka.tls.{key}: cannot read {file}")
    try:
        context = ssl.create_default_context(cafile=tls.ca_file)
    except OSError:
        raise InputError(f"kafka.tls.ca_file: {tls.ca_file} holds no PEM certificate") from None
    try:
        if tls.cert_file:
            context.load_cert_chain(tls.cert_file, tls.key_file, tls.key_password or "")
    except (OSError, ValueError):
        raise InputError(
            "kafka.tls: `cert_file` and `key_file` must be a PEM certificate and its own key, "
            "with `key_password` if the key is encrypted"
        ) from None
