"""A model's quality from the sums of its outcomes, and how much of a change in it is noise.

Whether quality fell is asked of *checks*: AUC, recall and specificity for a binary model, accuracy
for classes, and MAE for a regression. Those of a binary model do not depend on how many outcomes
are positive, so they hold where one class is reported sooner than the other.
"""

import numpy as np

from monitor.arrays import Floats
from monitor.auc import auc_of_counts, beaten
from monitor.features.task import ERRORS, Task

CHECKS = {
    "binary": ("auc", "recall", "specificity"),
    "classes": ("accuracy",),
    "regression": ("mae",),
}
LEAST_OUTCOMES = 20  # behind a check; of each class for the AUC
_REPORTED = {
    "binary": ("auc", "accuracy", "precision", "recall", "brier"),
    "classes": ("accuracy",),
    "regression": ("mae", "rmse", "bias"),
}


def metrics_of(task: Task, sums: Floats) -> dict[str, float]:
    """Of one row of sums. A metric that they leave undefined, like one class's AUC, is left out."""
    values = values_of(task, sums)
    names = (name for name in _REPORTED[task.kind] if name != "brier" or task.probability)
    return {name: float(values[name]) for name in names if np.isfinite(values[name])}


def outcome_count(sums: Floats) -> Floats:
    return np.asarray(sums[..., :-ERRORS].sum(axis=-1))


def misses_and_hits(sums: Floats) -> list[Floats]:
    """Each by bins of scores."""
    return np.split(sums[..., :-ERRORS], 2, axis=-1)


@np.errstate(all="ignore")
def values_of(task: Task, sums: Floats) -> dict[str, Floats]:
    """Along the last axis; NaN where undefined."""
    (misses, hits), count = misses_and_hits(sums), outcome_count(sums)
    if task.kind == "classes":
        return {"accuracy": hits.sum(axis=-1) / count}
    bias, mae, mse = np.moveaxis(sums[..., -ERRORS:], -1, 0) / count
    if task.kind == "regression":
        return {"mae": mae, "rmse": np.sqrt(mse), "bias": bias}
    cut = task.first_positive_bin
    true_positives, false_positives = hits[..., cut:].sum(axis=-1), misses[..., cut:].sum(axis=-1)
    true_negatives = misses[..., :cut].sum(axis=-1)
    return {
        "auc": auc_of_counts(hits, misses),
        "accuracy": (true_positives + true_negatives) / count,
        "precision": true_positives / (true_positives + false_positives),
        "recall": true_positives / hits.sum(axis=-1),
        "specificity": true_negatives / misses.sum(axis=-1),
        "brier": mse,
    }


@np.errstate(all="ignore")
def levels_of(task: Task, sums: Floats) -> Floats:
    """The checks along a new last axis, on scales where higher is better and noise is even.

    For a share that is twice the arcsine of its root, in which a difference is Cohen's h.
    """
    values = values_of(task, sums)
    stacked = np.stack([values[name] for name in CHECKS[task.kind]], axis=-1)
    if task.kind == "regression":
        return -np.log(np.maximum(stacked, task.scale * 1e-9))
    return np.asarray(2 * np.arcsin(np.sqrt(stacked.clip(0, 1))))


@np.errstate(all="ignore")
def noise_of(task: Task, sums: Floats, reference: Floats) -> Floats:
    """The variance of `levels_of(sums)` if its outcomes were drawn like those of `reference`.

    It is infinite for a check with too few outcomes.
    """

    def inverse(count: Floats) -> Floats:
        return np.where(count >= LEAST_OUTCOMES, 1 / count, np.inf)

    if task.kind == "classes":
        return inverse(outcome_count(sums))[..., None]
    if task.kind == "regression":
        own, usual = (values_of(task, each) for each in (sums, reference))
        spread = np.fmax(own["rmse"] / own["mae"], usual["rmse"] / usual["mae"]) ** 2 - 1
        # However large it is, one outlier is no evidence.
        outliers = (1 + np.fmax(levels_of(task, reference) - levels_of(task, sums), 0)[..., 0]) ** 2
        return np.asarray(
            (np.fmax(spread, 0.1) * outliers * inverse(outcome_count(sums)))[..., None]
        )
    negatives, positives = (inverse(own.sum(axis=-1)) for own in misses_and_hits(sums))
    misses, hits = misses_and_hits(reference)
    auc = _placement_spread(hits, misses) * positives + _placement_spread(misses, hits) * negatives
    return np.stack([auc, positives, negatives], axis=-1)


def _placement_spread(own: Floats, other: Floats) -> float:
    """One class's part in the AUC's variance (DeLong et al., 1988), over the most it could be."""
    places, shares = beaten(other), own / own.sum()
    mean = shares @ places
    return float((shares @ (places - mean) ** 2 + 1e-9) / (mean * (1 - mean) + 1e-9))
