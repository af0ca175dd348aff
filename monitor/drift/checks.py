"""The ways in which a feature's window can differ from another, and the one rule for them all.

A check is a distance between two windows, with the distance that chance alone can reach. It
fails when the distance to the nearest reference is significant, and is above both the check's
floor and a margin over what held-out windows reached. A new kind of fault is a new row of CHECKS.
"""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np
from scipy.special import chdtri, ndtri

from monitor.arrays import Bools, Floats, Ints
from monitor.features.schema import FIRST_VALUE, INVALID, MISSING, Schema
from monitor.features.sketch import BUCKETS, LOG_UNIT, LOGS, SKETCH_WIDTH, SQUARES, ZERO

MARGIN = 1.5
NEVER = np.inf
_TINY = 1e-12


def rows_of(schema: Schema, counts: Floats | Ints) -> Floats:
    """Every row is in one cell of the first feature. Keeps the last axis, and is never zero."""
    rows = counts[..., : schema.cell_starts[1]].sum(axis=-1, keepdims=True)
    return np.asarray(np.maximum(rows, 1e-9))


def novel_cells(schema: Schema) -> Ints:
    """Features by (below, above) the training range; for a categorical one, unseen twice."""
    first = schema.cell_starts[:-1] + FIRST_VALUE
    numeric = len(schema.numeric)
    unseen = first[numeric:] + np.array([f.code_bins[0] for f in schema.categorical], np.int64)
    below = np.concatenate([first[:numeric], unseen])
    above = np.concatenate([schema.cell_starts[1 : numeric + 1] - 1, unseen])
    return np.stack([below, above], axis=1)


class Parts(NamedTuple):
    """Of a window's shares. All but the cells are of numeric features, and NaN with no sketch."""

    cells: Floats
    buckets: Floats  # buckets by features; the last holds the zeros
    log_mean: Floats  # of the natural logarithms of the values' sizes, zeros aside
    log_variance: Floats


class Layout:
    """A window is kept as one row of numbers, its *shares*, so that many are compared at once."""

    def __init__(self, schema: Schema) -> None:
        self.schema, self.starts = schema, schema.cell_starts[:-1]
        self.numeric, self.cells = len(schema.numeric), int(schema.cell_starts[-1])
        self.width = self.cells + (ZERO + 3) * self.numeric
        self.novel = novel_cells(schema)
        self.holds_values = np.ones(self.cells, np.float32)
        self.holds_values[np.add.outer(self.starts, [MISSING, INVALID])] = 0

    def totals(self, counts: Floats | Ints, sketch: Floats | None) -> Floats:
        """Cell counts and sketches side by side, so that they add up together."""
        flat = (*counts.shape[:-1], self.numeric * SKETCH_WIDTH)
        sums = np.zeros(flat, np.float32) if sketch is None else sketch.reshape(flat)
        return np.concatenate([counts, sums], axis=-1, dtype=np.result_type(counts, np.float32))

    @np.errstate(all="ignore")
    def shares(self, totals: Floats) -> Floats:
        lead = totals.shape[:-1]
        sketch = totals[..., self.cells :].reshape(*lead, self.numeric, SKETCH_WIDTH)
        sketch = sketch.swapaxes(-1, -2)
        sized = sketch[..., :BUCKETS, :].sum(axis=-2)
        sized[sized < 0.5] = np.nan
        unit = LOG_UNIT * np.log(2)
        mean = unit * sketch[..., LOGS, :] / sized
        parts = Parts(
            totals[..., : self.cells].clip(0) / rows_of(self.schema, totals),
            sketch[..., : ZERO + 1, :] / sketch[..., :LOGS, :].sum(axis=-2, keepdims=True),
            mean,
            (unit**2 * sketch[..., SQUARES, :] / sized - mean**2).clip(0),
        )
        return np.concatenate([part.reshape(*lead, -1) for part in parts], -1, dtype=np.float32)

    def parts(self, shares: Floats) -> Parts:
        rest = shares[..., self.cells :].reshape(*shares.shape[:-1], ZERO + 3, self.numeric)
        return Parts(
            shares[..., : self.cells], rest[..., :-2, :], rest[..., -2, :], rest[..., -1, :]
        )

    def largest(self, by_cell: Floats) -> Floats:
        """By feature, over the cells that hold values."""
        return np.maximum.reduceat(by_cell * self.holds_values, self.starts, axis=-1)


Distance = tuple[Floats, Floats]  # references by features: the distance, and what chance reaches


@dataclass(frozen=True, eq=False)
class Comparison:
    """Of one window with each of some references, or of several, each with its own."""

    layout: Layout
    now: Parts
    then: Parts
    rows: Floats  # references by 1: the size of one sample that is as noisy as the two together
    chance: float  # that noise alone fails one check of one feature

    def shape(self) -> Distance:
        """The chi-square distance: 0 for equal histograms, and 1 where they share no cell."""
        starts, both = self.layout.starts, self.now.cells + self.then.cells
        squares = np.add.reduceat(self._rises**2 / (both + _TINY), starts, axis=-1)
        freedom = (np.add.reduceat(both > 0, starts, axis=-1, dtype=np.int16) - 1).clip(1)
        chances, own = np.unique(
            self.chance * self.layout.schema.strictness[2], return_inverse=True
        )
        critical = chdtri(np.arange(freedom.max()) + 1, chances[:, None])[own, freedom - 1]
        return np.sqrt(squares / 2), np.sqrt(critical / (4 * self.rows))

    def missing(self) -> Distance:
        return self._rise_in(self.layout.starts[:, None] + MISSING)

    def invalid(self) -> Distance:
        return self._rise_in(self.layout.starts[:, None] + INVALID)

    def range(self) -> Distance:
        """The rise in values beyond the training range, or in unseen categories."""
        below, above = self.layout.novel.T
        return self._rise_in(self.layout.novel, np.where(below == above, 0.5, 1))

    def zeros(self) -> Distance:
        now, then = (own.buckets[..., ZERO, :] for own in (self.now, self.then))
        return self._of_numbers(*self._rise(now, then))

    def flood(self) -> Distance:
        """The rise in one category, or in one exact number."""
        layout, now, then = self.layout, self.now.buckets, self.then.buckets
        rises, noise = layout.largest(self._rises), self._deviations / (2 * np.sqrt(self.rows))
        exact = (now - then).max(axis=-2)
        # A common value that is only spelled with fewer decimals changes its bucket, but it
        # fills no cell and makes the values no more alike.
        filled = layout.largest(self._rises / (1 - self.then.cells).clip(0.5))[:, : layout.numeric]
        moved = np.fmax(filled, (np.sort(now, axis=-2) - np.sort(then, axis=-2)).max(axis=-2))
        rises[:, : layout.numeric] = np.where(moved > np.maximum(noise, exact / 3), exact, 0)
        np.copyto(rises[:, : layout.numeric], filled, where=np.isnan(exact))
        return rises, noise

    def gone(self) -> Distance:
        """What one cell held that has all but emptied, out of the rows not in the largest cell."""
        varied = (1 - np.maximum.reduceat(self.then.cells, self.layout.starts, axis=-1)) + 1e-6
        lost = self.layout.largest(self.then.cells - 10 * self.now.cells)
        return (lost / varied).clip(max=1), -np.log(self.chance / 10) / self.rows / varied

    def scale(self) -> Distance:
        """The logarithm of the factor by which numbers have grown or shrunk."""
        now, then = self.now, self.then
        sized = self.rows * now.buckets[..., :BUCKETS, :].sum(axis=-2) + _TINY
        variance = np.maximum(now.log_variance, then.log_variance)
        noise = self._deviations * np.sqrt(variance / sized)
        found = np.array(np.broadcast_arrays(np.abs(now.log_mean - then.log_mean), noise))
        if (unknown := np.isnan(then.buckets[..., ZERO, :])).any():  # with no sketch, go by shape
            found = np.where(unknown, np.array(self.shape())[..., : self.layout.numeric], found)
        return self._of_numbers(*found)

    @cached_property
    def _rises(self) -> Floats:
        return self.now.cells - self.then.cells

    @cached_property
    def _deviations(self) -> float:
        return float(-ndtri(self.chance))

    def _rise_in(self, cells: Ints, weights: Floats | float = 1) -> Distance:
        now, then = (own.cells[..., cells].sum(axis=-1) * weights for own in (self.now, self.then))
        return self._rise(now, then)

    def _rise(self, now: Floats, then: Floats) -> Distance:
        middle = ((now + then) / 2).clip(0, 1)
        return now - then, self._deviations * np.sqrt(middle * (1 - middle) / self.rows)

    def _of_numbers(self, distance: Floats, noise: Floats) -> Distance:
        categorical = np.full(
            (len(self.rows), len(self.layout.novel) - self.layout.numeric), np.nan
        )
        return np.hstack([distance, categorical]), np.hstack([noise, categorical])


class Check(NamedTuple):
    distance: Callable[[Comparison], Distance]
    skew_floor: float
    break_floor: float
    plain_floor: float  # of a break, while too few windows are known to tell what is usual
    outage: bool = False  # that it happened in training is no excuse, unless it kept happening


CHECKS = {
    "shape": Check(Comparison.shape, 0.0, 0.35, NEVER),  # for skew, the PSI's threshold decides
    "missing": Check(Comparison.missing, 0.1, 0.15, 0.15, outage=True),
    "invalid": Check(Comparison.invalid, 0.1, 0.1, 0.1, outage=True),
    "zeros": Check(Comparison.zeros, 0.15, 0.17, 0.17, outage=True),
    "flood": Check(Comparison.flood, 0.1, 0.14, 0.17, outage=True),
    "range": Check(Comparison.range, 0.03, 0.4, 0.5),
    "gone": Check(Comparison.gone, 0.1, 0.15, NEVER),
    "scale": Check(Comparison.scale, 0.3, 0.22, 1.6),
}
ROW = {name: row for row, name in enumerate(CHECKS)}
# Each is checks by 1.
SKEW_FLOORS, BREAK_FLOORS, PLAIN_FLOORS = np.array([c[1:4] for c in CHECKS.values()]).T[..., None]
OUTAGES = np.array([[check.outage] for check in CHECKS.values()])


class Measures(NamedTuple):
    """Checks by references by features, or without the references once the nearest is taken."""

    sizes: Floats  # distances less their usual noise; NaN where a check does not apply
    significant: Bools

    @classmethod
    def of(cls, distances: list[Distance]) -> "Measures":
        sizes, noises = np.array([np.broadcast_arrays(*each) for each in distances]).swapaxes(0, 1)
        return cls(np.sqrt((sizes.clip(0) ** 2 - (noises / 2) ** 2).clip(0)), ~(sizes <= noises))

    def nearest(self, usable: Bools | bool = True) -> "Measures":
        """Of the references that are `usable`."""
        sizes = np.fmin.reduce(self.sizes, axis=1, where=usable, initial=np.nan)
        return Measures(sizes, np.asarray(self.significant.all(axis=1, where=usable)))


def compare(layout: Layout, now: Floats, then: Floats, rows: Floats, chance: float) -> Measures:
    """One window's shares against those of several references."""
    comparison = Comparison(layout, layout.parts(now), layout.parts(then), rows, chance)
    return Measures.of([check.distance(comparison) for check in CHECKS.values()])
