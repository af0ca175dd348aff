"""Sharing out partitions in a consumer group, on both libraries."""

import signal
import subprocess
import sys

from confluent_kafka import ConsumerGroupTopicPartitions
from confluent_kafka.admin import NewPartitions

from monitor.kafka.client import Partition
from tests.support.polling import eventually

MEMBER = """
import sys, time
from monitor.kafka.connect import connect
from monitor.kafka.settings import KafkaSettings

address, library, name = sys.argv[1:]
client = connect(KafkaSettings((address,), library, options={"session.timeout.ms": "3000"}))
member = client.join(name, [name])
for _ in range(3000):
    member.share()
    time.sleep(0.1)
"""


def everything(name, count):
    return {Partition(name, number) for number in range(count)}


def test_members_of_either_library_split_all_topics_evenly(
    client, client_of, bootstrap, topic, closed_later
):
    names = [topic() for _ in range(4)]
    whole = {Partition(name, 0) for name in names}
    first = closed_later(client.join(names[0], names))
    eventually(lambda: first.share() == whole)
    second = client_of(bootstrap, client="kafka-python").join(names[0], names)
    eventually(lambda: len(second.share()) == 2 and first.share() == whole - second.share())
    second.close()
    eventually(lambda: first.share() == whole)


def test_new_partitions_are_shared_out(client_of, bootstrap, topic, admin, closed_later):
    name = topic()
    member = closed_later(client_of(bootstrap).join(name, [name]))
    eventually(lambda: member.share() == everything(name, 1))
    admin.create_partitions([NewPartitions(name, 3)])[name].result(60)
    eventually(lambda: member.share() == everything(name, 3))


def test_a_frozen_member_is_evicted_and_rejoins(client, library, bootstrap, topic, closed_later):
    name = topic(4)
    member = closed_later(client.join(name, [name]))
    other = subprocess.Popen([sys.executable, "-c", MEMBER, bootstrap, library, name])
    try:
        eventually(lambda: len(member.share()) == 2)
        other.send_signal(signal.SIGSTOP)
        eventually(lambda: member.share() == everything(name, 4))
        other.send_signal(signal.SIGCONT)
        eventually(lambda: len(member.share()) == 2)
    finally:
        other.kill()
        other.wait()


def test_commits_for_lag_tools(client, topic, admin, closed_later):
    name = topic()
    member = closed_later(client.join(name, [name]))

    def committed():
        member.commit(dict.fromkeys(member.share(), 4))
        answer = admin.list_consumer_group_offsets([ConsumerGroupTopicPartitions(name)])[name]
        return [partition.offset for partition in answer.result(60).topic_partitions]

    assert eventually(committed) == [4]
