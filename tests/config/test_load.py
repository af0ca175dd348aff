"""What each key means, and what is said when one is wrong."""

from pathlib import Path

import pytest

from monitor.config.load import config_from_options, load_config, load_models
from monitor.config.model import KafkaState, SqliteState
from monitor.drift.rules import Rules
from monitor.errors import InputError
from monitor.export.server import Listen
from monitor.kafka.settings import KafkaSettings
from monitor.windows.plan import CountWindow, TimeWindow
from tests.support.broker_security import write_certificates


def test_defaults(load, tmp_path):
    config = load()
    [model] = config.models
    assert config.kafka == KafkaSettings(("localhost:9092",))
    assert (config.group_id, config.listen) == ("skewd", Listen("127.0.0.1", 12774))
    assert config.state == SqliteState(tmp_path / "state")
    assert (model.baseline, model.rules) == (tmp_path / "fraud.skewd", Rules())
    assert model.expect_events_within_ms == 3_600_000
    assert model.plan.windows == (
        TimeWindow("5m", 300_000, 30_000),
        TimeWindow("1h", 3_600_000, 300_000),
        TimeWindow("24h", 86_400_000, 3_600_000),
    )


def test_every_key_of_a_model(load):
    lines = [
        "windows: [{size: 1h30m, step: 10m}, 7d, {events: 5_000}]",
        "threshold: 0.3",
        "thresholds: {amount: 1}",
        "ignore: day",
        "eps: 1e-6",
        "min_events: 50",
        "labels: {team: payments}",
        "expect_events_within: never",
        "events: {features: payload, where: {version: [3, '4']}}",
    ]
    [model] = load(model="\n    ".join(lines)).models
    assert model.plan.windows == (
        TimeWindow("90m", 5_400_000, 600_000),
        TimeWindow("7d", 604_800_000, 21_600_000),
        CountWindow("5000 events", 5000),
    )
    assert model.rules == Rules(0.3, {"amount": 1.0}, frozenset({"day"}), 1e-6, 50)
    assert (model.labels, model.expect_events_within_ms) == ({"team": "payments"}, None)
    assert (model.mapping.features, model.mapping.where) == ("payload", {"version": (3, "4")})


def test_every_key_of_the_top_level(load, tmp_path):
    lines = [
        "listen: :8443",
        "listen_tls: {cert_file: a.pem, key_file: /b.pem}",
        "external_url: https://example.com/skewd/",
        "state: {backend: kafka}",
        "schema_registry: {url: 'https://registry:8081', ca_file: ca.pem}",
    ]
    config = load(kafka="group_id: ours", top="\n".join(lines))
    assert config.listen == Listen("", 8443, tmp_path / "a.pem", Path("/b.pem"))
    assert config.external_url == "https://example.com/skewd"
    assert (config.group_id, config.state) == ("ours", KafkaState("skewd-tallies"))
    assert config.schema_registry.ca_file == tmp_path / "ca.pem"


def test_the_environment_changes_two_defaults_and_the_file_wins(load, tmp_path, monkeypatch):
    monkeypatch.setenv("SKEWD_LISTEN", ":9")
    monkeypatch.setenv("SKEWD_STATE_PATH", "/data")
    for config in (load(), config_from_options("a.skewd", "events", "host:1")):
        assert (config.listen, config.state) == (Listen("", 9), SqliteState(Path("/data")))
    config = load(top="listen: host:7\nstate: {path: mine}")
    assert (config.listen, config.state) == (Listen("host", 7), SqliteState(tmp_path / "mine"))
    monkeypatch.setenv("SKEWD_LISTEN", "9")
    with pytest.raises(InputError, match="SKEWD_LISTEN: '9' is not an address"):
        load()


def test_options_give_what_the_least_file_gives(load, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    assert config_from_options("fraud.skewd", "events", "localhost:9092") == load()
    assert config_from_options("a", "b", "x:1, [::1]:2").kafka.bootstrap_servers == (
        "x:1",
        "[::1]:2",
    )


@pytest.mark.parametrize(
    ("options", "words"),
    [
        (("a", "no good", "host:1"), "--topic: 'no good' is not a topic"),
        (("a", "b", "PLAINTEXT://host:1"), "--bootstrap: .*HOST:PORT"),
        (("a", "b", "host:99999"), "--bootstrap: .*HOST:PORT"),
        (("a", "b", "host:1", "12774"), "--listen: .*HOST:PORT"),
    ],
)
def test_a_bad_option_is_named(options, words):
    with pytest.raises(InputError, match=words):
        config_from_options(*options)


def test_the_models_can_be_read_without_the_secrets(refusal, tmp_path):
    assert "NOT_SET" in refusal(kafka="sasl:\n    password: ${NOT_SET}")
    assert [model.name for model in load_models(tmp_path / "skewd.yaml")] == ["fraud"]


@pytest.mark.parametrize("line", ["tls:", "tls: {}"])
def test_an_empty_tls_block_turns_tls_on(load, line):
    assert load(kafka=line).kafka.security_protocol == "SSL"
    assert load(kafka="tls: null").kafka.security_protocol == "PLAINTEXT"


@pytest.mark.parametrize(
    ("line", "words"),
    [
        ("treshold: 1", "line 8: models[0]: unknown key 'treshold'. Did you mean `threshold`?"),
        ("zzz: 1", "The keys here are name, topic, baseline, against"),
        ("topic: again", "line 8: models[0]: `topic` is also on line 6"),
        ("threshold: high", "models[0].threshold: must be a number above 0"),
        ("threshold: nan", "must be a number above 0"),
        ("thresholds: {amount: -1}", "models[0].thresholds.amount: must be a number"),
        ("threshold: {amount: 1}", "expected a single value, and found keys and values"),
        ("eps: 0", "models[0].eps: must be a number above 0"),
        ("min_events: 2.5", "must be a whole number"),
        ("expect_events_within: 60", "like 30s, 5m, 6h or 7d, or `never`"),
        ("windows: []", "1 to 10 windows"),
        ("windows: [1h, 60m]", "has 1h twice"),
        ("windows: [{size: 5}]", "models[0].windows[0].size: '5' is not a duration"),
        ("windows: [{size: 5m, step: 1h}]", "would skip events"),
        ("windows: [{size: 24h, step: 1s}]", "needs 86,400 panes"),
        ("windows: [{size: 7d, step: 61m}]", "a longer step that divides the size"),
        ("windows: [5000]", "write {events: 5000} for a count"),
        ("windows: [400d]", "at most 366d"),
        ("windows: [{size: 5m, events: 500}]", "or as {events: 5000}"),
        ("windows: [{events: 50}]", "under `min_events` (100)"),
        ("labels: {severity: page}", "severity is taken"),
        ("labels: {feature: x}", "feature is taken"),
        ("labels: {on-call: x}", "Prometheus takes no 'on-call'"),
        ("labels: {__name__: x}", "Prometheus takes no"),
        ("events: {timezone: Mars}", "models[0].events: 'Mars' is not a time zone"),
        ("events: {feature: x}", "Did you mean `features`?"),
        ("\n  - {name: fraud, topic: a, baseline: b}", "2 named 'fraud'"),
        ("\n  - {name: other, topic: a}", "line 9: models[1]: add `baseline`"),
        ("\n  - {name: other, topic: a b, baseline: b}", "models[1].topic: 'a b' is not a topic"),
    ],
)
def test_a_bad_model(refusal, line, words):
    assert words in refusal(model=line)


@pytest.mark.parametrize(
    ("line", "words"),
    [
        ("group.id: x", "Did you mean `group_id`?"),
        ("client: fast", "kafka.client: must be one of auto, kafka-python, librdkafka"),
        ("sasl: {mechanism: PLAIN, username: a}", "PLAIN needs `password`"),
        ("sasl: {mechanism: OAUTHBEARER}", "or else `token_file`"),
        ("sasl: {mechanism: OAUTHBEARER, token_file: a, username: b}", "`username` does not go"),
        ("sasl:", "add `mechanism`"),
        ("tls: true", "write `tls: {}`"),
        ("tls: {key_file: a}", "add `cert_file`"),
        ("tls: {ca_file: absent.pem}", "kafka.tls.ca_file: cannot read"),
        ("tls: {ca_file: skewd.yaml}", "holds no PEM certificate"),
        ("tls: {cert_file: client.pem, key_file: client.key}", "with `key_password`"),
        ("options: {isolation.level: read_uncommitted}", "skewd sets isolation.level itself"),
        ("options: {client_rack: a}", "write client_rack as client.rack"),
    ],
)
def test_a_bad_kafka_block(refusal, tmp_path, line, words):
    write_certificates(tmp_path)
    assert words in refusal(kafka=line)


@pytest.mark.parametrize("client", ["kafka-python", "librdkafka"])
@pytest.mark.parametrize(
    "option", ["no.such: 1", "session.timeout.ms: soon", "request.timeout.ms: -5"]
)
def test_an_option_that_the_library_would_not_take(refusal, client, option):
    assert option.split(":")[0] in refusal(kafka=f"client: {client}\n  options: {{{option}}}")


@pytest.mark.parametrize(
    ("parts", "words"),
    [
        ({"top": "model: []"}, "Did you mean `models`?"),
        ({"top": "listen: 12774"}, "line 9: listen: '12774' is not an address"),
        ({"top": "external_url: javascript:alert(1)"}, "like https://"),
        ({"top": "state: {backend: kafka}"}, "kafka.group_id: the kafka backend needs one"),
        ({"top": "state: {topic: a}"}, "add `backend: kafka`"),
        ({"top": "state: {backend: kafka, path: a}"}, "remove `path`"),
        ({"kafka": "group_id: a", "top": "state: {backend: kafka, topic: events}"}, "of its own"),
        ({"whole": b"kafka: {bootstrap_servers: a}\nmodels: []"}, "`models` is empty"),
        ({"whole": b"models: [{name: a, topic: a, baseline: a}]"}, "add `kafka`"),
    ],
)
def test_a_bad_top_level(refusal, parts, words):
    assert words in refusal(**parts)


def test_a_file_that_cannot_be_read(tmp_path):
    for path in (tmp_path / "absent.yaml", tmp_path):
        with pytest.raises(InputError, match=f"cannot read {path}"):
            load_config(path)
