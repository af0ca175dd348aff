"""The last few thousand scored rows, and their AUC."""

from collections import deque
from dataclasses import dataclass

import numpy as np

from monitor.arrays import Floats
from monitor.drift.classifier.scales import Singles

HORIZON_ROWS = 2500


@dataclass(frozen=True, eq=False)
class Round:
    """A batch of live rows against as many reference rows, scored before any was learned."""

    live: Singles  # scores
    reference: Singles
    difference: Singles  # by column: the live rows' mean less the reference rows'
    weights: Singles  # by column
    reference_rows: float  # how many the reference rows were drawn from
    span_ms: tuple[int, int] | None

    @property
    def rows(self) -> int:
        return len(self.live)


def rank_auc(live: Floats | Singles, reference: Floats | Singles) -> float:
    """How often a live row outscores a reference row, ties counting half."""
    ordered = np.sort(reference)
    beaten = np.searchsorted(ordered, live, "left") + np.searchsorted(ordered, live, "right")
    return float(beaten.mean() / 2 / len(ordered))


class Evidence:
    def __init__(self) -> None:
        self._rounds: deque[Round] = deque()
        self.rows = 0

    def add(self, round_: Round) -> None:
        self._rounds.append(round_)
        self.rows += round_.rows
        while self.rows - self._rounds[0].rows >= HORIZON_ROWS:
            self.rows -= self._rounds.popleft().rows

    @property
    def auc(self) -> float:
        live = np.concatenate([round_.live for round_ in self._rounds])
        return rank_auc(live, np.concatenate([round_.reference for round_ in self._rounds]))

    @property
    def median_auc(self) -> float:
        return float(
            np.median([rank_auc(round_.live, round_.reference) for round_ in self._rounds])
        )

    @property
    def noise(self) -> float:
        """The standard deviation of the AUC when nothing has drifted."""
        repeats = float(self._mean([1 / round_.reference_rows for round_ in self._rounds]))
        return float(np.sqrt((1 / self.rows + max(1 / self.rows, repeats)) / 12))

    @property
    def difference(self) -> Floats:
        return self._mean([round_.difference for round_ in self._rounds])

    @property
    def lead(self) -> Floats:
        """By column: its part of the live rows' lead in mean score."""
        return self._mean([round_.difference * round_.weights for round_ in self._rounds])

    @property
    def span_ms(self) -> tuple[int, int] | None:
        spans_ms = [round_.span_ms for round_ in self._rounds if round_.span_ms]
        return (int(np.min(spans_ms)), int(np.max(spans_ms))) if spans_ms else None

    def _mean(self, values: list[float] | list[Singles]) -> Floats:
        rows = np.array([round_.rows for round_ in self._rounds])
        return np.asarray(rows @ np.array(values) / self.rows)
