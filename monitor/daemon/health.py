"""The rule that keeps skewd from being blind while it looks healthy.

A model shows scores of current events, or it is waiting for a good reason, or it is blind.
"""

import collections
from collections.abc import Collection
from dataclasses import dataclass, field, replace

from monitor.daemon.counter import FUTURE, FUTURE_MS, TIME_REASONS, TOO_OLD, Counter, EventCounter
from monitor.daemon.model import Scorer
from monitor.daemon.notices import Notices
from monitor.daemon.offsets import RETENTION, TOPIC_RECREATED
from monitor.durations import DAY_MS, HOUR_MS, MINUTE_MS, SECOND_MS, format_duration
from monitor.events.decoded import REASONS, TOMBSTONE
from monitor.export.status import Blindness, ModelStatus
from monitor.windows.clock import RECENT_MS
from monitor.windows.join import NOT_SAMPLED, RESULTS

STALE_MS = 30 * SECOND_MS  # scores are withheld once they are this far behind
LASTING_MS = MINUTE_MS  # for which events must be late or rejected, to make a model blind
LEAST_REJECTED = 10
FIRST_EVENT_MS = 7 * DAY_MS  # how long a model may wait for its first event beside a busy one
RATE_KNOWN_MS = HOUR_MS

_WHY = {
    TOO_OLD: "they are older than every window",
    FUTURE: f"they are stamped over {format_duration(FUTURE_MS)} ahead of this machine's clock",
    RETENTION: "the broker deleted messages before they were counted",
    TOPIC_RECREATED: "the topic was made anew",
}


@dataclass
class _Rejects:
    """Those since a model last counted an event."""

    first_at: int
    last_at: int = 0
    reasons: collections.Counter[str] = field(default_factory=collections.Counter)


class Totals:
    """What this process has counted. Only accepted records are in it, so nothing is in it twice."""

    def __init__(self) -> None:
        self.events: collections.Counter[str] = collections.Counter()  # by model
        self.rejected: collections.Counter[tuple[str, str]] = collections.Counter()  # and reason
        self.resets: collections.Counter[tuple[str, str]] = collections.Counter()  # topic, reason
        self.rejects: dict[str, _Rejects] = {}  # by fingerprint

    def add(self, counter: Counter, notices: Notices, now: int) -> None:
        model, topic = counter.model, counter.topic
        for partition, reason in counter.resets.items():
            self.resets[topic, reason] += 1
            notices.warn(
                (topic, partition, reason),
                f"partition {partition} of topic {topic!r} lost its place ({reason}): "
                f"{_WHY[reason]}. Going on from the nearest message",
            )
        name = model.config.name
        if not isinstance(counter, EventCounter):
            for reason in (+counter.rejected).keys() - {NOT_SAMPLED, TOMBSTONE}:
                text = (
                    f"model {name!r} rejects outcomes as {reason}: `skewd check --live` shows why"
                )
                notices.warn((name, "outcomes", reason), text)
            return
        self.events[name] += counter.events
        for reason, events in (+counter.rejected).items():
            self.rejected[name, reason] += events
            if reason in _WHY:
                text = f"model {name!r} rejects events as {reason}: {_WHY[reason]}"
                notices.warn((name, reason), text)
            if reason != TOMBSTONE:
                rejects = self.rejects.setdefault(model.fingerprint, _Rejects(now))
                rejects.reasons[reason] += events
                rejects.last_at = now
        if counter.events:
            self.rejects.pop(model.fingerprint, None)


def model_status(
    scorer: Scorer,
    trouble: Blindness | None,
    totals: Totals,
    others_busy: bool,
    started_at: int,
    now: int,
) -> ModelStatus:
    """`trouble` is its topic's or the daemon's."""
    config, state = scorer.model.config, scorer.state
    results = state.join.results if state.join else {}
    status = ModelStatus(
        name=config.name,
        topic=config.topic,
        labels=config.labels,
        checksum=scorer.model.baseline.checksum,
        calibrated=scorer.engine.judge.calibrated,
        windows=tuple(scorer.windows.values()),
        history=scorer.history,
        events_total=totals.events[config.name],
        rejected_total={r: totals.rejected[config.name, r] for r in (*REASONS, *TIME_REASONS)},
        last_event_ms=state.last_event_at or state.opened_at or started_at,
        expect_events_within_ms=config.expect_events_within_ms,
        distances=config.rules.distances,
        canary=scorer.canary,
        outcomes_total={r: results.get(r, 0) for r in (*RESULTS, *REASONS) if config.outcomes},
    )
    if blind := trouble or _behind(scorer, now) or _clock_stands(scorer, now):
        return stalled(status, blind)
    if blind := _rejected(scorer, totals):
        return replace(status, blind=blind)
    silence_ms = now - status.last_event_ms
    if not state.last_event_at and others_busy and silence_ms < FIRST_EVENT_MS:
        return replace(status, waiting="no event of this model has come yet")
    if (within_ms := config.expect_events_within_ms) and silence_ms > within_ms:
        text = (
            f"no event has come for over {format_duration(within_ms)}: check the producer and the "
            "filter under `events`, or lengthen `expect_events_within`"
        )
        # Windows by time drain in a silence. Those by count would keep their scores for ever.
        by_time = {window.name for window in config.plan.by_time}
        status = stalled(status, Blindness("no_events", text), but=by_time)
        if config.against:  # the other model's silence alerts by itself
            return replace(status, blind=None, waiting="no rollout is under way")
        return status
    if blind := _late(scorer, now) or _too_few(scorer):
        return replace(status, blind=blind)
    if not any(window.state == "scored" for window in status.windows):
        return replace(status, waiting="no window holds enough events yet")
    return status


def stalled(model: ModelStatus, blind: Blindness, but: Collection[str] = ()) -> ModelStatus:
    windows = tuple(
        window
        if window.name in but
        else replace(
            window,
            state="stalled",
            features=(),
            segments=(),
            classifier=None,
            prediction=None,
            quality=None,
        )
        for window in model.windows
    )
    return replace(model, windows=windows, blind=blind, waiting=None)


def _behind(scorer: Scorer, now: int) -> Blindness | None:
    topic = scorer.model.config.topic
    if partitions := scorer.state.behind(scorer.updated_at, STALE_MS):
        return Blindness(
            "behind",
            f"{_named(partitions)} of topic {topic!r} has not been read to its end for over "
            f"{format_duration(STALE_MS)}: if the lag does not fall, check skewd's CPU and the "
            "partition's leader",
        )
    if now - scorer.fresh_at > STALE_MS:
        return Blindness("behind", "skewd has yet to score it: if this lasts, check skewd's CPU")
    return None


def _clock_stands(scorer: Scorer, now: int) -> Blindness | None:
    # When the events' delay grows by up to RECENT_MS, the clock waits that long and all is well.
    if now - scorer.state.clock.moved_at <= RECENT_MS + STALE_MS:
        return None
    return Blindness(
        "clock",
        f"the times of the events in topic {scorer.model.config.topic!r} do not advance: check "
        "`events.time` and the producer's clock",
    )


def _rejected(scorer: Scorer, totals: Totals) -> Blindness | None:
    rejects = totals.rejects.get(scorer.model.fingerprint)
    if not rejects or rejects.reasons.total() < LEAST_REJECTED:
        return None
    if rejects.last_at - max(rejects.first_at, scorer.state.last_event_at) < LASTING_MS:
        return None
    [(reason, _)] = rejects.reasons.most_common(1)
    why = _WHY.get(reason, "`skewd check --live` shows why")
    topic = scorer.model.config.topic
    return Blindness("rejected", f"every event of topic {topic!r} is rejected as {reason}: {why}")


def _late(scorer: Scorer, now: int) -> Blindness | None:
    state = scorer.state
    late = [
        p
        for p, mark in sorted(state.marks.items())
        if mark.late_at and mark.late_at[1] - mark.late_at[0] >= LASTING_MS > now - mark.late_at[1]
    ]
    if not late:
        return None
    minutes = max(1, round((state.clock.time_ms - state.marks[late[0]].last_ms) / MINUTE_MS))
    return Blindness(
        "late",
        f"the events in {_named(late)} of topic {scorer.model.config.topic!r} are stamped "
        f"{format_duration(minutes * MINUTE_MS)} before the newest, and miss the shortest window: "
        "check the producer's clock and `events.time`",
    )


def _too_few(scorer: Scorer) -> Blindness | None:
    """At the rate so far, not even the longest window will ever be scored."""
    config, state = scorer.model.config, scorer.state
    if config.plan.most_events or any(window.features for window in scorer.windows.values()):
        return None
    longest = max(config.plan.by_time, key=lambda window: window.size_ms)
    watched_ms = min(state.last_event_at - state.first_event_at, longest.size_ms)
    if not state.first_event_at or watched_ms < min(RATE_KNOWN_MS, longest.size_ms):
        return None
    if not 0 < state.traffic.events * longest.size_ms / watched_ms < config.rules.min_events:
        return None
    enough = 3 * config.rules.min_events
    return Blindness(
        "too_few_events",
        f"its longest window, {longest.name}, gets fewer than the {config.rules.min_events} events "
        f"that a score needs: set `windows: [{{events: {enough}}}]`, or lower `min_events`",
    )


def _named(partitions: list[int]) -> str:
    more = f" (and {len(partitions) - 1} more)" if len(partitions) > 1 else ""
    return f"partition {partitions[0]}{more}"
