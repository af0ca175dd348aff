"""The rules that make a feature skewed, for all features at once."""

from dataclasses import dataclass

import numpy as np

from monitor.arrays import Bools, Floats
from monitor.drift.limits import Limits, broken_cells
from monitor.drift.noise import Samples
from monitor.drift.rules import Rules


@dataclass(frozen=True, eq=False)
class Verdicts:
    """By feature, unless noted."""

    terms: Floats  # by bin: its part of the PSI
    psi: Floats
    threshold: Floats
    limits: Limits
    flooded: Floats  # by cell: the share of rows that moved into it, where over its limit; else 0
    skewed: Bools


def decide(samples: Samples, limits: Limits, rules: Rules, chance: float) -> Verdicts:
    """`chance` is how often noise alone may flag one feature."""
    schema = samples.schema
    terms = samples.psi_by_bin(rules.eps)
    psi = samples.by_feature(terms)

    # Half of the chance goes to the test of the whole feature, and half to its cells.
    divergence = samples.divergence() - samples.noise(chance / 2)
    shifted = (divergence > 0) & (samples.shift() >= limits.shift)
    flood = samples.flood()
    cell_chance = chance / 2 * len(psi) / len(flood)
    flooded = flood * ((flood >= limits.flood) & samples.cell_differs(cell_chance))
    unusual = shifted | (np.maximum.reduceat(flooded, schema.cell_starts[:-1]) > 0)

    # Calibration excuses ordinary drift, and a flood or a shift shows that this is not ordinary.
    threshold = np.where(unusual, limits.base, limits.thresholds)
    broken = flooded[broken_cells(schema)].any(axis=1)
    skewed = broken | ((psi >= threshold) & (unusual | (divergence > limits.allowance)))
    return Verdicts(terms, psi, threshold, limits, flooded, skewed)
