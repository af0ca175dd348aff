"""The verdict on one window: a pure function of its counts, its span and the baseline."""

from typing import Any

import numpy as np

from monitor.arrays import Ints
from monitor.baseline.model import Baseline
from monitor.drift.limits import limits_of
from monitor.drift.noise import Samples, rows_of
from monitor.drift.norms import Norms, overall_norms, usable_history
from monitor.drift.report import TRAINING, FeatureScore, SegmentScore, WindowReport
from monitor.drift.rules import Rules, watched_features
from monitor.drift.scores import feature_scores
from monitor.drift.verdict import decide
from monitor.windows.timeline import Window

FALSE_ALARMS = 0.001  # the share of windows that noise alone may flag; segments get as much again


class Judge:
    def __init__(self, baseline: Baseline, rules: Rules, reference: str = TRAINING) -> None:
        self._named: dict[str, Any] = {"baseline": baseline.checksum, "reference": reference}
        self._schema = schema = baseline.schema
        self._rules = rules
        self._watched = watched_features(schema, rules)
        self._norms = overall_norms(baseline)
        names = schema.segments.names if schema.segments else ()
        self._segments = {name: Norms(baseline, i) for i, name in enumerate(names, start=1)}
        self.calibrated = usable_history(baseline) is not None

    def window(self, window: Window) -> WindowReport:
        span = window.name, window.start_ms, window.end_ms
        if not self._enough(window.events):
            return WindowReport(*span, window.events, "too_few_events", **self._named)
        return WindowReport(
            *span,
            window.events,
            "filling" if window.filling else "scored",
            self._scores(window, window.counts.sum(axis=0), self._norms, self._watched, 1),
            self._segment_scores(window),
            calibrated=self._norms.ordinary(window.size_ms) is not None,
            **self._named,
        )

    def _segment_scores(self, window: Window) -> tuple[SegmentScore, ...]:
        if not (segments := self._schema.segments):
            return ()
        watched = self._watched[self._watched != self._schema.names.index(segments.feature)]
        scores = []
        for (name, norms), counts in zip(self._segments.items(), window.counts[1:], strict=True):
            events = round(rows_of(self._schema, counts).item())
            features: tuple[FeatureScore, ...] = ()
            if self._enough(events) and len(watched):
                features = self._scores(window, counts, norms, watched, len(self._segments))
            scores.append(SegmentScore(name, events, features))
        return tuple(scores)

    def _scores(
        self, window: Window, counts: Ints, norms: Norms, watched: Ints, streams: int
    ) -> tuple[FeatureScore, ...]:
        parts, size_ms = window.parts, window.size_ms
        samples = Samples(self._schema, counts.astype(np.float64), norms.expected(parts))
        slack = norms.slack(parts, size_ms, round(samples.live_rows.item()))
        limits = limits_of(
            self._schema, self._rules, samples.training, norms.ordinary(size_ms), slack
        )
        verdicts = decide(samples, limits, self._rules, FALSE_ALARMS / streams / len(watched))
        return feature_scores(samples, verdicts, watched, window.filling, self._named["reference"])

    def _enough(self, events: int) -> bool:
        return events >= max(self._rules.min_events, 1)
