"""Each model against the newest messages of its topic."""

import time
from collections.abc import Iterator, Sequence
from contextlib import closing
from dataclasses import dataclass, field

import numpy as np

from monitor.baseline.model import Baseline
from monitor.checking.sampling import messages_a_second, newest
from monitor.checking.traffic import Traffic
from monitor.config.model import Config, ModelConfig
from monitor.durations import HOUR_MS, MINUTE_MS, SECOND_MS, format_instant
from monitor.events.findings import findings
from monitor.events.survey import Survey, survey
from monitor.kafka.client import Messages
from monitor.kafka.connect import connect


@dataclass(frozen=True, eq=False)
class LiveCheck:
    seen: Survey | None  # None when there was nothing to read
    problems: list[str]
    notes: list[str] = field(default_factory=list)


def check_live(config: Config, baselines: Sequence[Baseline], count: int) -> Iterator[LiveCheck]:
    """One for each model, in order."""
    samples: dict[str, tuple[Messages, float | None]] = {}
    with closing(connect(config.kafka)) as client:
        extents = client.extents({model.topic for model in config.models})
        for model, baseline in zip(config.models, baselines, strict=True):
            topic = model.topic
            if topic not in extents:
                yield LiveCheck(None, [f"Topic {topic} does not exist: correct the name."])
                continue
            if topic not in samples:
                sample = newest(client, topic, extents[topic], count)
                rate = messages_a_second(client, extents[topic], sample) if sample.values else None
                samples[topic] = sample, rate
            yield _check(config, model, baseline, *samples[topic])


def _check(
    config: Config, model: ModelConfig, baseline: Baseline, sample: Messages, rate: float | None
) -> LiveCheck:
    if not sample.values:
        return LiveCheck(None, [f"Topic {model.topic} is empty: check again once it has events."])
    seen = survey(model.mapping, baseline.schema, config.schema_registry, sample)
    problems = findings(seen, model.mapping, baseline.schema, baseline.counts, model.rules.ignore)
    notes = [f"The newest message is from {format_instant(_shown(sample.timestamps_ms.max()))}."]
    if seen.rows and (times_ms := seen.decoded.times_ms) is not None:
        ahead_ms = float(np.median(times_ms - sample.timestamps_ms[seen.decoded.messages]))
        hours = f"{abs(ahead_ms) / HOUR_MS:,.1f} hours"
        if np.median(times_ms) > time.time() * SECOND_MS + 5 * MINUTE_MS:
            problems.append(
                f"`time` is {hours} ahead of the messages' own stamps, and events from the future "
                "are rejected: check the path, and `timezone`."
            )
        elif abs(ahead_ms) > 30 * MINUTE_MS:
            side = "ahead of" if ahead_ms > 0 else "behind"
            notes.append(f"`time` is {hours} {side} the messages' own stamps: check `timezone`.")
    if seen.rows and rate:
        traffic = Traffic(rate * seen.rows / seen.messages)
        notes += [traffic.summary(model), *traffic.advice(model)]
    elif seen.rows:
        notes.append("The topic is too new to tell its rate, and so which windows suit it.")
    return LiveCheck(seen, problems, notes)


def _shown(timestamp_ms: int) -> int:
    return min(max(int(timestamp_ms), 0), 10**14)
