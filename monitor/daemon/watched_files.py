"""Notices that the config or a baseline has changed on disk."""

import time
from collections.abc import Sequence
from pathlib import Path

_Stamp = tuple[int, int, int] | None


class WatchedFiles:
    """Each file is stamped before it is read, so that no change can slip in unseen."""

    def __init__(self, always: Sequence[Path]) -> None:
        self._always = always
        self._read: dict[Path, _Stamp] = dict.fromkeys(always)
        self._seen = self._read
        self._looked_at = time.monotonic()

    def note(self) -> None:
        self._read = _stamps(list(self._read))

    def watch_too(self, paths: Sequence[Path]) -> None:
        """These take the place of those given before."""
        self._read = _stamps(paths) | {path: self._read[path] for path in self._always}

    def changed(self) -> bool:
        """Only once the files have been still for a second: they may be half written."""
        if time.monotonic() - self._looked_at < 1:
            return False
        before, self._seen = self._seen, _stamps(list(self._read))
        self._looked_at = time.monotonic()
        return before == self._seen != self._read


def _stamps(paths: Sequence[Path]) -> dict[Path, _Stamp]:
    return {path: _stamp(path) for path in paths}


def _stamp(path: Path) -> _Stamp:
    try:
        stat = path.stat()
    except OSError:
        return None
    return stat.st_ino, stat.st_size, stat.st_ctime_ns
