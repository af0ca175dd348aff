"""The few calls that differ between the client libraries. Each library has a package of them.

They raise whatever the library raises. The caller then closes the object and makes a new one.
"""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Protocol

from monitor.kafka.client import Messages, Outgoing, Partition
from monitor.kafka.link import Link

EARLIEST, LATEST = -2, -1  # in place of a timestamp, as in Kafka's protocol

# The broker answers a fetch when it has this much or has waited this long, so that a trickle
# comes in a few batches a second.
FETCH_MIN_BYTES = 256 << 10
FETCH_WAIT_MS = 250
FETCH_MAX_BYTES = 2 << 20
SESSION_TIMEOUT_MS = 10_000
NEW_PARTITIONS_CHECK_MS = 5000


def partition_fetch_bytes(partitions: int) -> int:
    """Every paused partition may hold one fetch, so many partitions get smaller ones."""
    return max(64 << 10, min(1 << 20, (32 << 20) // partitions))


def heartbeat_ms(link: Link) -> int:
    """Members learn of a rebalance from a heartbeat."""
    return int(link.settings.options.get("session.timeout.ms", SESSION_TIMEOUT_MS)) // 10


@dataclass
class Fetched:
    batches: list[Messages] = field(default_factory=list)
    positions: dict[Partition, int] = field(default_factory=dict)  # those that may have moved
    out_of_range: list[Partition] = field(default_factory=list)


class Admin(Protocol):
    def describe(self, topics: Collection[str]) -> dict[str, tuple[str, int]]:
        """The id and the number of partitions of each topic that exists."""

    def offsets(self, partitions: Collection[Partition], timestamp_ms: int) -> dict[Partition, int]:
        """Among committed messages; negative where there is none."""

    def create(self, topic: str, partitions: int, config: Mapping[str, str]) -> None: ...

    def commit(self, group_id: str, offsets: Mapping[Partition, int]) -> None: ...

    def close(self) -> None: ...


class Sender(Protocol):
    def send(self, topic: str, messages: Sequence[Outgoing]) -> None: ...

    def close(self) -> None: ...


class Fetcher(Protocol):
    batch_bytes: int  # what one fetch should aim for

    def pause(self, partitions: Collection[Partition]) -> None: ...

    def resume(self, positions: Mapping[Partition, int]) -> None: ...

    def fetch(self, most: int, timeout_s: float) -> Fetched: ...

    def close(self) -> None: ...


class GroupConsumer(Protocol):
    assigned: frozenset[Partition] | None  # None until the group has answered

    def hold(self, timeout_s: float) -> None:
        """Take part in the group for that long."""

    def commit(self, offsets: Mapping[Partition, int]) -> None: ...

    def close(self) -> None: ...


class Driver(Protocol):
    """A library's package."""

    def accepts(self, option: str, value: object) -> bool: ...

    def Admin(self, link: Link) -> Admin: ...

    def Sender(self, link: Link) -> Sender: ...

    def Fetcher(self, link: Link, positions: Mapping[Partition, int], eager: bool) -> Fetcher:
        """With every partition paused."""

    def GroupConsumer(
        self, link: Link, group_id: str, topics: Collection[str]
    ) -> GroupConsumer: ...
