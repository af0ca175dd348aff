"""The demo's model, which says at departure whether a flight will land late, and its messages."""

from collections.abc import Iterator

import msgspec
import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from scipy.special import expit

from monitor.api import Baseline
from monitor.kafka.client import Client, Outgoing

ID, PREDICTION, LABEL = "flight", "late_risk", "late"
LATE_MINUTES = 15


def outcomes_topic(topic: str) -> str:
    return f"{topic}-outcomes"


def scored(flights: pa.Table) -> pa.Table:
    """With the prediction, and the label in place of `arr_delay`. Cancelled flights have neither.

    It is a rule of thumb: a delay carries over, and longer flights make up a little of it.
    """
    delay, distance = (flights[name].to_numpy() for name in ("dep_delay", "distance"))
    risk = pa.array(expit((delay - 18 - distance / 200) / 9).round(4), from_pandas=True)
    late = pc.greater(flights["arr_delay"], LATE_MINUTES)
    return (
        flights.drop_columns("arr_delay").append_column(PREDICTION, risk).append_column(LABEL, late)
    )


def baseline_of(
    flights: pa.Table, timezone: str = "UTC", segment_by: str | None = None
) -> Baseline:
    rows = scored(flights)
    return Baseline.fit(
        rows, prediction=PREDICTION, label=LABEL, timezone=timezone, segment_by=segment_by
    )


def send(client: Client, topic: str, flights: pa.Table, first_id: int) -> None:
    """Each flight as an event, and the outcome of each that landed."""
    rows = scored(flights).append_column(ID, [first_id + np.arange(len(flights))])
    outcomes = rows.select([name for name in (ID, "timestamp", LABEL) if name in rows.schema.names])
    client.send(topic, list(_messages(rows.drop_columns(LABEL))))
    client.send(outcomes_topic(topic), list(_messages(outcomes.drop_null())))


def _messages(rows: pa.Table) -> Iterator[Outgoing]:
    return (Outgoing(msgspec.json.encode(row)) for row in rows.to_pylist())
