"""YAML as people write and save it, secrets, and the limits."""

import contextlib

import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st
from rich.pretty import pretty_repr

from monitor.errors import InputError

CLEAN = """kafka:
  bootstrap_servers: [localhost:9092]
  sasl: {mechanism: PLAIN, username: me, password: '12'}
models:
  - name: café
    topic: events
    baseline: a.skewd
    windows: [{size: 5m, step: 30s}]
"""
LOGIN = "sasl:\n    mechanism: PLAIN\n    username: me\n    "


@pytest.mark.parametrize(
    "saved",
    [
        CLEAN.encode("utf-8-sig"),
        CLEAN.encode("utf-16"),
        CLEAN.replace("\n", "\r\n").encode(),
        CLEAN.replace("\n", " \t\n").encode(),
        CLEAN.replace("topic: ", "topic:\t").encode(),
        CLEAN.replace("[localhost:9092]", "localhost:9092").encode(),
        f"---\n{CLEAN}...\n".encode(),
        f"{CLEAN}    labels:\nstate:\nschema_registry: null".encode(),
    ],
)
def test_other_ways_to_save_it_mean_the_same(load, saved):
    assert load(whole=saved) == load(whole=CLEAN.encode())


@pytest.mark.parametrize(
    ("saved", "words"),
    [
        (CLEAN.encode("latin-1"), "line 5: not UTF-8"),
        (CLEAN.replace("    topic", "\ttopic").encode(), "line 6: YAML is indented with spaces"),
        (CLEAN.replace("'12'", "${PASSWORD}").encode(), "line 3: inside [] or {}, put quotes"),
        (CLEAN.replace("    topic", "   topic").encode(), "line 6: not valid YAML"),
        (f"{CLEAN}---\n{CLEAN}".encode(), "line 9: a second YAML document"),
        (CLEAN.replace("topic: ", "topic:\xa0").encode(), "has a no-break space"),
        (f"```yaml\n{CLEAN}```".encode(), "line 1: this is Markdown's code fence"),
        (b"# nothing yet\n", "is empty"),
        (b"- a\n", "expected keys and values, and found a list"),
        (b"#" * 2_000_000, "over the limit of 1 MB"),
        (b"[" * 500_000, "nest"),
        (b"&a {<<: *a}", "refers to itself"),
        (b"kafka: !!python/object/apply:os.getcwd []", "expected keys and values"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_what_is_not_a_config(refusal, saved, words):
    assert words in refusal(whole=saved)


def test_an_alias_bomb_is_refused(refusal):
    bomb = "&a0 {a: b}"
    for level in range(1, 30):
        bomb = f"&a{level} {{<<: [{bomb}, *a{level - 1}, *a{level - 1}]}}"
    assert "over the limit of 200,000 values" in refusal(model=f"labels: {bomb}")


def test_a_model_inherits_from_an_anchor(load):
    text = CLEAN.replace("- name", "- &first\n    name") + "  - {<<: *first, name: second}"
    first, second = load(whole=text.encode()).models
    assert (second.name, second.topic, second.plan) == ("second", "events", first.plan)


@pytest.mark.parametrize("text", ["0123", "no", "1:30", "1e3", "2013-01-01", "0x1F", "a$b", "$$"])
def test_text_stays_as_it_was_written(load, text):
    config = load(kafka=f"{LOGIN}password: {text}", model=f"ignore:\n    - {text}")
    assert config.kafka.sasl.password == text
    assert config.models[0].rules.ignore == {text}


def test_a_filter_keeps_numbers_and_text_apart(load):
    [model] = load(model="events: {where: {a: [1, 1.5, True, '1', 007, 1.10, NO]}}").models
    assert repr(model.mapping.where["a"]) == repr((1, 1.5, True, "1", "007", "1.10", "NO"))


@pytest.mark.parametrize(
    ("written", "meant"),
    [
        ("${SECRET}", "a: b #${SECRET}"),
        ("x${SECRET}y", "xa: b #${SECRET}y"),
        ("${UNSET:-other}", "other"),
        ("$${SECRET}", "${SECRET}"),
        ("{file: secret.txt}", " from a file"),
    ],
)
def test_secrets_come_from_the_environment_or_files(load, tmp_path, monkeypatch, written, meant):
    monkeypatch.setenv("SECRET", "a: b #${SECRET}")
    (tmp_path / "secret.txt").write_bytes(" from a file\r\n".encode("utf-8-sig"))
    assert load(kafka=f"{LOGIN}password: {written}").kafka.sasl.password == meant


def test_an_absent_secret_is_named(refusal):
    words = "line 6: kafka.sasl.password: the environment variable UNSET is not set"
    assert words in refusal(kafka=LOGIN + "password: ${UNSET}")
    assert "kafka.sasl.password: cannot read" in refusal(kafka=LOGIN + "password: {file: absent}")


@pytest.mark.parametrize(
    "lines",
    [
        f"{LOGIN}password: *hunter2",
        f"{LOGIN}password: !hunter2",
        f"{LOGIN}password: &hunter2",
        f"{LOGIN}password: @hunter2",
        f"{LOGIN}password: 'hunter2",
        f"{LOGIN}password: hunter2: x",
        f"{LOGIN}password: [hunter2]",
        f"{LOGIN}password hunter2",
        "sasl: {mechanism: PLAIN, username: me, password:hunter2}",
        "sasl: {mechanism: PLAIN, username: me, password: a,hunter2}",
        "sasl: {mechanism: hunter2}",
        "sasl: {mechanism: OAUTHBEARER, client_id: a, client_secret: b, "
        "token_url: 'http://a:hunter2@b'}",
        "options: {session.timeout.ms: hunter2}",
    ],
)
def test_no_error_quotes_a_secret(refusal, lines):
    assert "hunter2" not in refusal(kafka=lines)


def test_no_repr_shows_a_secret(load):
    config = load(
        kafka=f"{LOGIN}password: hunter2\n  options: {{client.id: hunter2}}",
        top="schema_registry: {url: 'http://registry', token: hunter2}",
    )
    assert "hunter2" not in f"{config} {pretty_repr(config)} {config.kafka.sasl}"


@settings(
    max_examples=300,
    derandomize=True,
    deadline=None,
    suppress_health_check=[HealthCheck.function_scoped_fixture],
)
@given(
    at=st.integers(0, len(CLEAN)),
    cut=st.integers(0, 12),
    typed=st.text("{}[]:,-&*!|>'\"#$? \n\t\0\\~0a", max_size=4),
)
def test_any_slip_of_the_hand_is_read_or_refused_cleanly(load, at, cut, typed):
    with contextlib.suppress(InputError):
        assert load(whole=(CLEAN[:at] + typed + CLEAN[at + cut :]).encode()).models
