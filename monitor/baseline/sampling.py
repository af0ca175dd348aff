"""Random draws that depend on what the rows hold, never on their order."""

import zlib

import numpy as np

from monitor.arrays import Floats, Keys
from monitor.features.keys import mix, ranks_in_runs


def text_hash(text: str) -> int:
    return zlib.crc32(text.encode(errors="replace"))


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
