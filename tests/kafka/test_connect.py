"""The client's contract, on both libraries."""

import os
import threading
import uuid

import pytest
from confluent_kafka import ConsumerGroupTopicPartitions
from confluent_kafka.admin import ConfigResource, NewPartitions

from monitor.errors import Unavailable
from monitor.kafka.client import Outgoing, Partition, TopicUnavailable
from tests.support.broker import free_port
from tests.support.polling import eventually
from tests.support.reading import numbered


def test_extents_follow_the_broker(client, topic, admin):
    name = topic(2)
    assert client.extents([name])[name].ends == (0, 0)
    client.send(name, numbered(3, partition=1))
    extent = client.extents([name])[name]
    assert (extent.begins, extent.ends) == ((0, 0), (0, 3))
    admin.create_partitions([NewPartitions(name, 3)])[name].result(60)
    eventually(lambda: client.extents([name])[name].ends == (0, 3, 0))
    assert client.extents([]) == {}


def test_both_libraries_spell_a_topic_id_alike(client_of, bootstrap, topic):
    """Or installing the fast one would look like a topic made anew."""
    name = topic()
    ours, theirs = client_of(bootstrap), client_of(bootstrap, client="kafka-python")
    assert ours.extents([name])[name].topic_id == theirs.extents([name])[name].topic_id != ""


def test_a_missing_topic_is_never_created(client, reader, topic, closed_later):
    missing, present = f"missing-{uuid.uuid4().hex}", topic()
    assert list(client.extents([missing, present])) == [present]
    assert client.offsets_at(missing, 0) == {}
    with pytest.raises(Unavailable, match=f"no topic '{missing}'"):
        client.send(missing, numbered(1))
    client.send(present, numbered(1))
    reader.read_from({Partition(missing, 0): 0, Partition(present, 0): 0})
    eventually(lambda: reader.poll(0.05))
    member = closed_later(client.join(missing, [missing, present]))
    assert eventually(member.share) == {Partition(present, 0)}
    assert list(client.extents([missing, present])) == [present]


def test_finds_offsets_by_time(client, topic):
    name = topic(3)
    client.send(name, [Outgoing(b"", stamp, 0) for stamp in (1000, 2000, 3000)])
    client.send(name, [Outgoing(b"", 1500, 1)])
    assert client.offsets_at(name, 2000) == {0: 1}
    assert client.offsets_at(name, -1) == {0: 0, 1: 0}


def test_creates_a_topic_once(client, admin):
    name = f"made-{uuid.uuid4().hex}"
    client.create_topic(name, 2, {"retention.ms": "123456789"})
    client.create_topic(name, 5, {"retention.ms": "1"})
    assert client.extents([name])[name].ends == (0, 0)
    [config] = admin.describe_configs([ConfigResource("topic", name)]).values()
    assert config.result(60)["retention.ms"].value == "123456789"
    admin.delete_topics([name])[name].result(60)


def test_a_topic_that_the_cluster_refuses_is_no_timeout(client):
    with pytest.raises(Unavailable, match="refuses topic 'refused': the cluster does not allow"):
        client.create_topic("refused", 1, {"retention.ms": "-5"})


def test_a_leader_that_does_not_answer_fails_only_its_own_topics(client, topic, monkeypatch):
    fine, cut_off = topic(), topic()
    client.extents([fine, cut_off])
    admin = client._admin
    describe, offsets = admin.describe, admin.offsets

    def on_two_brokers(topics):
        found = describe(topics)
        return found | {t: found[t]._replace(leaders=[2]) for t in found if t == cut_off}

    def from_the_first(partitions, *asked):
        if Partition(cut_off, 0) in partitions:
            raise TimeoutError
        return offsets(partitions, *asked)

    monkeypatch.setattr(admin, "describe", on_two_brokers)
    monkeypatch.setattr(admin, "offsets", from_the_first)
    with pytest.raises(TopicUnavailable, match=r"partition 0 .* is led by broker 2") as failure:
        client.extents([fine, cut_off])
    assert list(failure.value.problems) == [cut_off]
    assert list(client.extents([fine])) == [fine]


def test_a_message_too_large_is_refused_and_the_next_goes_through(client, topic):
    name = topic(config={"max.message.bytes": "1000"})
    with pytest.raises(Unavailable, match="too large"):
        client.send(name, [Outgoing(os.urandom(5000))])
    client.send(name, numbered(1))
    assert client.extents([name])[name].ends == (1,)


def test_commits_for_lag_tools(client, topic, admin):
    name = topic()
    client.send(name, numbered(5))

    def committed():
        client.commit(name, {Partition(name, 0): 4})
        answer = admin.list_consumer_group_offsets([ConsumerGroupTopicPartitions(name)])[name]
        return [partition.offset for partition in answer.result(60).topic_partitions]

    assert eventually(committed) == [4]


def test_an_absent_broker_is_named_and_trying_again_leaks_nothing(client_of, capfd):
    address = f"127.0.0.1:{free_port()}"
    client = client_of(address, options={"request.timeout.ms": 600})
    threads = set(threading.enumerate())
    for _ in range(2):
        with pytest.raises(Unavailable, match=f"Kafka at {address} refused the connection"):
            client.extents(["events"])
    client.commit("group", {Partition("events", 0): 1})
    assert set(threading.enumerate()) <= threads
    assert capfd.readouterr() == ("", "")
