"""Whole batches to cell counts and to codes."""

from collections.abc import Sequence

import numpy as np

from monitor.arrays import Codes, Floats, Ints
from monitor.features.schema import FIRST_VALUE, INVALID, MISSING, Batch, Schema
from monitor.features.sketch import sketch
from monitor.features.task import OUTCOMES, PREDICTIONS, UNREADABLE

_BLOCK_VALUES = 30_000  # compared against every edge while they are still in the CPU's cache


class Coder:
    def __init__(self, schema: Schema) -> None:
        self.schema = schema
        self._edges = _edge_matrix([feature.edges for feature in schema.numeric])
        self._code_edges = _edge_matrix([feature.code_edges for feature in schema.numeric])
        numeric = len(schema.numeric)
        self._numeric_starts = schema.cell_starts[:numeric, None]
        self._cell_of_code = np.zeros((len(schema.categorical), 256), np.int64)
        for i, feature in enumerate(schema.categorical):
            cells = [MISSING, INVALID, *(FIRST_VALUE + bin_ for bin_ in feature.code_bins)]
            self._cell_of_code[i, : len(cells)] = schema.cell_starts[numeric + i] + np.array(cells)
        self._code_starts = 256 * np.arange(len(schema.categorical))[:, None]
        self._segment_of_code = np.zeros(256, np.int64)
        if segments := schema.segments:
            self._segment_column = schema.names.index(segments.feature) - numeric
            self._segment_of_code[list(segments.codes)] = 1 + np.arange(len(segments.codes))

    def codes(self, batch: Batch) -> Codes:
        """Rows by features."""
        return np.hstack([_rank(batch.numbers, self._code_edges).T, batch.categories])

    def cells(self, batch: Batch) -> Codes:
        """Rows by features: each value's place among its own feature's cells."""
        starts = self.schema.cell_starts[len(self.schema.numeric) : -1]
        cells = self._cell_of_code.take(batch.categories + self._code_starts.T) - starts
        return np.hstack([_rank(batch.numbers, self._edges).T, cells.astype(np.uint8)])

    def task_sums(self, batch: Batch, groups: Ints, size: int) -> dict[str, Floats]:
        """Of the predictions and any labels, by groups and segments."""
        if not (task := self.schema.task):
            return {}
        segments, scores = self.schema.counts_shape[0], self.schema.scores_of(batch)
        places = self.in_segments(batch, groups), size * segments
        sums = {PREDICTIONS: task.prediction_sums(scores, *places)}
        if batch.labels is not None:
            sums[OUTCOMES] = task.outcome_sums(scores, batch.labels, *places)
            unreadable = np.bincount(places[0], np.isinf(batch.labels), places[1])
            sums[UNREADABLE] = unreadable.astype(np.float64)
        return {name: own.reshape(size, segments, -1) for name, own in sums.items()}

    def count(self, batch: Batch, groups: Ints, size: int, weights: Floats | None = None) -> Ints:
        """Groups by segments by cells, where row i is of `groups[i]`, one of `size` groups.

        With weights the counts are floats.
        """
        segments, cells = self.schema.counts_shape
        numeric = len(self.schema.numeric)
        index = np.empty((len(self.schema.features), len(batch)), np.int64)
        np.add(_rank(batch.numbers, self._edges), self._numeric_starts, out=index[:numeric])
        index[numeric:] = self._cell_of_code.take(batch.categories.T + self._code_starts)
        if size * segments > 1:
            index += self.in_segments(batch, groups) * cells
        spread = None if weights is None else np.tile(weights, len(index))
        counts = np.bincount(index.ravel(), spread, size * segments * cells)
        return counts.reshape(size, segments, cells)

    def sketch(
        self, batch: Batch, groups: Ints, size: int, weights: Floats | None = None
    ) -> Floats:
        """Groups by segments by numeric features by SKETCH_WIDTH. See `monitor.features.sketch`."""
        segments = self.schema.counts_shape[0]
        sums = sketch(batch.numbers, self.in_segments(batch, groups), size * segments, weights)
        return sums.reshape(size, segments, *sums.shape[1:])

    def in_segments(self, batch: Batch, groups: Ints) -> Ints:
        """Each row's place in an array of groups by segments."""
        if (segments := self.schema.counts_shape[0]) == 1:
            return groups
        return groups * segments + self._segment_of_code[batch.categories[:, self._segment_column]]


def _edge_matrix(edges: Sequence[Sequence[float]]) -> Floats:
    """Edges by features by 1, padded with NaN, which no value reaches."""
    matrix = np.full((max(map(len, edges), default=0), len(edges), 1), np.nan)
    for i, own in enumerate(edges):
        matrix[: len(own), i, 0] = own
    return matrix


@np.errstate()  # which also puts the buffer size back
def _rank(numbers: Floats, edges: Floats) -> Codes:
    """Features by rows. One comparison per edge beats a search per column several times over."""
    np.setbufsize(256)  # NumPy copies columns that are shorter than its buffer, at twice the cost
    columns = np.ascontiguousarray(numbers.T)
    ranks = np.empty(columns.shape, np.uint8)
    step = max(1, _BLOCK_VALUES // max(len(numbers), 1))
    for start in range(0, len(columns), step):
        own = slice(start, start + step)
        block, rank = columns[own], ranks[own]
        (block >= edges[:, own]).view(np.uint8).sum(axis=0, dtype=np.uint8, out=rank)
        rank += FIRST_VALUE
        if not (finite := np.isfinite(block)).all():
            rank *= finite  # leaves MISSING, or INVALID after the next line
            rank += np.isinf(block)
    return ranks
