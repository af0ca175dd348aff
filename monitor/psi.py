"""The population stability index. Every PSI in skewd comes from here."""

from collections.abc import Mapping
from typing import Any, TypedDict

import numpy as np
from numpy.typing import ArrayLike, NDArray

Floats = NDArray[np.float64]  # as in `arrays`, which would load msgspec

EPS = 1e-10
THRESHOLD = 0.2


class Skew(TypedDict):
    psi: float
    skewed: bool


def psi_terms(train: Floats, serving: Floats, eps: float = EPS) -> Floats:
    """Each bin's part of the PSI, for proportions of any shape."""
    train, serving = train + eps, serving + eps
    return (serving - train) * np.log(serving / train)


def detect_skew(
    train_dist: Mapping[Any, ArrayLike],
    serving_dist: Mapping[Any, ArrayLike],
    threshold: float = THRESHOLD,
    eps: float = EPS,
) -> dict[Any, Skew]:
    """Score each feature's serving proportions against its training proportions.

    >>> train, serving = [0.30, 0.25, 0.20, 0.15, 0.10], [0.25, 0.20, 0.25, 0.20, 0.10]
    >>> round(detect_skew({"age": train}, {"age": serving})["age"]["psi"], 4)
    0.0458
    """
    if unpaired := train_dist.keys() ^ serving_dist.keys():
        raise ValueError(f"features on one side only: {sorted(unpaired, key=str)}")
    if not (0 <= eps < np.inf and 0 <= threshold < np.inf):
        raise ValueError("threshold and eps must be finite and not negative")
    result = {}
    for feature, proportions in train_dist.items():
        train = _checked(feature, proportions)
        serving = _checked(feature, serving_dist[feature])
        if len(train) != len(serving):
            raise ValueError(f"{feature!r} has {len(train)} training bins, {len(serving)} serving")
        differ = train != serving  # equal bins add nothing, and 0/0 is then no trouble at eps=0
        psi = float(psi_terms(train[differ], serving[differ], eps).sum())
        result[feature] = Skew(psi=psi, skewed=bool(psi >= threshold))
    return result


def _checked(feature: object, proportions: ArrayLike) -> Floats:
    array = np.asarray(proportions, dtype=np.float64)
    if array.ndim != 1 or not array.size or not np.all(np.isfinite(array) & (array >= 0)):
        raise ValueError(f"{feature!r} needs a list of finite proportions, none negative")
    # Each may have been rounded to a whole percent, or raised to one so as not to be 0.
    if abs(array.sum() - 1) > min(0.01 * len(array), 0.25) + 1e-9:
        raise ValueError(
            f"{feature!r} adds up to {array.sum():g}, so these are no proportions: "
            "divide each by their sum"
        )
    return array
