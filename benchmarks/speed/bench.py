"""What every section is given, and what it gives back."""

import secrets
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

from confluent_kafka import OFFSET_END, TopicPartition
from confluent_kafka.admin import AdminClient, NewTopic

from tests.support.polling import eventually


@dataclass(frozen=True)
class Row:
    work: str
    measured: str
    goal: str = ""
    met: bool | None = None

    def __str__(self) -> str:
        verdict = {None: "", True: "met", False: "**missed**"}[self.met]
        return f"| {self.work} | {self.measured} | {self.goal} | {verdict} |"


@dataclass(frozen=True)
class Bench:
    bootstrap: str
    folder: Path
    clients: list[str]
    scale: float
    repeats: int

    def scaled(self, full: int, least: int = 1) -> int:
        return max(least, round(full * self.scale))

    def empty(self, topic: str, partitions: int) -> None:
        """To spare the disk."""
        admin = self._admin()
        everything = [TopicPartition(topic, number, OFFSET_END) for number in range(partitions)]
        for deleted in admin.delete_records(everything).values():
            deleted.result(60)

    def _admin(self) -> AdminClient:
        return AdminClient({"bootstrap.servers": self.bootstrap, "log_level": 0})

    @contextmanager
    def topics(self, count: int, partitions: int) -> Iterator[list[str]]:
        admin = self._admin()
        names = [f"bench-{secrets.token_hex(4)}" for _ in range(count)]
        for made in admin.create_topics([NewTopic(name, partitions) for name in names]).values():
            made.result(60)
        eventually(lambda: admin.list_topics(timeout=60).topics.keys() >= set(names))
        try:
            yield names
        finally:
            for deleted in admin.delete_topics(names).values():
                deleted.result(60)


def check(what: str, found: float, expected: float) -> None:
    """A figure from a run that miscounted is worth nothing."""
    if found != expected:
        raise SystemExit(f"error: {what} is {found:,.0f}, and should be {expected:,.0f}")
