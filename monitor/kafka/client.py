"""What skewd needs of a Kafka client.

Reading is kept apart from group membership. The group only says which partitions are ours, and
the store says where to read them from, so no rebalance can move a position behind our back.
Every failure is raised as `Unavailable`, with a message that names the cause and holds no secret.
"""

from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import NamedTuple, Protocol

from monitor.arrays import Ints
from monitor.errors import Unavailable

MOST_MESSAGES = 20_000  # in one poll

Headers = Sequence[tuple[str, bytes | None]]


class TopicUnavailable(Unavailable):
    """The cluster answers, and other topics can be read."""

    def __init__(self, cause: str, problems: Mapping[str, str]) -> None:
        super().__init__("; ".join(problems.values()))
        self.cause = cause  # "denied", "no_leader" or "unreadable"
        self.problems = problems  # by topic


class Partition(NamedTuple):
    topic: str
    number: int


@dataclass(frozen=True, eq=False)
class Messages:
    """What one poll read of one topic. Each partition's messages are in offset order."""

    topic: str
    partitions: Ints
    offsets: Ints
    timestamps_ms: Ints
    values: Sequence[bytes | None]
    headers: Sequence[Headers | None]  # may be fetched only when it is indexed or iterated


@dataclass(frozen=True)
class TopicOffsets:
    """A topic as the broker has it right now. Offsets are by partition number."""

    topic_id: str  # changes when the topic is made anew; empty if the broker has no ids
    begins: tuple[int, ...]
    ends: tuple[int, ...]  # the last stable offsets: open transactions lie beyond
    watermarks: tuple[int, ...] = ()  # the ends with those, where a broker has transactions

    def watermark(self, partition: int) -> int:
        return max(self.ends[partition], (self.watermarks or self.ends)[partition])


class Outgoing(NamedTuple):
    value: bytes | None
    timestamp_ms: int | None = None
    partition: int | None = None
    headers: Headers = ()


class Reader(Protocol):
    """Reads committed messages with no group. It never resets an offset or skips a message."""

    def read_from(self, offsets: Mapping[Partition, int]) -> None:
        """Read just these partitions, from these offsets, and forget what was fetched or paused."""

    def pause(self, partitions: Collection[Partition]) -> None:
        """Pause just these, and resume the rest."""

    def poll(self, timeout_s: float, most: int = MOST_MESSAGES) -> list[Messages]:
        """A bounded batch. A partition whose offset is out of range yields nothing.

        After `TopicUnavailable` it reads the other topics, and tries those again in a while.
        """

    def positions(self) -> dict[Partition, int]:
        """The next offset that `poll` would give, past aborted messages and markers. No I/O."""

    def close(self) -> None: ...


class Member(Protocol):
    """A place in a consumer group. It reads nothing."""

    def share(self) -> frozenset[Partition]:
        """Keep the place and say what is ours, without blocking; as before, during a rebalance."""

    def commit(self, offsets: Mapping[Partition, int]) -> None:
        """Best effort, for lag tools: it neither blocks nor raises."""

    def close(self) -> None: ...


class Client(Protocol):
    """One cluster. Making one does no I/O, and no call blocks for more than a few seconds."""

    def extents(self, topics: Collection[str]) -> dict[str, TopicOffsets]:
        """Fresh from the broker. A topic that does not exist is left out, and never created."""

    def offsets_at(self, topic: str, timestamp_ms: int) -> dict[int, int]:
        """Each partition's first offset stamped then or later, where it has one."""

    def create_topic(self, topic: str, partitions: int, config: Mapping[str, str]) -> None:
        """With the broker's default replication. One that exists is left as it is."""

    def send(self, topic: str, messages: Iterable[Outgoing]) -> None:
        """Return once every replica in sync has them all, in order. A retry may repeat some."""

    def commit(self, group_id: str, offsets: Mapping[Partition, int]) -> None:
        """For a group with no members. Best effort, for lag tools: it neither blocks nor raises."""

    def reader(self, eager: bool = False) -> Reader:
        """An eager one gives each message at once; otherwise a trickle is gathered into batches."""

    def join(self, group_id: str, topics: Collection[str]) -> Member: ...

    def close(self) -> None: ...
