"""The real daemon, with a baseline that it learns and with one that it fetches."""

import json
import signal
from contextlib import closing

import numpy as np
import pyarrow as pa
import pytest

from monitor import Baseline, InputError
from monitor.daemon.baselines import RemoteBaselines
from monitor.kafka.client import Outgoing
from monitor.kafka.connect import connect
from monitor.kafka.settings import KafkaSettings
from tests.support.daemon import Skewd, write_config
from tests.support.polling import eventually
from tests.support.storage import WebStore, use_storage_at

URL, KEY = "s3://models/m.skewd", "/models/m.skewd"
RELOAD_OK = "skewd_config_last_reload_successful"


def send(bootstrap, topic, values):
    with closing(connect(KafkaSettings((bootstrap,)))) as client:
        client.send(topic, (Outgoing(json.dumps({"x": x}).encode()) for x in values))


def saved(name="x", mean=0):
    baseline = Baseline.fit(pa.table({name: np.random.default_rng(0).normal(mean, size=500)}))
    baseline.save(URL)
    return baseline.checksum


def checksum(scrape):
    [info] = scrape.samples("skewd_baseline_info")
    return info.labels["checksum"]


@pytest.fixture
def store(monkeypatch):
    with WebStore() as server:
        use_storage_at(monkeypatch, server.url)
        yield server


def test_it_waits_for_events_learns_once_and_says_what_it_compares_with(bootstrap, topic, tmp_path):
    name, values = topic(), np.random.default_rng(0).normal(size=1200)
    options = "--topic", name, "--bootstrap", bootstrap, "--listen", "127.0.0.1:0"
    send(bootstrap, name, values[:300])
    with Skewd(*options, cwd=tmp_path) as daemon:
        eventually(lambda: "needs 700 more events" in daemon.log)
        code, text = daemon.get("/-/ready")
        assert code == 503 and "needs 700 more events" in text
        assert [daemon.get(path)[0] for path in ("/-/healthy", "/metrics", "/")] == [200] * 3
        send(bootstrap, name, values[300:])
        first = checksum(daemon.until(lambda scrape: scrape.value("skewd_events_total") == 1200))
        assert daemon.stop() == 0

    send(bootstrap, name, values + 9)
    with Skewd(*options, cwd=tmp_path) as daemon:
        scrape = daemon.until(lambda scrape: scrape.value("skewd_events_total") == 1200)
        assert "past traffic" in daemon.log and "learned" not in daemon.log
    assert (
        checksum(scrape)
        == first
        == Baseline.load(tmp_path / f"state/baselines/{name}.skewd").checksum
    )


def test_it_follows_a_url_and_keeps_the_last_good_baseline(bootstrap, topic, tmp_path, store):
    model = {"name": "m", "topic": topic(), "baseline": URL, "thresholds": {"x": 0.3}}
    config = write_config(tmp_path / "skewd.yaml", bootstrap, [model])

    def shown_after_a_poll(daemon, reload_ok, wanted):
        daemon.process.send_signal(signal.SIGHUP)
        daemon.until(lambda s: (s.value(RELOAD_OK), checksum(s)) == (reload_ok, wanted))

    first = saved()
    with Skewd("-c", config) as daemon:
        assert checksum(daemon.scrape()) == first
        shown_after_a_poll(daemon, 1, second := saved(mean=1))
        store.objects[KEY] = store.objects[KEY][:-99]
        shown_after_a_poll(daemon, 0, second)
        assert "damaged or cut short" in daemon.log
        saved(name="y")  # whole, but the config names a feature that it lacks
        daemon.process.send_signal(signal.SIGHUP)
        eventually(lambda: "no feature 'x'" in daemon.log)
    with Skewd("-c", config) as daemon:
        daemon.until(lambda s: (s.value(RELOAD_OK), checksum(s)) == (0, second))
    store.down = True
    with Skewd("-c", config) as daemon:
        daemon.until(lambda s: (s.value(RELOAD_OK), checksum(s)) == (0, second))
        store.down = False
        shown_after_a_poll(daemon, 1, saved(mean=2))


def test_a_poll_fetches_only_what_has_changed(tmp_path, store, monkeypatch):
    monkeypatch.setattr("monitor.daemon.baselines.POLL_EVERY_S", 0.02)
    remote = RemoteBaselines(tmp_path)
    remote.watch([URL])
    with pytest.raises(InputError, match="not found"):
        remote.newest(URL)
    wanted = saved()
    eventually(remote.changed)
    remote.take()
    assert remote.newest(URL).checksum == wanted
    eventually(lambda: store.requests[-3:] == [(KEY, 304)] * 3)
    assert remote.ok and not remote.changed()
    remote.watch([])
