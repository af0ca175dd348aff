"""Made-up queries on many subjects, each with an embedding and a list of ids."""

from functools import cache

import numpy as np
import pyarrow as pa

from monitor import Baseline

KINDS = {"embedding": "embedding", "text": "text", "list": "items"}
SUBJECTS_PER_GROUP = 6
_SYLLABLES = [first + second for first in "bdfgklmnprstvz" for second in "aeiou"]


@cache
def corpus(rows: int = 6000, groups: int = 8, dimensions: int = 48, seed: int = 0) -> pa.Table:
    """With the columns `text`, `embedding`, `items` and `group`, in random order.

    Subjects share their commonest words, so a new one is no plain change of vocabulary.
    """
    random = np.random.default_rng(seed)
    words = ["".join(random.choice(_SYLLABLES, 3)) for _ in range(1500)]
    subjects = random.integers(0, groups * SUBJECTS_PER_GROUP, rows)
    favourites = random.integers(50, len(words), (groups * SUBJECTS_PER_GROUP, 25))
    common = (random.zipf(1.3, (rows, 16)) - 1) % len(words)
    own = favourites[subjects[:, None], (random.geometric(0.15, (rows, 16)) - 1) % 25]
    chosen = np.where(random.random((rows, 16)) < 0.45, own, common)
    lengths = random.integers(4, 17, rows)
    drawn = [row[:length].tolist() for row, length in zip(chosen, lengths, strict=True)]

    meanings = random.normal(size=(len(words), dimensions)) * (np.arange(len(words)) > 8)[:, None]
    vectors = np.array([meanings[row].sum(axis=0) for row in drawn])
    vectors += 2 * random.normal(size=(len(favourites), dimensions))[subjects]
    vectors += random.normal(size=(groups, dimensions))[subjects // SUBJECTS_PER_GROUP]
    vectors += random.normal(0.3, 0.5, vectors.shape)
    vectors *= np.geomspace(1, 0.2, dimensions)  # no encoder uses all directions alike
    vectors /= np.linalg.norm(vectors, axis=1, keepdims=True)
    return pa.table(
        {
            "text": [" ".join(words[word] for word in row) for row in drawn],
            "embedding": vector_column(vectors),
            "items": drawn,
            "group": [f"group {subject // SUBJECTS_PER_GROUP}" for subject in subjects],
        }
    )


def vector_column(vectors: np.ndarray) -> pa.Array:
    offsets = np.arange(len(vectors) + 1, dtype=np.int32) * vectors.shape[1]
    return pa.ListArray.from_arrays(offsets, vectors.astype(np.float32).ravel())


def vectors_in(table: pa.Table, name: str = "embedding") -> np.ndarray:
    return np.stack(table[name].to_numpy())


@cache
def fitted() -> Baseline:
    """Of the first half of the corpus, by group."""
    return Baseline.fit(corpus()[:3000], **KINDS, segment_by="group")
