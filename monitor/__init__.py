"""skewd: a streaming train-serving skew monitor."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from monitor.errors import InputError

if TYPE_CHECKING:
    from monitor.api import Baseline, Report, replay
    from monitor.offline.compare.api import compare
    from monitor.psi import detect_skew

__all__ = ["Baseline", "InputError", "Report", "compare", "detect_skew", "replay"]

# Loaded on first use, so that `skewd --help` and `detect_skew` start quickly.
_HOMES = {
    "Baseline": "api",
    "Report": "api",
    "replay": "api",
    "compare": "offline.compare.api",
    "detect_skew": "psi",
}


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module 'monitor' has no attribute {name!r}")
    return getattr(import_module(f"monitor.{_HOMES[name]}"), name)


def __dir__() -> list[str]:
    return __all__
