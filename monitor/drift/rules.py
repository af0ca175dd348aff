"""What the user has said about how a model is judged."""

from dataclasses import dataclass, field
from difflib import get_close_matches

import numpy as np

from monitor.arrays import Ints
from monitor.drift.report import Distance
from monitor.durations import DAY_MS
from monitor.errors import InputError
from monitor.features.schema import Schema
from monitor.psi import EPS, THRESHOLD


@dataclass(frozen=True)
class Rules:
    threshold: float = THRESHOLD  # calibration may raise it
    thresholds: dict[str, float] = field(default_factory=dict)  # by feature; never raised
    ignore: frozenset[str] = frozenset()  # neither scored nor shown to the classifier
    eps: float = EPS
    min_events: int = 100
    accept_after_ms: int = DAY_MS  # a break that lasts this long is the new normal
    distances: tuple[Distance, ...] = ()  # to export as metrics


def watched_features(schema: Schema, rules: Rules) -> Ints:
    """Those not ignored. A name in the rules that is no feature is refused."""
    for key, names in ("thresholds", rules.thresholds), ("ignore", rules.ignore):
        if unknown := sorted(set(names) - set(schema.columns)):
            close = get_close_matches(unknown[0], schema.columns, 1)
            fix = f"did you mean {close[0]!r}?" if close else "`skewd inspect` lists its features"
            raise InputError(f"{key}: the baseline has no feature {unknown[0]!r}; {fix}")
    watched = np.flatnonzero([name not in rules.ignore for name in schema.columns])
    if not len(watched):
        raise InputError("ignore: no feature is left to watch; take at least one off the list")
    return watched
