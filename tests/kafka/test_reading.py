"""The reader's contract, on both libraries."""

import time
import uuid

import pytest
from confluent_kafka import Producer, TopicPartition

from monitor.kafka.client import Outgoing, Partition
from tests.support.polling import eventually
from tests.support.reading import numbered, read_batches, read_values, values


def test_gives_every_field_of_every_message_by_topic(client, reader, topic):
    wide, other = topic(2), topic()
    stamp = 1_357_000_000_000
    client.send(
        wide,
        [
            Outgoing(b"a", stamp, 0, [("model", b"fraud"), ("empty", b"")]),
            Outgoing(None, stamp + 1, 0),
            Outgoing(b"", stamp + 2, 1),
        ],
    )
    client.send(other, [Outgoing(b"b", stamp + 3)])
    ends = {Partition(wide, 0): 2, Partition(wide, 1): 1, Partition(other, 0): 1}
    reader.read_from(dict.fromkeys(ends, 0))
    seen = {
        (b.topic, b.partitions[i], b.offsets[i]): (b.timestamps_ms[i], value, list(headers or ()))
        for b in read_batches(reader, ends)
        for i, (value, headers) in enumerate(zip(b.values, b.headers, strict=True))
    }
    assert seen == {
        (wide, 0, 0): (stamp, b"a", [("model", b"fraud"), ("empty", b"")]),
        (wide, 0, 1): (stamp + 1, None, []),
        (wide, 1, 0): (stamp + 2, b"", []),
        (other, 0, 0): (stamp + 3, b"b", []),
    }
    assert reader.positions() == ends


def test_read_from_forgets_what_was_fetched_or_paused(client, reader, topic):
    partition = Partition(topic(), 0)
    client.send(partition.topic, numbered(500))
    reader.read_from({partition: 100})
    assert reader.positions() == {partition: 100}
    first = eventually(lambda: reader.poll(0.05))[0]
    assert first.offsets[0] == 100
    assert reader.positions() == {partition: first.offsets[-1] + 1}
    reader.pause([partition])
    reader.read_from({partition: 7})
    assert read_values(reader, {partition: 500}) == values(numbered(493, start=7))


def test_passes_over_markers_and_aborted_messages_and_stops_at_an_open_transaction(
    client, reader, topic, bootstrap
):
    partition = Partition(name := topic(), 0)
    producer = Producer({"bootstrap.servers": bootstrap, "transactional.id": uuid.uuid4().hex})
    producer.init_transactions(60)

    def begin(value):
        producer.begin_transaction()
        producer.produce(name, value)
        producer.flush(60)

    begin(b"kept")
    producer.commit_transaction(60)
    begin(b"aborted")
    producer.abort_transaction(60)
    begin(b"open")
    reader.read_from({partition: 0})
    assert read_values(reader, {partition: 4}) == [b"kept"]
    assert reader.positions() == {partition: 4}
    extent = client.extents([name])[name]
    assert (extent.ends, extent.watermarks) == ((4,), (5,))
    producer.commit_transaction(60)
    assert read_values(reader, {partition: 6}) == [b"open"]


def test_a_paused_partition_resumes_with_nothing_lost_or_repeated(client, reader, topic):
    name = topic(2)
    held, free = Partition(name, 0), Partition(name, 1)
    client.send(name, numbered(1000))
    reader.read_from({held: 0, free: 0})
    got = list(eventually(lambda: reader.poll(0.05))[0].values)
    for turn in range(1, 4):  # first with messages in hand, then at the partition's end
        reader.pause([held])
        client.send(name, [*numbered(10, start=990 + 10 * turn), Outgoing(b"free", partition=1)])
        assert read_values(reader, {free: turn}) == [b"free"]
        assert reader.positions()[held] == len(got)
        reader.pause([])
        got += read_values(reader, {held: 1000 + 10 * turn})
        assert reader.poll(0.4) == []
    assert got == values(numbered(1030))


@pytest.mark.parametrize("offset", [2, 50])
def test_an_offset_out_of_range_yields_nothing_and_spares_other_partitions(
    client, reader, topic, admin, offset
):
    name = topic(2)
    lost, fine = Partition(name, 0), Partition(name, 1)
    client.send(name, numbered(10))
    [deleted] = admin.delete_records([TopicPartition(name, 0, 5)]).values()
    deleted.result(60)
    assert client.extents([name])[name].begins == (5, 0)
    reader.read_from({lost: offset, fine: 0})
    for end in (1, 2):
        client.send(name, [Outgoing(b"fine", partition=1)])
        assert read_values(reader, {fine: end}) == [b"fine"]
    assert reader.positions()[lost] == offset
    if offset == 50:  # as after a log was cut short and has grown again
        client.send(name, numbered(41, start=10))
        assert read_values(reader, {lost: 51}) == [b"50"]


def test_reads_a_topic_that_was_made_anew(client, reader, topic, admin):
    partition = Partition(name := topic(), 0)
    client.send(name, numbered(3))
    before = client.extents([name])[name].topic_id
    reader.read_from({partition: 0})
    read_values(reader, {partition: 3})
    admin.delete_topics([name])[name].result(60)
    eventually(lambda: not client.extents([name]))
    assert reader.poll(1) == []
    assert not client.extents([name])  # reading did not bring it back
    client.create_topic(name, 1, {})
    client.send(name, [Outgoing(b"new")])
    assert client.extents([name])[name].topic_id not in ("", before)
    reader.read_from({partition: 0})
    assert read_values(reader, {partition: 1}) == [b"new"]


def test_reads_every_compression(client, reader, topic):
    """The broker compresses these itself, with the codecs that Java's producers use."""
    codecs = ["gzip", "snappy", "lz4", "zstd"]
    names = [topic(config={"compression.type": codec}) for codec in codecs]
    for name in names:
        client.send(name, numbered(300))
    ends = {Partition(name, 0): 300 for name in names}
    reader.read_from(dict.fromkeys(ends, 0))
    assert sorted(read_values(reader, ends)) == sorted(4 * values(numbered(300)))


def test_reads_a_zstd_batch_of_several_megabytes(reader, topic, bootstrap):
    partition = Partition(topic(config={"compression.type": "zstd"}), 0)
    sizes = {"message.max.bytes": 10_000_000, "batch.size": 10_000_000, "linger.ms": 1000}
    producer = Producer({"bootstrap.servers": bootstrap, "compression.type": "gzip", **sizes})
    for _ in range(30):
        producer.produce(partition.topic, b"x" * 100_000)
    producer.flush(60)
    reader.read_from({partition: 0})
    assert read_values(reader, {partition: 30}) == [b"x" * 100_000] * 30


def test_batches_are_bounded_in_bytes_however_well_they_compress(client, reader, topic):
    partition = Partition(topic(config={"compression.type": "lz4"}), 0)
    client.send(partition.topic, [Outgoing(b"x" * 200_000)] * 200)
    reader.read_from({partition: 0})
    sizes = [sum(map(len, batch.values)) for batch in read_batches(reader, {partition: 200})]
    assert sum(sizes) == 40_000_000
    assert max(sizes) <= 16 << 20


def test_reading_nothing_gives_nothing(reader):
    reader.read_from({})
    assert reader.poll(0.01) == []
    assert reader.positions() == {}


def test_an_eager_reader_does_not_wait_to_fill_a_batch(client_of, bootstrap, topic, closed_later):
    partition = Partition(topic(), 0)
    client = client_of(bootstrap)
    reader = closed_later(client.reader(eager=True))
    reader.read_from({partition: 0})
    client.send(partition.topic, numbered(1))
    deadline = time.monotonic() + 60
    [batch] = reader.poll(60)
    assert time.monotonic() < deadline
    assert batch.values == [b"0"]
