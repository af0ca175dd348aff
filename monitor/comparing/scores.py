"""Each feature's PSI, with A as the baseline and all of B as one window."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from monitor.arrays import Floats, Ints
from monitor.baseline.model import Baseline
from monitor.comparing.options import CompareOptions
from monitor.judging.judge import Judge
from monitor.judging.limits import novel_cells
from monitor.judging.report import WindowReport
from monitor.judging.window import Rules, Window
from monitor.tables.table import Table


def fit_bins(a: Table, shared: Sequence[str], options: CompareOptions) -> Baseline:
    """Identifiers and times are left out, as from any baseline, unless the options name them."""
    return Baseline.fit(
        a,
        time_column="none",
        exclude={*a.schema.names} - {*shared},
        **{
            option: [name for name in getattr(options, option) if name in shared]
            for option in ("include", "numeric", "categorical")
        },
    )


def score(baseline: Baseline, a: Ints, b: Ints, rows: int, options: CompareOptions) -> WindowReport:
    expected = replace(baseline, counts=_expected(baseline, a, b))
    rules = Rules(threshold=options.threshold, min_events=options.min_rows)
    return Judge(expected, rules).window(Window("B", None, None, rows, b))


def _expected(baseline: Baseline, a: Ints, b: Ints) -> Floats:
    """Fresh rows bring a long tail's new values and a copy brings none: both are in order.

    The baseline expects fresh rows. Each feature is given the blend of the two that suits B.
    """
    unseen = novel_cells(baseline.schema)[:, 0]
    as_copy, as_fresh = a[0, unseen], baseline.counts[0, unseen]
    found = b[0, unseen] * a.sum() / b.sum()
    freshness = ((found - as_copy) / np.maximum(as_fresh - as_copy, 1)).clip(0, 1)
    by_cell = np.repeat(freshness, np.diff(baseline.schema.cell_starts))
    return np.asarray(a + by_cell * (baseline.counts - a))
