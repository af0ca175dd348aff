"""The area under the ROC curve: how often a positive outscores a negative, ties counting half."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from monitor.arrays import Bools, Floats, Ints


def auc_of_counts(positives: Floats | Ints, negatives: Floats | Ints) -> Floats:
    """From counts or weights by rising score, along the last axis. NaN with only one class."""
    with np.errstate(invalid="ignore", divide="ignore"):
        return np.asarray((positives * beaten(negatives)).sum(axis=-1) / positives.sum(axis=-1))


def rank_auc(positives: NDArray[Any], negatives: NDArray[Any]) -> float:
    """From the scores of each class."""
    scores = np.concatenate([positives, negatives])
    _, *counts = _by_rank(scores, np.arange(len(scores)) < len(positives))
    return float(auc_of_counts(*counts))


def auc_with_errors(scores: Floats, positive: Bools) -> tuple[float, Floats]:
    """The AUC, and each row's pull on it (DeLong, DeLong and Clarke-Pearson, 1988)."""
    ranks, positives, negatives = _by_rank(scores, positive)
    auc = float(auc_of_counts(positives, negatives))
    of_positive = (beaten(negatives) - auc) / positives.sum()
    of_negative = (1 - beaten(positives) - auc) / negatives.sum()
    return auc, np.where(positive, of_positive[ranks], of_negative[ranks])


def _by_rank(scores: NDArray[Any], positive: Bools) -> tuple[Ints, Ints, Ints]:
    """Each score's rank among the distinct ones, and each class's rows by rank."""
    distinct, ranks = np.unique(scores, return_inverse=True)
    positives = np.bincount(ranks[positive], minlength=len(distinct))
    return ranks, positives, np.bincount(ranks) - positives


def beaten(counts: Floats | Ints) -> Floats:
    """The share of these rows that each score beats."""
    return np.asarray((counts.cumsum(axis=-1) - counts / 2) / counts.sum(axis=-1, keepdims=True))
