"""`skewd run` as a process under measurement."""

import gzip
import re
import secrets
import time
import urllib.request
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any

from benchmarks.speed.bench import Bench, check
from benchmarks.speed.processes import cpu_s, peak_mb, resident_mb
from tests.support.daemon import Skewd, write_config
from tests.support.polling import eventually

_HTTP = urllib.request.build_opener(urllib.request.ProxyHandler({}))


class Metrics:
    """One scrape, searched and not parsed, to keep the benchmark's own load small."""

    def __init__(self, port: int) -> None:
        url, started = f"http://127.0.0.1:{port}/metrics", time.perf_counter()
        request = urllib.request.Request(url, headers={"Accept-Encoding": "gzip"})  # as Prometheus
        with _HTTP.open(request, timeout=60) as response:
            body = response.read()
        self.took_s = time.perf_counter() - started
        self.text = (
            gzip.decompress(body) if response.headers["Content-Encoding"] else body
        ).decode()

    def values(self, name: str, **labels: str) -> list[float]:
        wanted = "".join(f'(?=.*{label}="{value}")' for label, value in labels.items())
        return list(map(float, re.findall(rf"\n{name}\{{{wanted}.*\}} (\S+)", self.text)))

    def total(self, name: str, **labels: str) -> float:
        return sum(self.values(name, **labels))

    @property
    def series(self) -> int:
        return self.text.count("\n") - self.text.count("\n#") - 1


class Watched:
    def __init__(self, skewd: Skewd, started: float) -> None:
        self._skewd, self._port, self.started = skewd, skewd.port, started
        eventually(skewd.ready, 300)
        self.start_up_cpu_s = self.cpu_s()
        self.start_up_s = time.perf_counter() - started

    def cpu_s(self) -> float:
        return cpu_s(self._skewd.process.pid)

    def peak_mb(self) -> float:
        return peak_mb(self._skewd.process.pid)

    def resident_mb(self) -> float:
        return resident_mb(self._skewd.process.pid)

    def stop(self) -> None:
        self._skewd.stop()

    def until_scored(self, models: int = 1, every_s: float = 1) -> Metrics:
        """In all three default windows, and by the classifier."""

        def scored(metrics: Metrics) -> bool:
            windows = len(metrics.values("skewd_psi", feature="num_00"))
            return (windows, len(metrics.values("skewd_adversarial_auc"))) == (3 * models, models)

        return self.until(scored, every_s)

    def until_counted(self, events: int) -> None:
        metrics = self.until(lambda m: m.total("skewd_events_total") >= events)
        check("the count of events", metrics.total("skewd_events_total"), events)

    def scrape(self) -> Metrics:
        return Metrics(self._port)

    def until(self, condition: Callable[[Metrics], bool], every_s: float = 1) -> Metrics:
        deadline = time.monotonic() + 300
        while not condition(metrics := self.scrape()):
            if time.monotonic() > deadline:
                seen = re.findall(r"\nskewd_(?:events|window).*", metrics.text)[:40]
                raise SystemExit(f"error: the daemon fell short:{''.join(seen)}\n{self._skewd.log}")
            time.sleep(every_s)
        return metrics


@contextmanager
def watched(
    bench: Bench, client: str, models: list[dict[str, Any]], **more: Any
) -> Iterator[Watched]:
    """Once it is ready. Unless `state` is given, this is a first start, on SQLite."""
    path = bench.folder / secrets.token_hex(4) / "skewd.yaml"
    write_config(path, bench.bootstrap, models, client, **more)
    started = time.perf_counter()
    with Skewd("-c", path) as skewd:
        yield Watched(skewd, started)
