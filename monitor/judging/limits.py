"""From the user's rules and the ordinary range to the limits that a window is held to."""

from dataclasses import dataclass
from difflib import get_close_matches

import numpy as np

from monitor.arrays import Floats, Ints
from monitor.errors import InputError
from monitor.features.schema import FIRST_VALUE, INVALID, MISSING, Schema
from monitor.judging.ordinary import Ordinary
from monitor.judging.window import Rules

# Later months differ from training more than training differs from itself.
DIVERGENCE_MARGIN = 2.0
FLOOD_MARGIN = 1.5
SHIFT_MARGIN = 2.0
LEAST_SHIFT = 0.1
LEAST_FLOOD = 0.2
LEAST_BROKEN_FLOOD = 0.1  # of missing or invalid values
LEAST_NOVEL_FLOOD = 0.03  # of values that training never had


@dataclass(frozen=True, eq=False)
class Limits:
    base: Floats  # by feature: the user's threshold
    allowance: Floats  # by feature: the divergence that is ordinary, with its margin
    shift: Floats  # by feature
    flood: Floats  # by cell

    @property
    def thresholds(self) -> Floats:
        return np.maximum(self.base, self.allowance)


def limits_of(schema: Schema, rules: Rules, ordinary: Ordinary | None) -> Limits:
    base = np.array([rules.thresholds.get(name, rules.threshold) for name in schema.names], float)
    flood = np.full(schema.cell_starts[-1], LEAST_FLOOD)
    flood[broken_cells(schema)] = LEAST_BROKEN_FLOOD
    flood[novel_cells(schema)] = LEAST_NOVEL_FLOOD
    allowance, shift = np.zeros(len(base)), np.full(len(base), LEAST_SHIFT)
    if ordinary:
        free = np.array([name not in rules.thresholds for name in schema.names])
        allowance = DIVERGENCE_MARGIN * ordinary.divergence.recurring * free
        shift = np.maximum(shift, SHIFT_MARGIN * ordinary.shift.recurring)
        # What happened only once may raise a limit too, but never far enough to hide a fault.
        once = np.minimum(FLOOD_MARGIN * ordinary.flood.worst, LEAST_FLOOD)
        usual = FLOOD_MARGIN * ordinary.flood.recurring
        usual[broken_cells(schema)] = ordinary.flood.frequent[broken_cells(schema)] * FLOOD_MARGIN
        flood = np.max([flood, once, usual], axis=0)
    return Limits(base, allowance, shift, flood)


def broken_cells(schema: Schema) -> Ints:
    """Features by (missing, invalid)."""
    return schema.cell_starts[:-1, None] + np.array([MISSING, INVALID])


def novel_cells(schema: Schema) -> Ints:
    """Features by (below, above) the training range; for a categorical one, unseen twice."""
    first = schema.cell_starts[:-1] + FIRST_VALUE
    numeric = len(schema.numeric)
    unseen = first[numeric:] + np.array([f.code_bins[0] for f in schema.categorical], np.int64)
    below = np.concatenate([first[:numeric], unseen])
    above = np.concatenate([schema.cell_starts[1 : numeric + 1] - 1, unseen])
    return np.stack([below, above], axis=1)


def watched_features(schema: Schema, rules: Rules) -> Ints:
    """Those not ignored. A name in the rules that is no feature is refused."""
    for key, names in ("thresholds", rules.thresholds), ("ignore", rules.ignore):
        if unknown := sorted(set(names) - set(schema.names)):
            close = get_close_matches(unknown[0], schema.names, 1)
            fix = f"did you mean {close[0]!r}?" if close else "`skewd inspect` lists its features"
            raise InputError(f"{key}: the baseline has no feature {unknown[0]!r}; {fix}")
    watched = np.flatnonzero([name not in rules.ignore for name in schema.names])
    if not len(watched):
        raise InputError("ignore: no feature is left to watch; take at least one off the list")
    return watched
