"""The short form of the fault suite. `make faults` runs the long one."""

import resource

import pytest

from tests.faults import scenarios
from tests.faults.trial import Trial
from tests.support.broker import Broker

pytestmark = pytest.mark.parametrize("client", ["kafka-python", "librdkafka"])
SEED, EVENTS_A_SECOND = 1, 1200


@pytest.fixture
def trial(tmp_path, bootstrap, client):
    with Trial(tmp_path, bootstrap, client, SEED, EVENTS_A_SECOND) as trial:
        yield trial


@pytest.mark.parametrize("store", ["sqlite", "kafka"])
def test_kills(trial, store):
    assert scenarios.kills(trial, store, rounds=2).windows


def test_replicas_come_freeze_and_go(trial):
    assert scenarios.replicas(trial, rounds=1).windows


def test_a_rolling_deploy(trial):
    assert scenarios.rolling_deploy(trial, rounds=1).windows


def test_a_broker_restart(tmp_path, local_kafka, client):
    with (
        Broker(tmp_path / "broker") as broker,
        Trial(tmp_path, broker.bootstrap, client, SEED, EVENTS_A_SECOND) as trial,
    ):
        assert scenarios.broker_restarts(trial, broker, rounds=1).windows


@pytest.mark.skipif(not hasattr(resource, "prlimit"), reason="it needs Linux")
def test_a_full_disk(trial):
    assert scenarios.full_disk(trial, rounds=1).windows


def test_a_reload(trial):
    assert scenarios.reloads(trial, "sqlite", rounds=1).windows
