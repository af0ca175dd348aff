"""From the user's rules and the ordinary range to the limits that a window is held to."""

from dataclasses import dataclass

import numpy as np

from monitor.arrays import Floats, Ints
from monitor.drift.noise import rows_of
from monitor.drift.norms import Slack
from monitor.drift.ordinary import Ordinary
from monitor.drift.rules import Rules
from monitor.features.schema import FIRST_VALUE, INVALID, MISSING, Schema

# Later months differ from training more than training differs from itself.
MARGIN = 2.0
FLOOD_MARGIN = 1.5
SLACK_MARGIN = 1.5
LEAST_SHIFT = 0.1
LEAST_FLOOD = 0.2
LEAST_BROKEN_FLOOD = 0.1  # of missing or invalid values
LEAST_NOVEL_FLOOD = 0.03  # of values that training never had
_TAIL_GROWTH = 20
_PLAIN_FAULT = 0.25  # of all rows in one cell


@dataclass(frozen=True, eq=False)
class Limits:
    base: Floats  # by feature: the user's threshold
    thresholds: Floats  # by feature: that threshold after calibration
    allowance: Floats  # by feature: the divergence that is ordinary, with its margin
    shift: Floats  # by feature
    flood: Floats  # by cell


def limits_of(
    schema: Schema,
    rules: Rules,
    expected: Floats,
    ordinary: Ordinary | None,
    slack: Slack | None = None,
) -> Limits:
    """`expected` are the training cell counts that the window is compared with."""
    base = np.array([rules.thresholds.get(name, rules.threshold) for name in schema.names], float)
    allowance, shift = np.zeros(len(base)), np.full(len(base), LEAST_SHIFT)
    flood = _flood_limits(schema, expected / rows_of(schema, expected), ordinary)
    if ordinary:
        allowance = MARGIN * ordinary.divergence.recurring
        shift = np.maximum(shift, MARGIN * ordinary.shift.recurring)
    if slack:
        allowance = (np.sqrt(allowance) + np.sqrt(SLACK_MARGIN * slack.divergence)) ** 2
        shift += slack.shift
        flood += slack.flood
    # Bins that are always empty lift the PSI far above the divergence.
    raised = np.maximum(allowance, FLOOD_MARGIN * ordinary.typical_psi if ordinary else 0)
    free = np.array([name not in rules.thresholds for name in schema.names])
    return Limits(base, np.maximum(base, raised * free), allowance * free, shift, flood)


def _flood_limits(schema: Schema, shares: Floats, ordinary: Ordinary | None) -> Floats:
    broken, novel = broken_cells(schema), novel_cells(schema)
    limits = np.full(schema.cell_starts[-1], LEAST_FLOOD)
    if ordinary:
        # A season floods each bin only once a year, but some bin all the time.
        typical = np.repeat(ordinary.typical_flood, np.diff(schema.cell_starts))
        limits = np.maximum(limits, MARGIN * typical)
    limits[broken] = LEAST_BROKEN_FLOOD
    # A long tail brings more and more new values as the baseline ages. A closed set brings none.
    limits[novel] = np.minimum(LEAST_NOVEL_FLOOD + _TAIL_GROWTH * shares[novel], LEAST_FLOOD)
    if not ordinary:
        return limits
    usual = ordinary.flood.recurring.copy()
    usual[broken] = ordinary.flood.frequent[broken]  # storms recur, and must not hide lost data
    # What happened only once may raise a limit too, but never far enough to hide a fault.
    ceiling = np.minimum(LEAST_FLOOD, _PLAIN_FAULT - shares)
    once = np.minimum(FLOOD_MARGIN * ordinary.flood.worst, ceiling)
    return np.asarray(np.max([limits, once, FLOOD_MARGIN * usual], axis=0))


def broken_cells(schema: Schema) -> Ints:
    """Features by (missing, invalid)."""
    return np.add.outer(schema.cell_starts[:-1], [MISSING, INVALID])


def novel_cells(schema: Schema) -> Ints:
    """Features by (below, above) the training range; for a categorical one, unseen twice."""
    first = schema.cell_starts[:-1] + FIRST_VALUE
    numeric = len(schema.numeric)
    unseen = first[numeric:] + np.array([f.code_bins[0] for f in schema.categorical], np.int64)
    below = np.concatenate([first[:numeric], unseen])
    above = np.concatenate([schema.cell_starts[1 : numeric + 1] - 1, unseen])
    return np.stack([below, above], axis=1)
