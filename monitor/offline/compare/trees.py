"""Adversarial validation: can shallow boosted trees tell B's rows from A's?"""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np
import pyarrow as pa
from sklearn.ensemble import HistGradientBoostingClassifier
from threadpoolctl import threadpool_limits

from monitor.arrays import Bools, Floats, Ints
from monitor.auc import auc_with_errors
from monitor.features.schema import Schema
from monitor.offline.compare.folds import matrix_of, units_of
from monitor.offline.compare.report import HeldOut

FOLDS = 4
ENOUGH_TESTED = 8_000  # rows, after which the other folds are spared
MOST_CATEGORIES = 100  # rarer ones are one to the trees
FEWEST_ROWS = 20  # on each side
_SURE = 3.0  # standard errors above chance
_MARGIN = 1.645  # standard errors: the true AUC is beyond each end one time in twenty
_SHUFFLED_VALUES = 500_000
_LEAST_DROP = 0.002  # of the AUC, for a feature to have any importance


@dataclass(frozen=True, eq=False)
class _Fold:
    model: HistGradientBoostingClassifier
    tested: Bools


def held_out(a: pa.Table, b: pa.Table, schema: Schema, threshold: float) -> HeldOut | None:
    if min(len(a), len(b)) < FEWEST_ROWS:
        return None
    values = matrix_of(a, b, schema)
    in_b = np.arange(len(values)) >= len(a)
    units = units_of(values, in_b)
    values[:, len(schema.numeric) :] = values[:, len(schema.numeric) :].clip(max=MOST_CATEGORIES)

    with threadpool_limits(1):  # OpenMP's threads spin for minutes on a machine that is busy
        folds = list(_fitted_folds(values, in_b, units % FOLDS, len(schema.numeric)))
        if not folds:
            return None
        aucs, errors = [], np.zeros(len(values))
        for fold in folds:
            scores = fold.model.decision_function(values[fold.tested])
            auc, errors[fold.tested] = auc_with_errors(scores, in_b[fold.tested])
            aucs.append(auc)
        auc = float(np.mean(aucs))
        # Folds that learn from each other's rows err together, which up to doubles the variance.
        variance = np.sum(np.bincount(units, errors / len(folds)) ** 2)
        error = float(np.sqrt(variance * (1 + (len(folds) - 1) / (FOLDS - 1))))
        sure = auc - _SURE * error > 0.5
        drops = _drops(folds, values, in_b) if sure else np.zeros(len(schema.names))

    skewed = sure and auc >= threshold
    if skewed:
        reason = "the trees tell B's rows from A's"
    else:
        reason = "under the threshold" if auc < threshold else "too few rows to rule out chance"
    shares: dict[str, float] = defaultdict(float)
    for i in np.flatnonzero(drops > 0):
        shares[schema.columns[i]] += float(drops[i] / drops.sum())
    importance = dict(sorted(shares.items(), key=lambda pair: -pair[1]))
    rows = sum(int(in_b[fold.tested].sum()) for fold in folds)
    interval = max(auc - _MARGIN * error, 0.0), min(auc + _MARGIN * error, 1.0)
    return HeldOut(auc, threshold, skewed, reason, importance, rows, interval=interval)


def _fitted_folds(values: Floats, in_b: Bools, fold_of: Ints, numeric: int) -> Iterator[_Fold]:
    rows = 0
    for fold in range(FOLDS):
        tested = fold_of == fold
        if rows < ENOUGH_TESTED and all(len(set(in_b[part])) == 2 for part in (tested, ~tested)):
            model = HistGradientBoostingClassifier(
                max_depth=3,
                learning_rate=0.2,
                max_iter=100,
                max_bins=127,
                l2_regularization=1.0,
                categorical_features=np.arange(values.shape[1]) >= numeric,
                early_stopping=False,
                random_state=0,
            )
            learned = values[~tested]
            learned[:, np.isnan(learned).all(axis=0)] = 0  # it cannot bin a column of nothing
            yield _Fold(model.fit(learned, in_b[~tested]), tested)
            rows += int(tested.sum())


def _drops(folds: Sequence[_Fold], values: Floats, in_b: Bools) -> Floats:
    """How far the AUC falls when each feature is shuffled. Idle ones are ruled out in groups."""
    random = np.random.default_rng(0)
    most = max(1000, _SHUFFLED_VALUES // values.shape[1]) // len(folds)
    tests = []
    for fold in folds:
        sides = (np.flatnonzero(fold.tested & side)[: most // 2] for side in (in_b, ~in_b))
        tests.append((fold.model, np.concatenate(list(sides))))

    def auc_without(features: Ints) -> float:
        aucs = []
        for model, rows in tests:
            shuffled = values[rows]
            shuffled[:, features] = random.permuted(shuffled[:, features], axis=0)
            aucs.append(auc_with_errors(model.decision_function(shuffled), in_b[rows])[0])
        return float(np.mean(aucs))

    whole, drops = auc_without(np.arange(0)), np.zeros(values.shape[1])
    groups = [np.arange(values.shape[1])]
    while groups:
        group = groups.pop()
        if (drop := whole - auc_without(group)) >= _LEAST_DROP:
            if len(group) == 1:
                drops[group] = drop
            else:
                groups += np.array_split(group, min(len(group), 4))
    return drops
