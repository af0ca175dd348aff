"""Do two arms differ in any of many shares? Wald's sequential test (1945), on batches of events.

Its chance of a wrong answer holds however often it is asked, since a likelihood ratio is unlikely
ever to grow large when its hypothesis is false (Ville, 1939).
"""

from typing import NamedTuple

import msgspec
import numpy as np

from monitor.arrays import Floats

LEAST_BATCHES = 3  # to see how much they vary
_MOST_BATCHES = 32
# The differences that are tested for, in least effects, and the weight of each.
_MULTIPLES, _WEIGHTS = np.array([[1, 2, 4, 8], [0.91, 0.03, 0.03, 0.03]])[..., None]


class Estimate(NamedTuple):
    """Each is by share."""

    first: Floats
    second: Floats
    variance: Floats  # of their difference
    doubt: float  # about that variance: 1 over its degrees of freedom

    def evidence_of(self, least: Floats | float) -> Floats:
        """The log likelihood ratio of a difference of `least` or more, either way, to none."""
        ratios = self._log_ratio(_MULTIPLES * least) + np.log(_WEIGHTS / 2)
        return np.asarray(np.logaddexp.reduce(ratios))

    def evidence_against(self, least: Floats | float) -> Floats:
        """That of no difference to one of `least`, in the likelier direction."""
        return -self._log_ratio(least)

    def _log_ratio(self, effect: Floats | float) -> Floats:
        """Of Student's t, which is the normal distribution where the variance is beyond doubt."""
        gap, doubt = np.abs(self.first - self.second), self.doubt + 1e-9
        none, some = (np.log1p(doubt * own**2 / self.variance) for own in (gap, gap - effect))
        return np.asarray((none - some) * (1 / doubt + 1) / 2)


class Batches(msgspec.Struct, frozen=True, array_like=True):
    """Both arms' shares in each stretch of time, so that what they have in common cancels out."""

    weights: list[float] = []  # the size of one sample that is as noisy as the two together
    shares: list[Floats] = []  # arms by shares

    def add(self, first_rows: float, second_rows: float, shares: Floats) -> "Batches":
        """Old batches are merged, which bounds memory and lets long bursts show."""
        weights, kept = (
            [*self.weights, 1 / (1 / first_rows + 1 / second_rows)],
            [*self.shares, shares],
        )
        if len(weights) > _MOST_BATCHES:
            i = int(np.add(weights[:-1], weights[1:]).argmin())
            both = slice(i, i + 2)
            kept[both] = [np.average(kept[both], axis=0, weights=weights[both])]
            weights[both] = [sum(weights[both])]
        return Batches(weights, kept)

    def estimate(self) -> Estimate | None:
        """Events in bursts are worth less than their number, and batches then disagree more."""
        if (count := len(self.weights)) < LEAST_BATCHES:
            return None
        weights, shares = np.array(self.weights), np.array(self.shares)
        total = weights.sum()
        first, second = np.tensordot(weights / total, shares, 1)
        middle = (first + second) / 2
        independent = (middle * (1 - middle) + 1 / total) / total
        # How far the difference would move without each batch: the jackknife.
        pulls = (shares[:, 0] - shares[:, 1] - first + second).T * (weights / (total - weights))
        ratios = np.square(pulls).sum(axis=1) * (count - 1) / count / independent
        # A burst shows in most shares at once, so together they tell of it better than each alone.
        shared = max(float(np.average(ratios, weights=independent)), 1)
        own = np.average([ratios, np.full_like(ratios, shared)], 0, [count - 1, _MOST_BATCHES])
        variance = independent * np.maximum(own, shared)
        return Estimate(first, second, variance, (1 - 1 / shared) / (count - 1))
