"""A status as Prometheus text.

A scrape takes its time from counting, so little is written twice. prometheus-client writes a
metric's series when they first appear; later scrapes fill in the values, and only if they changed.
"""

import time
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from typing import Any

from prometheus_client import ProcessCollector, generate_latest
from prometheus_client.core import CounterMetricFamily, GaugeMetricFamily
from prometheus_client.core import Metric as Family

from monitor.drift.report import LEVELS
from monitor.export.metrics import (
    DAEMON_METRICS,
    FINDINGS,
    METRICS,
    MODEL_METRICS,
    WINDOW_METRICS,
    Metric,
    Values,
)
from monitor.export.status import ModelStatus, Status

Labels = tuple[tuple[str, str], ...]
Keys = Sequence[tuple[str, ...]]

MOST_SENTENCES = 200  # for each model
MOST_SKEW_SENTENCES = 10  # which can stand for months
LONGEST_SENTENCE = 500
_HOLD_S = 30, 3600  # the least and the most time for which a sentence stays as it is


@dataclass(frozen=True)
class _Lines:
    """One metric's series for one window, model or daemon."""

    source: object
    keys: Keys
    template: bytes
    text: bytes


@dataclass(frozen=True)
class _Sentence:
    text: str
    first_s: float
    until_s: float


@dataclass(frozen=True)
class _OneFamily:
    family: Family

    def collect(self) -> list[Family]:
        return [self.family]


class Exposition:
    def __init__(self, clock_s: Callable[[], float] = time.monotonic) -> None:
        self._clock_s = clock_s
        self._sentences: dict[tuple[str, ...], _Sentence] = {}
        self._process = ProcessCollector(registry=None)
        self._headers = {metric: _written(metric, (), ()) for metric in METRICS}
        self._last: dict[tuple[Metric[Any], Labels], _Lines] = {}

    def scrape(self, status: Status) -> bytes:
        lines = {
            (metric, labels): self._lines(metric, labels, source)
            for metrics, labels, source in self._sources(status)
            for metric in metrics
        }
        self._last = lines
        families = {metric: [header] for metric, header in self._headers.items()}
        for (metric, _), own in lines.items():
            families[metric].append(own.text)
        parts = [part for family in families.values() if any(family[1:]) for part in family]
        return b"".join([*parts, generate_latest(self._process)])

    def _lines(self, metric: Metric[Any], labels: Labels, source: object) -> _Lines:
        last = self._last.get((metric, labels))
        if last and last.source is source:
            return last
        values = metric.read(source)
        keys = list(values)
        if last and last.keys == keys:
            template = last.template
        else:
            zeros = _written(metric, labels, keys).removeprefix(self._headers[metric])
            template = zeros.replace(b"%", b"%%").replace(b" 0.0\n", b" %r\n")
        return _Lines(source, keys, template, template % tuple(map(float, values.values())))

    def _sources(self, status: Status) -> Iterator[tuple[Sequence[Metric[Any]], Labels, object]]:
        yield DAEMON_METRICS, (), status
        before, self._sentences = self._sentences, {}
        for model in status.models:
            labels = (("model", model.name), *model.labels.items())
            yield MODEL_METRICS, labels, model
            yield (FINDINGS,), labels, self._steady(model, before)
            for window in model.windows:
                yield WINDOW_METRICS, (*labels, ("window", window.name)), window

    def _steady(self, model: ModelStatus, before: dict[tuple[str, ...], _Sentence]) -> Values:
        """Each new wording is a new series, so one stays for as long as its finding has lasted."""
        now_s, ranks = self._clock_s(), {}
        for rank, (about, text) in enumerate(_sentences(model), 1):
            held = before.get(key := (model.name, model.checksum, *about))
            if held is None or now_s >= held.until_s:
                first_s = held.first_s if held else now_s
                hold_s = min(max(now_s - first_s, _HOLD_S[0]), _HOLD_S[1])
                held = _Sentence(text[:LONGEST_SENTENCE], first_s, now_s + hold_s)
            self._sentences[key] = held
            ranks[*about, held.text] = rank
        return ranks


def _sentences(model: ModelStatus) -> list[tuple[tuple[str, ...], str]]:
    """By subject, level, feature and segment. The shortest window that has one gives it."""
    said: dict[tuple[str, ...], str] = {}
    if model.blind:
        said["blind", model.blind.cause, "", ""] = model.blind.text
    if (canary := model.canary) and canary.verdict == "failed":
        said["canary", "failed", "", ""] = canary.reason
    found = [f for window in sorted(model.windows, key=lambda w: w.events) for f in window.flagged]
    # An alert on the whole model has no other source of words, so those come before the features.
    for f in sorted(found, key=lambda f: (bool(f.feature), LEVELS.index(f.level))):
        said.setdefault((f.subject, f.level, f.feature, f.segment), f.text)
    skew = [about for about in said if about[1] == "skewed"]
    for about in skew[MOST_SKEW_SENTENCES:]:
        del said[about]
    return list(said.items())[:MOST_SENTENCES]


def _written(metric: Metric[Any], labels: Labels, keys: Keys) -> bytes:
    """The metric's header and series, with zero for every value."""
    kind = CounterMetricFamily if metric.name.endswith("_total") else GaugeMetricFamily
    shared = dict(labels)
    family = kind(metric.name, metric.help, labels=[*shared, *metric.labels])
    for key in keys:
        family.add_metric([*shared.values(), *key], 0)
    return generate_latest(_OneFamily(family))
