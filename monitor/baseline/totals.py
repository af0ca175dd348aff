"""The second pass: every training row counted, by slot of time."""

import math

import numpy as np
import pyarrow as pa

from monitor.arrays import Floats
from monitor.baseline.options import FitOptions
from monitor.baseline.slots import Slots
from monitor.baseline.survey import Survey, weights_of
from monitor.features.coder import Coder
from monitor.features.schema import Schema
from monitor.tables.rows import batch_of
from monitor.tables.table import Table, batch_rows
from monitor.tables.times import times_ms


def count_rows(
    table: Table,
    survey: Survey,
    schema: Schema,
    left_one_out: Schema,
    timing: tuple[str, Slots] | None,
    options: FitOptions,
) -> Floats:
    """Slots by segments by cells, and one slot more for the rows in none.

    Weights are scaled so that they add up to Kish's effective sample size.
    """
    size = 1 + (len(timing[1]) if timing else 0)
    # Sums of whole numbers are exact, and so the same in any row order.
    unit = 2.0 ** (52 - survey.rows.bit_length())
    scale = 2.0 ** -math.ceil(math.log2(survey.heaviest))

    def weights(rows: pa.RecordBatch, power: int = 1) -> Floats:
        return np.rint((weights_of(rows, options.weight_column) * scale) ** power * unit)

    def count(coder: Coder, rows: pa.RecordBatch) -> Floats:
        groups = np.zeros(rows.num_rows, np.int64)
        if timing:
            groups = timing[1].index(times_ms(rows[timing[0]], options.timezone))
        batch = batch_of(rows, coder.schema)
        counts = coder.count(batch, groups, size, weights(rows) if options.weight_column else None)
        return counts.astype(np.float64, copy=False)

    coder = Coder(schema)
    counts, total, squares = np.zeros((size, *schema.counts_shape)), 0.0, 0.0
    columns = [*schema.names, *filter(None, (timing and timing[0], options.weight_column))]
    for rows in table.batches(columns, "Counting"):
        counts += count(coder, rows)
        total, squares = total + weights(rows).sum(), squares + weights(rows, 2).sum()

    if left_one_out != schema:
        fair = Coder(left_one_out)
        for rows in survey.sample.to_batches(batch_rows(len(columns))):
            counts += count(fair, rows) - count(coder, rows)
    return counts * (total / squares / unit) if options.weight_column else counts
