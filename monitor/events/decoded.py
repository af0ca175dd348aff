"""What decoding gives one model."""

from dataclasses import dataclass

from monitor.arrays import Ints
from monitor.features.batch import Batch


@dataclass(frozen=True, eq=False)
class Decoded:
    """A message that the model's filter passes over is neither here nor rejected."""

    batch: Batch
    messages: Ints  # the index of each row's message; never falling
    times_ms: Ints | None  # each row's own time, where the mapping names a field for it
    rejected: dict[str, list[int]]  # by reason, the index of each message or of a row's message
