"""The options of `skewd replay`, settled against the config, the baseline and the file."""

from collections.abc import Iterator
from dataclasses import dataclass, field
from os import PathLike, fspath
from pathlib import Path
from typing import cast

from msgspec.structs import replace

from monitor.arrays import Ints
from monitor.baseline.model import Baseline
from monitor.config.load import load_models
from monitor.config.model import ModelConfig
from monitor.config.windows import MOST_PANES, WrittenWindow
from monitor.drift.report import WindowReport
from monitor.drift.rules import Rules
from monitor.durations import parse_duration_ms
from monitor.engine import CanaryEngine
from monitor.errors import InputError
from monitor.events.mapping import EventMapping
from monitor.offline.replay.cuts import by_month, by_plan, by_rows
from monitor.offline.replay.replay import Cutter, Events, replay, replay_canary
from monitor.offline.replay.rows import (
    holds_messages,
    message_rows,
    rows_where,
    table_rows,
    usual_time_column,
    whole_time_column,
)
from monitor.tables.options import USUAL, ReadOptions
from monitor.tables.rows import open_for
from monitor.tables.source import Source
from monitor.windows.plan import Plan


@dataclass(frozen=True)
class Request:
    baseline: Baseline
    window: str | Plan  # "6h", "1000" or "month"
    step: str | None = None
    time_column: str | None = None
    timezone: str | None = None
    rules: Rules = field(default_factory=Rules)
    mapping: EventMapping = field(default_factory=EventMapping)
    against: ModelConfig | None = None  # its events are in the same file

    @classmethod
    def of(
        cls,
        baseline: Baseline | str | PathLike[str] | None,
        window: str | None,
        step: str | None,
        time_column: str | None,
        timezone: str | None,
        config: str | PathLike[str] | None,
        model: str | None,
    ) -> "Request":
        """From the options of the command, or of `monitor.replay`."""
        if baseline is not None and not isinstance(baseline, Baseline):
            baseline = Baseline.load(baseline)
        if config:
            own = model_of(Path(config), model)
            return cls(
                baseline or Baseline.load(own.baseline),
                window or own.plan,
                step,
                time_column,
                timezone or (own.mapping.timezone if own.mapping.time else None),
                own.rules,
                own.mapping,
                model_of(Path(config), own.against) if own.against else None,
            )
        if not (baseline and window) or model:
            raise InputError("give --baseline FILE and --window SIZE, or -c CONFIG")
        return cls(baseline, window, step, time_column, timezone)

    def replay(self, events: Source, read: ReadOptions = USUAL) -> Iterator[WindowReport]:
        """Each window that holds events, by its end."""
        history = self.baseline.history
        timezone = self.timezone or (history.timezone if history else "UTC")
        mapping = replace(self.mapping, headers={}, timezone=timezone)  # this checks the zone
        cutter = self._cutter(timezone)
        rows = self._rows(events, read, mapping)
        if not (other := self.against):
            return replay(rows, cutter, self.baseline, self.rules, timezone)
        if self._by_rows or self.window == "month":
            raise InputError(
                f"it is judged against {other.name!r} by time: give a --window like 1h"
            )
        if mapping.where == other.mapping.where:
            raise InputError(
                f"the file must hold the events of {other.name!r} too, and nothing tells them "
                "apart: give each of the two models its own `where` under `events`"
            )
        others = self._rows(events, read, replace(other.mapping, headers={}, timezone=timezone))
        engine = CanaryEngine(self.baseline, self.rules, other.name, timezone)
        return replay_canary(rows, others, cutter, engine)

    @property
    def _by_rows(self) -> bool:
        return isinstance(self.window, str) and self.window.isdecimal()

    def _cutter(self, timezone: str) -> Cutter:
        window, step = self.window, self.step
        if isinstance(window, str) and self._by_rows:
            size, stride = _row_counts(window, step or window)
            sort = bool(self.time_column)
            return lambda rows, times_ms: by_rows(size, stride, rows, times_ms, sort)
        if step and (window == "month" or isinstance(window, Plan)):
            raise InputError("--step goes with a --window like 6h or 1000")
        if window == "month":
            return lambda _, times_ms: by_month(timezone, cast(Ints, times_ms))
        plan = window if isinstance(window, Plan) else _plan(window, step or window)
        return lambda _, times_ms: by_plan(plan, cast(Ints, times_ms))

    def _rows(self, events: Source, read: ReadOptions, mapping: EventMapping) -> Events:
        schema, column = self.baseline.schema, self.time_column
        if isinstance(events, str | PathLike) and holds_messages(fspath(events), mapping):
            time = column if self._by_rows else column or mapping.time
            if not (time or self._by_rows):
                raise InputError("a file has no record timestamps: give --time-column PATH")
            return message_rows(fspath(events), read.encoding, schema, replace(mapping, time=time))
        table = open_for(events, schema, read)
        if not column and self._by_rows:
            column = whole_time_column(table, self.baseline)
        elif not column:
            named = mapping.time in table.schema.names
            column = mapping.time if named else usual_time_column(table, self.baseline)
        if self.against:
            table.require(list(mapping.where), "`where` needs it to tell the two models apart")
        kept = rows_where(table, mapping)
        return table_rows(table, schema, column, mapping.timezone, self.rules.ignore, kept)


def model_of(config: Path, name: str | None) -> ModelConfig:
    models = load_models(config)
    chosen = [model for model in models if name in (None, model.name)]
    if len(chosen) != 1:
        names = ", ".join(model.name for model in models)
        raise InputError(f"choose one of the models of {config} with --model: {names}")
    return chosen[0]


def _plan(window: str, step: str) -> Plan:
    try:
        size_ms, step_ms = parse_duration_ms(window), parse_duration_ms(step)
        return Plan((WrittenWindow(size_ms, step_ms).window(),))
    except InputError as error:
        raise InputError(f"--window and --step: {error}. A window may be 1000 or month") from None


def _row_counts(window: str, step: str) -> tuple[int, int]:
    if not step.isdecimal():
        raise InputError(f"--window {window} counts rows, so --step must be a number of rows too")
    if len(window) > 12 or not 0 < int(step[:13]) <= int(window):
        raise InputError("a --window by rows takes 1 row or more, and a --step from 1 to as many")
    if int(window) > MOST_PANES * int(step):
        raise InputError(f"a window takes at most {MOST_PANES:,} steps: lengthen --step")
    return int(window), int(step)
