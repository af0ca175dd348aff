"""Each feature's PSI, with A as the baseline and all of B as one window."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from monitor.arrays import Floats, Ints
from monitor.baseline.fit import fit
from monitor.baseline.model import Baseline
from monitor.baseline.options import FitOptions
from monitor.drift.checks import novel_cells
from monitor.drift.report import WindowReport
from monitor.drift.rules import Rules
from monitor.engine import Engine
from monitor.errors import InputError
from monitor.features.coder import Coder
from monitor.features.schema import Schema
from monitor.offline.compare.options import CompareOptions
from monitor.tables.rows import read_batches
from monitor.tables.table import Table
from monitor.windows.timeline import Window


def fit_bins(a: Table, shared: Sequence[str], options: CompareOptions) -> Baseline | None:
    """None if A has only identifiers and times, which are features only if the options say so."""
    named: dict[str, Any] = {
        option: [name for name in getattr(options, option) if name in shared]
        for option in ("include", "numeric", "categorical")
    }
    try:
        return fit(
            a, FitOptions(time_column="none", exclude={*a.schema.names} - {*shared}, **named)
        )
    except InputError:  # a damaged file is still reported, by the scan
        if any(named.values()):
            raise
        return None


def score(baseline: Baseline, a: Table, b: Table, options: CompareOptions) -> WindowReport:
    counts = _counts(b, baseline.schema)
    expected = replace(
        baseline, counts=_expected(baseline, a, counts.astype(np.float64) * a.rows / b.rows)
    )
    rules = Rules(threshold=options.threshold, min_events=options.min_rows)
    return Engine(expected, rules, reference="A").score(Window("B", None, None, b.rows, counts))


def _counts(table: Table, schema: Schema) -> Ints:
    coder = Coder(schema)
    counts = np.zeros(schema.counts_shape, np.int64)
    for batch, _ in read_batches(table, schema):
        counts += coder.count(batch, np.zeros(len(batch), np.int64), 1)[0]
    return counts


def _expected(baseline: Baseline, a: Table, found: Floats) -> Floats:
    """Fresh rows bring a long tail's new values and a copy brings none: both are in order.

    The baseline expects fresh rows. Each feature is given the blend of the two that suits B.
    """
    schema, fresh = baseline.schema, baseline.counts
    unseen = novel_cells(schema)[:, 0]
    expected = fresh.copy()
    tails = [i for i in range(len(schema.numeric), len(unseen)) if fresh[0, unseen[i]]]
    if tails:
        features = tuple(schema.categorical[i - len(schema.numeric)] for i in tails)
        cells = np.concatenate([np.arange(*schema.cell_starts[i : i + 2]) for i in tails])
        expected[:, cells] = _counts(a, Schema((), features))
    excess = (found - expected)[0, unseen] / np.maximum((fresh - expected)[0, unseen], 1)
    freshness = np.repeat(excess.clip(0, 1), np.diff(schema.cell_starts))
    return np.asarray(expected + freshness * (fresh - expected))
