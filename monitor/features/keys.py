"""Keys that look random and depend only on which row it is. The smallest are sampled."""

import numpy as np

from monitor.arrays import Ints, Keys


def keys_of(*parts: Ints | Keys) -> Keys:
    """One key per row, from columns that together say which row it is."""
    keys = np.zeros(len(parts[0]), np.uint64)
    for part in parts:
        keys = mix(keys + part.astype(np.uint64) + np.uint64(0x9E3779B97F4A7C15))
    return keys


def ranks_in_runs(values: Ints | Keys) -> Ints:
    """For sorted values, how many equal ones come before each."""
    return np.arange(len(values)) - np.searchsorted(values, values)


def mix(keys: Keys) -> Keys:
    """The finalizer of SplitMix64 (Steele, Lea and Flood, 2014)."""
    keys = (keys ^ (keys >> np.uint64(30))) * np.uint64(0xBF58476D1CE4E5B9)
    keys = (keys ^ (keys >> np.uint64(27))) * np.uint64(0x94D049BB133111EB)
    return keys ^ (keys >> np.uint64(31))
