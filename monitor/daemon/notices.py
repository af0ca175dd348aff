"""Log lines about trouble, at a limited rate and without the content of any event."""

import logging
import time
from collections.abc import Hashable
from dataclasses import dataclass, field

import numpy as np

from monitor.arrays import Ints
from monitor.daemon.model import Model
from monitor.errors import Unavailable
from monitor.events.decoded import TOMBSTONE, Decoded
from monitor.events.findings import findings
from monitor.events.registry import RegistrySettings
from monitor.events.survey import gathered, survey
from monitor.kafka.client import Messages

log = logging.getLogger(__name__)

REPEAT_AFTER_S = 60
SAMPLE = range(20, 100)  # the messages that a mapping is judged on
SAMPLE_WAIT_S = 10  # after which fewer will do
SAMPLE_BYTES = 1_000_000
PASSED_OVER = 10_000  # this many with none let in, and it is the filter that is judged


@dataclass
class _Sample:
    picks: list[tuple[Messages, Ints]] = field(default_factory=list)
    since: float = 0.0
    passed_over: int = 0

    def add(self, read: Messages, decoded: Decoded) -> bool:
        """Say whether it is now complete."""
        rejected = (own for reason, own in decoded.rejected.items() if reason != TOMBSTONE)
        own = np.unique(np.concatenate([decoded.messages, *rejected]))[: SAMPLE.stop]
        if not len(own):
            self.passed_over += len(read.values) - len(decoded.rejected.get(TOMBSTONE, ()))
            if self.picks or self.passed_over < PASSED_OVER:
                return False
            own = np.arange(len(read.values))[: SAMPLE.stop]
        sizes = np.cumsum([len(read.values[i] or b"") for i in own])
        own = own[: 1 + np.searchsorted(sizes, SAMPLE_BYTES)]
        self.since = self.since or time.monotonic()
        # A copy, so that the rest of the poll can be freed.
        self.picks.append((gathered(read.topic, [(read, own)]), np.arange(len(own))))
        return (
            sum(len(indexes) for _, indexes in self.picks) >= SAMPLE.start
            or sizes[-1] > SAMPLE_BYTES
            or time.monotonic() - self.since > SAMPLE_WAIT_S
        )


class Notices:
    def __init__(self, registry: RegistrySettings | None = None) -> None:
        self._registry = registry
        self._said_at: dict[Hashable, float] = {}
        self._samples: dict[str, _Sample | None] = {}  # by fingerprint; None once it is judged

    def warn(self, about: Hashable, text: str) -> None:
        """Each subject gets one line a minute."""
        now = time.monotonic()
        self._said_at = {k: at for k, at in self._said_at.items() if now - at < REPEAT_AFTER_S}
        if about not in self._said_at:
            self._said_at[about] = now
            log.warning("%s", text)

    def look_at(self, model: Model, read: Messages, decoded: Decoded, events: bool) -> None:
        """`events` tells the model's own events from its outcomes."""
        name = model.config.name
        for reason, (first, *_) in decoded.rejected.items():
            if reason != TOMBSTONE:
                place = f"partition {read.partitions[first]}, offset {read.offsets[first]}"
                text = f"model {name!r} rejects messages as {reason}, such as at {place}"
                self.warn((name, read.topic, reason), f"{text} of topic {read.topic!r}")
        if not events:
            return
        if model.fingerprint not in self._samples:
            self._samples[model.fingerprint] = _Sample()
        if (sample := self._samples[model.fingerprint]) and sample.add(read, decoded):
            self._samples[model.fingerprint] = None
            self._judge_mapping(model, gathered(read.topic, sample.picks))

    def _judge_mapping(self, model: Model, sample: Messages) -> None:
        config, baseline = model.config, model.baseline
        try:
            seen = survey(config.mapping, baseline.schema, self._registry, sample)
        except Unavailable:  # the messages are counted already, so this must not be retried
            return
        ignore = config.rules.ignore
        for line in findings(seen, config.mapping, baseline.schema, baseline.counts, ignore):
            log.warning("model %r: %s", config.name, line)
