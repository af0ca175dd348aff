"""Whether B holds what A had earlier for the same user or item, as a stale feature store does."""

from collections.abc import Iterator, Mapping, Sequence

import numpy as np
import pyarrow as pa

from monitor.arrays import Ints
from monitor.offline.compare.causes import Evidence, seconds_of
from monitor.offline.compare.hashes import value_bits
from monitor.tables.columns import kind_of, plain
from monitor.tables.table import Table

MOST_OWNERS = 3  # columns that are tried as naming whose value it is
_HISTORY_ROWS = 200_000
_TRIED = 60  # mismatches
_LEAST_FOUND = 0.6  # of them. The others may be stale from before A begins


def owners_among(usual: pa.RecordBatch, names: Sequence[str]) -> list[str]:
    """Columns that may name a user or an item: those with the most values."""
    ids = [
        n for n in names if pa.types.is_integer(usual[n].type) or kind_of(usual[n].type) == "text"
    ]
    counts = {name: len(usual[name].unique()) for name in ids}
    return sorted((n for n in ids if counts[n] > 2), key=lambda n: -counts[n])[:MOST_OWNERS]


def stale_causes(
    table: Table, unexplained: Sequence[Evidence], owners: Sequence[str], clock: str
) -> Mapping[str, str]:
    """By column. It takes one more pass over a few of A's columns."""
    causes: dict[str, str] = {}
    for owner in owners:
        open_ = [own for own in unexplained if own.name not in (*causes, owner, clock)]
        if not open_:
            break
        wanted = np.concatenate([value_bits(own.rows[owner][:_TRIED]) for own in open_])
        kept, rows = [], 0
        for batch in table.read([owner, clock, *(own.name for own in open_)]):
            kept.append(batch.filter(np.isin(value_bits(batch[owner]), wanted)))
            if (rows := rows + len(kept[-1])) > _HISTORY_ROWS:
                break
        history = pa.concat_batches(kept)
        for own in open_:
            before, after = np.mean(list(_sightings(own, history, owner, clock)), axis=0)
            # A value that merely comes back now and then is seen as often later as earlier.
            if len(own.b) >= 10 and before >= _LEAST_FOUND and after <= before / 2:
                causes[own.name] = f"B holds A's earlier value for the same `{owner}`"
    return causes


def _sightings(
    evidence: Evidence, history: pa.RecordBatch, owner: str, clock: str
) -> Iterator[tuple[bool, bool]]:
    """For some mismatches, whether the owner has B's value in A before that time, and after."""
    rows = evidence.rows[:_TRIED]
    owners, times = value_bits(history[owner]), seconds_of(plain(history[clock]))
    values = plain(history[evidence.name])
    for row, (own, time) in enumerate(
        zip(value_bits(rows[owner]), seconds_of(rows[clock]), strict=True)
    ):
        places: Ints = np.flatnonzero(owners == own)
        served = evidence.b.take(np.full(len(places), row))
        seen = times[places[~evidence.tolerance.exceeded(values.take(places), served)]]
        yield bool((seen < time).any()), bool((seen > time).any())
