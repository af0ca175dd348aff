"""The story for ever, in present time, for a daemon that runs elsewhere."""

import logging
import time
from collections.abc import Callable, Iterator
from functools import partial
from itertools import count, cycle
from pathlib import Path

import numpy as np
import pyarrow as pa

from monitor.demo.model import baseline_of, outcomes_topic, send
from monitor.demo.story import (
    BAD_JOIN,
    GATES,
    KILOMETRES,
    MENDED,
    ORDINARY,
    Act,
    shuffled,
)
from monitor.durations import DAY_MS, HOUR_MS
from monitor.errors import Unavailable
from monitor.kafka.client import Client

log = logging.getLogger(__name__)

EVENTS_PER_SECOND = 100
_PHASES = (ORDINARY, KILOMETRES, MENDED, ORDINARY, BAD_JOIN, ORDINARY, GATES, ORDINARY)
_RETRY_S = 2


def split_year(flights: pa.Table) -> tuple[pa.Table, pa.Table]:
    """Training and live halves, at random, since the present is no hour of 2013.

    Training's rows are spread over a week, so that it has windows to tell a break by.
    """
    flights, half = shuffled(flights.drop_columns("timestamp"), 0), len(flights) // 2
    times = np.datetime64("2013-01-07", "ms") + np.linspace(0, 7 * DAY_MS, half, dtype=np.int64)
    return flights[:half].append_column("timestamp", [times]), flights[half:]


def seconds(live: pa.Table, phase_s: int) -> Iterator[tuple[Act, pa.Table]]:
    """Each second's flights, without end."""
    starts = cycle(range(0, len(live) - EVENTS_PER_SECOND, EVENTS_PER_SECOND))
    for second, start in zip(count(), starts):
        act = _PHASES[second // phase_s % len(_PHASES)]
        yield act, act.serve(live.slice(start, EVENTS_PER_SECOND))


def produce(flights: pa.Table, client: Client, topic: str, baseline: Path, phase_s: int) -> None:
    """The baseline file appears once the topics exist."""
    training, live = split_year(flights)
    fitted = baseline_of(training, segment_by="origin")
    for name in topic, outcomes_topic(topic):
        _patiently(partial(client.create_topic, name, 3, {"retention.ms": str(48 * HOUR_MS)}))
    fitted.save(baseline)
    log.info("wrote %s; sending %d events a second to %s", baseline, EVENTS_PER_SECOND, topic)
    playing = None
    for act, rows in seconds(live, phase_s):
        due = time.monotonic() + 1
        if act is not playing:
            log.info("%s", (playing := act).caption)
        _patiently(partial(send, client, topic, rows, time.time_ns() // 1000))
        time.sleep(max(0, due - time.monotonic()))


def _patiently(attempt: Callable[[], None]) -> None:
    while True:
        try:
            return attempt()
        except Unavailable as failure:
            log.warning("waiting for the broker: %s", failure)
            time.sleep(_RETRY_S)
