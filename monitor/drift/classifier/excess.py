"""Which values have lately been commoner in live rows than in training, or rarer."""

import numpy as np

from monitor.arrays import Codes, Floats, Ints
from monitor.drift.classifier.scales import CODES, Singles, count_places


class Excess:
    """Fading counts of each code. Tables are features by CODES."""

    def __init__(self, groups: Codes) -> None:
        self._group_of = groups + CODES * np.arange(len(groups))[:, None]
        self._live = np.zeros(groups.shape, np.float32)
        self._expected = np.zeros_like(self._live)

    def observe(self, live: Ints, reference: Ints, kept: float) -> None:
        """Let older counts fade to `kept`, and add these places."""
        self._live *= kept
        self._expected *= kept
        self._live += count_places(live)
        self._expected += count_places(reference) * (live.shape[1] / reference.shape[1])

    def of_codes(self) -> Singles:
        return _excess(self._live, self._expected)

    def of_groups(self) -> Singles:
        return _excess(*self._grouped()).take(self._group_of)

    def moved_shares(self) -> Floats:
        """By feature: the share of live rows that would have to change group to match training."""
        live, expected = self._grouped()
        beyond_noise = np.sqrt(((live - expected) ** 2 - live - expected).clip(0))
        return np.asarray(beyond_noise.sum(axis=1) / (live + expected).sum(axis=1))

    def _grouped(self) -> Singles:
        groups, shape = self._group_of.ravel(), self._live.shape
        sums = [np.bincount(groups, own.ravel(), own.size) for own in (self._live, self._expected)]
        return np.array(sums, np.float32).reshape(2, *shape)


def _excess(live: Singles, expected: Singles) -> Singles:
    """From -1 (only in training) to 1 (only live), shrunk to 0 where chance explains it."""
    total, difference = live + expected + 1, live - expected
    signal = (1 - 2 * total / (difference**2 + 1e-9)).clip(0)
    return np.asarray(difference / total * signal, np.float32)
