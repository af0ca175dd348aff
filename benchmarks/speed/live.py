"""The daemon beside live traffic: many models, scrapes under load, and how soon gauges move."""

import time
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

from benchmarks.speed.bench import Bench, Row
from benchmarks.speed.floor import PARTITIONS
from benchmarks.speed.throughput import EVENTS_A_SECOND
from benchmarks.speed.traffic import Traffic, now_ms
from benchmarks.speed.watched import Metrics, watched
from benchmarks.speed.workloads import FLAT
from monitor import Baseline
from monitor.durations import HOUR_MS, MINUTE_MS, SECOND_MS
from monitor.windows.clock import GRACE_MS

_SCRAPE_INTERVAL_S = 15
_LOADED_MODELS = 11  # just over 10,000 series


def trickle(bench: Bench) -> Iterator[Row]:
    """A hundred models, each with its own baseline and a topic of one event a second."""
    count, seconds = bench.scaled(100, 2), bench.scaled(60, 3)
    with bench.topics(count, 1) as topics:
        traffic = _with_history(bench, topics, partitions=1)
        with watched(bench, bench.clients[0], _models(bench, topics)) as daemon:
            with traffic.live(lambda elapsed_s: elapsed_s):
                daemon.until_scored(count, every_s=3)
                started, cpu_s = time.monotonic(), daemon.cpu_s()
                while (left_s := started + seconds - time.monotonic()) > 0:
                    series = daemon.scrape().series
                    time.sleep(min(left_s, _SCRAPE_INTERVAL_S))
                share = (daemon.cpu_s() - cpu_s) / (time.monotonic() - started)
            daemon.until_counted(count * traffic.sent)
            work = f"{count} models on a trickle, {series:,} series every {_SCRAPE_INTERVAL_S} s"
            peak_mb = daemon.peak_mb()
            measured = (
                f"{share:.1%} of a core, {peak_mb:,.0f} MB, ready in {daemon.start_up_s:.1f} s"
            )
            yield Row(work, measured, "10% and 1 GB", share < 0.1 and peak_mb < 1000)


def scrape(bench: Bench) -> Iterator[Row]:
    """Several models on one topic that is kept ahead of them, so that the daemon never rests."""
    with bench.topics(1, PARTITIONS) as topics:
        traffic = _with_history(bench, topics, PARTITIONS)
        with watched(bench, bench.clients[0], _models(bench, topics * _LOADED_MODELS)) as daemon:
            daemon.until_scored(_LOADED_MODELS)
            history, counted, took_s, series = traffic.sent, 0.0, [], []
            started, cpu_s = time.monotonic(), daemon.cpu_s()
            # Two seconds' worth, and a little more, is always waiting.
            with traffic.live(lambda elapsed_s: counted + 30_000 + 2 * counted / max(elapsed_s, 1)):
                for _ in range(bench.scaled(120, 5)):
                    time.sleep(0.2)
                    metrics = daemon.scrape()
                    counted = metrics.total("skewd_events_total") / _LOADED_MODELS - history
                    took_s.append(metrics.took_s)
                    series.append(metrics.series)
                share = (daemon.cpu_s() - cpu_s) / (time.monotonic() - started)
            daemon.until_counted(_LOADED_MODELS * traffic.sent)
    median, p99 = np.percentile(took_s, [50, 99]) * 1000
    work = f"scrape of {min(series):,} series or more, with the daemon at {share:.0%} of a core"
    measured = f"p99 {p99:.0f} ms, median {median:.0f} ms, of {len(took_s)}"
    yield Row(work, measured, "250 ms at 10,000 series", p99 < 250 and min(series) >= 10_000)


def delay(bench: Bench) -> Iterator[Row]:
    """From when a pane is due to close until a scrape shows its window."""
    with bench.topics(1, PARTITIONS) as topics:
        traffic = _with_history(bench, topics, PARTITIONS)
        [model] = _models(bench, topics)
        model["windows"] = [{"size": "5m", "step": "3s"}, "1h", "24h"]  # for more panes to time
        with watched(bench, bench.clients[0], [model]) as daemon:
            delays_s = []
            with traffic.live(lambda elapsed_s: EVENTS_A_SECOND * elapsed_s):
                shown_s = time.time()
                for _ in range(bench.scaled(8, 2)):
                    metrics = daemon.until(lambda m, s=shown_s: _scored_end_s(m) > s, every_s=0.05)
                    shown_s = _scored_end_s(metrics)
                    delays_s.append(time.time() - shown_s - GRACE_MS / SECOND_MS)
            daemon.until_counted(traffic.sent)
    work = f"pane closed ({GRACE_MS // SECOND_MS} s after its end) to gauge updated"
    measured = (
        f"at most {max(delays_s):.2f} s, median {np.median(delays_s):.2f} s, of {len(delays_s)}"
    )
    yield Row(work, measured, "2 s", max(delays_s) < 2)


def _with_history(bench: Bench, topics: list[str], partitions: int) -> Traffic:
    """Enough of a past that every default window is scored."""
    traffic = Traffic(bench.bootstrap, topics, FLAT.values(20_000), partitions)
    FLAT.save_baseline(bench.folder)
    recent_ms = now_ms() - 10 * MINUTE_MS
    traffic.send(range(recent_ms - 24 * HOUR_MS, recent_ms, MINUTE_MS))
    traffic.send(range(recent_ms, now_ms(), SECOND_MS))
    return traffic


def _models(bench: Bench, topics: list[str]) -> list[dict[str, Any]]:
    def copy(number: int) -> Path:
        """Its note gives it a checksum of its own, or the daemon would hold them all as one."""
        replace(baseline, notes=(f"copy {number}",)).save(path := bench.folder / f"{number}.copy")
        return path

    baseline = Baseline.load(FLAT.save_baseline(bench.folder))

    return [
        {"name": f"m{i}", "topic": topic, "baseline": copy(i)} for i, topic in enumerate(topics)
    ]


def _scored_end_s(metrics: Metrics) -> float:
    scored = bool(metrics.values("skewd_psi", window="5m"))
    return scored * metrics.total("skewd_window_end_timestamp_seconds", window="5m")
