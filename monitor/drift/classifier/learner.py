"""Live rows against reference rows. Each batch is scored, and only then learned from."""

import math
from collections import deque
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np
from river import optim

from monitor.arrays import Bools, Codes, Floats, Ints
from monitor.auc import rank_auc
from monitor.drift.classifier.encoding import Encoding, Singles, places_of
from monitor.drift.classifier.reference import Opponents, Pool

HORIZON_ROWS = 2500  # behind an AUC; what was learned fades to 1/e over as many
LEAST_EVIDENCE = 500  # rows
LEAST_BATCH = 100
_MOST_BATCH = 250
_MOST_VALUES = 1_000_000  # that are learned from at one time
_LEAST_MIXED_SHARE = 0.1  # of the rows, in a broken pair
_LEAST_RISE = 0.04  # in its disagreement, beyond that
_MOST_COLUMNS = 48
_DEVIATIONS = 3.0  # by which a column must differ to be used
_RATE = 0.8
_L2 = 0.02
_STEPS = 2


def rows_for(features: int) -> int:
    """The most rows to learn from at one time."""
    return max(_MOST_VALUES // features, LEAST_BATCH)


@dataclass(frozen=True, eq=False)
class Scored:
    """A batch of live rows and as many reference rows, scored before any of them was learned."""

    live: Singles  # above 0 for rows that look live
    reference: Singles
    difference: Singles  # by column: the live rows' mean less the reference rows'
    weights: Singles  # by column
    reference_rows: float  # how many independent rows the reference rows were drawn from

    def __len__(self) -> int:
        return len(self.live)


class Evidence:
    """The newest scored batches, each with when it was scored."""

    def __init__(self, horizon: int = HORIZON_ROWS) -> None:
        self._horizon = horizon
        self._batches: deque[tuple[Scored, int, tuple[int, int] | None]] = deque()
        self.rows = 0

    def add(
        self, batches: Sequence[Scored], at: int = 0, span_ms: tuple[int, int] | None = None
    ) -> None:
        for batch in batches:
            self._batches.append((batch, at, span_ms))
            self.rows += len(batch)
            while self.rows - len(self._batches[0][0]) >= self._horizon:
                self.rows -= len(self._batches.popleft()[0])

    def drop(self, before: int) -> bool:
        """Says whether any batch was that old."""
        rows = self.rows
        while self._batches and self._batches[0][1] < before:
            self.rows -= len(self._batches.popleft()[0])
        return self.rows < rows

    @property
    def auc(self) -> float:
        live = np.concatenate([batch.live for batch in self._scored])
        return rank_auc(live, np.concatenate([batch.reference for batch in self._scored]))

    @property
    def noise(self) -> float:
        """The standard deviation of the AUC when nothing has drifted."""
        repeats = float(self._mean([1 / batch.reference_rows for batch in self._scored]))
        return float(np.sqrt((1 / self.rows + max(1 / self.rows, repeats)) / 12))

    @property
    def difference(self) -> Floats:
        return self._mean([batch.difference for batch in self._scored])

    @property
    def lead(self) -> Floats:
        """By column: its part of the live rows' lead in mean score."""
        return self._mean([batch.difference * batch.weights for batch in self._scored])

    @property
    def span_ms(self) -> tuple[int, int] | None:
        spans_ms = [span_ms for _, _, span_ms in self._batches if span_ms]
        return (int(np.min(spans_ms)), int(np.max(spans_ms))) if spans_ms else None

    @property
    def _scored(self) -> list[Scored]:
        return [batch for batch, _, _ in self._batches]

    def _mean(self, values: list[float] | list[Singles]) -> Floats:
        rows = np.array([len(batch) for batch in self._scored])
        return np.asarray(rows @ np.array(values) / self.rows)


class Regression:
    """Logistic, on the columns that have lately differed.

    The noise of hundreds of columns that do not differ would drown the few that do. It steps with
    River's loss and optimizer on arrays, since River's own batch method needs a dataframe library.
    """

    def __init__(self, rising: Bools) -> None:
        """The columns marked in `rising` may only raise a score."""
        self._rising = rising
        self._loss, self._optimizer = optim.losses.Log(), optim.SGD(_RATE)
        self.rows = 0.0  # learned from, fading
        self._mean = np.zeros(len(rising), np.float32)  # by column, fading likewise
        self._difference, self._variance, self._scaled_weights = np.zeros((3, len(rising)))
        self.weights: Singles = np.zeros(len(rising), np.float32)

    def score(self, columns: Singles) -> Singles:
        return np.asarray(self.weights @ columns - self.weights @ self._mean)

    def learn(self, live: Singles, reference: Singles, kept: float, reference_rows: float) -> None:
        """From columns by rows: as many live as reference, drawn from `reference_rows`."""
        self.rows = kept * self.rows + live.shape[1]
        share = live.shape[1] / self.rows
        of_live, of_reference = live.mean(axis=1), reference.mean(axis=1)
        self._mean += share * ((of_live + of_reference) / 2 - self._mean)
        self._difference += share * (of_live - of_reference - self._difference)
        both = np.hstack([live, reference])
        both -= self._mean[:, None]
        variance = np.einsum("ij,ij->i", both, both) / both.shape[1]
        self._variance += share * (variance - self._variance)

        spread = np.sqrt(self._variance) + 1e-3
        effect = np.where(self._rising, self._difference, np.abs(self._difference)) / spread
        noise = np.sqrt(1 / self.rows + 1 / min(self.rows, reference_rows))
        used = np.argsort(-effect, kind="stable")[:_MOST_COLUMNS]
        used = used[: max(1, np.count_nonzero(effect[used] > _DEVIATIONS * noise))]
        self._step(both[used].T / spread[used], used)
        self.weights = np.zeros_like(self.weights)
        self.weights[used] = self._scaled_weights[used] / spread[used]

    def _step(self, inputs: Floats, used: Ints) -> None:
        labels = (np.arange(len(inputs)) < len(inputs) / 2).astype(float)
        # Columns that move together push the same way, and a full step would overshoot.
        curvature = np.linalg.eigvalsh(inputs.T @ inputs / len(inputs))[-1]
        pace = min(1, 8 / max(curvature, 1)) / len(inputs)
        weights = self._scaled_weights[used]
        for _ in range(_STEPS):
            errors = self._loss.gradient(labels, (inputs @ weights).clip(-30, 30))
            self._optimizer.step(weights, pace * errors @ inputs + _L2 * weights)
        self._scaled_weights[used] = weights


class Learner:
    def __init__(self, training: Pool) -> None:
        fitting, learning, _ = training.parts
        self._encoding = encoding = Encoding(fitting.features, fitting.codes)
        self._regression = Regression(encoding.misfits)
        self._batch_rows = min(_MOST_BATCH, rows_for(encoding.features) // 2)
        places = places_of(learning.codes[: 8 * self._batch_rows])
        rise = encoding.coarse.disagreement(places, True) - encoding.coarse.disagreement(places)
        self._gaps = rise.mean(axis=1, dtype=np.float64).clip(0)  # were every row mixed up

    def play(self, live: Codes, opponents: Opponents) -> list[Scored]:
        """Score these rows and learn from them, a batch at a time."""
        encoding, regression, found = self._encoding, self._regression, []
        sides = live, opponents.counted, opponents.learned, opponents.scored
        for places, counted, learned, scored in self._batches(*sides):
            columns = encoding.columns(places)
            if regression.rows:
                found.append(self._scored(columns, scored, opponents.worth))
            kept = math.exp(-places.shape[1] / HORIZON_ROWS)
            regression.learn(columns, encoding.columns(learned), kept, opponents.worth)
            encoding.excess.observe(places, counted, kept)
        return found

    def score(self, live: Codes, others: Codes) -> list[Scored]:
        """Against as many other rows, learning nothing."""
        batches = self._batches(live, others) if self._regression.rows else ()
        return [self._scored(self._encoding.columns(a), b, math.inf) for a, b in batches]

    def _batches(self, *sides: Codes) -> Iterator[tuple[Ints, ...]]:
        parts = math.ceil(len(sides[0]) / self._batch_rows)
        return zip(*(map(places_of, np.array_split(rows, parts)) for rows in sides), strict=True)

    def _scored(self, live: Singles, places: Ints, worth: float) -> Scored:
        regression, others = self._regression, self._encoding.columns(places)
        difference = live.mean(axis=1) - others.mean(axis=1)
        scores = regression.score(live), regression.score(others)
        return Scored(*scores, difference, regression.weights, worth)

    def importance(self, evidence: Evidence) -> Floats:
        """By feature: its share of the live rows' lead.

        A pair's part goes to the end that seems mixed up: a broken feature disagrees with all of
        its partners, and they only with it.
        """
        encoding = self._encoding
        own, fine, coarse = encoding.split(evidence.lead)
        suspicion = (self._mixed_shares(evidence) + own.clip(0))[encoding.ends] ** 3 + 1e-12
        paired = (fine + coarse).clip(0) * suspicion / suspicion.sum(axis=0)
        total = own.clip(0) + encoding.by_feature(paired)
        return np.asarray(total / (total.sum() or 1))

    def broken_pair(self, evidence: Evidence) -> tuple[int, int] | None:
        """The feature that disagrees most with its partners, and the partner that shows it best."""
        encoding = self._encoding
        ends, rise = encoding.ends, encoding.split(evidence.difference)[2]
        # Values that drift also land beside the wrong partners, and that is no broken join.
        drift = encoding.excess.moved_shares()[ends].max(axis=0)
        beyond = encoding.by_feature(rise - (_LEAST_MIXED_SHARE + drift) * self._gaps)
        if not (broken := beyond > max(_LEAST_RISE, 4 * evidence.noise)).any():
            return None
        culprit = int((self._mixed_shares(evidence) * broken).argmax())
        closest = np.where((ends == culprit).any(axis=0), rise, -np.inf).argmax()
        return culprit, int(ends[:, closest].sum() - culprit)

    def _mixed_shares(self, evidence: Evidence) -> Floats:
        by_feature, rise = self._encoding.by_feature, self._encoding.split(evidence.difference)[2]
        return by_feature(rise.clip(0)) / (by_feature(self._gaps) + 0.01)
