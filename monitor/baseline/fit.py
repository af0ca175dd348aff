"""Training data to a baseline, in two passes: one to choose the bins, and one to count."""

from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path

import numpy as np

from monitor.arrays import Floats, Ints
from monitor.baseline.categories import Tallied, fit_categorical, tally_categories
from monitor.baseline.model import Baseline, History
from monitor.baseline.numbers import fit_numeric
from monitor.baseline.options import FitOptions
from monitor.baseline.packed import pack
from monitor.baseline.reference import draw_reference
from monitor.baseline.scorecard import Edges, Groups, read_scorecard
from monitor.baseline.selection import Selection, Wishes
from monitor.baseline.slots import Slots, period_of, plan_slots
from monitor.baseline.survey import Survey, survey
from monitor.baseline.totals import count_rows
from monitor.durations import format_instant
from monitor.errors import InputError
from monitor.features.coder import Coder
from monitor.features.schema import Schema, Segments
from monitor.tables.columns import numbers_of
from monitor.tables.rows import batch_of
from monitor.tables.source import Source, open_table
from monitor.tables.times import times_ms

MOST_SEGMENTS = 20
SEGMENT_SHARE = 0.01
SEGMENT_ROWS = 100


def fit(data: Source, options: FitOptions) -> Baseline:
    scorecard = read_scorecard(Path(options.bins_file)) if options.bins_file else {}
    wishes = Wishes(options, scorecard)
    read = replace(options.read, numeric=wishes.numeric, categorical=wishes.categorical)
    table = open_table(data, read)
    surveyed = survey(table, wishes.columns_to_read(table), options.weight_column)
    chosen = wishes.select(table, surveyed)
    schema, left_one_out = _fit_features(surveyed, chosen, scorecard, options)

    sample_ms, period_ms = _times(surveyed, chosen, options)
    timing = None
    if chosen.time_column and sample_ms is not None:
        cells = int(np.prod(schema.counts_shape))
        timing = chosen.time_column, (slots := plan_slots(period_ms, surveyed.rows, cells))
        sample_ms, period_ms = sample_ms + slots.shift_ms, period_ms + slots.shift_ms
        if period_ms[0] < slots.starts_ms[0]:
            chosen.notes.append(
                f"Rows before {format_instant(int(slots.starts_ms[0]))[:10]} are counted, but not "
                "by time, to keep the baseline small."
            )
    counts = count_rows(table, surveyed, schema, left_one_out, timing, options)
    codes = Coder(left_one_out).codes(batch_of(surveyed.sample, left_one_out))
    return Baseline(
        schema,
        surveyed.rows,
        counts.sum(axis=0),
        draw_reference(codes, surveyed.weights, sample_ms, period_ms),
        _history(*timing, counts[:-1], options) if timing else None,
        chosen.left_out,
        tuple(chosen.notes),
    )


def _fit_features(
    surveyed: Survey,
    chosen: Selection,
    scorecard: Mapping[str, Edges | Groups],
    options: FitOptions,
) -> tuple[Schema, Schema]:
    """The schema, and the same as a sampled row would find it had that row been left out."""
    sample, weights = surveyed.sample, surveyed.weights
    edges = {name: bins for name, bins in scorecard.items() if isinstance(bins, Edges)}
    groups = {name: bins for name, bins in scorecard.items() if not isinstance(bins, Edges)}
    numeric = []
    for name in chosen.numeric:
        numbers, extent = numbers_of(sample[name]), surveyed.extents[name]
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
        tallied = tally_categories(sample[name], weights)
        common = _segments(name, tallied, chosen.notes) if name == options.segment_by else []
        pairs.append(fit_categorical(name, tallied, groups.get(name), common))
        if common:
            codes = tuple(pairs[-1][0].codes[category] for category in common)
            segments = Segments(name, tuple(map(tallied.label, common)), codes)
    schema = Schema(tuple(numeric), tuple(pair[0] for pair in pairs), segments, options.prediction)
    return schema, replace(schema, categorical=tuple(pair[1] for pair in pairs))


def _segments(name: str, tallied: Tallied, notes: list[str]) -> list[str]:
    common = [
        category
        for category in tallied.commonest()
        if tallied.shares[category] >= SEGMENT_SHARE and tallied.rows[category] >= SEGMENT_ROWS
    ]
    if not common:
        raise InputError(
            f"no value of {name!r} has {SEGMENT_SHARE:.0%} of the rows and at least "
            f"{SEGMENT_ROWS} of them: give --segment-by a column with a few common values"
        )
    common = common[:MOST_SEGMENTS]
    if rest := len(tallied.rows) - len(common):
        notes.append(
            f"{rest:,} rarer values of {name!r} are scored only with all the traffic. A segment "
            f"needs {SEGMENT_SHARE:.0%} of the rows and {SEGMENT_ROWS} of them, "
            f"and there are at most {MOST_SEGMENTS}."
        )
    return common


def _times(surveyed: Survey, chosen: Selection, options: FitOptions) -> tuple[Ints | None, Ints]:
    """Each sampled row's time if the column is of any use, and the times that are no strays."""
    name = chosen.time_column
    if not name:
        return None, np.empty(0, np.int64)
    sample_ms = times_ms(surveyed.sample[name], options.timezone)
    period_ms = period_of(sample_ms)
    if not len(period_ms) or period_ms[0] == period_ms[-1]:
        problem = f"{name!r} holds {'only one time' if len(period_ms) else 'no readable times'}"
        if options.time_column:
            raise InputError(f"{problem}: give --time-column the time of each event, or `none`")
        chosen.left_out[name] = "a timestamp"
        chosen.notes.append(f"{problem}, so it is not the time column.")
        return None, period_ms
    if strays := len(sample_ms) - len(period_ms):
        chosen.notes.append(
            f"{100 * strays / len(sample_ms):.3g}% of {name!r} is missing or years from the rest: "
            "those rows are counted, but not by time."
        )
    return sample_ms, period_ms


def _history(column: str, slots: Slots, counts: Floats, options: FitOptions) -> History:
    narrow = np.float32 if options.weight_column else np.min_scalar_type(int(counts.max()))
    packed = pack(counts.astype(narrow))
    return History(column, options.timezone, slots.slot_ms, slots.starts_ms, packed)
