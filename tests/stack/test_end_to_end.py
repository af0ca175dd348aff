"""Flights into Kafka, and through skewd, Prometheus and Alertmanager to a webhook."""

import json
import re
import threading
from contextlib import ExitStack, contextmanager
from itertools import cycle
from types import SimpleNamespace

import pyarrow.compute as pc
from confluent_kafka import Producer

from monitor import Baseline
from tests.support import stack
from tests.support.daemon import Skewd
from tests.support.flights import FEATURES, as_json, flights, shuffled, with_column
from tests.support.polling import eventually


@contextmanager
def traffic(bootstrap, topic, messages):
    """About 250 events a second, of whatever is put in its `.messages`."""
    feed, done = SimpleNamespace(messages=cycle(messages)), threading.Event()

    def produce():
        producer = Producer({"bootstrap.servers": bootstrap})
        while not done.wait(0.2):
            for _ in range(50):
                producer.produce(topic, next(feed.messages))
            producer.flush(60)

    (thread := threading.Thread(target=produce)).start()
    try:
        yield feed
    finally:
        done.set()
        thread.join()


def notified(inbox, pattern):
    try:
        return eventually(lambda: re.search(pattern, inbox.output), 180, every_s=0.2)
    except AssertionError:
        raise AssertionError(f"no {pattern!r} in:\n{inbox.output}") from None


def test_faults_reach_the_webhook(bootstrap, topic, tmp_path, monkeypatch):
    rows = shuffled(flights("2013-01-01", "2013-04-01")).select(FEATURES)
    training, live = rows[20_000:], rows[:20_000]
    Baseline.fit(training, segment_by="origin").save(tmp_path / "flights.skewd")
    # With no time column and only seconds of past, nothing but a plain fault is a break.
    broken = with_column(live, "distance", pc.multiply(live["distance"], 100))
    broken = with_column(broken, "carrier", [None] * len(live))
    places = {"kafka:9092": bootstrap, "skewd-demo": (name := topic(3)), "/baselines": tmp_path}
    durations = {"1m, step: 10s": "4s, step: 1s", "3m, step: 30s": "6s, step: 2s"}
    unlabelled = {"    outcomes:": "    # outcomes:"}
    config = stack.adapted("compose/skewd.yaml", tmp_path, places | durations | unlabelled)
    monkeypatch.setenv("SKEWD_LISTEN", "127.0.0.1:0")

    with ExitStack() as running:
        skewd = running.enter_context(Skewd("-c", config))
        feed = running.enter_context(traffic(bootstrap, name, as_json(live)))
        inbox = running.enter_context(stack.inbox(tmp_path))
        alertmanager = running.enter_context(stack.alertmanager(tmp_path, inbox))
        prometheus = running.enter_context(stack.prometheus(tmp_path, alertmanager, skewd.port))
        quiet = skewd.until(lambda scrape: scrape.value("skewd_adversarial_auc"))
        assert not any(sample.value for sample in quiet.samples("skewd_feature_skewed"))

        feed.messages = cycle(as_json(broken))
        link = re.escape("http://localhost:12774/?model=flights&feature=distance")
        notified(
            inbox, rf"pager firing SkewdDataBroken \| flights: distance is broken: .* \| {link}"
        )
        notified(inbox, r"pager firing SkewdDataBroken \| flights: carrier is broken: .*missing")
        eventually(lambda: json.loads(alertmanager.request("/api/v2/alerts", filter="team=travel")))

        feed.messages = cycle(as_json(live))
        notified(inbox, r"pager resolved SkewdDataBroken \| flights: distance")
        notified(inbox, r"pager resolved SkewdDataBroken \| flights: carrier")
        assert set(re.findall(r"feature=(\w+)", inbox.output)) == {"distance", "carrier"}
        groups = json.loads(prometheus.request("/api/v1/rules"))["data"]["groups"]
        assert {rule["health"] for group in groups for rule in group["rules"]} == {"ok"}

        assert skewd.stop() == 0
        notified(inbox, r"pager firing SkewdDown .* \| http://localhost:12774/")
