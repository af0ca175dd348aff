"""The report on one window, from its counts, the baseline and the whole windows before it."""

from dataclasses import replace
from typing import NamedTuple

import msgspec

from monitor.arrays import array_of, array_parts
from monitor.baseline.model import Baseline
from monitor.drift.checks import ROW, Layout, rows_of
from monitor.drift.dependence import BrokenPair, DependenceJudge
from monitor.drift.hours import LEAST_PERIOD_MS, period_ms, usable_history
from monitor.drift.past import State, Verdict
from monitor.drift.report import TRAINING, SegmentScore, WindowReport
from monitor.drift.rules import Rules, watched_features
from monitor.drift.scores import Scorer
from monitor.drift.training import FOLDS
from monitor.drift.verdicts import FeatureJudge, Verdicts
from monitor.durations import format_duration
from monitor.windows.timeline import Window


class Calibration(NamedTuple):
    """What training teaches about one size of window, for people to read."""

    calibrated: bool
    note: str  # what it was learned from, or why nothing was
    thresholds: dict[str, float]  # of the PSI, by feature
    missing_limits: dict[str, float]  # the share of rows that may turn missing, by feature


class _Judged(NamedTuple):
    features: list[Verdicts | None]  # of all the traffic and then each segment, given enough events
    pairs: Verdict | None


class Judge:
    def __init__(
        self,
        baseline: Baseline,
        rules: Rules,
        reference: str = TRAINING,
        timezone: str | None = None,
    ) -> None:
        schema, history = baseline.schema, baseline.history
        self._baseline, self._rules = baseline, rules
        self._blank = WindowReport(
            *("", None, None, 0, "too_few_events"),
            baseline=baseline.checksum,
            reference=reference,
            timezone=timezone or (history.timezone if history else "UTC"),
        )
        layout, watched = Layout(schema), watched_features(schema, rules)
        self._scorer = Scorer(layout, reference, self._blank.timezone)
        self._judges = [FeatureJudge(baseline, rules, layout, watched, None)]
        if schema.segments:
            others = watched[watched != schema.names.index(schema.segments.feature)]
            segments = range(1, schema.counts_shape[0])
            self._judges += [FeatureJudge(baseline, rules, layout, others, i) for i in segments]
        self._dependence = DependenceJudge(baseline, rules, watched)
        self._detectors = [self._dependence.detectors, *(own.detectors for own in self._judges)]
        self._last: tuple[object, _Judged] | None = None
        self.calibrated = usable_history(baseline) is not None

    def window(self, window: Window) -> WindowReport:
        report = replace(
            self._blank,
            name=window.name,
            start_ms=window.start_ms,
            end_ms=window.end_ms,
            events=window.events,
        )
        verdicts = self._judged(window).features
        if not verdicts[0]:
            return report
        overall, *in_segments = (
            self._scorer.scores(window, own, judge.watched, judge.segment) if own else ()
            for own, judge in zip(verdicts, self._judges, strict=True)
        )
        names = segments.names if (segments := self._baseline.schema.segments) else ()
        return replace(
            report,
            state="filling" if window.filling else "scored",
            features=overall,
            segments=tuple(map(SegmentScore, names, self._events(window)[1:], in_segments)),
            calibrated=verdicts[0].limits.calibrated,
        )

    def broken_pair(self, window: Window) -> BrokenPair | None:
        verdict = self._judged(window).pairs
        return self._dependence.worst(window, verdict) if verdict else None

    def learn(self, window: Window) -> None:
        """A whole window joins the stream's past."""
        if window.filling:
            return
        features, pairs = self._judged(window)
        for judge, verdicts in zip(self._judges, features, strict=True):
            if verdicts:
                judge.detectors[window.name].learn(verdicts.breaks)
        if pairs:
            self._dependence.detectors[window.name].learn(pairs)

    def memory(self) -> bytes:
        """The stream's past."""
        states = [{name: own[name].state for name in own} for own in self._detectors]
        return msgspec.msgpack.encode(states, enc_hook=array_parts)

    def restore(self, memory: bytes) -> None:
        self._last = None
        states = msgspec.msgpack.decode(memory, type=list[dict[str, State]], dec_hook=array_of)
        for detectors, own in zip(self._detectors, states, strict=True):
            detectors.clear()
            for name, state in own.items():
                detectors[name].restore(*state)

    def calibration(self, size_ms: int) -> Calibration:
        schema, limits = self._baseline.schema, self._judges[0].skew_limits(size_ms)
        main = {column.name: column.part(column.MAIN) for column in schema.derived}
        places = {name: i for i, name in enumerate(schema.names)}
        shown = {name: places[main.get(name, name)] for name in schema.columns}
        return Calibration(
            limits.calibrated,
            self._note(size_ms, limits.calibrated),
            {name: float(limits.psi[i]) for name, i in shown.items()},
            {name: float(limits.checks[ROW["missing"], i]) for name, i in shown.items()},
        )

    def _note(self, size_ms: int, calibrated: bool) -> str:
        history, tested = self._baseline.history, self._judges[0].training.backtest(size_ms)
        if calibrated and tested:
            note = f"calibrated on the training period's {format_duration(tested.size_ms)} windows"
            return note + ", the shortest that the baseline can measure" * (
                tested.size_ms > size_ms
            )
        if history is None:
            return "not calibrated: with no time column, cycles and ordinary drift count as skew"
        size, needed_ms = format_duration(size_ms), max(LEAST_PERIOD_MS, FOLDS * size_ms)
        lack = f"too short for {size} windows, which need {format_duration(needed_ms)}"
        if period_ms(history) >= needed_ms:
            lack = f"too patchy for {size} windows, which need rows all through it"
        return f"not calibrated: the training period is {lack}; the plain threshold applies"

    def _judged(self, window: Window) -> _Judged:
        """A whole window is often learned and reported in turn, so the last one is kept."""
        content = window.name, window.end, window.start_ms, window.filling, window.counts.tobytes()
        if window.reference or not self._last or self._last[0] != content:
            least = max(self._rules.min_events, 1)
            fewest = map(min, self._events(window), self._events(window.reference or window))
            features = [
                judge.judge(window) if events >= least and len(judge.watched) else None
                for judge, events in zip(self._judges, fewest, strict=True)
            ]
            pairs = None
            if (overall := features[0]) and not window.reference:
                pairs = self._dependence.judge(window, overall.worth, overall.breaks.broken)
            self._last = content, _Judged(features, pairs)
        return self._last[1]

    def _events(self, window: Window) -> list[int]:
        in_segments = rows_of(self._baseline.schema, window.counts[1:])[:, 0].round()
        return [window.events, *map(int, in_segments)]
