"""A file through the daemon's tallies, timeline and engine."""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import replace

import numpy as np

from monitor.arrays import Ints, Keys
from monitor.baseline.model import Baseline
from monitor.drift.report import WindowReport
from monitor.drift.rules import Rules
from monitor.engine import MEMORY_EVERY, CanaryEngine, Engine
from monitor.errors import InputError
from monitor.features.keys import RowSampler, keys_of, row_hashes
from monitor.features.schema import Batch
from monitor.offline.replay.cuts import Cut
from monitor.windows.tally import Rows, Tallier, Tally
from monitor.windows.timeline import Timeline

Events = Callable[[], Iterable[tuple[Batch, Ints | None]]]  # the same each time that it is called
Cutter = Callable[[int, Ints | None], Cut]  # given how many rows there are, and their times


def replay(
    rows: Events, cutter: Cutter, baseline: Baseline, rules: Rules, timezone: str | None = None
) -> Iterator[WindowReport]:
    """The rows are read twice: to place them and choose the samples, and then to count them."""
    keys, times_ms = _survey(rows)
    cut = cutter(len(keys), times_ms)
    engine = Engine(baseline, rules, cut.times_of, timezone=timezone)
    timeline = Timeline(cut.plan)
    return _reports(engine, cut, [(timeline, _tallies(rows, keys, cut, baseline))])


def replay_canary(
    rows: Events, others: Events, cutter: Cutter, engine: CanaryEngine
) -> Iterator[WindowReport]:
    """Of a model with `against`, whose windows go by time. `others` are the other model's."""
    cuts, arms = [], []
    for events in rows, others:
        keys, times_ms = _survey(events)
        cuts.append(cut := cutter(len(keys), times_ms))
        arms.append((Timeline(cut.plan), _tallies(events, keys, cut, engine.baseline)))
    engine.other = arms[1][0]
    for report in _reports(engine, cuts[0], arms):
        yield replace(report, canary=engine.canary.report())


def _tallies(rows: Events, keys: Keys, cut: Cut, baseline: Baseline) -> dict[int, Tally]:
    tallier, done = Tallier(baseline.schema), 0
    for batch, times_ms in rows():
        own = slice(done, done := done + len(batch))
        if done > len(keys):
            break
        tallier.add(Rows(batch, cut.panes[own], keys[own], times_ms), {})
    if done != len(keys):
        raise InputError("the file changed while it was read: replay a copy that stays still")
    return tallier.tallies


def _survey(rows: Events) -> tuple[Keys, Ints | None]:
    """Keys come from what the rows hold, so that the order of the file changes nothing."""
    hashes, times = [], []
    for batch, times_ms in rows():
        hashes.append(_hashes(batch) if times_ms is None else keys_of(_hashes(batch), times_ms))
        if times_ms is not None:
            times.append(times_ms)
    if not sum(map(len, hashes)):
        raise InputError("there are no events to replay")
    keys = (RowSampler().draw(np.concatenate(hashes)) * 2.0**53).astype(np.uint64)
    return keys, np.concatenate(times) if times else None


def _hashes(batch: Batch) -> Keys:
    bits = np.where(np.isnan(batch.numbers), np.nan, batch.numbers).view(np.uint64)
    return row_hashes(np.hstack([bits ^ (bits >> np.uint64(32)), batch.categories]))


def _reports(
    engine: Engine, cut: Cut, arms: list[tuple[Timeline, dict[int, Tally]]]
) -> Iterator[WindowReport]:
    """The first arm is the engine's own, and any other is kept in step with it."""
    timeline, waiting = arms[0][0], [sorted(tallies, reverse=True) for _, tallies in arms]
    for end, window in cut.ends:
        if end > timeline.panes.closed_ms:
            for (arm, tallies), starts in zip(arms, waiting, strict=True):
                while starts and starts[-1] < end:
                    arm.panes.add(start := starts.pop(), tallies.pop(start))
                arm.close(end)
            engine.learn(timeline)
            if len(timeline.finished) >= MEMORY_EVERY:
                timeline.keep(engine.memory())
        yield engine.report(timeline, cut.plan.windows[window])
