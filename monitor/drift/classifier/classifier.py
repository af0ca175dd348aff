"""River's logistic regression, on the columns that have lately differed."""

import numpy as np
from river import linear_model, optim

from monitor.arrays import Floats
from monitor.drift.classifier.frame import Frame, Series
from monitor.drift.classifier.scales import Singles

_MOST_COLUMNS = 48
_DEVIATIONS = 3.0  # by which a column must differ to be used
_RATE = 0.8
_L2 = 0.02
_STEPS = 2


class Classifier:
    """The noise of hundreds of columns that do not differ would drown the few that do."""

    def __init__(self, width: int) -> None:
        self._model = linear_model.LogisticRegression(optim.SGD(_RATE), l2=_L2, intercept_lr=_RATE)
        self.rows = 0.0  # learned from, fading
        self._mean = np.zeros(width, np.float32)  # by column, fading likewise
        self._difference = np.zeros(width)
        self._variance = np.zeros(width)
        self.weights: Singles = np.zeros(width, np.float32)  # River's, for the unscaled columns

    def score(self, columns: Singles) -> Singles:
        """Higher for rows that look live: their log odds, but for a constant."""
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
        effect = np.abs(self._difference) / spread
        noise = np.sqrt(1 / self.rows + 1 / min(self.rows, reference_rows))
        used = np.argsort(-effect, kind="stable")[:_MOST_COLUMNS]
        used = used[: max(1, np.count_nonzero(effect[used] > _DEVIATIONS * noise))]
        self.weights = np.zeros_like(self.weights)
        self.weights[used] = self._fit(both[used].T / spread[used], used.tolist()) / spread[used]

    def _fit(self, inputs: Floats, names: list[int]) -> Floats:
        labels = Series((np.arange(len(inputs)) < len(inputs) / 2).astype(float))
        # Columns that move together push the same way, and a full step would overshoot.
        curvature = np.linalg.eigvalsh(inputs.T @ inputs / len(inputs))[-1]
        weight = float(min(1, 8 / max(curvature, 1)))
        for _ in range(_STEPS):
            self._model.learn_many(Frame(inputs, names), labels, weight)  # type: ignore[arg-type]
        weights = self._model.weights
        return np.array([weights[name] for name in names])
