"""Messages into and out of a real topic."""

from monitor.kafka.client import Outgoing
from tests.support.polling import eventually


def numbered(count, partition=0, start=0):
    return [Outgoing(b"%d" % i, partition=partition) for i in range(start, start + count)]


def values(messages):
    return [message.value for message in messages]


def read_batches(reader, ends):
    """Poll until the reader's positions have reached these."""
    batches = []

    def arrived():
        batches.extend(reader.poll(0.05))
        return all(reader.positions()[partition] >= end for partition, end in ends.items())

    eventually(arrived)
    return batches


def read_values(reader, ends):
    return [value for batch in read_batches(reader, ends) for value in batch.values]
