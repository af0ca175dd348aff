"""The daemon, `skewd replay` and the Python API give equal reports for the same events."""

import json

import numpy as np
import pandas as pd
import pytest
from msgspec.json import encode

import monitor
from benchmarks.accuracy import faults
from monitor.config.load import load_config
from monitor.daemon.daemon import Daemon
from monitor.daemon.model import load_models
from monitor.export.json import window_json
from monitor.kafka.client import Outgoing
from monitor.kafka.memory import MemoryKafka
from tests.support.command import skewd
from tests.support.daemon import write_config
from tests.support.verdicts import LIVE_START, days

START_MS = pd.Timestamp(LIVE_START, tz="UTC").value // 10**6
HOURS, HOUR_MS = 30, 3_600_000
FAULTS = [faults.scaled(100), faults.nulled(0.4), faults.defaulted(0.4), faults.shuffled(1)]


def traffic(*args, **options):
    table = days(*args, **options)
    return table.assign(twin=(table.steady + table.weekly / 3).round(3))


def without_places(value):
    """Only events from Kafka have offsets."""
    if isinstance(value, dict):
        return {key: without_places(own) for key, own in value.items() if key != "examples"}
    return value


@pytest.mark.parametrize("seed", range(1, 4))
def test_whatever_the_fault_the_partitions_and_the_restarts(tmp_path, seed):
    random = np.random.default_rng(seed)
    baseline = monitor.Baseline.fit(traffic(14), segment_by="kind" if seed % 2 else None)
    baseline.save(tmp_path / "m.skewd")
    live = traffic(HOURS / 24, LIVE_START, per_hour=250, seed=seed + 1)
    times_ms = live.time.dt.as_unit("ms").astype("int64")
    hours, first = (times_ms - START_MS) // HOUR_MS, random.integers(2, HOURS - 8)
    live["twin"] = live.twin.mask(hours.between(first, first + 5), FAULTS[seed](live.twin))
    live.to_parquet(tmp_path / "live.parquet")

    model = {"name": "m", "topic": "events", "baseline": tmp_path / "m.skewd"}
    model["windows"] = [{"size": "2h", "step": "1h"}]
    path = write_config(tmp_path / "skewd.yaml", "localhost:9092", [model])
    config, kafka, now = load_config(path), MemoryKafka(), [START_MS]
    kafka.create_topic("events", 3, {})

    def started():
        daemon = Daemon(config, load_models(config), kafka, lambda: now[0])
        daemon.catch_up()
        return daemon

    daemon, watched = started(), []
    for hour in range(HOURS):
        rows = live[hours == hour]
        bodies = rows.drop(columns="time").to_dict("records")
        for body, time_ms in zip(bodies, times_ms[rows.index], strict=True):
            kafka.send("events", [Outgoing(encode(body), time_ms, int(random.integers(3)))])
        for now[0] in START_MS + (hour + 1) * HOUR_MS + np.arange(0, 600_000, 20_000):
            now[0] = int(now[0])
            daemon.catch_up()
        watched.append(window_json(daemon.status().models[0].windows[0]))
        if random.random() < 0.1:
            daemon.close()
            daemon = started()
    daemon.close()

    printed = skewd(f"replay {tmp_path}/live.parquet -c {path} --format json").out
    called = [report.to_dict() for report in monitor.replay(live, config=path)]
    assert [json.loads(line) for line in printed.splitlines()] == called
    assert any(report["broken"] for report in called)
    # The daemon knows that it missed the time before its start. A file does not.
    for of_daemon, of_file in zip(watched[1:], called[1:], strict=False):
        assert without_places(of_daemon) == without_places(of_file)
