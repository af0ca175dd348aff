"""Each model against the newest messages of its topic."""

import time
from collections.abc import Iterator, Sequence
from contextlib import closing
from dataclasses import dataclass, field
from functools import cache

import numpy as np

from monitor.arrays import Ints
from monitor.baseline.model import Baseline
from monitor.config.model import Config, ModelConfig
from monitor.durations import (
    DAY_MS,
    HOUR_MS,
    MINUTE_MS,
    SECOND_MS,
    format_duration,
    format_instant,
    parse_duration_ms,
)
from monitor.events.findings import findings, outcome_findings
from monitor.events.survey import Survey, gathered, survey
from monitor.kafka.client import Client, Messages, TopicOffsets
from monitor.kafka.connect import connect
from monitor.kafka.spans import newest_spans, read_spans, spans_since

_NO_TOPIC = "Topic {} does not exist: correct the name."
_MAX_BYTES = 32_000_000
_LEAST_FOR_A_RATE = 10
_SPANS_MS = (7 * DAY_MS, DAY_MS, HOUR_MS, 5 * MINUTE_MS)
_SIZES = {"5m": "30s", "1h": "5m", "6h": "15m", "24h": "1h", "7d": "6h"}  # with their steps
_QUIET_HOURS = 3  # a window should hold enough when traffic is this many times under its mean
_LONGEST_GAP = 20  # in mean gaps between events: longer ones do not come by chance


@dataclass(frozen=True, eq=False)
class LiveCheck:
    seen: Survey | None  # None when there was nothing to read
    problems: list[str]
    notes: list[str] = field(default_factory=list)
    waiting: bool = False  # for its first event, so its mapping could not be tried


def check_live(config: Config, baselines: Sequence[Baseline], count: int) -> Iterator[LiveCheck]:
    """One for each model, in order."""
    with closing(connect(config.kafka)) as client:
        topics = {own.topic for model in config.models for own in (model, model.outcomes) if own}
        extents = client.extents(topics)

        @cache
        def read(topic: str) -> tuple[Messages, float | None]:
            sample = newest(client, topic, extents[topic], count)
            return sample, messages_a_second(
                client, extents[topic], sample
            ) if sample.values else None

        for model, baseline in zip(config.models, baselines, strict=True):
            checked = LiveCheck(None, [_NO_TOPIC.format(model.topic)])
            if model.topic in extents:
                checked = _check(config, model, baseline, *read(model.topic))
            if (outcomes := model.outcomes) and outcomes.topic not in extents:
                checked.problems.append(_NO_TOPIC.format(outcomes.topic))
            elif outcomes:
                sample, schema = read(outcomes.topic)[0], baseline.schema
                seen = survey(*outcomes.wanted(schema), config.schema_registry, sample)
                checked.notes.append(
                    f"The newest {seen.messages:,} messages of {outcomes.topic} hold "
                    f"{seen.rows:,} outcomes."
                )
                checked.problems.extend(outcome_findings(seen, schema))
            yield checked


def _check(
    config: Config, model: ModelConfig, baseline: Baseline, sample: Messages, rate: float | None
) -> LiveCheck:
    if not sample.values:
        return LiveCheck(None, [], [f"Topic {model.topic} is empty."], waiting=True)
    seen = survey(model.mapping, baseline.schema, config.schema_registry, sample)
    problems = findings(seen, model.mapping, baseline.schema, baseline.counts, model.rules.ignore)
    if seen.awaited:  # a model may be added before its version has traffic
        return LiveCheck(None, [], problems, waiting=True)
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


def newest(client: Client, topic: str, extent: TopicOffsets, count: int) -> Messages:
    """About `count` messages, from the end of every partition that has any."""
    spans = newest_spans(spans_since(client, topic, extent, None), count)
    reads: list[tuple[Messages, Ints]] = []
    size = 0
    for read, inside in read_spans(client, topic, spans):
        reads.append((read, np.flatnonzero(inside)))
        if (size := size + sum(map(len, filter(None, read.values)))) > _MAX_BYTES:
            break
    return gathered(topic, reads)


def messages_a_second(client: Client, extent: TopicOffsets, sample: Messages) -> float | None:
    """Over the longest of a few spans that the topic has lived through, up to its last message."""
    first_ms, last_ms = int(sample.timestamps_ms.min()), int(sample.timestamps_ms.max())

    def count(span_ms: int) -> tuple[int, bool]:
        """The messages in that last span, and whether the topic still has any from before."""
        starts = client.offsets_at(sample.topic, max(last_ms - span_ms, 0))
        older = any(starts.get(p, 0) > begin for p, begin in enumerate(extent.begins))
        return sum(max(extent.ends[p] - start, 0) for p, start in starts.items()), older

    for span_ms in _SPANS_MS:
        messages, older = count(span_ms)
        if older and messages >= _LEAST_FOR_A_RATE:
            return messages * SECOND_MS / span_ms
    span_ms = last_ms - first_ms
    return (count(span_ms)[0] - 1) * SECOND_MS / span_ms if span_ms >= SECOND_MS else None


@dataclass(frozen=True)
class Traffic:
    events_a_second: float

    def events_in(self, ms: int) -> float:
        return self.events_a_second * ms / SECOND_MS

    def summary(self, model: ModelConfig) -> str:
        rate = next(
            (f"{_rounded(count)} {unit}" for unit, count in self._rates() if count >= 1),
            "less than 1 a day",
        )
        held = [f"{w.name} holds {_rounded(self.events_in(w.size_ms))}" for w in model.plan.by_time]
        return f"Events come at about {rate}{': ' if held else ''}{', '.join(held)}."

    def advice(self, model: ModelConfig) -> list[str]:
        least = _QUIET_HOURS * model.rules.min_events
        lines = []
        if thin := [w.name for w in model.plan.by_time if self.events_in(w.size_ms) < least]:
            lines.append(
                f"Windows of {', '.join(thin)} will often hold under {model.rules.min_events} "
                f"events and go unscored. Try `windows: [{', '.join(self._windows(least))}]`."
            )
        else:
            lines.append("The windows suit this traffic.")
        within_ms = model.expect_events_within_ms
        if within_ms and self.events_in(within_ms) < _LONGEST_GAP:
            longer = (s for s in _SIZES if self.events_in(parse_duration_ms(s)) >= _LONGEST_GAP)
            lines.append(
                f"An ordinary {format_duration(within_ms)} may pass with no event. "
                f"Try `expect_events_within: {next(longer, 'never')}`."
            )
        return lines

    def _rates(self) -> list[tuple[str, float]]:
        units = {"a second": "1s", "a minute": "1m", "an hour": "1h", "a day": "1d"}
        return [(unit, self.events_in(parse_duration_ms(span))) for unit, span in units.items()]

    def _windows(self, least: int) -> list[str]:
        sizes = [size for size in _SIZES if self.events_in(parse_duration_ms(size)) >= least]
        if self.events_in(DAY_MS) >= least:
            sizes = list(dict.fromkeys([*sizes[:2], "24h"]))
        windows = [f"{{size: {size}, step: {_SIZES[size]}}}" for size in sizes]
        return windows if "24h" in sizes else [*windows, f"{{events: {least}}}"]


def _rounded(count: float) -> str:
    return f"{float(f'{count:.2g}'):,.0f}"
