"""A baseline from what a topic holds, for a model whose training data is not at hand.

The topic is read once, into a temporary file of columns, which is then fitted like any table.
"""

import tempfile
import time
from collections import Counter
from collections.abc import Generator, Iterator, Sequence
from contextlib import closing
from dataclasses import dataclass, field, replace
from typing import IO

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from monitor.arrays import Bools
from monitor.baseline.fit import fit
from monitor.baseline.model import Baseline
from monitor.baseline.options import FitOptions
from monitor.durations import SECOND_MS, format_duration
from monitor.errors import InputError
from monitor.events.fields import TIME, FieldReader, Kind, Polls, find_fields
from monitor.events.mapping import EventMapping
from monitor.events.registry import RegistrySettings
from monitor.features.keys import mix
from monitor.kafka.client import Client, Messages
from monitor.kafka.spans import Spans, newest_spans, read_spans, size_of, spans_since
from monitor.tables.table import Table, progress_bar

# Of more than either, an even sample is kept.
MOST_MESSAGES = 2_000_000
MOST_BYTES = 4_000_000_000
# The fields are those of the newest messages. More are read where a filter lets none of them in.
_LOOKS = (2000, 100_000, 5_000_000)
_LOOK_BYTES = 16_000_000


class TooFewEvents(InputError):
    def __init__(self, message: str, events: int = 0) -> None:
        super().__init__(message)
        self.events = events


@dataclass(frozen=True)
class TopicSource:
    topic: str
    mapping: EventMapping = field(default_factory=EventMapping)
    registry: RegistrySettings | None = None
    last_ms: int | None = None  # None for all that it holds
    newest: int | None = None  # messages
    least_events: int = 1


def fit_topic(client: Client, source: TopicSource, options: FitOptions) -> Baseline:
    held = _spans(client, source)
    spans = newest_spans(held, source.newest) if source.newest else held
    kinds, message_bytes = _fields(client, source, spans, options)
    unread = {
        n: "a list; --embedding or --list watches it" for n, k in kinds.items() if k == "list"
    }
    for name in *options.embedding, *options.list:
        unread.pop(name, None)
    reader = FieldReader(
        source.mapping, source.registry, {n: kinds[n] for n in kinds if n not in unread}
    )
    share = min(1, min(MOST_MESSAGES, MOST_BYTES / message_bytes) / size_of(spans))
    try:
        with tempfile.TemporaryFile() as file:
            batches = reader.batches(_thinned(client, source.topic, spans, share))
            table, timed = _spooled(f"topic {source.topic}", reader.schema, batches, file)
            if table.rows < source.least_events:
                raise _too_few(source, table.rows, reader.rejected)
            time_column = options.time_column or (TIME if timed else "none")
            baseline = fit(table, replace(options, time_column=time_column))
    except OSError as error:
        raise InputError(f"cannot keep the events in {tempfile.gettempdir()}: {error}") from None

    notes = []
    if size_of(spans) < size_of(held):
        notes.append(f"These are the newest {size_of(spans):,} of {size_of(held):,} messages.")
    if share < 1:
        notes.append(f"These are an even sample of {size_of(spans):,} messages.")
    if reader.rejected:
        notes.append(f"Rejected, as the daemon would: {_reasons(reader.rejected)}.")
    left_out = {name: why for name, why in baseline.left_out.items() if name != TIME} | unread
    return replace(baseline, topic=source.topic, left_out=left_out, notes=(*notes, *baseline.notes))


def _spans(client: Client, source: TopicSource) -> Spans:
    topic, last_ms = source.topic, source.last_ms
    if not (held := client.extents([topic]).get(topic)):
        raise TooFewEvents(f"topic {topic} does not exist")
    since_ms = None if last_ms is None else int(time.time() * SECOND_MS) - last_ms
    if not (spans := spans_since(client, topic, held, since_ms)):
        raise _too_few(source, 0, Counter())
    return spans


def _fields(
    client: Client, source: TopicSource, spans: Spans, options: FitOptions
) -> tuple[dict[str, Kind], float]:
    """The kind of each field, and the bytes of a message."""
    sizes: list[int] = []

    def sample(count: int) -> Polls:
        """An even share of the newest `count` messages, of bounded size."""
        own, room = newest_spans(spans, count), _LOOK_BYTES
        share = 10 * _LOOKS[0] / count
        with closing(_thinned(client, source.topic, own, share)) as polls:
            for messages, wanted in polls:
                sizes[:] = [len(value or b"") for value in messages.values]
                taken = np.cumsum(np.array(sizes) * wanted)
                yield messages, wanted & (taken - sizes < room)
                if (room := room - int(taken[-1])) <= 0:
                    return

    lists = {*options.embedding, *options.list}
    for count in _LOOKS:
        kinds, rejected = find_fields(source.mapping, source.registry, sample(count), lists)
        if kinds or count >= size_of(spans):
            break
    if not kinds:
        raise _too_few(source, 0, rejected)
    # As a float, a long code would lose its last digits.
    codes = {*options.categorical, options.segment_by}
    return {n: "text" if n in codes else k for n, k in kinds.items()}, 1 + float(np.mean(sizes))


def _thinned(
    client: Client, topic: str, spans: Spans, share: float
) -> Generator[tuple[Messages, Bools], None, None]:
    """By a hash, since every nth message may be of one kind, such as the responses."""
    with progress_bar() as bar:
        task = bar.add_task(f"Reading topic {topic}", total=size_of(spans))
        for messages, wanted in read_spans(client, topic, spans):
            bar.advance(task, len(wanted))
            keys = mix((messages.offsets + (messages.partitions << 48)).astype(np.uint64))
            yield messages, wanted & (keys / 2.0**64 <= share)


def _spooled(
    name: str, schema: pa.Schema, batches: Iterator[pa.RecordBatch], file: IO[bytes]
) -> tuple[Table, bool]:
    """The table, and whether its rows have more than one time."""
    rows = 0
    times: set[int] = set()
    whole = {column.name for column in schema if column.type == pa.float64()}
    with pa.ipc.new_file(file, schema) as writer:
        for batch in batches:
            writer.write(batch)
            rows += batch.num_rows
            whole = {name for name in whole if _are_whole(batch[name])}
            if len(times) < 2:
                times |= {*pc.unique(batch[TIME].cast(pa.int64()))[:2].to_pylist()}
    # Fitting tells a counter, such as a sequence number, by its type.
    typed = pa.schema([own.with_type(pa.int64()) if own.name in whole else own for own in schema])

    def read(names: Sequence[str]) -> Iterator[pa.RecordBatch]:
        options = pa.ipc.IpcReadOptions(included_fields=sorted(map(schema.get_field_index, names)))
        stored, types = pa.ipc.open_file(file, options=options), pa.schema(map(typed.field, names))
        for i in range(stored.num_record_batches):
            yield stored.get_batch(i).select(names).cast(types)

    return Table(name, typed, rows, read), len(times) > 1


def _are_whole(column: pa.Array) -> bool:
    numbers = column.drop_null().to_numpy()
    return bool(((numbers == np.floor(numbers)) & (np.abs(numbers) < 2**53)).all())


def _too_few(source: TopicSource, events: int, rejected: Counter[str]) -> TooFewEvents:
    message = f"topic {source.topic} holds {f'{events:,}' if events else 'no'} events"
    if source.last_ms:
        message += f" from the last {format_duration(source.last_ms)}"
    if source.mapping.where or source.mapping.headers:
        message += " that pass the model's filters"
    if rejected:
        message += (
            f" (rejected: {_reasons(rejected)}; "
            "messages other than JSON objects need a config that describes them)"
        )
    return TooFewEvents(message, events)


def _reasons(rejected: Counter[str]) -> str:
    return ", ".join(f"{count:,} {reason}" for reason, count in rejected.most_common())
