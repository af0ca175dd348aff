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


def unanswered(prometheus):
    """The dashboard's queries that give no data, asked as Grafana would ask them."""
    values = {"__range": "60s", "__rate_interval": "20s"}
    # When all was scored last: a busy machine may be withholding scores just now.
    scored = "last_over_time(timestamp(skewd_segment_psi and on () skewd_adversarial_auc)[5m:1s])"
    [latest] = json.loads(prometheus.request("/api/v1/query", query=f"max({scored})"))["data"][
        "result"
    ]
    now = float(latest["value"][1])
    span = {"start": now - 60, "end": now, "step": 2, "time": now}

    def ask(path, name, query, **times):
        query = re.sub(r"\$(\w+)", lambda variable: values[variable[1]], query)
        return json.loads(prometheus.request(f"/api/v1/{path}", **{name: query}, **times))["data"]

    for variable in stack.dashboard()["templating"]["list"][1:]:
        selector, label = re.fullmatch(r"label_values\((.+), (\w+)\)", variable["query"]).groups()
        if not (options := ask(f"label/{label}/values", "match[]", selector)):
            return [variable["query"]]
        values[variable["name"]] = options[0]
    targets = [t for panel in stack.dashboard()["panels"] for t in panel.get("targets", ())]
    return [
        t["expr"]
        for t in targets
        if not ask("query" if t["instant"] else "query_range", "query", t["expr"], **span)["result"]
    ]


def test_faults_reach_the_webhook_and_the_dashboard(bootstrap, topic, tmp_path, monkeypatch):
    rows = shuffled(flights("2013-01-01", "2013-04-01")).select(FEATURES)
    training, live = rows[20_000:], rows[:20_000]
    Baseline.fit(training, segment_by="origin").save(tmp_path / "flights.skewd")
    broken = with_column(live, "distance", pc.multiply(live["distance"], 1.609))
    broken = with_column(broken, "carrier", [None] * len(live))
    places = {"kafka:9092": bootstrap, "skewd-demo": (name := topic(3)), "/baselines": tmp_path}
    durations = {"1m, step: 10s": "4s, step: 1s", "3m, step: 30s": "6s, step: 2s"}
    config = stack.adapted("compose/skewd.yaml", tmp_path, places | durations)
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
            inbox, rf"chat firing SkewdFeatureSkew \| flights: distance is skewed .* \| {link}"
        )
        notified(inbox, r"pager firing SkewdDataBroken \| flights: carrier is missing in \d")
        notified(inbox, r"chat firing SkewdAdversarialSkew")
        eventually(lambda: json.loads(alertmanager.request("/api/v2/alerts", filter="team=travel")))

        feed.messages = cycle(as_json(live))
        notified(inbox, r"chat resolved SkewdFeatureSkew \| flights: distance")
        notified(inbox, r"pager resolved SkewdDataBroken \| flights: carrier")
        assert set(re.findall(r"feature=(\w+)", inbox.output)) == {"distance", "carrier"}
        assert unanswered(prometheus) == []
        groups = json.loads(prometheus.request("/api/v1/rules"))["data"]["groups"]
        assert {rule["health"] for group in groups for rule in group["rules"]} == {"ok"}

        assert skewd.stop() == 0
        notified(inbox, r"pager firing SkewdDown .* \| http://localhost:12774/")
