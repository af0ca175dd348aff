"""The events of a file: a table's rows, or JSON Lines of the messages that a mapping describes."""

import logging
from collections import Counter
from collections.abc import Collection, Iterator
from functools import cache
from itertools import islice

import numpy as np

from monitor.arrays import Bools, Ints
from monitor.baseline.model import Baseline
from monitor.errors import InputError
from monitor.events.decoded import BAD_TIME
from monitor.events.decoder import Decoder
from monitor.events.mapping import EventMapping
from monitor.features.schema import Batch, Schema
from monitor.features.times import are_event_times
from monitor.features.values import category_of
from monitor.kafka.client import Messages
from monitor.offline.replay.replay import Events
from monitor.tables.columns import distinct_of, kind_of
from monitor.tables.files import find_files, format_of, open_text
from monitor.tables.rows import read_batches, times_ms
from monitor.tables.table import Table

log = logging.getLogger(__name__)

_BATCH_LINES = 5000


def table_rows(
    table: Table,
    schema: Schema,
    time_column: str | None,
    timezone: str,
    ignore: Collection[str],
    kept: Bools | None = None,
) -> Events:
    say_once = cache(_say_left_out)

    def rows() -> Iterator[tuple[Batch, Ints | None]]:
        timeless = done = 0
        for batch, times in read_batches(table, schema, time_column, timezone, ignore):
            if kept is not None:
                own = kept[done : (done := done + len(batch))]
                batch, times = batch[own], None if times is None else times[own]
            if times is not None and not (timed := are_event_times(times)).all():
                timeless += len(batch) - int(timed.sum())
                batch, times = batch[timed], times[timed]
            if len(batch):
                yield batch, times
        if timeless:
            say_once(timeless, BAD_TIME)

    return rows


def rows_where(table: Table, mapping: EventMapping) -> Bools | None:
    """Which rows pass the model's `where`. None for a table that lacks its columns."""
    if not mapping.where or not mapping.where.keys() <= set(table.schema.names):
        return None
    found = []
    for batch in table.batches(list(mapping.where)):
        passes = np.ones(batch.num_rows, bool)
        for name, wanted in mapping.where.items():
            names = {
                category_of(v, False) for v in (wanted if isinstance(wanted, tuple) else [wanted])
            }
            values, index = distinct_of(batch[name])
            known = (
                isinstance(v, str | int | float) and category_of(v, False) in names for v in values
            )
            passes &= np.fromiter(known, bool)[index]
        found.append(passes)
    if not any(map(np.any, found)):
        raise InputError(f"no row of {table.name} passes `where`: {mapping.where}")
    return np.concatenate(found)


def usual_time_column(table: Table, baseline: Baseline) -> str:
    """The one that the baseline was made with, or else the only column of times."""
    if baseline.history and baseline.history.column in table.schema.names:
        return baseline.history.column
    times: list[str] = [field.name for field in table.schema if kind_of(field.type) == "time"]
    if len(times) != 1:
        raise InputError(
            f"windows by time need each event's time, and {table.name} has {len(times) or 'no'} "
            "columns of times: name one with --time-column, or cut by rows with --window 1000"
        )
    return times[0]


def whole_time_column(table: Table, baseline: Baseline) -> str | None:
    """The baseline's, if every row has a time in it. It lets windows by rows be calibrated."""
    name = baseline.history and baseline.history.column
    if (
        not name
        or name not in table.schema.names
        or kind_of(table.schema.field(name).type) != "time"
    ):
        return None
    whole = all(are_event_times(times_ms(batch[name])).all() for batch in table.batches([name]))
    return name if whole else None


def holds_messages(source: str, mapping: EventMapping) -> bool:
    shaped = (
        mapping.features or mapping.fields or mapping.columns or mapping.tensors or mapping.where
    )
    return bool(shaped) and all(format_of(path) == "JSON" for path in find_files(source))


def message_rows(source: str, encoding: str, schema: Schema, mapping: EventMapping) -> Events:
    decoder, say_once = Decoder([(mapping, schema)]), cache(_say_left_out)

    def rows() -> Iterator[tuple[Batch, Ints | None]]:
        rejected: Counter[str] = Counter()
        found = False
        for lines in _lines(source, encoding):
            zeros = np.zeros(len(lines), np.int64)
            [own] = decoder.decode(Messages("", zeros, zeros, zeros, lines, [None] * len(lines)))
            rejected.update({reason: len(places) for reason, places in own.rejected.items()})
            if len(own.batch):
                found = True
                yield own.batch, own.times_ms
        for reason, events in rejected.items():
            say_once(events, reason)
        if not found:
            raise InputError(
                f"{source} has no event that fits the model's `events` mapping: "
                "give a file with one whole JSON message on each line"
            )

    return rows


def _lines(source: str, encoding: str) -> Iterator[list[bytes]]:
    for path in find_files(source):
        with open_text(path, encoding) as file:
            lines = map(str.encode, filter(str.strip, file))
            while batch := list(islice(lines, _BATCH_LINES)):
                yield batch


def _say_left_out(events: int, reason: str) -> None:
    log.warning("events left out as %s, as the daemon would: %s", reason, f"{events:,}")
