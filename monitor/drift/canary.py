"""One model's live traffic against another's over the same time: a canary, a shadow or an A/B arm.

A rollout fails once the arms differ by enough to matter, and passes once they cannot. After a pass
it is tested anew, more strictly each time, so that a later fault still fails it.
"""

import math
from collections import defaultdict
from collections.abc import Iterator
from itertools import pairwise
from typing import NamedTuple, cast

import msgspec
import numpy as np

from monitor.arrays import Floats, Ints, array_of, array_parts
from monitor.baseline.model import Baseline
from monitor.drift.classifier.online import ArmClassifier
from monitor.drift.explain import listed
from monitor.drift.report import CanaryReport
from monitor.drift.rules import Rules, watched_features
from monitor.drift.sequential import Batches, Estimate
from monitor.durations import DAY_MS
from monitor.features.schema import FIRST_VALUE, Numeric, Schema
from monitor.features.task import PREDICTIONS
from monitor.windows.tally import Counts, Sums, add_up
from monitor.windows.timeline import Timeline, Window

# The least effects that matter. A difference of under half as much passes.
PREDICTION_EFFECT = 0.09  # standard deviations: a positive rate of 15% against 12%
FEATURE_EFFECT = 0.14  # of the events, in a bin or below an edge
CLASSIFIER_EFFECT = 0.3  # of the rows that it takes for the canary's: an AUC of about 0.7
# The chances of a wrong verdict.
FALSE_FAIL_BY_PREDICTION, FALSE_FAIL_OTHERWISE, FALSE_PASS = 0.009, 0.001, 0.03
_BATCH_EVENTS = 40  # of each arm, at least
_CLASSIFIED_ROWS = 500  # before a pass, as the classifier first has to learn
_MISSED_EVENTS = 300  # that the canary would have had by now, after which its rollout is over


class _Share(NamedTuple):
    column: str
    words: str  # "are missing"
    decision: bool = False  # it says what the model predicts
    scale: float = 1  # of the least effect


class _Rollout(msgspec.Struct):
    events: int = 0
    other_events: int = 0  # over the same time
    heard_ms: int = 0
    unanswered: int = 0  # events of the other arm since then
    waiting: list[Counts] = []  # of each arm: too few for a batch yet
    shares: Batches = Batches()
    classified: Batches = Batches()
    passes: int = 0
    failure: str = ""


class Canary:
    def __init__(self, baseline: Baseline, rules: Rules, against: str) -> None:
        self.classifier = ArmClassifier(baseline, rules, against)
        self._schema, self._against = baseline.schema, against
        self._shares = _Shares(baseline.schema, rules)
        self._rollout, self._until_ms = _Rollout(), 0

    def learn(self, own: Timeline, other: Timeline) -> None:
        """Take in the time that has closed for both arms since the last call."""
        closed_ms = min(own.panes.closed_ms, other.panes.closed_ms)
        self._until_ms = min(self._until_ms, closed_ms)  # a clock that ran ahead was put back
        for end_ms, arms in self._paired(own, other, self._until_ms, closed_ms):
            if end_ms > closed_ms:
                return
            self._end_if_silent(end_ms, own)
            rollout = self._rollout
            if arms[0].events or rollout.events:
                for start_ms, rows, shares in self.classifier.follow(own, other, end_ms):
                    if start_ms >= self._until_ms:
                        rollout.classified = rollout.classified.add(rows, rows, shares[:, None])
                self._count(arms, end_ms)
            self._until_ms = end_ms
        self._until_ms = closed_ms
        self._end_if_silent(closed_ms, own)
        self.classifier.advance(closed_ms, own.plan.reach_ms)

    def report(self) -> CanaryReport:
        rollout, against = self._rollout, self._against
        if rollout.failure:
            return CanaryReport(against, rollout.events, True, False, rollout.failure)
        reason = f"too few events yet to tell whether it differs from {against}"
        if rollout.passes:
            reason = f"it differs from {against} in nothing that matters"
        elif not rollout.events:
            reason = "it has no traffic"
        passed = rollout.passes > 0
        return CanaryReport(against, rollout.events, passed, passed, reason)

    def reference(self, own: Timeline, other: Timeline, window: Window) -> Window:
        """The other arm within this window, weighted to when the canary had its events."""
        counts, events, variance = np.zeros(window.counts.shape), 0, 0.0
        sums: Sums = {}
        for _, (ours, theirs) in self._paired(own, other, window.start_ms or 0, window.end_ms or 0):
            if ours.events and theirs.events:
                weight = ours.events / theirs.events
                counts += weight * theirs.cells
                sums |= {n: sums.get(n, 0) + weight * part for n, part in theirs.sums.items()}
                events, variance = events + ours.events, variance + weight * ours.events
        # To Kish's effective sample size. One that misses most of the window stands for none.
        scale = events / variance if 2 * events > window.events else 0
        sums = {name: part * scale for name, part in sums.items()}
        return Window(
            window.name, None, None, round(events * scale), cast(Ints, counts * scale), sums=sums
        )

    def memory(self) -> bytes:
        state = self._shares.names, self._rollout, self._until_ms
        return msgspec.msgpack.encode(state, enc_hook=array_parts)

    def restore(self, memory: bytes) -> None:
        """A rollout starts anew where the rules have changed what is compared."""
        stored = tuple[list[str], _Rollout, int]
        names, rollout, until_ms = msgspec.msgpack.decode(memory, type=stored, dec_hook=array_of)
        if names == self._shares.names and until_ms > self._until_ms:
            self._rollout, self._until_ms = rollout, until_ms

    def _paired(
        self, own: Timeline, other: Timeline, start_ms: int, end_ms: int
    ) -> Iterator[tuple[int, list[Counts]]]:
        """Both arms' counts in each stretch that both can add up, and where it ends."""
        grains = [arm.panes.grains(arm.plan) for arm in (own, other)]
        found: dict[int, tuple[list[Counts], ...]] = defaultdict(lambda: ([], []))
        ends_ms = {}
        for i, arm in enumerate((own, other)):
            for at, counts in arm.panes.counts.items():
                if start_ms <= at < end_ms and (grain := math.lcm(*(g(at) for g in grains))):
                    found[at := at - at % grain][i].append(counts)
                    ends_ms[at] = at + grain
        starts_ms = sorted(at for at in found if at >= start_ms)
        for at, following in zip(starts_ms, [*starts_ms[1:], math.inf], strict=False):
            arms = [Counts.of(*add_up(parts, self._schema.counts_shape)) for parts in found[at]]
            yield int(min(ends_ms[at], following)), arms

    def _end_if_silent(self, now_ms: int, own: Timeline) -> None:
        rollout = self._rollout
        missed = rollout.unanswered * rollout.events / max(rollout.other_events, _BATCH_EVENTS)
        too_long = now_ms - rollout.heard_ms > max(own.plan.reach_ms, DAY_MS)
        if rollout.events and (too_long or missed >= _MISSED_EVENTS):
            self._rollout = _Rollout()
            self.classifier.forget()

    def _count(self, arms: list[Counts], end_ms: int) -> None:
        rollout = self._rollout
        rollout.unanswered += arms[1].events
        if arms[0].events:
            rollout.events += arms[0].events
            rollout.other_events += rollout.unanswered
            rollout.heard_ms, rollout.unanswered = end_ms, 0
        if rollout.failure:
            return
        if rollout.waiting:
            arms = [earlier + arm for earlier, arm in zip(rollout.waiting, arms, strict=True)]
        rollout.waiting = arms
        if min(arm.events for arm in arms) >= _BATCH_EVENTS:
            shares = np.array([self._shares.of(arm) for arm in arms])
            rollout.shares = rollout.shares.add(arms[0].events, arms[1].events, shares)
            rollout.waiting = []
            self._decide(rollout)

    def _decide(self, rollout: _Rollout) -> None:
        if not (counted := rollout.shares.estimate()):
            return
        classified = rollout.classified.estimate()
        # The tests after a pass share a tenth of each chance.
        strictness = math.log(10 * rollout.passes * (rollout.passes + 1)) if rollout.passes else 0
        least, chances = self._shares.least_effects(counted), self._shares.chances
        beyond = counted.evidence_of(least) + np.log(chances) - strictness
        if beyond.max() >= 0:
            rollout.failure = self._shares.sentence(counted, beyond, self._against)
        elif classified and classified.evidence_of(CLASSIFIER_EFFECT) >= strictness - math.log(
            FALSE_FAIL_OTHERWISE / 2
        ):
            rollout.failure = self._whole_rows()
        elif counted.evidence_against(least).min() >= -math.log(FALSE_PASS) and (
            not self.classifier.usable
            or (
                classified
                and 2 * sum(rollout.classified.weights) >= _CLASSIFIED_ROWS
                and classified.evidence_against(CLASSIFIER_EFFECT) >= -math.log(FALSE_PASS)
            )
        ):
            rollout.passes += 1
            rollout.shares = rollout.classified = Batches()

    def _whole_rows(self) -> str:
        report = self.classifier.report()
        if report and report.broken_pair:
            return report.reason
        blamed = f", mostly in {listed(report.blamed)}" if report and report.blamed else ""
        return f"whole rows differ from {self._against}{blamed}"


class _Shares:
    """What is compared: the shares of events in a cell, below an edge, or predicted positive."""

    def __init__(self, schema: Schema, rules: Rules) -> None:
        self._task = schema.task if schema.task and schema.task.kind == "binary" else None
        self._described: list[_Share] = []
        spans = []  # of cells
        for i in watched_features(schema, rules):
            for first, last, share in self._of_feature(schema, i):
                spans.append(schema.cell_starts[i] + np.array([first, last + 1]))
                part = schema.names[i].removeprefix(f"{share.column}#")
                words = f"{share.words} by {part}" if schema.is_part[i] else share.words
                self._described.append(share._replace(words=words, scale=schema.strictness[1, i]))
        if self._task and schema.prediction not in rules.ignore:
            self._described.append(_Share(schema.prediction or "", "are positive", decision=True))
        self._spans = np.array(spans).T
        self.names = sorted({share.column for share in self._described})
        self._decisions = decisions = np.array([share.decision for share in self._described])
        self._scales = np.array([share.scale for share in self._described])
        thresholds = [rules.thresholds.get(share.column, np.nan) for share in self._described]
        self._users = np.sqrt(thresholds) / 2  # about the share that a shift with that PSI moves
        self.chances = np.where(
            decisions,
            FALSE_FAIL_BY_PREDICTION / max(decisions.sum(), 1),
            FALSE_FAIL_OTHERWISE / 2 / len(decisions),
        )

    def _of_feature(self, schema: Schema, i: int) -> Iterator[tuple[int, int, _Share]]:
        """Each share with the first and the last of its cells."""
        feature, column = schema.features[i], schema.columns[i]
        decides = column == schema.prediction and not self._task
        yield from ((c, c, _Share(column, w)) for c, w in enumerate(("are missing", "are invalid")))
        if not isinstance(feature, Numeric):
            for cell, label in enumerate(feature.labels, FIRST_VALUE):
                yield cell, cell, _Share(column, f"are “{label}”", decides)
            return
        edges = [f"{edge:.4g}" for edge in feature.edges]
        for cell, edge in enumerate(edges, FIRST_VALUE):
            middle = cell - FIRST_VALUE == len(edges) // 2
            yield FIRST_VALUE, cell, _Share(column, f"are under {edge}", decides and middle)
        for cell, (low, high) in enumerate(pairwise(edges), FIRST_VALUE + 1):
            yield cell, cell, _Share(column, f"are from {low} to {high}")
        last = FIRST_VALUE + len(edges)
        yield last, last, _Share(column, f"are over {edges[-1]}")

    def of(self, counts: Counts) -> Floats:
        before = np.append(0, counts.cells.sum(axis=0, dtype=np.int64).cumsum())
        found = np.diff(before[self._spans], axis=0)[0]
        if self._task and len(found) < len(self._described):
            by_bin = counts.sums[PREDICTIONS].sum(axis=0)
            found = np.append(found, by_bin[self._task.first_positive_bin : -1].sum())
        return np.asarray(found / counts.events, np.float32)

    def least_effects(self, estimate: Estimate) -> Floats:
        middle = ((estimate.first + estimate.second) / 2).clip(0.001, 0.999)
        of_decisions = PREDICTION_EFFECT * np.sqrt(middle * (1 - middle))
        usual = np.where(self._decisions, of_decisions, FEATURE_EFFECT * self._scales)
        return np.where(self._users > 0, self._users, usual)

    def sentence(self, estimate: Estimate, beyond: Floats, against: str) -> str:
        """Of the failing share that differs most. An input comes first, as the likely cause."""
        gaps = np.abs(estimate.first - estimate.second) + ~self._decisions
        i = int(np.where(beyond >= 0, gaps, -1).argmax())
        column, words, *_ = self._described[i]
        return f"{column}: {estimate.first[i]:.1%} {words}, {estimate.second[i]:.1%} in {against}"
