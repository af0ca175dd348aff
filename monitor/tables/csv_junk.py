"""The rows of a CSV file that are no data."""

import logging
import re
from collections.abc import Sequence
from pathlib import Path

import pyarrow as pa
import pyarrow.compute as pc

from monitor.tables.csv_layout import Layout

log = logging.getLogger(__name__)

_TOTALS = re.compile(r"\s*(grand )?totals?:?\s*", re.IGNORECASE)


class Junk:
    """Says once what it skips, however often the file is read."""

    def __init__(self, path: Path, layout: Layout) -> None:
        self._path, self._layout = path, layout
        self._told: set[str] = set()

    def removed_from(self, rows: pa.RecordBatch, last: bool) -> pa.RecordBatch:
        if header := self._layout.header:
            rows = self._keep(_unlike(rows, header), rows, "repeats of the header")
        if rows.num_columns == 1:
            return rows
        filled = _unlike(rows, [""] * rows.num_columns)
        gaps = (trimmed(filled[name]).null_count for name in self._layout.names if name)
        # Where every column has gaps, a row of nothing but gaps is to be expected.
        if len(filled) < len(rows) and not all(gaps):
            rows = self._keep(filled, rows, "rows with no values")
        label = rows[0][-1].as_py() if last and len(rows) > 1 else None
        if _TOTALS.fullmatch(label or "") and pc.index(rows[0], label).as_py() == len(rows) - 1:
            rows = self._keep(rows[:-1], rows, "the last row, of totals")
        return rows

    def _keep(self, kept: pa.RecordBatch, rows: pa.RecordBatch, skipped: str) -> pa.RecordBatch:
        if len(kept) < len(rows) and skipped not in self._told:
            self._told.add(skipped)
            log.warning("%s: skipped %s", self._path, skipped)
        return kept


def _unlike(rows: pa.RecordBatch, cells: Sequence[str]) -> pa.RecordBatch:
    alike = pa.repeat(True, rows.num_rows)
    for column, cell in zip(rows.columns, cells, strict=False):
        same = pc.equal(pc.utf8_trim(column, " \t\ufeff"), cell).fill_null(False)
        if not (alike := pc.and_(alike, same)).true_count:
            return rows
    return rows.filter(pc.invert(alike))


def trimmed(text: pa.Array) -> pa.Array:
    text = pc.ascii_trim_whitespace(text)
    empty = pc.equal(pc.binary_length(text), 0)
    return pc.if_else(empty, None, text) if empty.true_count else text
