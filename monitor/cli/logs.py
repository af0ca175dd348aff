"""Logs on stderr, as text or as JSON lines."""

import json
import logging
from datetime import UTC, datetime
from enum import StrEnum
from typing import Annotated

import typer

from monitor.errors import printable


class LogFormat(StrEnum):
    text = "text"
    json = "json"


class LogLevel(StrEnum):
    debug = "debug"
    info = "info"
    warning = "warning"
    error = "error"


LogFormatOption = Annotated[
    LogFormat, typer.Option(envvar="SKEWD_LOG_FORMAT", help="How to write the log on stderr.")
]
LogLevelOption = Annotated[
    LogLevel, typer.Option(envvar="SKEWD_LOG_LEVEL", help="The least that is worth logging.")
]


def configure_logs(format: LogFormat = LogFormat.text, level: LogLevel = LogLevel.info) -> None:
    """The level is skewd's own. Libraries stay at warnings: their debug lines hold raw events."""
    handler = logging.StreamHandler()
    handler.setFormatter(_Json() if format == LogFormat.json else _Text())
    handler.setLevel(level.upper())
    logging.basicConfig(handlers=[handler], level=logging.WARNING, force=True)
    logging.getLogger("monitor").setLevel(level.upper())
    logging.captureWarnings(True)


def _time(record: logging.LogRecord) -> str:
    instant = datetime.fromtimestamp(record.created, UTC)
    return instant.isoformat(timespec="milliseconds").replace("+00:00", "Z")


class _Text(logging.Formatter):
    def formatMessage(self, record: logging.LogRecord) -> str:
        return f"{_time(record)} {record.levelname:<7} {printable(record.message)}"


class _Json(logging.Formatter):
    def format(self, record: logging.LogRecord) -> str:
        line = {
            "time": _time(record),
            "level": record.levelname.lower(),
            "logger": record.name,
            "message": record.getMessage(),
        }
        if record.exc_info:
            line["traceback"] = self.formatException(record.exc_info)
        return json.dumps(line)
