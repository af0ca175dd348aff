"""`skewd check`, and the daemon's one look at the same things, on a real broker."""

import json
import re
import subprocess
import sys
import time
from contextlib import closing

import numpy as np
import pyarrow as pa
import pytest

from monitor.api import Baseline
from monitor.kafka.client import Outgoing
from monitor.kafka.connect import connect
from monitor.kafka.settings import KafkaSettings
from tests.support.broker import free_port
from tests.support.daemon import Skewd, write_config
from tests.support.flights import FEATURES, flights
from tests.support.registry import MockRegistry

ROWS = flights("2013-01-01", "2013-01-04").select(FEATURES)
MARKUP = "[red]\x1b[2J"


@pytest.fixture(scope="module")
def baseline(tmp_path_factory):
    path = tmp_path_factory.mktemp("baseline") / "flights.skewd"
    Baseline.fit(ROWS).save(path)
    return path


@pytest.fixture
def filled(bootstrap, topic):
    """A topic of 1,200 flights, one every ten seconds up to now, and an empty partition."""

    def fill(shape=lambda row: row):
        name = topic(partitions=3)
        stamps = (time.time() * 1000 - 10_000 * np.arange(1200)[::-1]).astype(int).tolist()
        values = [shape(row) for row in ROWS[:1200].to_pylist()]
        bodies = [v if isinstance(v, bytes) else json.dumps(v).encode() for v in values]
        with closing(connect(KafkaSettings((bootstrap,)))) as client:
            client.send(name, map(Outgoing, bodies, stamps, [0, 1] * 600))
        return name

    return fill


def check(config, *options):
    command = [sys.executable, "-m", "monitor", "check", "-c", config, *options]
    done = subprocess.run(command, capture_output=True, text=True, timeout=120)
    assert "Traceback" not in done.stderr
    return done.returncode, done.stdout + done.stderr


def without_label(row):
    return {"in": {k: v for k, v in row.items() if k != "arr_delay"}}


@pytest.mark.parametrize(
    ("model", "code", "words"),
    [
        ({}, 0, "is valid"),
        ({"baseline": "c.yaml"}, 2, "model 'm'"),
        ({"ignore": ["distanse"]}, 2, "distanse"),
        ({"events": {"features": "a..b"}}, 2, "not a path"),
        ({"events": {"fields": {"distanse": "d"}}}, 1, "`events.fields` names distanse"),
        ({"events": {"columns": list(FEATURES[1:])}}, 1, f"lacks {FEATURES[0]}"),
    ],
)
def test_without_a_broker(tmp_path, baseline, model, code, words):
    model = {"name": "m", "topic": "t", "baseline": baseline} | model
    config = write_config(tmp_path / "c.yaml", f"127.0.0.1:{free_port()}", [model])
    found, said = check(config)
    assert (found, words in said) == (code, True), said


@pytest.mark.parametrize("client", ["kafka-python", "librdkafka"])
def test_events_that_fit(tmp_path, bootstrap, admin, baseline, filled, client):
    name = filled(lambda row: row | {"dest": MARKUP})
    model = {"name": "m", "topic": name, "baseline": baseline}
    config = write_config(tmp_path / "c.yaml", bootstrap, [model], client, {"group_id": name})
    code, said = check(config, "--live")
    assert code == 0, said
    assert "The newest 500 messages: 500 events." in said
    assert re.search(r"distance +distance +0% +0% +\d+", said)
    assert re.search(rf"dest +dest +0% +0% +100% +{re.escape(repr(MARKUP))}", said)
    assert "about 6 a minute" in said
    assert "Try `windows: [{size: 1h, step: 5m}," in said
    assert name not in {group.group_id for group in admin.list_consumer_groups().result(60).valid}
    assert not (tmp_path / "state").exists()


def test_each_models_problem_is_told(tmp_path, bootstrap, baseline, topic, filled):
    nested = filled(lambda row: without_label(row) | {"at": time.time() + 7200})
    models = [
        {"name": "nested", "topic": nested},
        {"name": "ahead", "topic": nested, "events": {"features": "in", "time": "at"}},
        {"name": "empty", "topic": topic()},
        {"name": "absent", "topic": f"{nested}-absent"},
    ]
    models = [model | {"baseline": baseline} for model in models]
    code, said = check(write_config(tmp_path / "c.yaml", bootstrap, models), "--live")
    assert code == 1
    told = re.split(r"(?m)^\w+: topic", said)[1:]
    wanted = ["`events: {features: in}`", "hours ahead", "is empty", "does not exist"]
    assert all(words in own for words, own in zip(wanted, told, strict=True)), said
    assert "--exclude arr_delay" in told[0]


def test_a_model_may_wait_for_its_traffic(tmp_path, bootstrap, baseline, topic, filled):
    name = filled(lambda row: b"?" if row["dest"] == "BNA" else row | {"version": 1})
    next_ = {"name": "next", "topic": name, "events": {"where": {"version": 2}}}
    models = [own | {"baseline": baseline} for own in (next_, {"name": "new", "topic": topic()})]
    code, said = check(write_config(tmp_path / "c.yaml", bootstrap, models), "--live")
    assert (code, "next, new had no events to try it on" in said) == (0, True), said
    models[0]["events"] = {"where": {"verison": 2}}
    code, said = check(write_config(tmp_path / "c.yaml", bootstrap, models), "--live")
    assert (code, "none has verison" in said) == (1, True), said


def test_the_outcomes_mapping_is_tried_too(tmp_path, bootstrap, filled):
    random = np.random.default_rng(0)
    scores = random.random(1000)
    training = {
        "distance": random.normal(size=1000),
        "p": scores,
        "y": random.random(1000) < scores,
    }
    Baseline.fit(pa.table(training), prediction="p", label="y").save(tmp_path / "b.skewd")
    name = filled(lambda row: row | {"p": 0.5, "id": row["dest"], "won": True})
    mistakes = [{}, {"id": "di"}, {"label": "wno"}, {"label": "dest"}, {"topic": f"{name}-absent"}]
    model = {"topic": name, "baseline": tmp_path / "b.skewd", "events": {"id": "id"}}
    models = [
        model | {"name": f"m{i}", "outcomes": {"topic": name, "id": "id", "label": "won"} | own}
        for i, own in enumerate(mistakes)
    ]
    models.append(models[0] | {"name": "last", "events": {"id": "di"}})
    code, said = check(write_config(tmp_path / "c.yaml", bootstrap, models), "--live")
    fits, *told = re.split(r"(?m)^\w+: topic", said)[1:]
    assert (code, "hold 500 outcomes" in fits, "problem" in fits) == (1, True, False), said
    wanted = ["`outcomes.id`", "No outcome has wno", "no label that", "not exist", "`events.id`"]
    assert all(words in own for words, own in zip(wanted, told, strict=True)), said


def test_through_a_registry_and_without_it(tmp_path, bootstrap, baseline, filled):
    name = filled(lambda row: b"\0\0\0\0\1" + json.dumps(row).encode())
    model = {"name": "m", "topic": name, "baseline": baseline}
    with MockRegistry() as registry:
        registry.register("s", {"schemaType": "JSON", "schema": "{}"})
        block = {"url": registry.url}
        config = write_config(tmp_path / "c.yaml", bootstrap, [model], schema_registry=block)
        assert check(config, "--live")[0] == 0
    code, said = check(config, "--live")
    assert (code, "cannot be reached" in said) == (2, True)


def test_the_daemon_logs_the_finding_once(tmp_path, bootstrap, baseline, filled):
    model = {"name": "m", "topic": filled(without_label), "baseline": baseline}
    with Skewd("-c", write_config(tmp_path / "c.yaml", bootstrap, [model])) as skewd:
        skewd.until(lambda scrape: scrape.value("skewd_events_total") == 1200)
        with closing(connect(KafkaSettings((bootstrap,)))) as client:
            client.send(model["topic"], [Outgoing(b'{"in": {"dest": "MIA"}}')] * 100)
        skewd.until(lambda scrape: scrape.value("skewd_events_total") == 1300)
        skewd.stop()
        assert skewd.log.count("`events: {features: in}`") == 1
        assert skewd.log.count("--exclude arr_delay") == 1
        assert "MIA" not in skewd.log
