"""What one kind of window has shown so far: its scores for a chart, and its incidents."""

import zlib
from collections.abc import Sequence

import msgspec
import numpy as np
from msgspec.structs import replace
from numpy.typing import NDArray

from monitor.drift.report import LEVELS, Finding, Level, WindowReport

MOST_MOMENTS = 120
MOST_INCIDENTS = 200  # of those that have ended, and of those that are stored
MOST_STORED_FEATURES = 100

SCORES = np.dtype([("psi", "<f4"), ("threshold", "<f4"), ("level", "u1")])  # a place in LEVELS
_UNKNOWN = np.array((np.nan, np.nan, LEVELS.index("ok")), SCORES)


class Moment(msgspec.Struct, frozen=True):
    """One past window, cut down to what a chart needs."""

    start_ms: int | None
    end_ms: int | None
    events: int
    level: Level | None  # None where there was no verdict
    lines: dict[str, tuple[float, float | None]]  # such as the AUC, with what it is held to
    scores: bytes  # SCORES for each feature; empty where there are none

    @staticmethod
    def of(window: WindowReport) -> "Moment":
        lines: dict[str, tuple[float, float | None]] = {}
        if classifier := window.classifier:
            lines["classifier AUC"] = float(classifier.auc), float(classifier.threshold)
        if (prediction := window.prediction) and prediction.positive_rate is not None:
            lines["positive rate"] = float(prediction.positive_rate), None
        elif prediction and prediction.mean is not None:
            lines["mean prediction"] = float(prediction.mean), None
        if (quality := window.quality) and quality.measured:
            metric, value = next(iter(quality.measured.items()))
            usual = (quality.baseline or {}).get(metric)
            lines[f"measured {metric}"] = float(value), usual and float(usual)
        scores = [(f.psi, f.threshold, LEVELS.index(f.level)) for f in window.features]
        return Moment(
            window.start_ms,
            window.end_ms,
            int(window.events),
            window.level,
            lines,
            np.array(scores, SCORES).tobytes(),
        )


class Incident(msgspec.Struct, frozen=True):
    """A run of windows that flagged the same thing."""

    finding: Finding  # as it read when it was worst
    start_ms: int | None
    end_ms: int | None  # of the last window that flagged it
    first: int  # the numbers of those windows
    last: int


class History(msgspec.Struct, frozen=True):
    features: tuple[str, ...] = ()  # in the order of each moment's scores
    moments: tuple[Moment, ...] = ()  # oldest first
    ongoing: tuple[Incident, ...] = ()
    ended: tuple[Incident, ...] = ()
    windows: int = 0  # how many it has seen

    def after(self, window: WindowReport) -> "History":
        """With this report as the newest. It takes the place of any that end no earlier."""
        end_ms = window.end_ms or 0
        past = replace(self, moments=tuple(m for m in self.moments if (m.end_ms or 0) < end_ms))
        if window.features:
            past = past._with_features(tuple(feature.name for feature in window.features))
        ongoing, ended = follow(self.ongoing, window, self.windows)
        return History(
            past.features,
            (*past.moments, Moment.of(window))[-MOST_MOMENTS:],
            ongoing,
            _worst((*self.ended, *ended)),
            self.windows + 1,
        )

    def encode(self) -> bytes:
        """For the store: under 200 KB, since only the worst features' scores are in it."""
        worst = worst_first(score_table(self.moments, len(self.features)))
        cut = self._with_features(tuple(self.features[i] for i in worst[:MOST_STORED_FEATURES]))
        return zlib.compress(msgspec.msgpack.encode(replace(cut, ongoing=_worst(self.ongoing))))

    @staticmethod
    def decode(data: bytes) -> "History":
        """What another version stored differently is dropped: no verdict rests on it."""
        try:
            return msgspec.msgpack.decode(zlib.decompress(data), type=History)
        except msgspec.ValidationError:
            return History()

    def _with_features(self, features: tuple[str, ...]) -> "History":
        if features == self.features:
            return self
        places = {name: i for i, name in enumerate(self.features)}
        order = [places.get(name, -1) for name in features]

        def reordered(scores: bytes) -> bytes:
            return scores and np.append(np.frombuffer(scores, SCORES), _UNKNOWN)[order].tobytes()

        moments = tuple(replace(m, scores=reordered(m.scores)) for m in self.moments)
        return replace(self, features=features, moments=moments)


def follow(
    ongoing: Sequence[Incident], window: WindowReport, number: int
) -> tuple[tuple[Incident, ...], list[Incident]]:
    """The incidents that go on after this window, and those that it ends.

    A window that is not scored ends none, since it says nothing either way.
    """
    before = {incident.finding.key: incident for incident in ongoing}
    now = []
    for finding in window.flagged:
        start_ms = window.start_ms if finding.since_ms is None else finding.since_ms
        first = number
        if known := before.pop(finding.key, None):
            start_ms, first = known.start_ms, known.first
            finding = max(known.finding, finding, key=lambda f: (f.level == "critical", f.size))
        now.append(Incident(finding, start_ms, window.end_ms, first, number))
    if window.state != "scored":
        return (*now, *before.values()), []
    return tuple(now), list(before.values())


def score_table(moments: Sequence[Moment], features: int) -> NDArray[np.void]:
    """SCORES by feature and moment."""
    table = np.full((features, len(moments)), _UNKNOWN)
    for i, moment in enumerate(moments):
        if moment.scores:
            table[:, i] = np.frombuffer(moment.scores, SCORES)
    return table


def worst_first(table: NDArray[np.void]) -> list[int]:
    """The features that are wrong at the last scores, and then those that have been."""
    scored = table[:, ~np.isnan(table["psi"]).all(axis=0)]
    if not scored.size:
        return list(range(len(table)))
    levels = scored["level"]
    peaks = np.nan_to_num(scored["psi"] / scored["threshold"].clip(1e-9)).max(axis=1)
    return list(np.lexsort((-peaks, levels.sum(axis=1), levels.min(axis=1), levels[:, -1])))


def _worst(incidents: Sequence[Incident]) -> tuple[Incident, ...]:
    """Skew that comes and goes must not push a break out of the list."""
    by_worth = sorted(incidents, key=lambda incident: (incident.finding.broken, incident.last))
    return tuple(by_worth[-MOST_INCIDENTS:])
