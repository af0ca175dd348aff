"""python -m benchmarks.speed.join: what waiting for outcomes costs, with no broker."""

import resource
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import msgspec
import numpy as np
import pyarrow as pa

from benchmarks.speed.workloads import STANDARD, TIME
from monitor.api import Baseline
from monitor.config.load import load_config
from monitor.daemon.daemon import Daemon
from monitor.daemon.model import load_models
from monitor.features.keys import keys_of
from monitor.features.task import Task
from monitor.kafka.client import Outgoing
from monitor.kafka.memory import MemoryKafka
from monitor.store.log import Store
from monitor.store.sqlite import SqliteLog
from monitor.store.state import Record
from monitor.windows.join import Arrivals, Entries, JoinRules, sampled
from monitor.windows.plan import Plan, TimeWindow
from tests.support.daemon import write_config

AWAITING = 100_000_000
EVENTS, EVENTS_A_SECOND, REPEATS = 800_000, 50_000, 2
KEEP = 500_000
START_MS = 1_800_000_000_000


def memory() -> None:
    """Predictions go through the store as records do, snapshots and all."""
    rules = JoinRules(Task("binary", (0.5,)), (1, 1), 7 * 86_400, None, KEEP)
    plan, halvings = Plan((TimeWindow("1h", 3_600_000, 300_000),)), 0
    with tempfile.TemporaryDirectory() as folder:
        store = Store(SqliteLog(Path(folder)))
        store.sync()
        before_kb = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss
        for first in range(0, AWAITING, 100_000):
            keys = keys_of(first + np.arange(100_000))
            keys, now = keys[sampled(keys, halvings)], START_MS + first
            entries = Entries.of(keys, np.full(len(keys), now), scores=keys % 1000 / 1000)
            store.append([Record("m", plan, now, arrivals=Arrivals(entries, halvings, rules))])
            store.compact()
            halvings = (join := store.fold.states["m"].join).halvings
        more_mb = (resource.getrusage(resource.RUSAGE_SELF).ru_maxrss - before_kb) / 1024
        store.close()
    print(
        f"{AWAITING:,} predictions awaiting: {len(join.entries):,} held, 1 in {2**halvings}; "
        f"the peak of memory rose by {more_mb:.0f} MB (goal: under 100)"
    )


def throughput() -> None:
    """The daemon's own CPU alone, which leaves out the fetch and so overstates the join's share."""
    rows = STANDARD.training().drop_columns(TIME)[:10_000]
    scores = np.random.default_rng(0).random(len(rows))
    rows = rows.append_column("score", [scores])
    labelled = rows.append_column("label", pa.array(scores[::-1] < scores))
    bodies = [msgspec.json.encode(row)[1:] for row in rows.to_pylist()]
    joining = {"events": {"id": "id"}, "outcomes": {"topic": "o", "id": "id", "label": "y"}}
    with tempfile.TemporaryDirectory() as folder:
        Baseline.fit(labelled, prediction="score", label="label").save(path := Path(folder, "m"))
        seconds = [
            _daemon_seconds(Path(folder, str(run)), {"baseline": path, **more}, bodies)
            for run, more in enumerate([{}, joining] * REPEATS)
        ]
    without, joined = (EVENTS / min(own) for own in (seconds[::2], seconds[1::2]))
    print(
        f"{without:,.0f} events per CPU-second, and {joined:,.0f} with the id and the join: "
        f"{1 - joined / without:.0%} fewer (goal: at most 20%)"
    )


def _daemon_seconds(folder: Path, model: dict, bodies: list[bytes]) -> float:
    kafka, now, seconds = MemoryKafka(), [START_MS], 0.0
    for topic in "eo":
        kafka.create_topic(topic, 1, {})
    models = [{"name": "m", "topic": "e", **model}]
    config = load_config(write_config(folder / "c.yaml", "localhost:9092", models))
    daemon = Daemon(config, load_models(config), kafka, lambda: now[0])
    daemon.tick()
    for first in range(0, EVENTS, EVENTS_A_SECOND):
        ids = range(first, first + EVENTS_A_SECOND)
        values = (b'{"id":"%032x",%b' % (i, bodies[i % len(bodies)]) for i in ids)
        kafka.send("e", [Outgoing(value, now[0]) for value in values])
        started = time.process_time()
        while daemon.status().models[0].events_total < ids.stop:
            if daemon.turn():  # it has read all that there is
                now[0] += 1000
        seconds += time.process_time() - started
    daemon.close()
    return seconds


if __name__ == "__main__":
    if sys.argv[1:] == ["memory"]:
        memory()
    else:  # in a process of its own, since a peak never falls
        subprocess.run([sys.executable, "-m", "benchmarks.speed.join", "memory"], check=True)
        throughput()
