"""River's logistic regression, on the columns that have lately differed."""

import numpy as np
from river import linear_model, optim

from monitor.adversary.frame import Frame, Series
from monitor.adversary.scales import Singles
from monitor.arrays import Floats

_MOST_COLUMNS = 48
_DEVIATIONS = 3.0  # by which a column must differ to be used
_RATE = 0.8
_L2 = 0.02
_STEPS = 2


class Classifier:
    """The noise of hundreds of columns that do not differ would drown the few that do."""

    def __init__(self, width: int) -> None:
        self._model = linear_model.LogisticRegression(optim.SGD(_RATE), l2=_L2, intercept_lr=0.5)
        self._rows = 0.0
        self._difference = np.zeros(width)  # fading sums over rows
        self._variance = np.zeros(width)
        self.weights: Singles | None = None  # a row's score is its columns times these

    def learn(self, live: Singles, reference: Singles, kept: float, reference_rows: float) -> None:
        """From columns by rows, as many live as reference, drawn from `reference_rows`."""
        rows = live.shape[1]
        both = np.hstack([live, reference])
        both -= both.mean(axis=1, keepdims=True)
        self._rows = kept * self._rows + rows
        self._difference = kept * self._difference + 2 * both[:, :rows].sum(axis=1)
        self._variance = kept * self._variance + np.einsum("ij,ij->i", both, both) / 2
        spread = np.sqrt(self._variance / self._rows) + 1e-3
        effect = np.abs(self._difference) / self._rows / spread
        noise = np.sqrt(1 / self._rows + 1 / min(self._rows, reference_rows))
        used = np.argsort(-effect, kind="stable")[:_MOST_COLUMNS]
        used = used[: max(1, np.count_nonzero(effect[used] > _DEVIATIONS * noise))]
        inputs = both[used].T / spread[used]
        self.weights = np.zeros(len(live), np.float32)
        self.weights[used] = self._fit(inputs, used.tolist()) / spread[used]

    def _fit(self, inputs: Floats, names: list[int]) -> Floats:
        labels = Series((np.arange(len(inputs)) < len(inputs) / 2).astype(float))
        # Columns that move together push the same way, and a full step would overshoot.
        curvature = np.linalg.eigvalsh(inputs.T @ inputs / len(inputs))[-1]
        weight = float(min(1, 8 / max(curvature, 1)))
        for _ in range(_STEPS):
            self._model.learn_many(Frame(inputs, names), labels, weight)  # type: ignore[arg-type]
        weights = self._model.weights
        return np.array([weights[name] for name in names])
