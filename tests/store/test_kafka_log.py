import uuid
from contextlib import closing

import pytest
from confluent_kafka import TopicPartition
from confluent_kafka.admin import ConfigResource

from monitor.errors import InputError
from monitor.kafka.client import Outgoing
from monitor.kafka.connect import connect
from monitor.kafka.settings import KafkaSettings
from monitor.store.kafka import SPAN, Joiner, KafkaLog, split
from monitor.store.log import Store, encode
from tests.support.records import record


@pytest.fixture
def client(bootstrap):
    with closing(connect(KafkaSettings((bootstrap,)))) as client:
        yield client


@pytest.fixture
def replica(client):
    stores = []

    def start(topic):
        stores.append(store := Store(KafkaLog(client, topic)))
        store.sync()
        return store

    yield start
    for store in stores:
        store.close()


def test_it_makes_its_topic_with_retention_by_size(replica, admin):
    replica(topic := f"tallies-{uuid.uuid4().hex}")
    [config] = admin.describe_configs([ConfigResource("topic", topic)]).values()
    assert config.result(60)["retention.ms"].value == "-1"
    assert config.result()["retention.bytes"].value == str(2**31)


def test_of_two_replicas_with_one_range_the_first_wins(replica, topic):
    first, second = replica(name := topic()), replica(name)
    assert first.append([record({0: (0, 30)})]) == [True]
    assert second.append([record({0: (0, 40)})]) == [False]
    first.sync()
    assert encode(first.fold) == encode(second.fold)


def test_a_start_needs_nothing_before_the_snapshot(replica, topic, admin, monkeypatch):
    monkeypatch.setattr("monitor.store.kafka.SNAPSHOT_AFTER_MESSAGES", 2)
    first, second = replica(name := topic()), replica(name)
    for start in range(3):
        first.append([record({0: (start, start + 1)})])
    second.append([record({0: (3, 30)})])  # the snapshot that follows does not hold this
    first.compact()
    [deleted] = admin.delete_records([TopicPartition(name, 0, 3)]).values()
    deleted.result(60)
    assert encode(replica(name).fold) == encode(second.fold)


def test_a_topic_of_other_messages_is_not_written_to(replica, topic, client):
    client.send(name := topic(), [Outgoing(b'{"an": "event"}')])
    with pytest.raises(InputError, match="skewd did not write"):
        replica(name)


def test_a_stray_message_and_half_an_entry_are_passed_over(replica, topic, client):
    store = replica(name := topic())
    store.append([record({0: (0, 5)})])
    client.send(name, [Outgoing(b"hello"), Outgoing(None), Outgoing(split(bytes(10**6))[0])])
    assert store.append([record({0: (5, 9)})]) == [True]
    assert encode(replica(name).fold) == encode(store.fold)


def test_a_newer_format_is_refused(replica, topic, client):
    [chunk] = split(b"from a later release")
    client.send(name := topic(), [Outgoing(chunk[:5] + b"\3" + chunk[6:])])
    with pytest.raises(InputError, match=r"has format 3.*Upgrade"):
        replica(name)


def test_the_chunks_of_two_writers_may_alternate_within_the_span():
    joiner, (a, b) = Joiner("the log"), (split(letter * 10**6) for letter in (b"a", b"b"))
    assert [joiner.add(0, a[0]), joiner.add(1, b[0])] == [None, None]
    assert joiner.add(2, a[1]).data == b"a" * 10**6
    assert joiner.add(2 + SPAN, b[1]) is None
