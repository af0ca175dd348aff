"""Closed panes in, reports out. Every command and the Python API judge through this.

It knows no Kafka, store or clock: the same timeline gives the same reports anywhere.
"""

from collections.abc import Callable
from dataclasses import replace

import msgspec

from monitor.baseline.metrics import outcome_count
from monitor.baseline.model import Baseline
from monitor.drift.canary import Canary
from monitor.drift.classifier.online import DomainClassifier
from monitor.drift.dependence import BrokenPair
from monitor.drift.derived import by_column
from monitor.drift.explain import diagnose_rows
from monitor.drift.impact import with_impact
from monitor.drift.judge import Judge
from monitor.drift.quality import with_quality
from monitor.drift.report import PAST_TRAFFIC, TRAINING, ClassifierReport, WindowReport
from monitor.drift.rules import Rules
from monitor.features.task import OUTCOMES
from monitor.windows.plan import CountWindow, Plan, TimeWindow
from monitor.windows.timeline import Memory, Timeline, Window

MEMORY_EVERY = 8  # finished windows, after which the engine's memory is worth storing

# From where something starts and ends on a timeline to its times. Replay also cuts by rows.
TimesOf = Callable[[int, int], tuple[int | None, int | None]]


class Engine:
    """Of one model. Give it the same timeline each time."""

    def __init__(
        self,
        baseline: Baseline,
        rules: Rules,
        times_of: TimesOf = lambda start, end: (start, end),
        reference: str | None = None,  # its name in sentences, in place of the baseline's own
        timezone: str | None = None,  # of its sentences, in place of the baseline's
    ) -> None:
        self.baseline = baseline
        reference = reference or (PAST_TRAFFIC if baseline.topic else TRAINING)
        self.judge = Judge(baseline, rules, reference, timezone)
        self._classifier = DomainClassifier(baseline, rules)
        self._times_of = times_of
        self._learned = self._remembered = 0
        self._reports: dict[str, tuple[object, WindowReport]] = {}

    def learn(self, timeline: Timeline) -> None:
        """Take in what has closed since the last call."""
        if timeline.memory.number > self._remembered:
            self._restore(timeline.memory.data)
            self._remembered = timeline.memory.number
        self._learn_panes(timeline)
        for number, window in timeline.finished:
            if number > self._remembered:
                self.judge.learn(self._timed(window))
                self._remembered = number

    def memory(self) -> Memory:
        """What `Timeline.keep` takes in place of the finished windows."""
        return Memory(self._remembered, self.judge.memory())

    def report(self, timeline: Timeline, planned: TimeWindow | CountWindow) -> WindowReport:
        """The same object as before while the window has not changed."""
        window = self._timed(timeline.window(planned, self.baseline.schema.counts_shape))
        seen = window.events, _settled(window), window.reference and window.reference.events
        content = window.end, window.start_ms, window.end_ms, window.filling, seen
        if self._reports.get(window.name, (None,))[0] != content:
            self._reports[window.name] = content, self.score(window)
        return self._reports[window.name][1]

    def score(self, window: Window) -> WindowReport:
        report = by_column(self.judge.window(window), self.baseline.schema)
        report = with_classifier(report, self._classified(), self.judge.broken_pair(window))
        return with_quality(with_impact(report, window, self.baseline), window, self.baseline)

    def _learn_panes(self, timeline: Timeline) -> None:
        for lesson in timeline.lessons:
            if lesson.number > self._learned:
                end = lesson.start_ms + timeline.plan.pane_ms
                self._classifier.advance(end, timeline.plan.reach_ms)
                self._classifier.learn(lesson.codes, *self._times_of(lesson.start_ms, end))
                self._learned = lesson.number
        self._classifier.advance(timeline.panes.closed_ms, timeline.plan.reach_ms)

    def _classified(self) -> ClassifierReport | None:
        return self._classifier.report()

    def _restore(self, memory: bytes) -> None:
        self.judge.restore(memory)

    def _timed(self, window: Window) -> Window:
        if window.start_ms is None or window.end_ms is None:
            return window
        start_ms, end_ms = self._times_of(window.start_ms, window.end_ms)
        return msgspec.structs.replace(window, start_ms=start_ms, end_ms=end_ms)


class CanaryEngine(Engine):
    """Of a model that is judged against another's live traffic, on the same plan and baseline.

    Keep `other` at that model's timeline, and call `learn` whenever either of them has changed.
    """

    def __init__(
        self, baseline: Baseline, rules: Rules, against: str, timezone: str | None = None
    ) -> None:
        timezone = timezone or (baseline.history.timezone if baseline.history else None)
        timeless = replace(baseline, history=None)  # training's windows say nothing of this
        vars(timeless)["checksum"] = baseline.checksum
        super().__init__(timeless, rules, reference=against, timezone=timezone)
        self.canary = Canary(baseline, rules, against)
        self.other = self._own = Timeline(Plan(()))

    def memory(self) -> Memory:
        both = self.judge.memory(), self.canary.memory()
        return Memory(self._remembered, msgspec.msgpack.encode(both))

    def _restore(self, memory: bytes) -> None:
        of_judge, of_canary = msgspec.msgpack.decode(memory, type=tuple[bytes, bytes])
        self.judge.restore(of_judge)
        self.canary.restore(of_canary)

    def _learn_panes(self, timeline: Timeline) -> None:
        self._own = timeline
        self.canary.learn(timeline, self.other)

    def _classified(self) -> ClassifierReport | None:
        return self.canary.classifier.report()

    def _timed(self, window: Window) -> Window:
        reference = self.canary.reference(self._own, self.other, window)
        return msgspec.structs.replace(window, reference=reference)


def _settled(window: Window) -> float:
    return float(outcome_count(window.sums[OUTCOMES]).sum()) if OUTCOMES in window.sums else 0


def with_classifier(
    report: WindowReport, classifier: ClassifierReport | None, pair: BrokenPair | None = None
) -> WindowReport:
    """`compare` brings trees of its own in place of the online classifier."""
    if not (report.features and classifier):
        return report
    if report.state == "filling":
        return replace(report, classifier=replace(classifier, skewed=False, broken_pair=None))
    if pair:
        classifier = replace(
            classifier,
            skewed=True,
            broken=True,
            broken_pair=pair.names,
            reason="{} no longer agrees with {}".format(*pair.names),
            since_ms=pair.since_ms,
        )
    if classifier.skewed:
        classifier = replace(classifier, finding=diagnose_rows(report, classifier))
    return replace(report, classifier=classifier)
