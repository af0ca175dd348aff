"""The canary gate on real streams, whose rows are split between two arms and looked at every step.

The model is a seeded linear score of each stream's numbers, with 12% positives in each rollout.
"""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np
import pandas as pd
import pyarrow as pa

from benchmarks.accuracy import faults
from benchmarks.accuracy.breaks import FAULTS, LEAST_CHANGED, TIME, Stream
from benchmarks.accuracy.row import Row
from monitor import Baseline
from monitor.drift.canary import Canary
from monitor.drift.report import CanaryReport
from monitor.drift.rules import Rules
from monitor.tables.rows import batch_of
from monitor.windows.plan import Plan, TimeWindow
from monitor.windows.tally import Rows, Tallier
from monitor.windows.timeline import Timeline

SCORE = "score"
EVENTS = 5000  # of the canary, for a verdict
ROLLOUTS = 40  # of each kind, over all the streams
STEP_MS = 300_000
STEPS = 50  # in which the canary gets its EVENTS
DAY_STEPS, DAY_EVENTS = 288, 60_000
PLAN = Plan((TimeWindow("10m", 2 * STEP_MS, STEP_MS),))


def rollout(
    baseline: Baseline, rows: pd.DataFrame, is_canary: np.ndarray, steps: int
) -> Iterator[CanaryReport]:
    """The verdict after each step."""
    canary, timelines = Canary(baseline, Rules(), "stable"), [Timeline(PLAN), Timeline(PLAN)]
    panes = np.arange(len(rows)) * steps // len(rows) * STEP_MS
    keys = np.random.default_rng(0).integers(2**62, size=len(rows)).astype(np.uint64)
    both = Rows(batch_of(pa.Table.from_pandas(rows), baseline.schema), panes, keys, None)
    talliers = [Tallier(baseline.schema), Tallier(baseline.schema)]
    for tallier, own in zip(talliers, (is_canary, ~is_canary), strict=True):
        tallier.add(both[own], {})
    for start_ms in range(0, steps * STEP_MS, STEP_MS):
        for timeline, tallier in zip(timelines, talliers, strict=True):
            if start_ms in tallier.tallies:
                timeline.panes.add(start_ms, tallier.tallies[start_ms])
            timeline.close(start_ms + STEP_MS)
            timeline.finished.clear()
        canary.learn(*timelines)
        yield canary.report()


def canaries(found: list[Stream], rollouts: int = ROLLOUTS) -> Iterator[Row]:
    streams = [_scored(stream) for stream in found]
    for bursts in False, True:
        routing = "bursts kept together" if bursts else "events routed at random"
        for share in 0.1, 0.5:
            trials = [(streams[i % len(streams)], share, bursts, i) for i in range(rollouts)]
            case = f"a canary with {share:.0%} of the traffic, {routing}"
            failed, passed = np.mean([_good(*trial) for trial in trials], axis=0)
            yield Row.of_share(f"{case}: a good one fails within a day", failed, most=0.01)
            yield Row.of_share(f"{case}: a good one passes within {EVENTS:,}", passed, least=0.9)
            for kind in "15% positives", "a broken feature":
                failed = np.mean([_verdict(kind, *trial) is False for trial in trials])
                yield Row.of_share(f"{case}: {kind} fails within {EVENTS:,}", failed, least=0.95)


def _scored(stream: Stream) -> Stream:
    table = pd.concat([stream.training, stream.live], ignore_index=True)
    ranks = table.select_dtypes("number").rank(pct=True).fillna(0.5)
    weights = np.random.default_rng(0).normal(size=ranks.shape[1])
    table[SCORE] = _scores(ranks @ weights, 0.12)
    training, live = table[: len(stream.training)], table[len(stream.training) :]
    return replace(stream, training=training, live=live).fitted(prediction=SCORE)


def _scores(values: pd.Series, positive: np.ndarray | float) -> pd.Series:
    return (values.rank(pct=True) * 0.5 / (1 - positive)).clip(upper=1)


def _split(
    stream: Stream, rows: int, share: float, bursts: bool, seed: int
) -> tuple[pd.DataFrame, np.ndarray]:
    """Live rows from a random place on, going round again where there are too few."""
    random = np.random.default_rng(seed)
    laps, places = np.divmod(random.integers(len(stream.live)) + np.arange(rows), len(stream.live))
    table, units = stream.live.iloc[places].reset_index(drop=True), np.arange(rows)
    if bursts:  # rows of one instant, such as an invoice; of one date, only rows that are equal
        dated = (table[TIME].dt.normalize() == table[TIME]).all()
        alike = (table if dated else table[[TIME]]).assign(lap=laps)
        units = pd.factorize(pd.util.hash_pandas_object(alike, index=False))[0]
    return table, random.random(rows)[units] < share


def _good(stream: Stream, share: float, bursts: bool, seed: int) -> tuple[bool, bool]:
    """Whether it ever fails, and whether it passes in time."""
    table, is_canary = _split(stream, DAY_EVENTS, share, bursts, seed)
    table[SCORE] = _scores(table[SCORE], 0.12)
    decided = [r for r in rollout(stream.baseline, table, is_canary, DAY_STEPS) if r.decided]
    in_time = any(report.passed and report.events <= EVENTS for report in decided)
    return not all(report.passed for report in decided), in_time


def _verdict(kind: str, stream: Stream, share: float, bursts: bool, seed: int) -> bool | None:
    """The first one, if it comes in time."""
    table, is_canary = _split(stream, round(EVENTS / share), share, bursts, seed)
    table[SCORE] = _scores(
        table[SCORE], np.where(is_canary & (kind == "15% positives"), 0.15, 0.12)
    )
    if kind == "a broken feature":
        table = _broken(stream, table, is_canary, np.random.default_rng(seed))
    reports = rollout(stream.baseline, table, is_canary, STEPS)
    return next((report.passed for report in reports if report.decided), None)


def _broken(
    stream: Stream, table: pd.DataFrame, is_canary: np.ndarray, random: np.random.Generator
) -> pd.DataFrame:
    schema = stream.baseline.schema
    numeric = [feature.name for feature in schema.numeric]
    while True:
        fault, of_numbers = FAULTS[random.choice(list(FAULTS))]
        column = random.choice([name for name in schema.names if name != SCORE])
        if of_numbers in (None, column in numeric):
            clean, broken = table[column], faults.broken(table, column, fault)[column]
            if ((clean != broken) & clean.notna()).mean() >= LEAST_CHANGED:
                return table.assign(**{column: broken.where(is_canary, clean)})
