"""What the last few thousand scored rows say: the AUC, and which features are behind it."""

from collections import deque
from dataclasses import dataclass

import numpy as np

from monitor.adversary.encoding import KINDS, Encoding
from monitor.adversary.scales import Singles
from monitor.arrays import Floats

HORIZON_ROWS = 2500
_LEAST_MIXED_SHARE = 0.25
_LEAST_RISE = 0.05


@dataclass(frozen=True, eq=False)
class Round:
    """A batch of live rows against as many reference rows, scored before any was learned."""

    rows: int
    auc: float
    lead: Singles  # by column: its part of the live rows' lead in mean score
    rise: Singles  # by pair: how much more the live rows disagree
    reference_rows: float  # how many the reference rows were drawn from
    start_ms: int | None
    end_ms: int | None


def rank_auc(live: Floats, reference: Floats) -> float:
    """How often a live row outscores a reference row, ties counting half."""
    ordered = np.sort(reference)
    beaten = np.searchsorted(ordered, live, "left") + np.searchsorted(ordered, live, "right")
    return float(beaten.mean() / 2 / len(ordered))


class Evidence:
    def __init__(self, encoding: Encoding) -> None:
        self._encoding = encoding
        self._rounds: deque[Round] = deque()
        self.rows = 0

    def add(self, round_: Round) -> None:
        self._rounds.append(round_)
        self.rows += round_.rows
        while self.rows - self._rounds[0].rows >= HORIZON_ROWS:
            self.rows -= self._rounds.popleft().rows

    @property
    def auc(self) -> float:
        return float(self._mean([round_.auc for round_ in self._rounds]))

    @property
    def noise(self) -> float:
        """The standard deviation of the AUC when nothing has drifted."""
        repeats = self._mean([1 / round_.reference_rows for round_ in self._rounds])
        return float(np.sqrt((1 / self.rows + max(1 / self.rows, repeats)) / 12))

    @property
    def span_ms(self) -> int | None:
        start_ms, end_ms = self._rounds[0].start_ms, self._rounds[-1].end_ms
        return None if start_ms is None or end_ms is None else max(end_ms - start_ms, 1)

    def importance(self) -> Floats:
        """By feature: its share of the live rows' lead."""
        lead = self._mean([round_.lead for round_ in self._rounds])
        own, paired = np.split(lead, [KINDS * self._encoding.features])
        total = own.reshape(KINDS, -1).sum(axis=0).clip(0)
        # A broken feature disagrees with all of its partners, and they only with it.
        ends = self._encoding.pairs.ends
        suspicion = (self._blame() + total)[ends] ** 3 + 1e-12
        shares = paired.clip(0) * suspicion / suspicion.sum(axis=0)
        total += np.bincount(ends.ravel(), shares.ravel(), len(total))
        return np.asarray(total / (total.sum() or 1))

    def broken_pair(self) -> tuple[int, int] | None:
        """The feature that disagrees most with its partners, and the partner that shows it best."""
        pairs, rise = self._encoding.pairs, self._rise()
        limit = np.maximum(_LEAST_MIXED_SHARE * pairs.gaps, max(_LEAST_RISE, 5 * self.noise))
        if not (broken := rise > limit).any():
            return None
        suspects = np.unique(pairs.ends[:, broken])
        culprit = int(suspects[self._blame()[suspects].argmax()])
        worst = (rise * (broken & (pairs.ends == culprit).any(axis=0))).argmax()
        return culprit, int(pairs.ends[:, worst].sum() - culprit)

    def _blame(self) -> Floats:
        """By feature: the share of rows in which it seems mixed up, over all of its pairs."""
        pairs, features = self._encoding.pairs, self._encoding.features
        rise = np.bincount(pairs.ends.ravel(), np.tile(self._rise().clip(0), 2), features)
        gap = np.bincount(pairs.ends.ravel(), np.tile(pairs.gaps, 2), features)
        return np.asarray(rise / (gap + 0.01))

    def _rise(self) -> Floats:
        return self._mean([round_.rise for round_ in self._rounds])

    def _mean(self, values: list[float] | list[Singles]) -> Floats:
        rows = np.array([round_.rows for round_ in self._rounds])
        return np.asarray(rows @ np.array(values) / self.rows)
