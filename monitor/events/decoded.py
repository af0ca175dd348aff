"""What decoding gives one model."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from monitor.arrays import Ints
from monitor.features.schema import Batch

MALFORMED = "malformed"
TOMBSTONE = "tombstone"
TOO_LARGE = "too_large"
TOO_DEEP = "too_deep"
TOO_MANY_ROWS = "too_many_rows"
WRONG_SHAPE = "wrong_shape"
BAD_TIME = "bad_time"
UNKNOWN_SCHEMA = "unknown_schema"
REASONS = (
    MALFORMED,
    TOMBSTONE,
    TOO_LARGE,
    TOO_DEEP,
    TOO_MANY_ROWS,
    WRONG_SHAPE,
    BAD_TIME,
    UNKNOWN_SCHEMA,
)

Faults = list[tuple[int, str]]  # the place of a message, and a reason to reject it or a row of it
MAX_BYTES = 8 * 1024 * 1024
MAX_CONTAINERS = 50_000  # objects and lists in JSON, where two bytes can stand for a whole row
MAX_DEPTH = 500
MAX_ROWS = 10_000


@dataclass(frozen=True, eq=False)
class Decoded:
    """A message that the model's filter passes over is neither here nor rejected."""

    batch: Batch
    messages: Ints  # the index of each row's message; never falling
    times_ms: Ints | None  # each row's own time, where the mapping names a field for it
    rejected: dict[str, list[int]]  # by reason, the index of each message or of a row's message


def join(parts: Sequence[Decoded], faults: Faults) -> Decoded:
    """One or more parts, each of different messages, and the rejects among those messages."""
    rejected = defaultdict(list)
    for message, reason in sorted(faults):
        rejected[reason].append(message)
    if len(parts) == 1:
        return Decoded(parts[0].batch, parts[0].messages, parts[0].times_ms, dict(rejected))
    messages = np.concatenate([part.messages for part in parts])
    ids = [part.batch.ids for part in parts if part.batch.ids is not None]
    batch = Batch(
        np.concatenate([part.batch.numbers for part in parts]),
        np.concatenate([part.batch.categories for part in parts]),
        np.concatenate(ids) if ids else None,
    )
    times = [part.times_ms for part in parts if part.times_ms is not None]
    order = np.argsort(messages, kind="stable") if (np.diff(messages) < 0).any() else slice(None)
    times_ms = np.concatenate(times)[order] if times else None
    return Decoded(batch[order], messages[order], times_ms, dict(rejected))
