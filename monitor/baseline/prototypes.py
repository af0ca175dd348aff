"""What is learned from training's vectors, texts and lists. It holds none of the values."""

from collections import Counter
from collections.abc import Sequence
from typing import Any, TypeAlias, TypeVar

import msgspec
import numpy as np
import scipy  # which loads each of its parts on first use
from numpy.typing import NDArray

from monitor.arrays import Ints, Packed, pack
from monitor.errors import InputError
from monitor.features.derived import lists, text, vectors
from monitor.features.derived.derive import parts_of
from monitor.features.derived.model import FOLDS, FULL_SCALE, Embedding, Items, Text, Topics
from monitor.features.keys import row_hashes

Matrix: TypeAlias = "NDArray[np.float32] | scipy.sparse.csr_array"  # of rows with a norm of 1
Column = TypeVar("Column", Embedding, Text)

TOPICS = 12
MOST_PROTOTYPES = 384
VALUES_PER_PROTOTYPE = 10  # on average
LEAST_MEMBERS = 5  # distinct values; the centre of fewer would be too like one of them
VOCABULARY = 4096
FAR_SHARE = 0.03  # of training's values have no topic
OUTSIDE_SHARE = 0.01  # of its vectors are outside the subspace
OWN_BIN_SHARE = 0.01
_RARE_WORD = 30  # texts; rarer words all weigh about the same, so that typos count for little
_COUNTED_ITEMS = 100  # of one list, evenly spread
_ROUNDS = 5
_TEXT_SEEDS = 2  # clusters of words depend much on where they start, so more are kept
_SUBSPACE_DIMENSIONS = 1024
_UNUSED_DIRECTIONS = 32
_ROUNDING = 0.01  # of a unit vector, which fewer digits could add


def fit_embedding(name: str, values: Sequence[object]) -> Embedding:
    listed = map(vectors.numbers_in, values[:1000])
    lengths = Counter(len(own) for own in listed if not isinstance(own, float) and len(own))
    dimensions = max(sorted(lengths), key=lambda length: lengths[length], default=0)
    if dimensions > vectors.MOST_DIMENSIONS:
        raise InputError(
            f"{name!r} has vectors of {dimensions:,} numbers, "
            f"and an embedding may have at most {vectors.MOST_DIMENSIONS:,}"
        )
    rows, forms = vectors.read_vectors(values, dimensions or 1)
    if np.count_nonzero(forms == vectors.SOUND) <= np.count_nonzero(forms > vectors.ZEROS):
        raise InputError(
            f"{name!r} is no embedding: most of its values are not lists of numbers of one length. "
            "If they are ids or tags, give it as --list"
        )
    hashes = np.concatenate([row_hashes(own.view(np.uint32)) for own in np.array_split(rows, 20)])
    distinct = np.unique(hashes, return_index=True)[1]
    rows = rows[distinct[forms[distinct] == vectors.SOUND]]
    rows = vectors.to_units(rows)[0]  # under one name, so that each copy is freed
    mean, folds = rows.mean(axis=0) * (len(rows) >= VALUES_PER_PROTOTYPE), vectors.folds_of(rows)
    rows -= mean
    rows = vectors.to_units(rows)[0]
    sums = [_clusters(rows[folds != fold]) for fold in range(FOLDS)]
    topics = _topics(sums, [_to_units(own) for own in sums])
    return _with_far(Embedding(name, pack(mean), topics, *_subspace(rows, folds)), values)


def _subspace(centred: vectors.Vectors, folds: Ints) -> tuple[Packed, float]:
    """Each fold's directions of least variance, and how far fresh vectors rarely reach in them."""
    by_fold = [centred[folds == fold, :_SUBSPACE_DIMENSIONS] for fold in range(FOLDS)]
    scatters = [(own.T @ own).astype(np.float64) for own in by_fold]
    count = np.clip(centred.shape[1] // 8, 1, _UNUSED_DIRECTIONS)
    unused = [np.linalg.eigh(sum(scatters) - own)[1][:, :count] for own in scatters]
    reaches = np.concatenate(list(map(vectors.reach, by_fold, unused)))
    outside = max(float(np.quantile(reaches, 1 - OUTSIDE_SHARE)), _ROUNDING)
    return pack(np.array(unused, np.float16)), outside


def fit_text(name: str, values: Sequence[object]) -> Text:
    blocks = [text.read_texts(values[i : i + 1000]) for i in range(0, len(values), 1000)]
    words = scipy.sparse.vstack([block.words for block in blocks], "csr")
    if not words.nnz:
        raise InputError(f"{name!r} holds no words, so it cannot be given as --text")
    distinct = np.unique(words @ np.sqrt(np.arange(1.0, text.BUCKETS + 1)), return_index=True)[1]
    words, folds = words[distinct], np.concatenate([block.folds for block in blocks])[distinct]

    weights = np.zeros((FOLDS, text.BUCKETS), np.uint8)
    dimensions = np.zeros((FOLDS, text.BUCKETS), np.uint16)
    sums: list[scipy.sparse.csr_array] = []
    prototypes = []
    for fold in range(FOLDS):
        own = words[folds != fold]
        counts = own.sum(axis=0)
        counts[counts < 2] = 0  # a word that only one text has may be a name or a secret
        idf = np.log1p((own.shape[0] + 1) / (_RARE_WORD + counts))
        weights[fold] = np.where(counts, idf / idf.max() * (text.NEW_WORD - 1), text.NEW_WORD)
        known = np.argsort(-counts, kind="stable")[: min(VOCABULARY, np.count_nonzero(counts))]
        dimensions[fold, known] = 1 + np.arange(len(known))
        rows = _to_units(own.multiply(weights[fold] * (dimensions[fold] > 0)).tocsr())
        rows = rows[np.diff(rows.indptr) > 0]
        sums.append(
            scipy.sparse.vstack([_clusters(rows, seed) for seed in range(_TEXT_SEEDS)], "csr")
        )
        # The root lets a cluster's less common words count, so that a new wording is still near.
        prototypes.append(_to_units(sums[-1][:, known].sqrt()).toarray())
    padded = [np.pad(own, [(0, 0), (1, 0)]) for own in prototypes]
    return _with_far(Text(name, pack(weights), pack(dimensions), _topics(sums, padded)), values)


def fit_items(name: str, values: Sequence[object]) -> Items:
    sound, forms = lists.read_lists(values)
    if len(sound) <= np.count_nonzero(forms >= lists.TOO_LONG):
        raise InputError(
            f"{name!r} holds no lists of 1 to {lists.MOST_ITEMS:,} items, "
            "so it cannot be given as --list"
        )
    folds, chosen = lists.choose(sound)
    popularity = np.zeros((FOLDS, lists.BUCKETS), np.uint8)
    spread = [own[:: 1 + len(own) // _COUNTED_ITEMS] for own in sound]
    buckets = lists.buckets_of([item for own in spread for item in own])
    fold_of_item = np.repeat(folds, list(map(len, spread)))
    for fold in range(FOLDS):
        counts = np.bincount(buckets[fold_of_item != fold], minlength=lists.BUCKETS)
        popularity[fold] = np.log2(counts.clip(1))
    counts = np.bincount(chosen)
    common = np.count_nonzero(counts >= max(OWN_BIN_SHARE * len(sound), LEAST_MEMBERS))
    return Items(
        name, tuple(np.argsort(-counts, kind="stable")[:common].tolist()), pack(popularity)
    )


def _clusters(rows: Matrix, seed: int = 0) -> Matrix:
    """The sum of each cluster's rows."""
    labels = _k_means(rows, min(MOST_PROTOTYPES, rows.shape[0] // VALUES_PER_PROTOTYPE), seed)
    return _sums(rows, labels)[np.bincount(labels) >= LEAST_MEMBERS]


def _topics(sums: list[Matrix], prototypes: list[NDArray[np.float32]]) -> Topics:
    """Each fold has its own prototypes. They share the topics, which are numbered by size."""
    stacked = (
        scipy.sparse.vstack(sums, "csr") if scipy.sparse.issparse(sums[0]) else np.vstack(sums)
    )
    labels = _k_means(stacked, min(TOPICS, stacked.shape[0] // FOLDS))
    sizes = np.bincount(labels, _norms(stacked), minlength=1)
    numbered = np.argsort(np.argsort(-sizes, kind="stable"))[labels]
    by_fold = np.split(numbered, np.cumsum([len(own) for own in prototypes[:-1]]))
    most, width = np.max([own.shape for own in prototypes], axis=0).clip(1)
    scaled, topics = np.zeros((FOLDS, width, most), np.int8), np.zeros((FOLDS, most), np.uint8)
    for fold, own in enumerate(prototypes):
        scaled[fold, : own.shape[1], : len(own)] = np.rint(own.T * FULL_SCALE)
        topics[fold, : len(own)] = by_fold[fold]
    return Topics(pack(scaled), pack(topics), int(np.count_nonzero(sizes)) or 1, np.inf)


def _with_far(column: Column, values: Sequence[object]) -> Column:
    novelty = parts_of(column, values)[:, column.NUMERIC.index("novelty")]
    far = float(np.quantile(novelty[np.isfinite(novelty)], 1 - FAR_SHARE))
    return msgspec.structs.replace(column, topics=msgspec.structs.replace(column.topics, far=far))


def _k_means(rows: Matrix, count: int, seed: int = 0) -> Ints:
    """Each row's cluster, by cosine (Dhillon and Modha, 2001)."""
    labels = np.zeros(rows.shape[0], np.int64)
    if count > 1:
        centres = rows[np.random.default_rng(seed).choice(len(labels), count, replace=False)]
        for _ in range(_ROUNDS):
            cosines = rows @ _to_units(centres).T
            labels = (cosines.toarray() if scipy.sparse.issparse(cosines) else cosines).argmax(
                axis=1
            )
            centres = _sums(rows, labels)
    return labels


def _sums(rows: Matrix, labels: Ints) -> Matrix:
    members = np.ones(len(labels), np.float32), (labels, np.arange(len(labels)))
    return scipy.sparse.csr_array(members, (labels.max(initial=-1) + 1, len(labels))) @ rows


def _to_units(rows: Matrix) -> Any:
    return scipy.sparse.diags_array(1 / _norms(rows).clip(1e-20)).astype(np.float32) @ rows


def _norms(rows: Matrix) -> NDArray[np.float32]:
    return np.asarray(np.sqrt((rows * rows).sum(axis=1)))
