"""The contract that both logs keep."""

import uuid

import pytest

from monitor.kafka.connect import connect
from monitor.kafka.settings import KafkaSettings
from monitor.store.kafka import KafkaLog
from monitor.store.log import Store, encode
from monitor.store.sqlite import SqliteLog
from tests.support.records import record, windows


@pytest.fixture(params=["sqlite", "kafka-python", "librdkafka"])
def reopen(request, tmp_path):
    """Closes the store from before, and gives a new one on the same log."""
    stores, topic, client = [], f"tallies-{uuid.uuid4().hex}", None
    if request.param != "sqlite":
        client = connect(KafkaSettings((request.getfixturevalue("bootstrap"),), request.param))

    def reopen():
        if stores:
            stores.pop().close()
        stores.append(Store(KafkaLog(client, topic) if client else SqliteLog(tmp_path / "state")))
        stores[0].sync()
        return stores[0]

    yield reopen
    stores[0].close()
    if client:
        client.close()


def test_what_was_appended_is_there_after_a_restart(reopen):
    store = reopen()
    assert store.fold.states == {}
    assert store.append([record({0: (0, 50)})]) == [True]
    assert store.append([record({0: (50, 70)})]) == [True]
    assert windows(store.fold.states["f"])[0][2] == 60
    before = encode(store.fold)
    assert encode(reopen().fold) == before


def test_a_duplicate_is_refused_and_spares_the_records_beside_it(reopen):
    store = reopen()
    store.append([record({0: (0, 50)})])
    assert store.append([record({0: (0, 50)}), record({0: (0, 9)}, fingerprint="g")]) == [
        False,
        True,
    ]


def test_records_and_snapshots_larger_than_a_kafka_message(reopen):
    store = reopen()
    for start in range(0, 120, 30):
        assert store.append([record({0: (start, start + 30)}, width=70_000)]) == [True]
        store.compact()
    store.append([record({0: (120, 125)}, width=70_000)])
    before = encode(store.fold)
    store = reopen()
    assert encode(store.fold) == before
    assert store.append([record({0: (125, 126)}, width=70_000)]) == [True]
