"""Keys that look random and depend only on which row it is. The smallest are sampled."""

import zlib
from collections.abc import Sequence
from decimal import Decimal
from typing import Any
from uuid import UUID

import numpy as np
from numpy.typing import NDArray
from xxhash import xxh3_64_intdigest

from monitor.arrays import Floats, Ints, Keys
from monitor.features.schema import NO_ID


def keys_of(*parts: Ints | Keys) -> Keys:
    """One key per row, from columns that together say which row it is."""
    keys = np.zeros(len(parts[0]), np.uint64)
    for part in parts:
        keys = mix(keys + part.astype(np.uint64) + np.uint64(0x9E3779B97F4A7C15))
    return keys


def row_hashes(columns: NDArray[Any]) -> Keys:
    """Of rows by columns of whole numbers."""
    weights = keys_of(np.arange(columns.shape[1])) | np.uint64(1)
    return mix(columns.astype(np.uint64, copy=False) @ weights)


def ranks_in_runs(values: Ints | Keys) -> Ints:
    """For sorted values, how many equal ones come before each."""
    return np.arange(len(values)) - np.searchsorted(values, values)


def mix(keys: Keys) -> Keys:
    """The finalizer of SplitMix64 (Steele, Lea and Flood, 2014)."""
    keys = (keys ^ (keys >> np.uint64(30))) * np.uint64(0xBF58476D1CE4E5B9)
    keys = (keys ^ (keys >> np.uint64(27))) * np.uint64(0x94D049BB133111EB)
    return keys ^ (keys >> np.uint64(31))


def id_keys(ids: Sequence[Any]) -> Keys:
    """The same key in every format and process. `7`, `7.0` and `"7"` agree, and `""` is no id."""
    try:
        texts = list(map(str.encode, ids))
    except (TypeError, UnicodeError):
        texts = list(map(_id_bytes, ids))
    keys = np.fromiter(map(xxh3_64_intdigest, texts), np.uint64, len(texts))
    keys[keys == xxh3_64_intdigest(b"")] = NO_ID
    return keys


def _id_bytes(value: object) -> bytes:
    if isinstance(value, bytes):
        return value
    if isinstance(value, float | Decimal) and float(value).is_integer():
        value = int(value)
    is_id = isinstance(value, str | int | UUID) and not isinstance(value, bool)
    return str(value).encode(errors="replace") if is_id else b""


def text_hash(text: str) -> int:
    return zlib.crc32(text.encode(errors="replace"))


class RowSampler:
    """Draws a number between 0 and 1 for each row from its hash.

    Equal rows must get unequal numbers, or a sample would take all of them or none. So the nth
    copy of a row draws on its hash and n, which costs eight bytes for every row seen.
    """

    def __init__(self) -> None:
        self._seen: list[Keys] = []  # sorted runs, each over twice as long as the next

    def draw(self, hashes: Keys) -> Floats:
        order = np.argsort(hashes)
        run = hashes[order]
        copies = ranks_in_runs(run)
        for earlier in self._seen:
            first = earlier.searchsorted(run)
            again = earlier.take(first, mode="clip") == run
            copies[again] += earlier.searchsorted(run[again], "right") - first[again]
        numbers = np.empty(len(run))
        numbers[order] = ((mix(mix(run) + copies.astype(np.uint64) + 1) >> 11) + 1) / 2.0**53
        while self._seen and len(self._seen[-1]) <= 2 * len(run):
            run = np.concatenate([self._seen.pop(), run])
            run.sort()
        self._seen.append(run)
        return numbers
