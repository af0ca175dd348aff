"""The daemon over its life: a restart, a new baseline, a second replica, and weeks of events."""

import time
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from typing import Any

from benchmarks.speed.bench import Bench, Row, check
from benchmarks.speed.floor import PARTITIONS
from benchmarks.speed.throughput import EVENTS_A_SECOND
from benchmarks.speed.traffic import Traffic, now_ms, spread
from benchmarks.speed.watched import Watched, watched
from benchmarks.speed.workloads import FLAT, SMALL, Workload, table
from monitor import Baseline
from monitor.durations import DAY_MS, HOUR_MS, MINUTE_MS, SECOND_MS
from tests.support.polling import eventually

_SOAK_PARTS = 40


def restart(bench: Bench) -> Iterator[Row]:
    """From a new process to scores in every window, with a day of counts in the store."""
    client, events = bench.clients[0], bench.scaled(200_000, 40_000)
    with bench.topics(1, PARTITIONS) as [topic], _on_kafka(bench) as on_kafka:
        traffic = Traffic(bench.bootstrap, [topic], FLAT.values(events))
        traffic.send(spread(now_ms() - 24 * HOUR_MS, now_ms(), events))
        models = _models(bench, topic)
        on_sqlite = {"state": {"path": str(bench.folder / "restart")}}
        for name, store in (("SQLite", on_sqlite), ("Kafka", on_kafka)):
            with traffic.live(lambda elapsed_s: 5 * elapsed_s):
                with watched(bench, client, models, **store) as daemon:
                    daemon.until(lambda m: m.total("skewd_events_total") >= events)
                    daemon.stop()
                with watched(bench, client, models, **store) as daemon:
                    metrics = daemon.until_scored(every_s=0.1)
                    took_s = time.perf_counter() - daemon.started
            if metrics.total("skewd_events_total") > traffic.sent - events:
                raise SystemExit("error: the restart counted the day's events again")
            yield Row(f"restart to scores, state in {name}", f"{took_s:.1f} s", "10 s", took_s < 10)


def retrain(bench: Bench) -> Iterator[Row]:
    """From replacing the baseline file to scores against it, which take only newer events."""
    path = bench.folder / "retrained.skewd"
    path.write_bytes(FLAT.save_baseline(bench.folder).read_bytes())
    (retrained := Baseline.fit(table(50, 100_000, seed=4))).save(new := path.with_suffix(".new"))
    with bench.topics(1, PARTITIONS) as [topic]:
        traffic = Traffic(bench.bootstrap, [topic], FLAT.values(20_000))
        traffic.send(spread(now_ms() - 10 * MINUTE_MS, now_ms(), 20_000))
        model = {"name": "bench", "topic": topic, "baseline": path}
        with (
            traffic.live(lambda elapsed_s: EVENTS_A_SECOND * elapsed_s),
            watched(bench, bench.clients[0], [model]) as daemon,
        ):
            daemon.until(lambda m: bool(m.values("skewd_psi", window="5m")))
            new.replace(path)
            started = time.perf_counter()
            daemon.until(
                lambda m: (
                    bool(m.values("skewd_baseline_info", checksum=retrained.checksum))
                    and bool(m.values("skewd_psi", window="5m"))
                ),
                every_s=0.25,
            )
            took_s = time.perf_counter() - started
    yield Row("new baseline to scores, at 2,000 events a second", f"{took_s:.1f} s")


def replicas(bench: Bench) -> Iterator[Row]:
    """The CPU of all replicas together for a burst of events, with the state in Kafka."""
    one, two = (min(_burst_us(bench, count) for _ in range(bench.repeats)) for count in (1, 2))
    measured = f"{two:.2f} against {one:.2f} microseconds an event: {two / one - 1:+.0%}"
    yield Row("two replicas against one", measured, "+15%", two <= 1.15 * one)


def _burst_us(bench: Bench, count: int) -> float:
    events, warm_up = bench.scaled(800_000, 10_000), 10_000
    burst_start_ms = now_ms() - events * SECOND_MS // EVENTS_A_SECOND
    with bench.topics(1, PARTITIONS) as [topic], _on_kafka(bench) as store, ExitStack() as stack:
        traffic = Traffic(bench.bootstrap, [topic], FLAT.values(events), atomic=True)
        # It ends early, since the clock runs on while the replicas wait for each other.
        traffic.send(spread(burst_start_ms - 4 * MINUTE_MS, burst_start_ms - MINUTE_MS, warm_up))
        models = _models(bench, topic)
        daemons = [
            stack.enter_context(watched(bench, bench.clients[0], models, **store))
            for _ in range(count)
        ]
        for daemon in daemons:
            daemon.until(
                lambda m: (
                    m.values("skewd_consumer_lag_messages") == [0] * (PARTITIONS // count)
                    and bool(m.values("skewd_adversarial_auc"))
                )
            )
        before_s = sum(map(Watched.cpu_s, daemons))
        traffic.send(spread(burst_start_ms, now_ms(), events))

        def counted() -> float:
            return sum(daemon.scrape().total("skewd_events_total") for daemon in daemons)

        eventually(lambda: counted() >= traffic.sent, 300, every_s=1)
        time.sleep(1)  # for each to fold and judge the other's last record
        check("the replicas' count of events", counted(), traffic.sent)
        return (sum(map(Watched.cpu_s, daemons)) - before_s) / events * 1e6


def soak(bench: Bench) -> Iterator[Row]:
    """Memory and state at each quarter of 20 million events over three simulated weeks."""
    workload, state = SMALL, bench.folder / "soak"
    events = bench.scaled(20_000_000) // _SOAK_PARTS
    part_ms = bench.scaled(21 * DAY_MS, HOUR_MS) // _SOAK_PARTS
    start_ms, memory_mb, state_mb = now_ms() - _SOAK_PARTS * part_ms, [], []
    with bench.topics(1, PARTITIONS) as [topic]:
        traffic = Traffic(bench.bootstrap, [topic], workload.values(events))
        models = _models(bench, topic, workload)
        with watched(bench, bench.clients[0], models, state={"path": str(state)}) as daemon:
            for part in range(_SOAK_PARTS):
                traffic.send(
                    spread(start_ms + part * part_ms, start_ms + (part + 1) * part_ms, events)
                )
                daemon.until_counted(traffic.sent)
                bench.empty(topic, PARTITIONS)
                memory_mb.append(daemon.resident_mb())
                state_mb.append(sum(file.stat().st_size for file in state.iterdir()) / 1e6)
    quarter, days = _SOAK_PARTS // 4, _SOAK_PARTS * part_ms / DAY_MS
    for name, sizes in (("memory", memory_mb), ("state", state_mb)):
        peaks = [max(sizes[at : at + quarter]) for at in range(0, _SOAK_PARTS, quarter)]
        yield Row(
            f"{name} by quarter of {traffic.sent:,} events in {days:.0f} days",
            ", ".join(f"{peak:.1f}" for peak in peaks) + " MB",
            "flat: the second half within 10% of the first",
            max(peaks[2:]) <= 1.1 * max(peaks[:2]),
        )


def _models(bench: Bench, topic: str, workload: Workload = FLAT) -> list[dict[str, Any]]:
    return [{"name": "bench", "topic": topic, "baseline": workload.save_baseline(bench.folder)}]


@contextmanager
def _on_kafka(bench: Bench) -> Iterator[dict[str, Any]]:
    with bench.topics(1, 1) as [topic]:
        yield {"kafka": {"group_id": topic}, "state": {"backend": "kafka", "topic": topic}}
