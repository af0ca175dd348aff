"""Epoch numbers of any usual unit, the same for files and live events."""

import numpy as np

from monitor.arrays import Bools, Floats, Ints

# Between 1973 and 5138, an epoch's size tells its unit: seconds, milli-, micro- or nanoseconds.
UNIT_LIMITS = np.array([1e11, 1e14, 1e17, 1e20])
_MICROSECONDS = np.array([1e6, 1e3, 1, 1e-3])


def epochs_to_ms(epochs: Floats) -> tuple[Ints, Bools]:
    """Milliseconds since 1970, and which of them could be read."""
    readable = (epochs >= 0) & (epochs < UNIT_LIMITS[-1])
    epochs = np.where(readable, epochs, 0)
    microseconds = epochs * _MICROSECONDS[np.searchsorted(UNIT_LIMITS, epochs, side="right")]
    return np.rint(microseconds).astype(np.int64) // 1000, readable
