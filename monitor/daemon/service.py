"""The daemon as a process: signals, the HTTP server, and reloads."""

import logging
import os
import signal
import threading
import time
from collections.abc import Callable, Sequence
from contextlib import ExitStack, closing, suppress
from dataclasses import replace
from pathlib import Path

from monitor.config.model import Config
from monitor.daemon.baselines import Learner, RemoteBaselines
from monitor.daemon.daemon import Daemon
from monitor.daemon.model import Model, load_models
from monitor.errors import InputError, Unavailable
from monitor.export.server import serve
from monitor.kafka.client import Client, TopicUnavailable
from monitor.kafka.connect import connect
from monitor.remote import shown

log = logging.getLogger(__name__)

_Stamp = tuple[int, int, int] | None


class Service:
    def __init__(self, load: Callable[[], Config], config_files: Sequence[Path]) -> None:
        self._stopping = self._hung_up = False
        signal.signal(signal.SIGTERM, self._on_signal)
        signal.signal(signal.SIGINT, self._on_signal)
        signal.signal(signal.SIGHUP, self._on_signal)
        self._dead_thread: BaseException | None = None
        threading.excepthook = self._on_dead_thread
        self._load = load
        self._reload_after = 0.0
        self._files = WatchedFiles(config_files)
        self._files.note()
        self._config = config = load()
        self._remote = RemoteBaselines(config.baselines_folder)
        self._reload_ok = True
        learns = config.learns and not os.path.lexists(config.models[0].baseline)
        self._learner = Learner(config) if learns else None
        self._models = [] if learns else self._first_models()

    def run(self) -> None:
        """Until SIGTERM or SIGINT."""
        with ExitStack() as stack:
            current = self._learner or self._daemon()
            server = stack.enter_context(
                closing(serve(self._config.listen, lambda: current.status()))
            )
            names = ", ".join(model.name for model in self._config.models)
            listen = replace(self._config.listen, port=server.port)
            scheme = "https" if listen.tls_cert else "http"
            log.info("watching %s, and serving on %s://%s", names, scheme, listen)
            if isinstance(current, Learner):
                if not current.learn(self._rest):
                    return
                self._models = self._first_models()
                current = self._daemon()
            self._turn(stack.enter_context(closing(current)))

    def _daemon(self) -> Daemon:
        return Daemon(self._config, self._models, connect(self._config.kafka))

    def _turn(self, daemon: Daemon) -> None:
        while not self._stopping:
            if self._dead_thread:
                raise RuntimeError("one of skewd's threads has died") from self._dead_thread
            if self._reload_wanted() or self._files.changed() or self._remote.changed():
                self._hung_up, began = False, time.monotonic()
                self._reload_ok = self._reload(daemon)
                # However many signals come, most of the time goes to counting.
                self._reload_after = time.monotonic() + max(1, 4 * (time.monotonic() - began))
            daemon.reload_ok = self._reload_ok and self._remote.ok
            self._rest(daemon.turn())
        log.info("stopping")

    def _on_signal(self, number: int, _: object) -> None:
        if number == signal.SIGHUP:
            self._hung_up = True
        else:
            self._stopping = True

    def _on_dead_thread(self, death: threading.ExceptHookArgs) -> None:
        self._dead_thread = death.exc_value

    def _reload_wanted(self) -> bool:
        return self._hung_up and time.monotonic() > self._reload_after

    def _rest(self, seconds: float) -> bool:
        """Says whether to go on."""
        while seconds > 0 and not (self._stopping or (self._models and self._reload_wanted())):
            time.sleep(min(seconds, 0.25))
            seconds -= 0.25
        return not self._stopping

    def _watch(self, config: Config) -> None:
        places = [model.baseline for model in config.models]
        self._files.watch_too([place for place in places if isinstance(place, Path)])
        self._remote.watch(places)

    def _first_models(self) -> list[Model]:
        self._watch(self._config)
        try:
            models = load_models(self._config, load=self._remote.newest)
            self._remote.keep()
        except InputError as error:
            models = load_models(self._config, load=self._remote.kept)
            log.error("the baseline from before stays: %s", error)
            self._reload_ok = False
        for model in models:
            if model.baseline.topic:
                log.info(
                    "model %r is compared with past traffic, not training data: %s",
                    model.config.name,
                    shown(model.config.baseline),
                )
        return models

    def _reload(self, daemon: Daemon) -> bool:
        self._files.note()
        self._remote.take()
        try:
            self._watch(config := self._load())
            if (config.listen, config.state) != (self._config.listen, self._config.state):
                raise InputError("`listen` and `state` change only with a restart")
            models = load_models(config, self._models, self._remote.newest)
            client = _tried_client(config) if config.kafka != self._config.kafka else None
        except (InputError, Unavailable) as error:
            log.error("the reload failed, so the config from before stays: %s", error)
            return False
        if (config, models) != (self._config, self._models):
            daemon.reload(config, models, client)
        self._config, self._models = config, models
        self._remote.keep()
        log.info("reloaded")
        return True


def _tried_client(config: Config) -> Client:
    client = connect(config.kafka)
    try:
        with suppress(TopicUnavailable):  # that stalls only its own models
            client.extents({model.topic for model in config.models})
    except Unavailable:
        client.close()
        raise
    return client


class WatchedFiles:
    """Notices a change on disk. Each file is stamped before it is read, so none slips in unseen."""

    def __init__(self, always: Sequence[Path]) -> None:
        self._always = always
        self._read: dict[Path, _Stamp] = dict.fromkeys(always)
        self._seen = self._read
        self._looked_at = time.monotonic()

    def note(self) -> None:
        self._read = _stamps(list(self._read))

    def watch_too(self, paths: Sequence[Path]) -> None:
        """These take the place of those given before."""
        self._read = _stamps(paths) | {path: self._read[path] for path in self._always}

    def changed(self) -> bool:
        """Only once the files have been still for a second: they may be half written."""
        if time.monotonic() - self._looked_at < 1:
            return False
        before, self._seen = self._seen, _stamps(list(self._read))
        self._looked_at = time.monotonic()
        return before == self._seen != self._read


def _stamps(paths: Sequence[Path]) -> dict[Path, _Stamp]:
    return {path: _stamp(path) for path in paths}


def _stamp(path: Path) -> _Stamp:
    try:
        stat = path.stat()
    except OSError:
        return None
    return stat.st_ino, stat.st_size, stat.st_ctime_ns
