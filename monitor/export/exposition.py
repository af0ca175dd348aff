"""A status as Prometheus text.

A scrape takes its time from counting, so little is written twice. prometheus-client writes a
metric's series when they first appear; later scrapes fill in the values, and only if they changed.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any

from prometheus_client import ProcessCollector, generate_latest
from prometheus_client.core import CounterMetricFamily, GaugeMetricFamily
from prometheus_client.core import Metric as Family

from monitor.export.metrics import DAEMON_METRICS, METRICS, MODEL_METRICS, WINDOW_METRICS, Metric
from monitor.export.status import Status

Labels = tuple[tuple[str, str], ...]
Keys = Sequence[tuple[str, ...]]


@dataclass(frozen=True)
class _Lines:
    """One metric's series for one window, model or daemon."""

    source: object
    keys: Keys
    template: bytes
    text: bytes


@dataclass(frozen=True)
class _OneFamily:
    family: Family

    def collect(self) -> list[Family]:
        return [self.family]


class Exposition:
    def __init__(self) -> None:
        self._process = ProcessCollector(registry=None)
        self._headers = {metric: _written(metric, (), ()) for metric in METRICS}
        self._last: dict[tuple[Metric[Any], Labels], _Lines] = {}

    def scrape(self, status: Status) -> bytes:
        lines = {
            (metric, labels): self._lines(metric, labels, source)
            for metrics, labels, source in _sources(status)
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


def _sources(status: Status) -> Iterator[tuple[Sequence[Metric[Any]], Labels, object]]:
    yield DAEMON_METRICS, (), status
    for model in status.models:
        labels = (("model", model.name), *model.labels.items())
        yield MODEL_METRICS, labels, model
        for window in model.windows:
            yield WINDOW_METRICS, (*labels, ("window", window.name)), window


def _written(metric: Metric[Any], labels: Labels, keys: Keys) -> bytes:
    """The metric's header and series, with zero for every value."""
    kind = CounterMetricFamily if metric.name.endswith("_total") else GaugeMetricFamily
    shared = dict(labels)
    family = kind(metric.name, metric.help, labels=[*shared, *metric.labels])
    for key in keys:
        family.add_metric([*shared.values(), *key], 0)
    return generate_latest(_OneFamily(family))
