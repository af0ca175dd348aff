"""The Python API. Options have the commands' names, and results have the commands' JSON.

The work is imported when it is asked for, since loading a baseline needs no Arrow.
"""

from collections import Counter
from collections.abc import Collection, Mapping
from os import PathLike
from typing import TYPE_CHECKING, Any, Self, Unpack

import msgspec

from monitor.baseline import model
from monitor.drift.report import FeatureScore, WindowReport
from monitor.durations import format_instant
from monitor.export import notebook
from monitor.export.json import window_json
from monitor.tables.options import USUAL, ReadKeywords, ReadOptions, column_names

if TYPE_CHECKING:
    from monitor.tables.source import Source

File = str | PathLike[str]


class Report(WindowReport):
    """The verdict on one window. `report["age"]` is one feature's."""

    @classmethod
    def like(cls, other: WindowReport) -> Self:
        return cls(**vars(other))

    def __getitem__(self, name: str) -> FeatureScore:
        return {feature.name: feature for feature in self.features}[name]

    def to_dict(self) -> dict[str, Any]:
        """As `skewd replay --format json` prints it."""
        return _as_printed(window_json(self))

    def __repr__(self) -> str:
        end = "" if self.end_ms is None else f" to {format_instant(self.end_ms)}"
        flagged = [feature.name for feature in self.features if feature.skewed]
        more = f" and {len(flagged) - 3} more" if len(flagged) > 3 else ""
        names = f" ({', '.join(flagged[:3])}{more})" if flagged else ""
        return f"<Report of {self.events:,} events{end}: {notebook.verdict(self)}{names}>"

    def _repr_html_(self) -> str:
        return notebook.window_html(self)


class Reports(list[Report]):
    """A plain list, but for how it shows."""

    def __repr__(self) -> str:
        return f"<{self._totals()}>"

    def _repr_pretty_(self, printer: Any, cycle: bool) -> None:
        printer.text(repr(self))

    def _repr_html_(self) -> str:
        return notebook.windows_html(self._totals(), self)

    def _totals(self) -> str:
        verdicts = Counter(map(notebook.verdict, self)).most_common()
        return f"Reports of {len(self):,} windows: " + ", ".join(f"{n:,} {v}" for v, n in verdicts)


class Baseline(model.Baseline):
    """What the training data looked like. Make one with `fit` or `load`.

    >>> import pyarrow as pa
    >>> baseline = Baseline.fit(pa.table({"age": [20, 30, 40, 50] * 100}))
    >>> baseline.score(pa.table({"age": [20, 30, 40, None] * 100})).status
    'skewed'
    """

    @classmethod
    def fit(
        cls,
        data: "Source",
        *,
        include: Collection[str] = (),
        exclude: Collection[str] = (),
        categorical: Collection[str] = (),
        numeric: Collection[str] = (),
        embedding: Collection[str] = (),
        text: Collection[str] = (),
        list: Collection[str] = (),
        prediction: str | None = None,
        label: str | None = None,
        importance: File | Mapping[str, float] | None = None,
        decision_threshold: float = 0.5,
        segment_by: str | None = None,
        weight_column: str | None = None,
        time_column: str | None = None,
        timezone: str = "UTC",
        bins: int = 10,
        bins_file: File | None = None,
        read: ReadOptions = USUAL,
        **reading: Unpack[ReadKeywords],
    ) -> Self:
        """Learn from a pandas, Polars or Arrow table, or from a path, a folder or a glob.

        The options are those of `skewd baseline`.
        """
        given = locals() | {"read": read.updated(**reading)}
        from monitor.baseline.fit import fit
        from monitor.baseline.options import FitOptions

        return cls.like(fit(data, FitOptions.among(given)))

    def score(
        self,
        data: "Source",
        *,
        time_column: str | None = None,
        timezone: str | None = None,
        read: ReadOptions = USUAL,
        **reading: Unpack[ReadKeywords],
    ) -> Report:
        """Judge all of a table's rows as one window."""
        from monitor.tables.rows import open_for

        table = open_for(data, self.schema, read.updated(**reading))
        rows = max(table.rows, 1)
        return replay(table, self, window=rows, time_column=time_column, timezone=timezone)[0]

    def to_dict(self, window: Collection[str] = "5m,1h,24h") -> dict[str, Any]:
        """As `skewd inspect --format json` prints it."""
        from monitor.offline.inspect import inspect

        return _as_printed(inspect(self, column_names(window)))

    def _repr_html_(self) -> str:
        from monitor.offline.inspect import summary, summary_html

        return summary_html(summary(self))


def replay(
    events: "Source",
    baseline: model.Baseline | File | None = None,
    window: str | int | None = None,
    *,
    step: str | int | None = None,
    time_column: str | None = None,
    timezone: str | None = None,
    config: File | None = None,
    model: str | None = None,
    read: ReadOptions = USUAL,
    **reading: Unpack[ReadKeywords],
) -> Reports:
    """What the daemon would have said of past events: a report for each window, oldest first.

    `window` is a duration like "6h", a number of rows, or "month". The options are those of
    `skewd replay`.
    """
    from monitor.offline.replay.request import Request

    read = read.updated(**reading)
    window, step = (None if size is None else str(size) for size in (window, step))
    request = Request.of(baseline, window, step, time_column, timezone, config, model)
    return Reports(map(Report.like, request.replay(events, read)))


def _as_printed(value: dict[str, Any]) -> dict[str, Any]:
    return msgspec.json.decode(msgspec.json.encode(value), type=dict[str, Any])
