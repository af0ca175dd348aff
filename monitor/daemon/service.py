"""The daemon as a process: signals, the HTTP server, and reloads."""

import logging
import signal
import threading
import time
from collections.abc import Callable, Sequence
from contextlib import closing
from dataclasses import replace
from pathlib import Path

from monitor.config.model import Config
from monitor.daemon.daemon import Daemon
from monitor.daemon.model import load_models
from monitor.daemon.watched_files import WatchedFiles
from monitor.errors import InputError, Unavailable
from monitor.export.server import serve
from monitor.kafka.client import Client
from monitor.kafka.connect import connect

log = logging.getLogger(__name__)


class Service:
    def __init__(self, load: Callable[[], Config], config_files: Sequence[Path]) -> None:
        self._stopping = self._hung_up = False
        signal.signal(signal.SIGTERM, self._on_signal)
        signal.signal(signal.SIGINT, self._on_signal)
        signal.signal(signal.SIGHUP, self._on_signal)
        self._dead_thread: BaseException | None = None
        threading.excepthook = self._on_dead_thread
        self._load = load
        self._files = WatchedFiles(config_files)
        self._config = self._read_config()
        self._models = load_models(self._config)

    def run(self) -> None:
        """Until SIGTERM or SIGINT."""
        daemon = Daemon(self._config, self._models, connect(self._config.kafka))
        with closing(serve(self._config.listen, daemon.status)) as server, closing(daemon):
            names = ", ".join(model.config.name for model in self._models)
            listen = replace(self._config.listen, port=server.port)
            scheme = "https" if listen.tls_cert else "http"
            log.info("watching %s, and serving on %s://%s", names, scheme, listen)
            while not self._stopping:
                if self._dead_thread:
                    raise RuntimeError("one of skewd's threads has died") from self._dead_thread
                if self._hung_up or self._files.changed():
                    self._hung_up = False
                    daemon.reload_ok = self._reload(daemon)
                self._rest(daemon.turn())
            log.info("stopping")

    def _on_signal(self, number: int, _: object) -> None:
        if number == signal.SIGHUP:
            self._hung_up = True
        else:
            self._stopping = True

    def _on_dead_thread(self, death: threading.ExceptHookArgs) -> None:
        self._dead_thread = death.exc_value

    def _rest(self, seconds: float) -> None:
        while seconds > 0 and not (self._stopping or self._hung_up):
            time.sleep(min(seconds, 0.25))
            seconds -= 0.25

    def _read_config(self) -> Config:
        self._files.note()
        config = self._load()
        self._files.watch_too([model.baseline for model in config.models])
        return config

    def _reload(self, daemon: Daemon) -> bool:
        try:
            config = self._read_config()
            if (config.listen, config.state) != (self._config.listen, self._config.state):
                raise InputError("`listen` and `state` change only with a restart")
            models = load_models(config, self._models)
            client = _tried_client(config) if config.kafka != self._config.kafka else None
            if not client and _topics(config) - _topics(self._config) and daemon.status().broker_up:
                _tried_client(config).close()  # a topic that is denied would stop every model
        except (InputError, Unavailable) as error:
            log.error("the reload failed, so the config from before stays: %s", error)
            return False
        daemon.reload(config, models, client)
        self._config, self._models = config, models
        log.info("reloaded")
        return True


def _topics(config: Config) -> set[str]:
    return {model.topic for model in config.models}


def _tried_client(config: Config) -> Client:
    client = connect(config.kafka)
    try:
        client.extents(_topics(config))
    except Unavailable:
        client.close()
        raise
    return client
