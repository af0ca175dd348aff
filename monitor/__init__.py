"""skewd: a streaming train-serving skew monitor."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from monitor.api import Baseline
    from monitor.offline.compare.api import compare
    from monitor.psi import detect_skew

__all__ = ["Baseline", "compare", "detect_skew"]

# Loaded on first use, so that `skewd --help` and `detect_skew` start quickly.
_HOMES = {"Baseline": "api", "compare": "offline.compare.api", "detect_skew": "psi"}


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module 'monitor' has no attribute {name!r}")
    return getattr(import_module(f"monitor.{_HOMES[name]}"), name)
