"""`skewd run` as a process, on real Apache Kafka."""

import re
import shutil
import signal
import subprocess
import sys
import time

import numpy as np
import pyarrow.compute as pc
import pyarrow.parquet as pq
import pytest
from confluent_kafka import Consumer, Producer, TopicPartition
from confluent_kafka.admin import NewPartitions, NewTopic

from monitor import Baseline
from tests.support.broker import free_port
from tests.support.daemon import Skewd, write_config
from tests.support.flights import FEATURES, as_json, flights, shuffled, with_column
from tests.support.polling import eventually
from tests.support.traffic import bodies, traffic, trained

HOUR_MS = 3_600_000
START_MS = 1_700_002_800_000  # on the hour
both_clients = pytest.mark.parametrize("client", ["kafka-python", "librdkafka"])


def produce(producer, topic, values, start_ms=None, partitions=1, every_ms=1):
    start_ms = start_ms or int(time.time() * 1000)
    for i, value in enumerate(values):
        producer.produce(topic, value, partition=i % partitions, timestamp=start_ms + every_ms * i)
    assert producer.flush(60) == 0


@pytest.fixture
def producer(bootstrap):
    return Producer({"bootstrap.servers": bootstrap})


@pytest.fixture
def model(tmp_path, topic):
    trained().save(tmp_path / "m.skewd")
    return {"name": "m", "topic": topic(), "baseline": tmp_path / "m.skewd"}


def counted(events):
    return lambda scrape: scrape.value("skewd_events_total") == events


def psi_by_hand(feature, train, live):
    """It takes only the borders of the bins from the baseline."""

    def shares(table):
        column = table[feature.name]
        if hasattr(feature, "edges"):
            places = np.digitize(column.drop_null().to_numpy(), feature.edges)
            bins = np.take(feature.interval_bins, places)
        else:
            bins = [feature.code_bins[feature.codes.get(v, 2) - 2] for v in column.to_pylist()]
        counts = [*np.bincount(bins, minlength=len(feature.labels)), column.null_count]
        return np.array(counts) / len(table) + 1e-10

    return np.sum((shares(live) - shares(train)) * np.log(shares(live) / shares(train)))


def test_flights_from_training_file_to_gauges(tmp_path, bootstrap, topic, producer):
    if not shutil.which("promtool"):
        pytest.skip("install promtool (apt-get install prometheus)")
    rows = shuffled(flights("2013-01-01", "2013-04-01")).select(FEATURES)
    train, usual, broken = rows[:60_000], rows[60_000:66_000], rows[66_000:72_000]
    broken = with_column(broken, "distance", pc.multiply(broken["distance"], 1.609).to_numpy())
    pq.write_table(train, tmp_path / "train.parquet")
    file = tmp_path / "flights.skewd"
    command = [sys.executable, "-m", "monitor", "baseline", tmp_path / "train.parquet", "-o", file]
    subprocess.run(command, check=True)
    options = ["--topic", name := topic(3), "--bootstrap", bootstrap, "--listen", "127.0.0.1:0"]
    with Skewd("--baseline", file, *options, cwd=tmp_path) as skewd:
        aucs = []
        for hour, (live, drifted) in enumerate([(usual, []), (broken, ["distance"])]):
            start_ms = START_MS + hour * HOUR_MS
            produce(producer, name, as_json(live), start_ms, partitions=3, every_ms=600)
            scrape = skewd.until(
                lambda s, end=(start_ms + HOUR_MS) / 1000: (
                    s.value("skewd_window_end_timestamp_seconds", window="1h") == end
                )
            )
            assert scrape.value("skewd_window_events", window="1h") == 6000
            assert scrape.by("feature", "skewd_psi", window="1h") == {
                feature.name: pytest.approx(psi_by_hand(feature, train, live), abs=1e-9)
                for feature in Baseline.load(file).schema.features
            }
            flags = scrape.by("feature", "skewd_feature_skewed", window="1h")
            assert [feature for feature in FEATURES if flags[feature]] == drifted
            aucs.append(scrape.value("skewd_adversarial_auc"))
        assert aucs[0] == pytest.approx(0.5, abs=0.04)
        assert aucs[1] > 0.9
        subprocess.run(["promtool", "check", "metrics"], input=scrape.text, text=True, check=True)
        assert skewd.stop() == 0


@both_clients
def test_the_topics_ups_and_downs(tmp_path, bootstrap, model, producer, admin, client):
    name, events = model["topic"], bodies(traffic(100))
    config = write_config(tmp_path / "c.yaml", bootstrap, [model], client, {"group_id": name})
    upstream = Producer({"bootstrap.servers": bootstrap, "transactional.id": name})
    upstream.init_transactions(60)
    for end in (upstream.commit_transaction, upstream.abort_transaction):
        upstream.begin_transaction()
        produce(upstream, name, events)
        end(60)
    with Skewd("-c", config) as skewd:
        skewd.until(lambda s: counted(100)(s) and s.value("skewd_consumer_lag_messages") == 0)
        lag_tool = Consumer({"bootstrap.servers": bootstrap, "group.id": name})
        eventually(lambda: lag_tool.committed([TopicPartition(name, 0)], 60)[0].offset == 202)
        lag_tool.close()
        assert skewd.stop() == 0

    produce(producer, name, events)
    [deleted] = admin.delete_records([TopicPartition(name, 0, 202 + 60)]).values()
    deleted.result(60)
    with Skewd("-c", config) as skewd:
        scrape = skewd.until(counted(40))
        assert scrape.by("reason", "skewd_offset_resets_total")["retention"] == 1

        admin.create_partitions([NewPartitions(name, 2)])[name].result(60)
        skewd.until(lambda s: len(s.samples("skewd_consumer_lag_messages")) == 2)
        produce(Producer({"bootstrap.servers": bootstrap}), name, events, partitions=2)
        skewd.until(counted(140))

        admin.delete_topics([name])[name].result(60)
        eventually(lambda: "does not exist" in skewd.get("/-/ready")[1])
        admin.create_topics([NewTopic(name, 1)])[name].result(60)
        eventually(skewd.ready)
        produce(Producer({"bootstrap.servers": bootstrap}), name, 5 * events)
        scrape = skewd.until(counted(640))
        assert scrape.by("reason", "skewd_offset_resets_total")["topic_recreated"] == 1
        assert re.findall(r"lost its place \((\w+)", skewd.log) == ["retention", "topic_recreated"]


def test_reloads_good_and_bad(tmp_path, bootstrap, model, producer):
    config = write_config(tmp_path / "c.yaml", bootstrap, [model])
    good, file = config.read_text(), model["baseline"]

    def running(baseline, reload_ok):
        return lambda s: (
            s.value("skewd_baseline_info", checksum=baseline.checksum)
            and s.value("skewd_config_last_reload_successful") == reload_ok
        )

    with Skewd("-c", config) as skewd:
        eventually(skewd.ready)
        with Skewd("-c", config) as second:
            assert second.wait() == 2
            assert "another skewd is using" in second.log
        config.write_text(good + "treshold: 1\n")
        skewd.until(running(trained(), False))
        produce(producer, model["topic"], bodies(traffic(100)))
        skewd.until(counted(100))
        config.write_text(good)
        skewd.until(running(trained(), True))
        file.write_bytes(file.read_bytes()[:1000])
        skewd.until(running(trained(), False))
        trained(4).save(file)
        skewd.until(running(trained(4), True))
        reloads = skewd.log.count("reloaded")
        skewd.process.send_signal(signal.SIGHUP)
        eventually(lambda: skewd.log.count("reloaded") == reloads + 1)
        produce(producer, model["topic"], bodies(traffic(100)))
        skewd.until(lambda s: skewd.process.send_signal(signal.SIGHUP) or counted(200)(s))
        assert skewd.stop(signal.SIGINT) == 0


@both_clients
def test_with_no_broker_it_serves_and_says_so(tmp_path, client):
    trained().save(file := tmp_path / "m.skewd")
    model = {"name": "m", "topic": "events", "baseline": file}
    config = write_config(tmp_path / "c.yaml", f"127.0.0.1:{free_port()}", [model], client)
    with Skewd("-c", config) as skewd:
        eventually(lambda: "trying again" in skewd.log)
        assert (skewd.get("/-/ready")[0], skewd.get("/-/healthy")[0]) == (503, 200)
        assert skewd.scrape().state(window="5m") == "stalled"
        assert skewd.stop() == 0


def test_a_thread_that_dies_ends_the_process(tmp_path, bootstrap, model):
    program = """
import socketserver
from monitor.cli.main import main
socketserver.BaseServer.service_actions = lambda server: 1 / 0
main()
"""
    config = write_config(tmp_path / "c.yaml", bootstrap, [model])
    with Skewd("-c", config, program=[sys.executable, "-c", program]) as skewd:
        assert skewd.wait() == 1
        assert "threads has died" in skewd.log
