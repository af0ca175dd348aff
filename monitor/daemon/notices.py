"""Log lines about trouble, at a limited rate and without the content of any event."""

import logging
import time
from collections.abc import Hashable

from monitor.daemon.model import Model
from monitor.events.decoded import TOMBSTONE, Decoded
from monitor.kafka.client import Messages

log = logging.getLogger(__name__)

REPEAT_AFTER_S = 60


class Notices:
    def __init__(self) -> None:
        self._said_at: dict[Hashable, float] = {}

    def warn(self, about: Hashable, text: str) -> None:
        """Each subject gets one line a minute."""
        now = time.monotonic()
        self._said_at = {k: at for k, at in self._said_at.items() if now - at < REPEAT_AFTER_S}
        if about not in self._said_at:
            self._said_at[about] = now
            log.warning("%s", text)

    def look_at(self, model: Model, read: Messages, decoded: Decoded) -> None:
        name = model.config.name
        for reason, (first, *_) in decoded.rejected.items():
            if reason != TOMBSTONE:
                place = f"partition {read.partitions[first]}, offset {read.offsets[first]}"
                text = f"model {name!r} rejects messages as {reason}, such as at {place}"
                self.warn((name, reason), f"{text} of topic {read.topic!r}")
