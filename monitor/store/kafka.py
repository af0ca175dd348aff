"""The log as one partition of a Kafka topic, shared by any number of replicas."""

import os
import struct
import time
from collections.abc import Iterator
from dataclasses import dataclass

from monitor.errors import InputError, Unavailable
from monitor.kafka.client import Client, Outgoing, Partition, TopicOffsets
from monitor.store.log import EMPTY, FORMAT_VERSION, Entry

SNAPSHOT_AFTER_BYTES = 4_000_000
SNAPSHOT_AFTER_MESSAGES = 2000
TOPIC_CONFIG = {
    # By size, so that the newest snapshot outlives any downtime.
    "cleanup.policy": "delete",
    "retention.ms": "-1",
    "retention.bytes": str(2**31),
}
_PATIENCE_S = 10
CHUNK_BYTES = 900_000
SPAN = 1024  # an entry whose chunks lie further apart than this many offsets is void

_MAGIC = b"SKWD"
_HEADER = struct.Struct(">4sH8sHHq")  # magic, version, entry, chunk, chunks, `Whole.stands_for`


@dataclass(frozen=True)
class Whole:
    data: bytes
    offset: int  # of its last chunk: that is its place in the log
    stands_for: int | None  # for a snapshot, the offset before which it holds every entry


def split(data: bytes, stands_for: int = -1) -> list[bytes]:
    entry, starts = os.urandom(8), range(0, len(data), CHUNK_BYTES)
    return [
        _HEADER.pack(_MAGIC, FORMAT_VERSION, entry, i, len(starts), stands_for)
        + data[start : start + CHUNK_BYTES]
        for i, start in enumerate(starts)
    ]


def is_chunk(message: bytes) -> bool:
    return len(message) > _HEADER.size and message.startswith(_MAGIC)


class Joiner:
    """Puts entries together, though the chunks of several writers alternate."""

    def __init__(self, name: str) -> None:
        self._name = name
        self._begun: dict[bytes, tuple[int, dict[int, bytes]]] = {}

    def add(self, offset: int, message: bytes) -> Whole | None:
        _, version, entry, index, total, stands_for = _HEADER.unpack_from(message)
        if version > FORMAT_VERSION:
            raise InputError(
                f"{self._name} has format {version}, and this skewd reads up to {FORMAT_VERSION}. "
                "Upgrade skewd, or name another topic in `state.topic`"
            )
        self._begun = {key: part for key, part in self._begun.items() if offset - part[0] <= SPAN}
        if index == 0:
            self._begun[entry] = (offset, {})
        if entry not in self._begun:
            return None
        chunks = self._begun[entry][1]
        chunks[index] = message[_HEADER.size :]
        if len(chunks) < total:
            return None
        del self._begun[entry]
        data = b"".join(chunk for _, chunk in sorted(chunks.items()))
        return Whole(data, offset, stands_for if stands_for >= 0 else None)


class KafkaLog:
    def __init__(self, client: Client, topic: str) -> None:
        self.name = f"the state in topic {topic!r}"
        self._client = client
        self._partition = Partition(topic, 0)
        self._reader = client.reader(eager=True)
        self._joiner = Joiner(self.name)
        self._topic_id: str | None = None  # None until the state is loaded
        self._offset = 0
        self._strangers = False  # another program's messages were passed over
        self._snapshot_offset = self._snapshot_bytes = self._entry_bytes = 0

    def read(self) -> Iterator[Entry]:
        extent = self._extent()
        begin, end = extent.begins[0], extent.ends[0]
        in_step = extent.topic_id == self._topic_id and begin <= self._offset <= end
        self._topic_id = None  # a read that breaks off is followed by a fresh load
        if not in_step:
            snapshot = self._newest_snapshot(begin, end)
            yield Entry(snapshot.data, snapshot=True) if snapshot.data else EMPTY
            folded = snapshot.stands_for or 0
            self._seek(max(begin, folded - SPAN))  # an entry may have begun before the snapshot
        else:
            folded = self._offset
        for whole in self._wholes(max(end, folded)):
            if whole.stands_for is not None:
                self._note_snapshot(whole)
            elif whole.offset >= folded:
                self._entry_bytes += len(whole.data)
                yield Entry(whole.data)
        self._topic_id = extent.topic_id

    def append(self, data: bytes) -> None:
        self._send(split(data))

    def wants_snapshot(self) -> bool:
        if self._entry_bytes > max(SNAPSHOT_AFTER_BYTES, self._snapshot_bytes):
            return True
        return self._offset - self._snapshot_offset > SNAPSHOT_AFTER_MESSAGES

    def snapshot(self, data: bytes) -> None:
        self._send(split(data, stands_for=self._offset))
        self._note_snapshot(Whole(data, self._offset, self._offset))

    def close(self) -> None:
        self._reader.close()

    def _send(self, chunks: list[bytes]) -> None:
        self._client.send(self._partition.topic, [Outgoing(c, partition=0) for c in chunks])

    def _note_snapshot(self, whole: Whole) -> None:
        self._snapshot_offset, self._snapshot_bytes = whole.offset, len(whole.data)
        self._entry_bytes = 0

    def _extent(self) -> TopicOffsets:
        topic = self._partition.topic
        if extent := self._client.extents([topic]).get(topic):
            return extent
        self._client.create_topic(topic, 1, TOPIC_CONFIG)
        deadline = time.monotonic() + _PATIENCE_S
        while not (extent := self._client.extents([topic]).get(topic)):
            if time.monotonic() > deadline:
                raise Unavailable(f"topic {topic!r} was created, but the broker does not list it")
            time.sleep(0.1)
        return extent

    def _newest_snapshot(self, begin: int, end: int) -> Whole:
        """Looks ever further back from the end."""
        newest, start, back = Whole(b"", 0, 0), end, 64
        ours = begin == end
        while start > begin and not newest.data:
            start, back = max(begin, end - back), 4 * back
            self._seek(start)
            for whole in self._wholes(end):
                ours = True
                if whole.stands_for is not None:
                    newest = whole
        if not ours and self._strangers:
            raise InputError(
                f"topic {self._partition.topic!r} holds messages that skewd did not write. "
                "Name a topic of its own in `state.topic`"
            )
        return newest

    def _seek(self, offset: int) -> None:
        self._reader.read_from({self._partition: offset})
        self._offset, self._joiner, self._strangers = offset, Joiner(self.name), False

    def _wholes(self, end: int) -> Iterator[Whole]:
        deadline = time.monotonic() + _PATIENCE_S
        while self._offset < end:
            for messages in self._reader.poll(0.1):
                deadline = time.monotonic() + _PATIENCE_S
                for offset, value in zip(messages.offsets.tolist(), messages.values, strict=True):
                    if not (value and is_chunk(value)):
                        self._strangers = True
                    elif whole := self._joiner.add(offset, value):
                        yield whole
            self._offset = self._reader.positions()[self._partition]
            if time.monotonic() > deadline:
                raise Unavailable(f"the broker sends nothing of topic {self._partition.topic!r}")
