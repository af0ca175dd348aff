"""Distributions, judged by the engine with A as the baseline and all of B as one window."""

from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from typing import Any, get_args

import numpy as np
import pyarrow as pa

from monitor.arrays import Floats
from monitor.baseline.fit import fit
from monitor.baseline.model import Baseline
from monitor.baseline.options import FitOptions
from monitor.drift.checks import novel_cells
from monitor.drift.report import WindowReport
from monitor.drift.rules import Rules
from monitor.engine import Engine, with_classifier
from monitor.errors import InputError
from monitor.features.derived.model import Kind
from monitor.features.keys import keys_of
from monitor.features.schema import Schema
from monitor.offline.compare.report import HeldOut
from monitor.offline.compare.sides import Change, CompareOptions, changed
from monitor.offline.compare.tolerance import FULL_DIGITS, Precision
from monitor.tables.columns import numbers_of
from monitor.tables.derived import kinds_in, with_parts
from monitor.tables.rows import read_batches
from monitor.tables.source import open_table
from monitor.tables.table import Table
from monitor.windows.tally import Counts, Rows, Tallier
from monitor.windows.timeline import Window


def scores_of(
    a: Table, b: Table, samples: Sequence[pa.Table], options: CompareOptions
) -> tuple[Baseline, WindowReport] | None:
    """None if A has only identifiers and times, which are features only if the options say so."""
    shared = samples[0].column_names
    rounding = {name: own for name in shared if (own := _rounding(*(s[name] for s in samples)))}
    a, b = changed(a, rounding), changed(b, rounding)
    if not (baseline := _fit(a, shared, options)):
        return None
    of_a, of_b = (changed(open_table(sample), rounding) for sample in samples)
    # The trees let go of the interpreter, so B is counted while they grow.
    with ThreadPoolExecutor(1) as background:
        trees = background.submit(_trees, of_a, of_b, baseline.schema, options.auc_threshold)
        counts = _count(b, baseline.schema)
        expected = _expected(baseline, a, counts.cells.astype(np.float64) * a.rows / b.rows)
        rules = Rules(threshold=options.threshold, min_events=options.min_rows)
        engine = Engine(replace(baseline, counts=expected), rules, reference="A")
        window = Window("B", None, None, b.rows, counts.cells.astype(np.int64), sums=counts.sums)
        return baseline, with_classifier(engine.score(window), trees.result())


def _rounding(a: pa.ChunkedArray, b: pa.ChunkedArray) -> Change | None:
    """To the coarser side's decimals, where too little is lost for any model to care."""
    if not (pa.types.is_floating(a.type) and pa.types.is_floating(b.type)):
        return None
    own = [Precision.of(numbers_of(side)) for side in (a, b)]
    decimals, digits = min(p.decimals for p in own), min(p.digits for p in own)
    values = np.unique(numbers_of(a))
    values = values[np.isfinite(values)]
    spread = np.subtract(*np.quantile(values, [0.75, 0.25])) if len(values) else 0
    if own[0] == own[1] or (digits < FULL_DIGITS and 10.0**-decimals > spread / 20):
        return None

    @np.errstate(all="ignore")
    def rounded(column: pa.Array) -> pa.Array:
        numbers = numbers_of(column)
        places = np.minimum(digits - 1 - np.floor(np.log10(abs(numbers))), decimals)
        scale = 10.0 ** np.minimum(places if digits >= FULL_DIGITS else decimals, 22)
        near = np.rint(numbers * scale) / scale if decimals < 16 or digits < 16 else numbers
        near = near.astype(np.float32) if own[0].single != own[1].single else near
        return pa.array(np.where(np.isfinite(near), near, numbers), from_pandas=True)

    return rounded


def _fit(a: Table, shared: Sequence[str], options: CompareOptions) -> Baseline | None:
    """Vectors, text and lists are scored unasked, if they can be."""
    named: dict[str, Any] = {
        option: [name for name in getattr(options, option) if name in shared]
        for option in ("include", "numeric", "categorical", *get_args(Kind))
    }
    spoken_for = {name for option in named if option != "include" for name in named[option]}
    kinds = kinds_in(a, [name for name in shared if name not in spoken_for])
    guessed = {k: [*named[k], *(n for n in kinds if kinds[n] == k)] for k in get_args(Kind)}
    others = {*a.schema.names} - {*shared}
    for given in [named | guessed] * bool(kinds) + [named]:
        try:
            return fit(a, FitOptions(time_column="none", exclude=others, **given))
        except InputError:  # a damaged file was already reported, by the scan
            if given is named and any(named.values()):
                raise
    return None


def _trees(a: Table, b: Table, schema: Schema, threshold: float) -> HeldOut | None:
    from monitor.offline.compare.trees import held_out  # scikit-learn takes a second to load

    parts = (with_parts(side, schema.derived).read(schema.names) for side in (a, b))
    of_a, of_b = map(pa.Table.from_batches, parts)
    return held_out(of_a, of_b, schema, threshold)


def _count(table: Table, schema: Schema) -> Counts:
    """As the daemon counts a pane."""
    tallier = Tallier(schema)
    for batch, _ in read_batches(table, schema):
        tallier.add(
            Rows(batch, np.zeros(len(batch), np.int64), keys_of(np.arange(len(batch))), None), {}
        )
    return tallier.tallies[0].counts


def _expected(baseline: Baseline, a: Table, found: Floats) -> Floats:
    """Fresh rows bring a long tail's new values and a copy brings none: both are in order.

    The baseline expects fresh rows. Each feature is given the blend of the two that suits B.
    """
    schema, fresh = baseline.schema, baseline.counts
    unseen = novel_cells(schema)[:, 0]
    expected = fresh.copy()
    tails = [i for i in range(len(schema.numeric), len(unseen)) if fresh[0, unseen[i]]]
    tails = [i for i in tails if not schema.is_part[i]]  # those are fair to a copy already
    if tails:
        features = tuple(schema.categorical[i - len(schema.numeric)] for i in tails)
        cells = np.concatenate([np.arange(*schema.cell_starts[i : i + 2]) for i in tails])
        expected[:, cells] = _count(a, Schema((), features)).cells
    excess = (found - expected)[0, unseen] / np.maximum((fresh - expected)[0, unseen], 1)
    freshness = np.repeat(excess.clip(0, 1), np.diff(schema.cell_starts))
    return np.asarray(expected + freshness * (fresh - expected))
