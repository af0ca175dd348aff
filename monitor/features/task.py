"""What a model predicts, and the sums that its predictions and outcomes add up to.

A *score* is a prediction as a number, and a *label* is an outcome on the same scale: 0 or 1 for a
binary model, a class's code, or a number less `centre`. Either is NaN where there is none,
and infinite where it cannot be read.
"""

from typing import Literal

import msgspec
import numpy as np

from monitor.arrays import Floats, Ints

# The names of the sums in a tally. All are by segments first.
PREDICTIONS = "predictions"  # the count in each bin of scores, and then the sum of the scores
OUTCOMES = "outcomes"  # misses by bin, hits by bin, and then the sums of ERRORS
UNSAMPLED = "unsampled"  # how many more outcomes those stand for, where only a sample is joined
UNREADABLE = "unreadable"  # how many labels were
ERRORS = 3  # signed, absolute and squared

_LARGEST = float(np.finfo(np.float32).max)


class Task(msgspec.Struct, frozen=True):
    """A *hit* is a positive outcome of a binary model, and a right prediction of a class."""

    kind: Literal["binary", "classes", "regression"]
    edges: tuple[float, ...] = ()  # between the bins of scores; a binary model's hold `threshold`
    threshold: float = 0.5  # a score this high is a positive decision
    probability: bool = False
    centre: float = 0.0  # taken off, so that 32 bits are enough for a score that awaits its label
    scale: float = 1.0  # a power of two near the size of a score
    classes: tuple[int, int] | None = None  # the codes of no and yes, where those are predicted

    @property
    def bins(self) -> int:
        return len(self.edges) + 1

    @property
    def outcome_width(self) -> int:
        return 2 * self.bins + ERRORS

    @property
    def first_positive_bin(self) -> int:
        return int(self.bins_of(np.array([self.threshold]))[0])

    def of_numbers(self, numbers: Floats) -> Floats:
        numbers = numbers - self.centre
        return np.where(np.abs(numbers) > _LARGEST, np.inf, numbers)

    def bins_of(self, scores: Floats) -> Ints:
        """In 32 bits, so that every spelling of a score falls in one bin."""
        return np.searchsorted(np.array(self.edges, np.float32), scores.astype(np.float32), "right")

    def prediction_sums(self, scores: Floats, groups: Ints, size: int) -> Floats:
        """A row for each of `size` groups, where score i is of `groups[i]`."""
        known = np.isfinite(scores)
        scores, groups = scores[known], groups[known]
        counts = np.bincount(groups * self.bins + self.bins_of(scores), None, size * self.bins)
        total = np.bincount(groups, _rounded(scores, self.scale), size)
        return np.column_stack([counts.reshape(size, self.bins), total]).astype(np.float64)

    def outcome_sums(
        self, scores: Floats, labels: Floats, groups: Ints, size: int, weights: Floats | None = None
    ) -> Floats:
        known = np.isfinite(scores) & np.isfinite(labels)
        scores, labels, groups = scores[known], labels[known], groups[known]
        weights = np.ones(len(scores)) if weights is None else weights[known]
        hits = labels == (1 if self.kind == "binary" else scores)
        cells = (2 * groups + hits) * self.bins + self.bins_of(scores)
        counts = np.bincount(cells, weights, size * 2 * self.bins).reshape(size, -1)
        signed = _rounded(scores - labels, self.scale)
        errors = signed, np.abs(signed), _rounded(signed**2, self.scale**2)
        sums = [np.bincount(groups, own * weights, size) for own in errors]
        return np.column_stack([counts, *sums]).astype(np.float64)


def _rounded(values: Floats, scale: float) -> Floats:
    """To multiples of one small unit, which add up the same in any order."""
    unit = scale * 2.0**-32
    return np.rint(values / unit) * unit
