"""The example and the manual agree with the code."""

import re
from pathlib import Path

import pytest

from monitor.config import written
from monitor.kafka.settings import Sasl, Tls
from tests.support.broker_security import PASSWORD, write_certificates

ROOT = Path(__file__).parents[2]
MANUAL = (ROOT / "docs/config.md").read_text()
EXAMPLE = (ROOT / "config/skewd.yaml").read_text()


@pytest.fixture(autouse=True)
def secrets(tmp_path, monkeypatch):
    write_certificates(tmp_path)
    (tmp_path / "secrets").mkdir()
    (tmp_path / "secrets/key-password").write_text(f"{PASSWORD}\n")
    monkeypatch.setenv("KAFKA_PASSWORD", PASSWORD)
    monkeypatch.setenv("OAUTH_SECRET", PASSWORD)


@pytest.mark.parametrize("client", ["kafka-python", "librdkafka"])
def test_every_config_in_the_manual_loads(load, client):
    blocks = re.findall(r"```yaml\n(.*?)```", MANUAL, re.S)
    assert len(blocks) > 5
    for block in blocks:
        text = block.replace("kafka:\n", f"kafka:\n  client: {client}\n", 1)
        assert load(whole=text.encode()).models[0].name == "fraud"


def test_the_manual_names_every_key():
    blocks = [written.WrittenConfig, written.WrittenKafka, written.WrittenModel, Tls, Sasl]
    blocks += [written.WrittenState, written.WrittenListenTls]
    keys = {key for block in blocks for key in block.__struct_fields__}
    assert {key for key in keys if f"`{key}`" not in MANUAL} == set()


def test_the_example_shows_the_defaults(load):
    least = "{name: fraud, topic: fraud-features, baseline: baselines/fraud.skewd}"
    least = f"kafka: {{bootstrap_servers: 'localhost:9092'}}\nmodels: [{least}]"
    assert load(whole=EXAMPLE.encode()) == load(whole=least.encode())


def test_the_example_loads_with_its_comments_switched_on(load):
    text = re.sub(r"^( *)# ( *(?:- |[a-z_.]+:))", r"\1\2", EXAMPLE, flags=re.M)
    config = load(whole=text.encode())
    assert config.kafka.security_protocol == "SASL_SSL"
    assert len(config.models[0].plan.windows) == 4


def test_the_page_on_quality_loads_and_names_every_key(load):
    page = (ROOT / "docs/quality.md").read_text()
    outcomes = (
        load(whole=re.search(r"```yaml\n(.*?)```", page, re.S)[1].encode()).models[0].outcomes
    )
    assert (outcomes.within, outcomes.absent) == (7 * 86_400_000, 0)
    assert [key for key in outcomes.__struct_fields__ if f"`{key}`" not in page] == []


def test_outcomes_need_the_events_id(refusal):
    assert "events: {id" in refusal(model="outcomes: {topic: t, id: i, label: y}")
