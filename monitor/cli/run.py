"""`skewd run`."""

import gc
import os
import signal
import sys
from functools import partial
from pathlib import Path
from typing import Annotated, Any

import typer

from monitor.cli.logs import LogFormat, LogFormatOption, LogLevel, LogLevelOption, configure_logs
from monitor.errors import InputError


def _without_file(metavar: str, help_: str) -> Any:
    return typer.Option(metavar=metavar, help=help_, rich_help_panel="With no config file")


def run(
    config: Annotated[
        Path | None, typer.Option("--config", "-c", metavar="FILE", help="The YAML config.")
    ] = None,
    baseline: Annotated[
        str | None, _without_file("FILE", "Or a URL. Default: learn one from the topic, once.")
    ] = None,
    topic: Annotated[str | None, _without_file("NAME", "It holds flat JSON events.")] = None,
    bootstrap: Annotated[str | None, _without_file("HOST:PORT", "A Kafka broker.")] = None,
    listen: Annotated[
        str | None,
        _without_file("HOST:PORT", "For metrics and the status page. Default: 127.0.0.1:12774."),
    ] = None,
    log_format: LogFormatOption = LogFormat.text,
    log_level: LogLevelOption = LogLevel.info,
) -> None:
    """Watch Kafka topics for skew, and serve the scores to Prometheus.

    A changed config or baseline file, or SIGHUP, reloads. SIGTERM or Ctrl-C stops.
    """
    # Until the service has loaded, there is nothing to store and nothing to reload.
    signal.signal(signal.SIGTERM, lambda *_: sys.exit(0))
    signal.signal(signal.SIGHUP, signal.SIG_IGN)
    # The matrices are small: more threads would only spin. Read when NumPy is first imported.
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
    from monitor.config.load import config_from_options, load_config
    from monitor.daemon.service import Service

    if config and (baseline or topic or bootstrap or listen):
        raise InputError("give -c CONFIG, or --baseline, --topic and --bootstrap, but not both")
    configure_logs(log_format, log_level)
    if config:
        service = Service(partial(load_config, config), [config])
    elif topic and bootstrap:
        service = Service(partial(config_from_options, baseline, topic, bootstrap, listen), [])
    else:
        raise InputError("give -c CONFIG, or both --topic and --bootstrap")
    gc.freeze()
    service.run()
