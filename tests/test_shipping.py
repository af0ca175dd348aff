"""The guide to shipping a model, followed step by step on the real daemon."""

import json
import re
from contextlib import closing
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq

from monitor import Baseline
from monitor.kafka.client import Outgoing
from monitor.kafka.connect import connect
from monitor.kafka.settings import KafkaSettings
from tests.support.daemon import Skewd
from tests.support.storage import WebStore, use_storage_at

GUIDE = (Path(__file__).parents[1] / "docs" / "shipping.md").read_text()


def rows(seed, count=2000):
    rng = np.random.default_rng(seed)
    amount = rng.normal(size=count)
    score = 1 / (1 + np.exp(1 - amount))
    return pa.table({"amount": amount, "score": score, "is_fraud": rng.random(count) < score})


def test_the_guide_works_from_training_to_a_rollback(bootstrap, topic, tmp_path, monkeypatch):
    name, config = topic(), tmp_path / "skewd.yaml"
    canary, swapped = (
        text.replace("localhost:9092", bootstrap).replace("features", name)
        for text in re.findall(r"```yaml\n(.*?)```", GUIDE, re.S)
    )
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("SKEWD_LISTEN", "127.0.0.1:0")
    pq.write_table(rows(1), "holdout.parquet")
    pq.write_table(rows(2), "yesterday.parquet")

    def serve(version, count):
        events = ({**row, "version": version} for row in rows(count, count).to_pylist())
        with closing(connect(KafkaSettings((bootstrap,)))) as client:
            client.send(name, (Outgoing(json.dumps(event).encode()) for event in events))

    def counted(scrape):
        return scrape.by("model", "skewd_events_total")

    def deploy(text, baseline):
        config.write_text(text)
        wanted = {"model": "fraud", "checksum": baseline.checksum}
        daemon.until(lambda s: s.samples("skewd_baseline_info", **wanted) and daemon.ready())

    with WebStore() as store:
        use_storage_at(monkeypatch, store.url)
        (old := Baseline.fit(rows(0), prediction="score", label="is_fraud")).save(
            "s3://models/fraud/v7.skewd"
        )
        exec("\n".join(re.findall(r"```python\n(.*?)```", GUIDE, re.S)), job := {})
        config.write_text(canary)
        with Skewd("-c", config) as daemon:
            serve("v7", 300)
            serve("v8", 200)
            scrape = daemon.until(lambda s: counted(s) == {"fraud": 300, "fraud-canary": 200})
            assert scrape.samples("skewd_canary_decided") and scrape.samples("skewd_canary_passed")
            deploy(swapped, job["baseline"])
            assert "fraud-canary" not in counted(daemon.scrape())
            deploy(canary, old)
            assert daemon.stop() == 0
