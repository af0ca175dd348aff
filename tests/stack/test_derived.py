"""Vectors, text and lists through a real broker and daemon."""

import json
import re
import time
from contextlib import closing

from monitor.kafka.client import Outgoing
from monitor.kafka.connect import connect
from monitor.kafka.settings import KafkaSettings
from tests.support.corpus import corpus, fitted
from tests.support.daemon import Skewd, write_config


def test_a_break_is_one_series_with_examples_and_nothing_of_the_text_is_kept(
    tmp_path, bootstrap, topic
):
    fitted().save(tmp_path / "m.skewd")
    events = corpus()[3000:4500].to_pylist()
    for event in events[::5]:
        event["embedding"] = event["embedding"][1:]
    with closing(connect(KafkaSettings((bootstrap,)))) as client:
        name = topic(partitions=1)
        sent_ms = int(1000 * time.time()) - 30_000
        client.send(name, (Outgoing(json.dumps(event).encode(), sent_ms) for event in events))
    model = {"name": "m", "topic": name, "baseline": tmp_path / "m.skewd", "windows": ["5m"]}
    with Skewd("-c", write_config(tmp_path / "skewd.yaml", bootstrap, [model])) as daemon:
        scrape = daemon.until(lambda own: own.samples("skewd_feature_broken"))
        status = daemon.get("/status.json")[1]
        assert daemon.stop() == 0

    broken = scrape.by("feature", "skewd_feature_broken")
    assert broken == {"group": 0, "text": 0, "embedding": 1, "items": 0}
    assert "20% of vectors do not have 48 numbers" in status
    offsets = list(map(int, re.findall(r"partition 0, offset (\d+)", status)))
    assert offsets and all(offset % 5 == 0 for offset in offsets)
    files = [path.read_bytes() for path in tmp_path.rglob("*") if path.is_file()]
    kept = b"".join([*files, (scrape.text + status + daemon.log).encode()])
    assert not [event for event in events if event["text"][:13].encode() in kept]
