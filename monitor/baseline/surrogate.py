"""A small model that stands in for the user's, to learn what a change in each feature does."""

from dataclasses import dataclass

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray
from scipy.special import expit, logit
from sklearn.ensemble import (
    ExtraTreesRegressor,
    HistGradientBoostingClassifier,
    HistGradientBoostingRegressor,
)

from monitor.arrays import Bools, Codes, Floats, Ints
from monitor.baseline.sample import TrainingSample
from monitor.baseline.task import classes_of, holds_numbers
from monitor.features.coder import Coder
from monitor.features.schema import (
    FIRST_VALUE,
    MISSING,
    UNSEEN,
    Batch,
    Categorical,
    Feature,
    Numeric,
    Schema,
)
from monitor.tables.columns import distinct_of, numbers_of
from monitor.tables.rows import batch_of

LEAST_ROWS = 200
ROWS = (5000, 40_000)  # the most that it learns from, in a wide and in a narrow table
MOST_VALUES = 2_000_000
FOLDS = 5  # one is held out
TREES = 120
MOST_FEATURES = 100  # of a wider table, the rest count as unused
MOST_CLASSES = 8  # the rest are learned as one
MOST_PREDICTIONS = 400_000  # in trying values on rows
TRIED_ROWS = (200, 3000)
RARE_DECISION = 0.02  # a rarer one stands for this share of the rows, those nearest to it

Inputs = NDArray[np.float32]


@dataclass(frozen=True, eq=False)
class Target:
    """What is learned: the model's predictions, or failing those the labels."""

    values: Floats  # by row; NaN where there is none
    classes: bool = False  # the values are codes
    probability: bool = False
    threshold: float | None = None  # of the decision, where there is one


def train_surrogate(
    sampled: TrainingSample, schema: Schema, codes: Codes, label: str | None, notes: list[str]
) -> "Surrogate | None":
    """From the first rows of the sample, whose codes these are."""
    rows = sampled.sample[: min(ROWS[1], max(ROWS[0], MOST_VALUES // len(schema.features)))]
    batch = batch_of(rows, schema)
    if task := schema.task:
        classes = task.kind == "classes" or task.classes is not None
        threshold = task.threshold if task.kind == "binary" else None
        target = Target(schema.scores_of(batch), classes, task.probability, threshold)
    elif label:
        target = _label_target(rows[label], len(classes_of(sampled.sample, label).rows))
    else:
        return None
    known = np.flatnonzero(np.isfinite(target.values))
    if len(known) < LEAST_ROWS or not np.ptp(target.values[known[len(known) // FOLDS :]]):
        source = "prediction" if task else "label"
        notes.append(
            f"Importance is unknown: it takes {LEAST_ROWS} rows, and a {source} that varies."
        )
        return None
    codes = codes[known] * np.array([name != schema.prediction for name in schema.names])
    if not len(_varying(codes[len(known) // FOLDS :])):
        return None
    return Surrogate(schema, known, batch[known], codes, target, sampled.weights[known])


def _label_target(column: pa.Array, classes: int) -> Target:
    if classes > 2 and holds_numbers(column):
        return Target(numbers_of(column))
    values, index = distinct_of(column)
    known = np.array([value is not None and value == value for value in values])  # NaN is neither
    codes = np.where(known[index], known.cumsum()[index] - 1, np.nan)
    return Target(codes, classes=True) if classes > 2 else Target(codes, threshold=0.5)


class Surrogate:
    """It learns from the sample's `rows`, but for the first few, on which it is tried."""

    def __init__(
        self,
        schema: Schema,
        rows: Ints,
        batch: Batch,
        codes: Codes,
        target: Target,
        weights: Floats,
    ) -> None:
        self._features, self._target, coder = schema.features, target, Coder(schema)
        self.codes, self.cells = codes, coder.cells(batch)
        self._zeros = coder.codes(Batch(np.zeros_like(batch.numbers[:1]), batch.categories[:1]))[0]
        held, values = len(rows) // FOLDS, target.values[rows]
        lesson = values[held:]
        if target.classes:
            classes, counts = np.unique(lesson, return_counts=True)
            common = classes[np.argsort(-counts, kind="stable")[:MOST_CLASSES]]
            lesson = np.where(np.isin(lesson, common), lesson, -np.inf)
            self._classes = np.unique(lesson)
            lesson = self._classes.searchsorted(lesson).astype(np.float64)
        elif target.probability:
            lesson = logit(lesson.clip(1e-4, 1 - 1e-4))
        self._used = _most_telling(codes[held:], lesson)
        learner = (
            HistGradientBoostingClassifier if target.classes else HistGradientBoostingRegressor
        )
        self._model = learner(
            max_iter=TREES // (max(2, len(self._classes) // 2) if target.classes else 1),
            learning_rate=0.15,
            min_samples_leaf=10,
            max_features=0.5,  # so that features which say the same share the credit
            l2_regularization=1.0,
            categorical_features=[isinstance(self._features[i], Categorical) for i in self._used],
            early_stopping=False,
            random_state=0,
        ).fit(self._inputs(codes[held:]), lesson, weights[held:] / weights.mean())
        self.held_out = rows[:held]
        self.guesses = self._predict(self._inputs(codes[:held]))
        self.skill = _skill(values[:held], self.guesses, target.classes)
        # The share of decisions that it gets wrong.
        self.unexplained = float(self._changes(values[:held], self.guesses)[1].mean())

    def effects(self) -> dict[int, Floats]:
        """For each feature that it uses, two arrays of cells by cells.

        They say what happens to a row of one cell that is given a value of the other: how far its
        prediction moves, and how likely its decision is to change.
        """
        sizes = [FIRST_VALUE + len(self._features[i].value_cell_bins) for i in self._used]
        rows = int(np.clip(MOST_PREDICTIONS // sum(sizes), *TRIED_ROWS))
        inputs, random = self._inputs(self.codes[:rows]), np.random.default_rng(0)
        before, effects = self._predict(inputs), {}
        for place, (i, size) in enumerate(zip(self._used.tolist(), sizes, strict=True)):
            tried = np.tile(inputs, (size, 1, 1))
            for cell in range(size):
                donors = self.codes[self.cells[:, i] == cell, i]
                if not len(donors):
                    donors = _stand_ins(self._features[i], cell, self._zeros[i])
                tried[cell, :, place] = _as_input(random.choice(donors, len(inputs)))
            after = self._predict(tried.reshape(-1, len(self._used))).reshape(size, -1)
            # A cell that no tried row is in behaves like the average row.
            origins = (self.cells[:rows, i] == np.arange(size)[:, None]) + 0.01 / len(inputs)
            origins /= origins.sum(axis=1, keepdims=True)
            effects[i] = origins @ self._changes(before, after).transpose(0, 2, 1)
            if not self._target.classes:
                shares = np.bincount(self.cells[:, i], minlength=size) / len(self.cells)
                effects[i] *= self._borne_out((before - shares @ after)[: len(self.held_out)])
        return effects

    def _borne_out(self, parts: Floats) -> float:
        """How much of a feature's part in the guesses the held-out rows show to be real.

        Trees also split on features that the model ignores. With little evidence this stays near 1.
        """
        misses = (self._target.values[self.held_out] - self.guesses)[: len(parts)]
        size, noise = parts @ parts, (parts * misses) @ (parts * misses)
        if not size > 1e-12 * (misses @ misses):
            return 1.0
        noise = max(noise / size, misses.var())
        return float(np.clip(1 + parts @ misses / (size + 4 * noise), 0, 1.5))

    def _inputs(self, codes: Codes) -> Inputs:
        return _as_input(codes[:, self._used])

    def _predict(self, inputs: Inputs) -> Floats:
        predicted: Floats = self._model.predict(inputs)
        if self._target.classes:
            return np.asarray(self._classes[predicted.astype(np.int64)])
        return np.asarray(expit(predicted)) if self._target.probability else predicted

    def _changes(self, before: Floats, after: Floats) -> Floats:
        if self._target.classes:
            return np.array([after != before] * 2, np.float64)
        moved, ordered = np.abs(after - before), np.sort(before)
        if self._target.threshold is None:  # as if the threshold were any row's prediction
            places: Ints = ordered.searchsorted(after) - ordered.searchsorted(before)
            return np.array([moved, np.abs(places) / len(before)])
        rare = np.quantile(before, [RARE_DECISION, 1 - RARE_DECISION], method="higher")
        threshold = np.clip(self._target.threshold, *rare)
        flipped: Bools = (after >= threshold) != (before >= threshold)
        return np.array([moved, flipped])


def _as_input(codes: Codes) -> Inputs:
    return np.where(codes < FIRST_VALUE, np.nan, codes).astype(np.float32)


def _varying(codes: Codes) -> Ints:
    return np.flatnonzero(np.ptp(np.maximum(codes, FIRST_VALUE - 1), axis=0))


def _most_telling(codes: Codes, values: Floats) -> Ints:
    if len(varying := _varying(codes)) <= MOST_FEATURES:
        return varying
    forest = ExtraTreesRegressor(20, max_features=0.3, min_samples_leaf=10, random_state=0)
    shares = forest.fit(codes[:, varying], values).feature_importances_
    return np.sort(varying[np.argsort(-shares, kind="stable")[:MOST_FEATURES]])


def _stand_ins(feature: Feature, cell: int, zero: int) -> Codes:
    """Codes for a cell that training has no rows in."""
    if not isinstance(feature, Numeric):
        own = [UNSEEN + i for i, bin_ in enumerate(feature.code_bins) if FIRST_VALUE + bin_ == cell]
        # Libraries differ in which category they take an unknown one for.
        any_ = range(UNSEEN + 1, feature.code_count)
        return np.array(
            own if cell >= FIRST_VALUE and own != [UNSEEN] else [MISSING, *any_], np.uint8
        )
    if cell < FIRST_VALUE:  # some libraries read a null as 0, and some follow the majority
        return np.array([zero, MISSING], np.uint8)
    lowest = feature.edges[cell - FIRST_VALUE - 1] if cell > FIRST_VALUE else -np.inf
    return np.array([FIRST_VALUE + np.searchsorted(feature.code_edges, lowest, "right")], np.uint8)


def _skill(values: Floats, guesses: Floats, classes: bool) -> float:
    """Cohen's kappa for classes, and the squared correlation for numbers."""
    if classes:
        chance = sum(np.mean(values == own) * np.mean(guesses == own) for own in np.unique(guesses))
        return float((np.mean(values == guesses) - chance) / max(1 - chance, 1e-9))
    if not (np.ptp(values) and np.ptp(guesses)):
        return 0.0
    return float(max(np.corrcoef(values, guesses)[0, 1], 0) ** 2)
