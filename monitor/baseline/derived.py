"""The embeddings, texts and lists of a training table, and the bins of their parts."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace

import msgspec
import numpy as np
import pyarrow as pa

from monitor.arrays import Floats, Keys
from monitor.baseline.numbers import fit_numeric
from monitor.baseline.options import Edges
from monitor.baseline.prototypes import fit_embedding, fit_items, fit_text
from monitor.baseline.sample import ColumnRange, TrainingSample
from monitor.errors import InputError
from monitor.features.derived.derive import values_of
from monitor.features.derived.lists import POOLS
from monitor.features.derived.model import Derived, Items, Kind
from monitor.features.derived.text import SCRIPTS
from monitor.features.derived.vectors import numbers_in
from monitor.features.keys import RowSampler, text_hash
from monitor.features.schema import UNSEEN, Categorical, Numeric, Schema
from monitor.tables.columns import numbers_of, plain
from monitor.tables.table import Table

SAMPLE_ROWS = 20_000
SAMPLE_BYTES = 128 << 20
PART_BINS = 6
# Few bins make the test for new topics sharp. The last holds what is far from training.
NOVELTY_BINS = {"near": 0.7, "a little far": 0.9, "far": 1}

_FITS: dict[Kind, Callable[[str, Sequence[object]], Derived]] = {
    "embedding": fit_embedding,
    "text": fit_text,
    "list": fit_items,
}


def fit_derived(table: Table, kinds: Mapping[str, Kind]) -> tuple[Derived, ...]:
    """In the order of the table's columns."""
    names = [name for name in table.schema.names if name in kinds]
    derived = tuple(_FITS[kinds[name]](name, _sample(table, name, kinds[name])) for name in names)
    for column in derived:
        if taken := sorted({*column.parts} & {*table.schema.names}):
            raise InputError(
                f"{table.name}: rename {taken[0]!r}, a name that {column.name!r} needs"
            )
    return derived


def with_derived(schema: Schema, derived: tuple[Derived, ...], sampled: TrainingSample) -> Schema:
    numeric = [_numeric(column, part, sampled) for column in derived for part in column.NUMERIC]
    categorical = [_categorical(column, part) for column in derived for part in column.CATEGORICAL]
    return replace(
        schema,
        numeric=(*schema.numeric, *numeric),
        categorical=(*schema.categorical, *categorical),
        derived=derived,
    )


def _sample(table: Table, name: str, kind: Kind) -> Sequence[object]:
    """Of the values that are not null, in an order that the table's own has no part in."""
    sampler, kept, keys = RowSampler(), [], np.empty(0)
    cutoff = np.inf
    for batch in table.batches([name], "Learning"):
        column = plain(batch[0]).drop_null()
        drawn = sampler.draw(_hashes(values_of(column), kind))
        kept.append(column.filter(drawn < cutoff))
        keys = np.append(keys, drawn[drawn < cutoff])
        if len(keys) > 1.5 * SAMPLE_ROWS or sum(own.nbytes for own in kept) > 1.5 * SAMPLE_BYTES:
            kept, keys = _least(kept, keys)
            cutoff = keys[-1]
    if not len(keys):
        raise InputError(f"{table.name} has no value in {name!r}, which is given as --{kind}")
    return values_of(_least(kept, keys)[0][0])


def _least(kept: list[pa.Array], keys: Floats) -> tuple[list[pa.Array], Floats]:
    column = pa.concat_arrays(kept)
    order = np.argsort(keys)[
        : min(SAMPLE_ROWS, 1 + SAMPLE_BYTES * len(keys) // (column.nbytes + 1))
    ]
    return [column.take(order)], keys[order]


@np.errstate(over="ignore")
def _hashes(values: Sequence[object], kind: Kind) -> Keys:
    """A vector's is the same in every file format."""
    if kind == "embedding":
        heads = (() if isinstance(own, float) else own[:8] for own in map(numbers_in, values))
        values = [
            [np.float32(x) for x in own if isinstance(x, float | np.floating)] for own in heads
        ]
    return np.array([text_hash(str(value)) for value in values], np.uint64)


def _numeric(column: Derived, part: str, sampled: TrainingSample) -> Numeric:
    name = column.part(part)
    numbers, extent = numbers_of(sampled.sample[name]), sampled.ranges[name]
    finite, edges = np.isfinite(numbers), None
    if part == "novelty" and finite.any():
        shares, weights = [*NOVELTY_BINS.values()][:-1], sampled.weights[finite]
        cuts = np.quantile(numbers[finite], shares, weights=weights, method="inverted_cdf")
        edges = Edges(tuple(np.unique(cuts).tolist()), "right", {})
        extent = ColumnRange(-1.0, 2.0)  # empty cells beyond the range would blunt the test
    feature = fit_numeric(name, numbers, sampled.weights, extent, PART_BINS, edges)
    if edges:
        labels = [*NOVELTY_BINS][: len(edges.edges)] + [*NOVELTY_BINS][-1:]
        return msgspec.structs.replace(feature, labels=tuple(labels))
    return feature


def _categorical(column: Derived, part: str) -> Categorical:
    """A part's value is the index of its label. Every other value is unseen."""
    if part == "form":
        labels, unseen = [*column.FORMS], "other"
    elif part == "subspace":
        labels, unseen = ["inside the subspace", "outside the subspace"], "other"
    elif part == "script":
        labels, unseen = [*SCRIPTS], "other"
    elif isinstance(column, Items):
        labels = [f"common item {i + 1}" for i in range(len(column.commonest))]
        labels, unseen = [*labels, *(f"rarer items {i + 1}" for i in range(POOLS))], "unseen"
    else:
        labels, unseen = [f"topic {i + 1}" for i in range(column.topics.count)], "no topic"
    codes = {str(i): UNSEEN + 1 + i for i in range(len(labels))}
    bins = len(labels), *range(len(labels))
    return Categorical(column.part(part), (*labels, unseen), codes, bins)
