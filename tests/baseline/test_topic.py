"""A baseline from a topic is the baseline of the same rows in a table, in every shape of event."""

import json
import time
from contextlib import closing

import numpy as np
import pyarrow as pa
import pytest
from confluent_kafka.schema_registry import Schema
from confluent_kafka.schema_registry.avro import AvroSerializer

from monitor import Baseline, InputError
from monitor.baseline import topic as module
from monitor.baseline.options import FitOptions
from monitor.baseline.topic import TopicSource, fit_topic
from monitor.durations import DAY_MS, HOUR_MS, MINUTE_MS
from monitor.events.mapping import EventMapping
from monitor.kafka.client import Outgoing
from monitor.kafka.connect import connect
from monitor.kafka.memory import MemoryKafka
from monitor.kafka.settings import KafkaSettings
from monitor.offline.inspect import summary
from tests.support.command import skewd
from tests.support.daemon import write_config
from tests.support.registry import MockRegistry, serializing

RNG = np.random.default_rng(0)
ROWS = [
    {
        "amount": None if i % 10 == 0 else RNG.lognormal(),
        "items": int(RNG.poisson(3)),
        "shop": str(RNG.choice(["a", "b", "c"])),
        "new": bool(RNG.random() < 0.3),
    }
    for i in range(600)
]
NAMES = list(ROWS[0])
TABLE = Baseline.fit(pa.Table.from_pylist(ROWS))
START_MS = 1_700_000_000_000


def outgoing(events, start_ms=START_MS, partitions=2):
    values = (e if isinstance(e, bytes | None) else json.dumps(e).encode() for e in events)
    return [Outgoing(v, start_ms + i * MINUTE_MS, i % partitions) for i, v in enumerate(values)]


def learned(messages, options=None, registry=None, newest=None, **mapping):
    client = MemoryKafka()
    client.create_topic("t", 2, {})
    client.send("t", messages)
    source = TopicSource("t", EventMapping(**mapping), registry, newest=newest)
    return fit_topic(client, source, FitOptions(**options or {}))


def assert_like_the_table(baseline):
    assert summary(baseline)["features"] == summary(TABLE)["features"]


def tensors(rows):
    return [{"name": n, "shape": [len(rows)], "data": [row[n] for row in rows]} for n in NAMES]


PAIRS = [ROWS[i : i + 2] for i in range(0, len(ROWS), 2)]
SHAPES = {
    "flat": (ROWS, {}),
    "envelope": (
        [{"m": m, "at": START_MS + i, "x": r} for i, r in enumerate(ROWS) for m in ("ours", "not")],
        {"features": "x", "where": {"m": "ours"}, "time": "at"},
    ),
    "fields with a job": (
        [{**row, "track": 1, "k": i % 7} for i, row in enumerate(ROWS)],
        {"where": {"track": 1}, "id": "k"},
    ),
    "renamed": (
        [{**{n: row[n] for n in NAMES[:3]}, "more": {"is": row["new"]}} for row in ROWS],
        {"fields": {"new": "more.is"}},
    ),
    "batches": ([{"instances": rows} for rows in PAIRS], {"features": "instances[]"}),
    "unnamed": ([list(row.values()) for row in ROWS], {"columns": tuple(NAMES)}),
    "split": (
        [{"names": NAMES, "data": [list(row.values()) for row in rows]} for rows in PAIRS],
        {"features": "data[]", "columns": "names"},
    ),
    "tensors": ([{"inputs": tensors(rows)} for rows in PAIRS], {"tensors": "inputs"}),
}


@pytest.mark.parametrize("shape", SHAPES)
def test_every_mapping_gives_the_baseline_of_its_rows(shape):
    events, mapping = SHAPES[shape]
    assert_like_the_table(learned(outgoing(events), **mapping))


def test_avro_gives_the_baseline_of_its_rows():
    types = {"amount": ["null", "double"], "items": "int", "shop": "string", "new": "boolean"}
    fields = [{"name": name, "type": own} for name, own in types.items()]
    schema = Schema(json.dumps({"type": "record", "name": "Event", "fields": fields}), "AVRO")
    with MockRegistry() as registry:
        write = serializing(lambda conf: AvroSerializer(registry.client, schema, conf=conf))
        messages = outgoing(write(row)[0] for row in ROWS)
        assert_like_the_table(learned(messages, registry=registry.settings))
    with pytest.raises(InputError, match=r"600 unknown_schema; .* need a config"):
        learned(messages)


def test_reports_say_that_the_reference_is_past_traffic(tmp_path):
    learned(outgoing(ROWS)).save(tmp_path / "m.skewd")
    rows = pa.Table.from_pylist([{**row, "shop": "z", "items": 3 * row["items"]} for row in ROWS])
    report = Baseline.load(tmp_path / "m.skewd").score(rows)
    assert report.to_dict()["reference"] == "past traffic"
    assert report.findings and "training" not in json.dumps(report.to_dict())


def test_bad_messages_are_counted_and_cost_no_other():
    baseline = learned(outgoing([b"{", None, *ROWS, 7]))
    assert_like_the_table(baseline)
    assert "1 tombstone" in baseline.notes[0] and "1 malformed" in baseline.notes[0]


def test_ids_times_and_lists_are_left_out_and_nested_fields_are_features():
    events = [
        {
            "request_id": f"r{i}",
            "n": 10**6 + i,
            "created_at": START_MS + i,
            "tags": ["x", f"t{i % 9}"],
            "user": None if i % 4 == 0 else {"age": "?" if i % 50 == 1 else i * 7 % 60},
            "by_id": {f"u{i}": 1},
        }
        for i in range(600)
    ]
    baseline = learned(outgoing(events, partitions=1))
    assert baseline.schema.names == ("user.age",)
    assert {*baseline.left_out} == {"request_id", "n", "created_at", "tags"}
    assert baseline.counts[0, :2].tolist() == [150, 12]  # missing, and invalid
    assert (baseline.topic, baseline.history.starts_ms[0] // HOUR_MS) == ("t", START_MS // HOUR_MS)
    assert "tags" in learned(outgoing(events), {"list": "tags"}).schema.columns


def test_events_of_one_instant_make_a_baseline_with_no_time():
    baseline = learned([message._replace(timestamp_ms=START_MS) for message in outgoing(ROWS)])
    assert baseline.history is None and not baseline.left_out


def test_of_too_many_messages_it_keeps_the_newest_or_an_even_sample(monkeypatch):
    messages = outgoing({"x": i // 100, "kind": "ab"[i // 2 % 2]} for i in range(4000))
    baseline = learned(messages, newest=1000)
    assert (baseline.rows, baseline.schema.numeric[0].edges[0]) == (1000, pytest.approx(30, 0.01))
    monkeypatch.setattr(module, "MOST_MESSAGES", 2000)
    baseline = learned(messages)
    shares = summary(baseline)["features"]["kind"]["expected"]
    assert baseline.rows == pytest.approx(2000, 0.05) and shares[0] == pytest.approx(0.5, 0.1)
    assert "an even sample of 4,000" in baseline.notes[0]


@pytest.mark.parametrize("client", ["kafka-python", "librdkafka"])
def test_the_command_takes_the_last_days_of_a_real_topic(bootstrap, topic, tmp_path, client):
    name, output, now_ms = topic(2), tmp_path / "m.skewd", int(time.time() * 1000)
    with closing(connect(KafkaSettings((bootstrap,)))) as kafka:
        kafka.send(name, outgoing([{"x": {"old": 1}}] * 50, now_ms - 9 * DAY_MS))
        kafka.send(name, outgoing([{"x": row} for row in ROWS], now_ms - DAY_MS))
    model = {"name": "m", "topic": name, "baseline": output, "events": {"features": "x"}}
    config = write_config(tmp_path / "skewd.yaml", bootstrap, [model], client)

    done = skewd(f"baseline -c {config} --model m --last 7d -o {output}")
    assert "past traffic" in done.out, done.err
    assert_like_the_table(Baseline.load(output))
    assert skewd(f"baseline --topic {name} --bootstrap {bootstrap} -o {output}").code == 0
    assert Baseline.load(output).rows == 650
    for options, message in [("--last 1h", "no events from the last 1h"), ("--topic no", "exist")]:
        code, _, error = skewd(f"baseline -c {config} {options} -o {output}")
        assert code == 2 and message in error


@pytest.mark.parametrize("given", ["", "--topic t", "a.csv --topic t", "a.csv --last 1d"])
def test_it_needs_just_one_source(given, tmp_path):
    code, _, error = skewd(f"baseline {given} -o {tmp_path / 'm.skewd'}")
    assert code == 2 and "--topic and --bootstrap" in error
