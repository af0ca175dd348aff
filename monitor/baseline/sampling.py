"""Random draws that depend on what the rows hold, never on their order."""

import zlib

import numpy as np

from monitor.arrays import Floats, Ints, Keys


def text_hash(text: str) -> int:
    return zlib.crc32(text.encode(errors="replace"))


def mix(keys: Keys) -> Keys:
    """SplitMix64's finalizer."""
    keys = (keys ^ (keys >> 30)) * np.uint64(0xBF58476D1CE4E5B9)
    keys = (keys ^ (keys >> 27)) * np.uint64(0x94D049BB133111EB)
    return keys ^ (keys >> np.uint64(31))


class Lottery:
    """Draws a number between 0 and 1 for each row from its hash.

    Equal rows must get unequal numbers, or a sample would take all of them or none. So the nth
    copy of a row draws on its hash and n, which costs eight bytes for every row seen.
    """

    def __init__(self) -> None:
        self._seen: list[Keys] = []  # sorted runs, each over twice as long as the next

    def draw(self, hashes: Keys) -> Floats:
        order = np.argsort(hashes)
        run = hashes[order]
        copies: Ints = np.arange(len(run)) - run.searchsorted(run)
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
