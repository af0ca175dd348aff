"""Training data to a baseline, in two passes: one to choose the bins, and one to count."""

import math
from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path

import numpy as np
import pyarrow as pa

from monitor.arrays import Codes, Floats, Ints
from monitor.baseline.categories import CategoryCounts, count_categories, fit_categorical
from monitor.baseline.derived import fit_derived, with_derived
from monitor.baseline.entities import entities_of
from monitor.baseline.history import Slots, history_of, plan_slots, sample_times
from monitor.baseline.model import Baseline, Reference
from monitor.baseline.numbers import fit_numeric
from monitor.baseline.options import Edges, FitOptions, Groups, read_scorecard
from monitor.baseline.quality import with_model
from monitor.baseline.sample import TrainingSample, sample_table, weights_of
from monitor.baseline.selection import NamedColumns, Selection
from monitor.baseline.task import MOST_CLASSES
from monitor.durations import format_instant
from monitor.errors import InputError
from monitor.features.coder import Coder
from monitor.features.keys import RowSampler, mix
from monitor.features.schema import Batch, Schema, Segments
from monitor.features.sketch import SKETCH_WIDTH
from monitor.tables.columns import numbers_of
from monitor.tables.derived import with_parts
from monitor.tables.rows import batch_of
from monitor.tables.source import Source, open_table
from monitor.tables.table import Table, batch_rows
from monitor.tables.times import times_ms

MOST_SEGMENTS = 20
SEGMENT_SHARE = 0.01
SEGMENT_ROWS = 100
REFERENCE_BYTES = 1_000_000
REFERENCE_ROWS = (5_000, 20_000)
MOST_GIANTS = 50


def fit(data: Source, options: FitOptions) -> Baseline:
    scorecard = read_scorecard(Path(options.bins_file)) if options.bins_file else {}
    named = NamedColumns(options, scorecard)
    read = replace(
        options.read, numeric=named.numeric, categorical=named.categorical | {*named.derived}
    )
    table = open_table(data, read)
    columns, derived = named.columns_to_read(table), fit_derived(table, named.derived)
    columns += [part for column in derived for part in column.parts]
    sampled = sample_table(with_parts(table, derived), columns, options.weight_column)
    chosen, table = named.select(table, sampled), with_parts(table, derived)
    schema, left_one_out = (
        with_derived(own, derived, sampled)
        for own in _fit_features(sampled, chosen, scorecard, options)
    )

    sample_ms, period_ms = sample_times(sampled, chosen, options)
    timing = None
    if chosen.time_column and sample_ms is not None:
        segments, cells = schema.counts_shape
        cells = segments * (cells + SKETCH_WIDTH * len(schema.numeric))
        timing = chosen.time_column, (slots := plan_slots(period_ms, sampled.rows, cells))
        sample_ms, period_ms = sample_ms + slots.shift_ms, period_ms + slots.shift_ms
        if period_ms[0] < slots.starts_ms[0]:
            chosen.notes.append(
                f"Rows before {format_instant(int(slots.starts_ms[0]))[:10]} are counted, but not "
                "by time, to keep the baseline small."
            )
    counts, sketches = count_rows(table, sampled, schema, left_one_out, timing, options)
    codes = Coder(left_one_out).codes(sample := batch_of(sampled.sample, left_one_out))
    baseline = Baseline(
        schema,
        sampled.rows,
        counts.sum(axis=0),
        draw_reference(sample, codes, sampled.weights, sample_ms, period_ms),
        history_of(*timing, counts[:-1], sketches[:-1], options) if timing else None,
        chosen.left_out,
        tuple(chosen.notes),
        sketches.sum(axis=0) if schema.numeric else None,
    )
    return with_model(baseline, table, sampled, codes, sample_ms, options)


def _fit_features(
    sampled: TrainingSample,
    chosen: Selection,
    scorecard: Mapping[str, Edges | Groups],
    options: FitOptions,
) -> tuple[Schema, Schema]:
    """The schema, and the same as a sampled row would find it had that row been left out."""
    sample, weights = sampled.sample, sampled.weights
    edges = {name: bins for name, bins in scorecard.items() if isinstance(bins, Edges)}
    groups = {name: bins for name, bins in scorecard.items() if not isinstance(bins, Edges)}
    numeric = []
    for name in chosen.numeric:
        numbers, extent = numbers_of(sample[name]), sampled.ranges[name]
        if invalid := np.isinf(numbers).sum():
            if not np.isfinite(numbers).any() and name in {*options.numeric, *edges}:
                raise InputError(f"{name!r} holds no numbers, so it cannot be a numeric feature")
            share = 100 * invalid / len(numbers)
            chosen.notes.append(
                f"{share:.3g}% of {name!r} is no finite number: counted as invalid."
            )
        numeric.append(fit_numeric(name, numbers, weights, extent, options.bins, edges.get(name)))

    pairs, segments = [], None
    for name in chosen.categorical:
        counts = count_categories(sample[name], weights)
        common = _segments(name, counts, chosen.notes) if name == options.segment_by else []
        measured = name == options.prediction and options.label and name not in groups
        classes = counts.commonest()[:MOST_CLASSES] if measured else []
        pairs.append(fit_categorical(name, counts, groups.get(name), [*common, *classes]))
        if common:
            codes = tuple(pairs[-1][0].codes[category] for category in common)
            segments = Segments(name, tuple(map(counts.label, common)), codes)
    schema = Schema(tuple(numeric), tuple(pair[0] for pair in pairs), segments, options.prediction)
    return schema, replace(schema, categorical=tuple(pair[1] for pair in pairs))


def _segments(name: str, counts: CategoryCounts, notes: list[str]) -> list[str]:
    common = [
        category
        for category in counts.commonest()
        if counts.shares[category] >= SEGMENT_SHARE and counts.rows[category] >= SEGMENT_ROWS
    ]
    if not common:
        raise InputError(
            f"no value of {name!r} has {SEGMENT_SHARE:.0%} of the rows and at least "
            f"{SEGMENT_ROWS} of them: give --segment-by a column with a few common values"
        )
    common = common[:MOST_SEGMENTS]
    if rest := len(counts.rows) - len(common):
        notes.append(
            f"{rest:,} rarer values of {name!r} are scored only with all the traffic. A segment "
            f"needs {SEGMENT_SHARE:.0%} of the rows and {SEGMENT_ROWS} of them, "
            f"and there are at most {MOST_SEGMENTS}."
        )
    return common


def count_rows(
    table: Table,
    sampled: TrainingSample,
    schema: Schema,
    left_one_out: Schema,
    timing: tuple[str, Slots] | None,
    options: FitOptions,
) -> tuple[Floats, Floats]:
    """Counts and sketches by slots and segments, with one slot more for the rows in none.

    Weights are scaled so that they add up to Kish's effective sample size.
    """
    size = 1 + (len(timing[1]) if timing else 0)
    # Sums of whole numbers are exact, and so the same in any row order.
    unit = 2.0 ** (52 - sampled.rows.bit_length())
    scale = 2.0 ** -math.ceil(math.log2(sampled.heaviest))

    def weights(rows: pa.RecordBatch, power: int = 1) -> Floats:
        return np.rint((weights_of(rows, options.weight_column) * scale) ** power * unit)

    def placed(rows: pa.RecordBatch, schema: Schema) -> tuple[Batch, Ints, int, Floats | None]:
        groups = np.zeros(rows.num_rows, np.int64)
        if timing:
            groups = timing[1].index(times_ms(rows[timing[0]], options.timezone))
        return (
            batch_of(rows, schema),
            groups,
            size,
            weights(rows) if options.weight_column else None,
        )

    coder = Coder(schema)
    counts, total, squares = np.zeros((size, *schema.counts_shape)), 0.0, 0.0
    sketches = np.zeros((*counts.shape[:2], len(schema.numeric), SKETCH_WIDTH))
    columns = [*schema.names, *filter(None, (timing and timing[0], options.weight_column))]
    for rows in table.batches(columns, "Counting"):
        counts += coder.count(*(own := placed(rows, schema)))
        sketches += coder.sketch(*own)
        total, squares = total + weights(rows).sum(), squares + weights(rows, 2).sum()
    if left_one_out != schema:
        fair = Coder(left_one_out)
        for rows in sampled.sample.to_batches(batch_rows(len(columns))):
            counts += fair.count(*placed(rows, left_one_out)) - coder.count(*placed(rows, schema))
    # Weighted sums of logs are not exact, and rounding takes the order of the rows out of them.
    worth = total / squares / unit if options.weight_column else 1
    return counts * worth, (sketches * worth).astype(np.float32).astype(np.float64)


def draw_reference(
    sample: Batch, codes: Codes, weights: Floats, times_ms: Ints | None, period_ms: Ints
) -> Reference:
    """Thin the sample by weight. No row is drawn twice, or it could be both learned and scored.

    The draw is on the codes, so columns that were left out have no part in it.
    """
    hashes = np.zeros(len(codes), np.uint64) if times_ms is None else times_ms.view(np.uint64)
    for column in codes.T:
        hashes = mix(hashes + column + 1)
    keys = RowSampler().draw(hashes + weights.view(np.uint64)) / weights
    # The heaviest rows are simply kept, or a few giants would thin the rest out to nothing.
    heaviest = np.quantile(weights, 0.99, weights=weights, method="inverted_cdf")
    sure = min(heaviest, np.sort(weights)[-MOST_GIANTS:][0])
    most = np.clip(REFERENCE_BYTES // codes.shape[1], *REFERENCE_ROWS)
    rows = np.argsort(keys)[: min(most, np.count_nonzero(keys * sure <= 1))]
    entities = entities_of(sample[rows], codes[rows])
    if times_ms is None:
        return Reference(codes[rows], None, entities)

    times_ms = times_ms[rows]
    stray = (times_ms < period_ms[0]) | (times_ms > period_ms[-1])
    times_ms[stray] = period_ms[hashes[rows][stray] % len(period_ms)]
    return Reference(codes[rows], times_ms, entities)
