"""Both libraries through one broker's absence, start and restart."""

import threading
from contextlib import suppress

import pytest

from monitor.errors import Unavailable
from monitor.kafka.client import Partition
from monitor.kafka.connect import connect
from monitor.kafka.settings import KafkaSettings
from tests.support.broker import Broker
from tests.support.polling import eventually
from tests.support.reading import numbered, values

LIBRARIES = ["kafka-python", "librdkafka"]


def in_the_end(action):
    def attempt():
        with suppress(Unavailable):
            return action()

    return eventually(attempt, 120)


class Party:
    """A client, a reader and a member, on a topic of their own."""

    def __init__(self, client, name, closed_later):
        self.client, self.name, self.partition = client, name, Partition(name, 0)
        self.reader, self.seen = closed_later(client.reader()), []
        self.reader.read_from({self.partition: 0})
        self.member = closed_later(client.join(name, [name]))

    def check(self, count):
        assert in_the_end(lambda: self.client.extents([self.name]))[self.name].ends == (count,)
        in_the_end(lambda: self._read() >= count)
        assert self.seen == values(numbered(count))
        assert in_the_end(self.member.share) == {self.partition}

    def _read(self):
        self.seen += [value for batch in self.reader.poll(0.1) for value in batch.values]
        return len(self.seen)


def test_carries_on_where_it_was_after_the_broker_is_back(local_kafka, tmp_path, closed_later):
    broker = Broker(tmp_path)

    def client(library, timeout_ms):
        options = {"request.timeout.ms": timeout_ms}
        return closed_later(connect(KafkaSettings((broker.bootstrap,), library, options=options)))

    def assert_down():
        for party in parties:
            with pytest.raises(Unavailable, match=broker.bootstrap):
                party.client.extents([party.name])

    parties = [Party(client(library, 2000), library, closed_later) for library in LIBRARIES]
    writer = client("librdkafka", 60_000)
    assert_down()
    with broker:
        for party in parties:
            writer.create_topic(party.name, 1, {})
            writer.send(party.name, numbered(100))
            party.check(100)
        broker.stop()
        assert_down()
        broker.start()
        for party in parties:
            writer.send(party.name, numbered(100, start=100))
            party.check(200)
            party.member.close()


def test_a_failed_send_leaves_no_thread_to_write_later(local_kafka, tmp_path, closed_later):
    def broken_off():
        broker.kill()  # once `send` has found the topic
        yield from numbered(1)

    def senders():
        return [thread for thread in threading.enumerate() if "network-thread" in thread.name]

    with Broker(tmp_path) as broker:
        options = {"request.timeout.ms": 2000}
        client = connect(KafkaSettings((broker.bootstrap,), "kafka-python", options=options))
        closed_later(client)
        in_the_end(lambda: client.create_topic("events", 1, {}) or True)
        in_the_end(lambda: client.send("events", numbered(1)) or True)
        assert senders()
        with pytest.raises(Unavailable):
            client.send("events", broken_off())
        eventually(lambda: not senders())
