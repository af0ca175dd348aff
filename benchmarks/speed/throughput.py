"""Events per CPU-second through a backlog: the daemon, its floor and the peers."""

import sys
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from operator import attrgetter

import msgspec
import numpy as np
import pyarrow.parquet as pq

from benchmarks.environments import NO_TELEMETRY, python_of
from benchmarks.speed.bench import Bench, Row, check
from benchmarks.speed.floor import PARTITIONS, Done, Job
from benchmarks.speed.formats import MODELS
from benchmarks.speed.processes import finish
from benchmarks.speed.traffic import Traffic, now_ms
from benchmarks.speed.watched import Metrics, watched
from benchmarks.speed.workloads import DIRTY, FORMATS, SETUPS, SHAPES, STANDARD, Workload
from monitor.durations import MINUTE_MS, SECOND_MS
from tests.support.registry import MockRegistry

EVENTS_A_SECOND = 2000
_PANE_MS, _WINDOW_MS = 30 * SECOND_MS, 5 * MINUTE_MS
_ONE_THREAD = dict.fromkeys(["OMP_NUM_THREADS", "RAYON_NUM_THREADS", "POLARS_MAX_THREADS"], "1")


@dataclass(frozen=True)
class Peer:
    name: str
    glue: str
    window: int
    messages: int
    times: int  # how many times as fast skewd should be
    lacks: str


_ALL_LACK = "sliding windows, stored state and metrics"
PEERS = [
    Peer("Scouter, PSI", "scouter", 10_000, 500_000, 1, f"classifier, {_ALL_LACK}"),
    Peer("NannyML, Jensen-Shannon", "nannyml", 100_000, 200_000, 1, f"classifier, {_ALL_LACK}"),
    Peer("Evidently, PSI", "evidently", 100_000, 100_000, 1, f"classifier, {_ALL_LACK}"),
    Peer(
        "NannyML, domain classifier",
        "nannyml_classifier",
        20_000,
        20_000,
        20,
        f"feature scores, {_ALL_LACK}",
    ),
]


@dataclass(frozen=True)
class Speed:
    rate: float  # events per CPU-second
    peak_mb: float
    start_up: str = ""

    def __str__(self) -> str:
        return f"{self.rate:,.0f} events per CPU-second, {self.peak_mb:,.0f} MB"


@dataclass(frozen=True)
class Backlog:
    bench: Bench
    workload: Workload
    topic: str
    stamps_ms: np.ndarray

    def against_floor(
        self, client: str, goal: float | None, as_json: "Backlog | None" = None
    ) -> tuple[Speed, Row]:
        """The best of each, run by turns so that both meet the same machine."""
        runs = [
            ((as_json or self).floor(client), self.daemon(client))
            for _ in range(self.bench.repeats)
        ]
        floor, daemon = (max(each, key=attrgetter("rate")) for each in zip(*runs, strict=True))
        ratio, work = daemon.rate / floor.rate, f"{self.workload.name}, {client}"
        measured = f"{daemon}: {ratio:.2f} of a floor of {floor.rate:,.0f}"
        return daemon, Row(work, measured, f"{goal or ''}", ratio >= goal if goal else None)

    def floor(self, client: str) -> Speed:
        return self._process(sys.executable, "floor", client, len(self.stamps_ms))

    def peer(self, peer: Peer) -> Speed:
        training = self.bench.folder / "training.parquet"
        pq.write_table(self.workload.training(), training)
        python = python_of(peer.glue.split("_")[0])
        messages = min(self.bench.scaled(peer.messages, 2000), len(self.stamps_ms))
        return self._process(
            python, "glue", "librdkafka", messages, peer.glue, training, peer.window
        )

    def daemon(self, client: str) -> Speed:
        """From ready until all is counted and scored, scraped every second."""
        workload = self.workload
        rows = workload.rows_by_message(len(self.stamps_ms))
        baseline = workload.save_baseline(self.bench.folder)
        models = [
            {"name": n, "topic": self.topic, "baseline": baseline, "events": workload.mapping(n)}
            for n in MODELS[: workload.models]
        ]
        last_ms = self.stamps_ms[-1 - len(models)]

        def scored(metrics: Metrics) -> bool:
            ends = metrics.values("skewd_window_end_timestamp_seconds", window="5m")
            return (
                metrics.total("skewd_events_total") >= rows.sum()
                and 1000 * min(ends, default=0) > last_ms
                and len(metrics.values("skewd_psi", window="5m", feature="num_00")) == len(models)
                and len(metrics.values("skewd_adversarial_auc")) == len(models)
            )

        with ExitStack() as stack:
            more = {}
            if workload.shape.format != "json":
                registry = stack.enter_context(MockRegistry())
                registry.register("bench", workload.registered(), schema_id=1)
                more["schema_registry"] = {"url": registry.url}
            daemon = stack.enter_context(watched(self.bench, client, models, **more))
            metrics = daemon.until(scored)
            cpu_s, peak_mb = daemon.cpu_s() - daemon.start_up_cpu_s, daemon.peak_mb()
        end_ms = max(metrics.values("skewd_window_end_timestamp_seconds", window="5m")) * 1000
        inside = (end_ms - _WINDOW_MS <= self.stamps_ms) & (self.stamps_ms < end_ms)
        check("the count of events", metrics.total("skewd_events_total"), rows.sum())
        check("the count of rejects", metrics.total("skewd_events_rejected_total"), sum(rows == 0))
        check(
            "the 5m window", metrics.total("skewd_window_events", window="5m"), rows[inside].sum()
        )
        read = sum(
            ratio < 0.2 for ratio in metrics.values("skewd_feature_missing_ratio", window="5m")
        )
        features = len(models) * (workload.shape.features + workload.shape.envelope)
        check("the count of features found", read, features)
        start_up = f"{daemon.start_up_s:.1f} s, {daemon.start_up_cpu_s:.1f} CPU-seconds"
        return Speed(rows.sum() / cpu_s, peak_mb, start_up)

    def _process(
        self, python: object, module: str, client: str, messages: int, *more: object
    ) -> Speed:
        job = Job(self.bench.bootstrap, self.topic, client, messages, self.workload.shape)
        command = python, "-m", f"benchmarks.speed.{module}", msgspec.json.encode(job).decode()
        finished = finish(*command, *more, env=NO_TELEMETRY | _ONE_THREAD)
        done = msgspec.json.decode(finished.output.splitlines()[-1], type=Done)
        check(f"the count of messages in {module}", done.messages, messages)
        return Speed(messages * self.workload.shape.rows / done.cpu_s, finished.peak_mb)


@contextmanager
def backlog(bench: Bench, workload: Workload) -> Iterator[Backlog]:
    """It ends with a pane, and with one more message for each model, which closes that pane."""
    messages = bench.scaled(workload.messages, 3000 // workload.shape.rows)
    end_ms = (now_ms() // _PANE_MS - 1) * _PANE_MS
    gap_ms = SECOND_MS * workload.shape.rows / EVENTS_A_SECOND
    stamps_ms = end_ms - 1 - (gap_ms * np.arange(messages)[::-1]).astype(np.int64)
    stamps_ms[-workload.models :] = end_ms + 5 * SECOND_MS
    with bench.topics(1, PARTITIONS) as [topic]:
        values = workload.values(messages)
        Traffic(bench.bootstrap, [topic], values, ending=workload.ending).send(stamps_ms.tolist())
        yield Backlog(bench, workload, topic, stamps_ms)


def standard(bench: Bench) -> Iterator[Row]:
    """The standard event against its floor, then with bad messages among it."""
    clean = {}
    with backlog(bench, STANDARD) as events:
        for client in bench.clients:
            clean[client], row = events.against_floor(
                client, STANDARD.goal if client == "librdkafka" else 0.85
            )
            yield row
            peak_mb = clean[client].peak_mb
            yield Row(
                f"memory under backlog, {client}", f"{peak_mb:.0f} MB", "300 MB", peak_mb < 300
            )
            yield Row(f"start to ready, {client}", clean[client].start_up)
    client = bench.clients[0]
    with backlog(bench, DIRTY) as events:
        dirty = max((events.daemon(client) for _ in range(bench.repeats)), key=attrgetter("rate"))
    ratio = dirty.rate / clean[client].rate
    yield Row(
        f"{DIRTY.name}, {client}", f"{dirty}: {ratio:.2f} of the clean rate", "0.6", ratio >= 0.6
    )


def formats(bench: Bench) -> Iterator[Row]:
    """The standard event as Avro and as Protobuf, against its floor as JSON."""
    with backlog(bench, STANDARD) as as_json:
        for workload in FORMATS:
            with backlog(bench, workload) as events:
                yield events.against_floor(bench.clients[0], workload.goal, as_json)[1]


def setups(bench: Bench) -> Iterator[Row]:
    """The standard event for three models, with segments, and with 1,000 features."""
    return shapes(bench, SETUPS)


def shapes(bench: Bench, workloads: Sequence[Workload] = SHAPES) -> Iterator[Row]:
    """JSON with no envelope, each kind against its own floor."""
    for workload in workloads:
        with backlog(bench, workload) as events:
            yield events.against_floor(bench.clients[0], workload.goal)[1]


def scouter(bench: Bench) -> Iterator[Row]:
    """The quickest peer alone, on the standard event."""
    return peers(bench, PEERS[:1])


def peers(bench: Bench, chosen: Sequence[Peer] = PEERS) -> Iterator[Row]:
    """Other tools on the standard event, with fetch and parse counted on both sides."""
    with backlog(bench, STANDARD) as events:
        ours = events.daemon("librdkafka")
        yield Row("skewd beside the peers", str(ours))
        for peer in chosen:
            theirs = events.peer(peer)
            times = ours.rate / theirs.rate
            work = f"{peer.name}, windows of {peer.window:,}; no {peer.lacks}"
            yield Row(
                work,
                f"{theirs}: skewd is {times:.2f} times as fast",
                f"{peer.times}",
                times > peer.times,
            )
