"""The daemon's peak memory on hard backlogs: `python -m tests.faults.memory [CASE...]`.

It needs Linux. SKEWD_TEST_BOOTSTRAP names a broker to use in place of one of its own.
"""

import os
import re
import sys
import tempfile
import time
import uuid
from contextlib import ExitStack
from pathlib import Path

import msgspec
import numpy as np
import pyarrow as pa
from confluent_kafka import Producer
from confluent_kafka.admin import AdminClient, NewTopic

from monitor import Baseline
from tests.support.broker import Broker
from tests.support.daemon import Skewd, write_config

MOST_MB = 800
SPAN_MS = 6 * 3_600_000


def table(rows, features, segments=0):
    random = np.random.default_rng(rows)
    columns = {f"f{i}": random.normal(size=rows).round(3) for i in range(features)}
    if segments:
        columns["region"] = [f"r{i % segments}" for i in range(rows)]
    return pa.table(columns)


def wide():
    """5,000 features"""
    return Baseline.fit(table(2000, 5000)), table(100, 5000), [2000], [{}]


def segments():
    """20 segments of 1,000 features, in small messages"""
    baseline = Baseline.fit(table(12_000, 1000, 20), segment_by="region")
    return baseline, table(100, 1, 20), [20_000], [{}]


def rare():
    """Uneven partitions of 200 features, with a model that matches nothing"""
    unmatched = {"events": {"where": {"f0": "none"}}}
    return (
        Baseline.fit(table(5000, 200)),
        table(100, 5),
        [100_000, 100_000, 10_000],
        [{}, unmatched],
    )


CASES = {case.__name__: case for case in (wide, segments, rare)}


def peak_mb(case, folder, bootstrap):
    baseline, rows, sizes, models = case()
    baseline.save(file := folder / "m.skewd")
    topic, values = uuid.uuid4().hex, list(map(msgspec.json.encode, rows.to_pylist()))
    admin = AdminClient({"bootstrap.servers": bootstrap})
    admin.create_topics([NewTopic(topic, len(sizes))])[topic].result(60)
    models = [
        {"name": f"m{i}", "topic": topic, "baseline": file, **m} for i, m in enumerate(models)
    ]
    config = write_config(folder / case.__name__ / "skewd.yaml", bootstrap, models)
    with Skewd("-c", config) as skewd:  # so that the backlog is not cut short as a first start's is
        skewd.until(lambda scrape: scrape.value("skewd_ready"))
        skewd.stop()
    producer, start_ms = (
        Producer({"bootstrap.servers": bootstrap}),
        int(time.time() * 1000) - SPAN_MS,
    )
    for partition, size in enumerate(sizes):
        for i in range(size):
            stamp = start_ms + i * SPAN_MS // size
            producer.produce(topic, values[i % len(values)], partition=partition, timestamp=stamp)
        assert producer.flush(60) == 0
    with Skewd("-c", config) as skewd:
        skewd.until(lambda s: s.value("skewd_events_total", model="m0") == sum(sizes), 300)
        skewd.until(lambda s: s.state(model="m0", window="24h") == "scored")
        status = Path(f"/proc/{skewd.process.pid}/status").read_text()
    return int(re.search(r"VmHWM:\s+(\d+)", status)[1]) // 1000


def main(*names):
    with ExitStack() as stack:
        folder = Path(stack.enter_context(tempfile.TemporaryDirectory()))
        bootstrap = os.environ.get("SKEWD_TEST_BOOTSTRAP")
        bootstrap = bootstrap or stack.enter_context(Broker(folder / "broker")).bootstrap
        for case in (CASES[name] for name in names or CASES):
            peak = peak_mb(case, folder, bootstrap)
            print(f"| {case.__doc__} | {peak} MB{' (missed)' * (peak > MOST_MB)} |", flush=True)


if __name__ == "__main__":
    main(*sys.argv[1:])
