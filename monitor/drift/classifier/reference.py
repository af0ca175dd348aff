"""The rows that live rows are set against. No row both teaches the classifier and tests it."""

import zlib
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from monitor.arrays import Bools, Codes, Floats, Ints
from monitor.baseline.model import Baseline
from monitor.drift.hours import HOURS, hours_of, on_any_day, usable_history
from monitor.features.schema import Feature

LEAST_REFERENCE_ROWS = 30
_DAYS = np.repeat([5, 2], HOURS // 2)  # in a week, by hour
_CUTS = (0.5, 0.75)
_ENOUGH_ROWS = 50  # at some hours, to draw on those alone


@dataclass(frozen=True, eq=False)
class Opponents:
    """Reference rows for some live rows."""

    counted: Codes  # show which values live rows have in excess
    learned: Codes  # one for each live row
    scored: Codes  # likewise; the AUC is measured on these
    worth: float  # how many independent rows each of the last two was drawn from


@dataclass(frozen=True, eq=False)
class Pool:
    """Training rows in random order."""

    features: tuple[Feature, ...]  # that the classifier sees
    codes: Codes  # rows by those
    entities: Ints
    hours: Ints | None

    @classmethod
    def of(cls, baseline: Baseline, features: Ints) -> "Pool":
        reference, history = baseline.reference, usable_history(baseline)
        times_ms, entities = reference.times_ms, reference.entities
        return cls(
            tuple(baseline.schema.features[i] for i in features),
            reference.codes[:, features],
            np.arange(len(reference.codes)) if entities is None else entities,
            hours_of(history, times_ms) if history and times_ms is not None else None,
        )

    def __len__(self) -> int:
        return len(self.codes)

    def __getitem__(self, rows: Bools | Ints) -> "Pool":
        hours = None if self.hours is None else self.hours[rows]
        return Pool(self.features, self.codes[rows], self.entities[rows], hours)

    @cached_property
    def parts(self) -> list["Pool"]:
        """To fit the encoding, to learn from and to score.

        An entity's rows stay together. Otherwise the scored rows would fit an encoding that has
        seen their twins, and live rows would stand out just for being new.
        """
        _, index, rows = np.unique(self.entities, return_inverse=True, return_counts=True)
        part = np.searchsorted(_CUTS, (rows.cumsum() - rows / 2) / len(self))[index]
        return [self[part == i] for i in range(len(_CUTS) + 1)]

    def opponents(self, live: Codes, hours: Floats | None) -> Opponents:
        """From the same hours as the live rows, given how many of those are from each hour."""
        # Seeded by the rows, so that a restart or a second replica draws the same.
        random = np.random.default_rng(zlib.crc32(live.tobytes()))
        fitting, learning, scoring = self.parts
        counted, _ = fitting._draw(2 * len(live), hours, random)
        learned, _ = learning._draw(len(live), hours, random)
        return Opponents(counted, learned, *scoring._draw(len(live), hours, random))

    def _draw(
        self, rows: int, hours: Floats | None, random: np.random.Generator
    ) -> tuple[Codes, float]:
        """The draws are evenly spaced, so no row is repeated until it must be."""
        weights = self._weights(hours)
        points = (np.arange(rows) + random.random()) * (weights.sum() / rows)
        drawn = np.searchsorted(np.cumsum(weights), points, "right").clip(0, len(weights) - 1)
        return self.codes[random.permutation(drawn)], self._worth(weights)

    def _weights(self, hours: Floats | None) -> Floats:
        if hours is not None and self.hours is not None:
            for near in hours, on_any_day(hours):
                weights: Floats = (near / _DAYS)[self.hours]
                if self._worth(weights) >= _ENOUGH_ROWS:
                    return weights
        return np.ones(len(self))

    def _worth(self, weights: Floats) -> float:
        """Kish's effective sample size, over entities."""
        by_entity = np.bincount(self.entities, weights)
        return float(by_entity.sum() ** 2 / (by_entity @ by_entity or 1))
