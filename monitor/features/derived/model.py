"""What a baseline stores of an embedding, a text or a list column.

Each column is counted as a few *parts*, which are ordinary features named like `query#length`.
A part's value is a float: NaN is missing, an infinity is invalid, and a category is its index.

A training row would look closer to training than any live row can, had it helped to shape the
yardstick. So every value belongs to one of FOLDS folds, by its content alone, and is measured
against what was learned from the other folds (cross-fitting).
"""

from functools import cached_property
from typing import Any, ClassVar, Literal, NamedTuple

import msgspec
import numpy as np
from numpy.typing import NDArray

from monitor.arrays import Floats, Ints, Packed

Kind = Literal["embedding", "text", "list"]

FOLDS = 4
NEW = -1  # the index of a categorical part's unseen bin
FULL_SCALE = 127  # of a prototype's bytes


class _Column(msgspec.Struct, frozen=True, dict=True):
    KIND: ClassVar[Kind]
    NUMERIC: ClassVar[tuple[str, ...]]
    CATEGORICAL: ClassVar[tuple[str, ...]]
    MAIN: ClassVar[str] = "novelty"  # the part that is shown while none is skewed
    FORMS: ClassVar[tuple[str, ...]]  # the categories of the part `form`; the first is sound

    name: str

    def part(self, part: str) -> str:
        return f"{self.name}#{part}"

    @property
    def parts(self) -> tuple[str, ...]:
        return tuple(map(self.part, (*self.NUMERIC, *self.CATEGORICAL)))


class Topics(msgspec.Struct, frozen=True, dict=True):
    """Prototypes are the centres of small clusters of training values. A topic has many."""

    prototypes: Packed  # folds by dimensions by prototypes; unit vectors, times FULL_SCALE
    topics: Packed  # folds by prototypes
    count: int  # of topics
    far: float  # from this novelty on, a value has no topic

    def nearest(self, fold: int, cosines: NDArray[Any], unit: float) -> tuple[Floats, Ints]:
        """Novelty and topic, from rows by prototypes of cosines, in which `unit` stands for 1."""
        best = cosines.argmax(axis=1)
        novelty = (1 - cosines[np.arange(len(best)), best].astype(np.float64) / unit).round(3)
        return novelty, np.where(novelty < self.far, self._topics[fold, best], NEW)

    @cached_property
    def _topics(self) -> Ints:
        return self.topics.unpack().astype(np.int64)


class Embedding(_Column, frozen=True, tag="embedding"):
    KIND = "embedding"
    NUMERIC = ("norm", "novelty")
    CATEGORICAL = ("form", "subspace", "topic")
    FORMS = ("sound", "all zeros", "wrong length", "not finite")

    mean: Packed  # of training's vectors, each scaled to a norm of 1
    topics: Topics
    # An encoder all but avoids some directions, whatever the topic. Even a sibling of it does not.
    unused: Packed  # folds by leading dimensions by directions
    outside: float  # a vector that reaches further in those directions is outside the subspace

    @property
    def dimensions(self) -> int:
        return self.mean.shape[0]

    @cached_property
    def arrays(self) -> tuple[NDArray[np.float32], ...]:
        """The mean, the prototypes and the unused directions."""
        packed = self.mean, self.topics.prototypes, self.unused
        return tuple(own.unpack().astype(np.float32) for own in packed)


class Text(_Column, frozen=True, tag="text"):
    KIND = "text"
    NUMERIC = ("length", "new words", "novelty")
    CATEGORICAL = ("form", "script", "topic")
    FORMS = ("sound", "garbled", "too long")

    # Both are folds by buckets of hashed words. The words themselves are not kept.
    weights: Packed  # higher for rarer words
    dimensions: Packed  # in the prototypes, counted from 1; 0 where a word has none
    topics: Topics

    @cached_property
    def arrays(self) -> tuple[NDArray[np.uint8], NDArray[np.uint16], NDArray[np.int16]]:
        """The weights, the dimensions and the prototypes."""
        prototypes = self.topics.prototypes.unpack().astype(np.int16)
        return self.weights.unpack(), self.dimensions.unpack(), prototypes


class Items(_Column, frozen=True, tag="list"):
    KIND = "list"
    NUMERIC = ("length", "popularity")
    CATEGORICAL = ("form", "item")
    MAIN = "item"
    FORMS = ("sound", "empty", "too long")

    commonest: tuple[int, ...]  # the buckets of the hashed items that have a bin of their own
    popularity: Packed  # folds by buckets: log2 of how often an item was seen; 0 for under twice

    @cached_property
    def arrays(self) -> tuple[NDArray[np.uint8], NDArray[np.int8]]:
        """The popularity, and by bucket the place among the commonest, or NEW."""
        places = np.full(self.popularity.shape[1], NEW, np.int8)
        places[list(self.commonest)] = range(len(self.commonest))
        return self.popularity.unpack(), places


Derived = Embedding | Text | Items


class Strictness(NamedTuple):
    """How a part is judged, in multiples of what holds for other features."""

    threshold: float = 1.0  # of the PSI
    break_floors: float = 1.0
    chance: float = 1.0  # that noise alone flags its shape


# New topics in a tenth of the rows give novelty a PSI near 0.02, and a doubled topic about 0.05.
# A wrong form is never ordinary drift, so less of it is a break.
_STRICTNESS = {
    "novelty": Strictness(0.04, chance=150),
    "topic": Strictness(0.125),
    "form": Strictness(0.25, 0.3),
}


def strictness_of(name: str) -> Strictness:
    return _STRICTNESS.get(name.rpartition("#")[2], Strictness(0.25))
