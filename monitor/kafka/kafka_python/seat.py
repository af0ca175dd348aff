"""A place in a consumer group."""

import time
from collections.abc import Collection, Mapping
from typing import Any

from kafka import KafkaConsumer
from kafka.consumer.subscription_state import ConsumerRebalanceListener
from kafka.coordinator.assignors.roundrobin import RoundRobinPartitionAssignor
from kafka.structs import MemberState

from monitor.kafka import driver
from monitor.kafka.client import Partition
from monitor.kafka.kafka_python.config import committable, opened
from monitor.kafka.link import Link


class GroupConsumer(ConsumerRebalanceListener):  # type: ignore[misc]
    def __init__(self, link: Link, group_id: str, topics: Collection[str]) -> None:
        self.assigned: frozenset[Partition] | None = None
        self._consumer = opened(
            KafkaConsumer,
            link,
            group_id=group_id,
            partition_assignment_strategy=[RoundRobinPartitionAssignor],
            session_timeout_ms=driver.SESSION_TIMEOUT_MS,
            heartbeat_interval_ms=driver.heartbeat_ms(link),
            metadata_max_age_ms=driver.NEW_PARTITIONS_CHECK_MS,
            request_timeout_ms=30_000,
        )
        self._consumer.subscribe(list(topics), listener=self)

    def on_partitions_assigned(self, assigned: Collection[Any]) -> None:
        for partition in assigned:
            self._consumer.seek(partition, 0)  # or it would look for a position
        self._consumer.pause(*assigned)
        self.assigned = frozenset(map(Partition._make, assigned))

    def on_partitions_revoked(self, revoked: Collection[Any]) -> None:
        pass

    def on_partitions_lost(self, lost: Collection[Any]) -> None:
        self.assigned = frozenset()

    def hold(self, timeout_s: float) -> None:
        # A long poll is needed to see a join through, but spins while a heartbeat is overdue.
        if self._settled():
            time.sleep(timeout_s)
            self._consumer.poll(0)
        if not self._settled():
            self._consumer.poll(timeout_s * 1000)

    def _settled(self) -> bool:
        return self._consumer.group_metadata().state is MemberState.STABLE

    def commit(self, offsets: Mapping[Partition, int]) -> None:
        self._consumer.commit(committable(offsets), timeout_ms=1000)

    def close(self) -> None:
        self._consumer.close(timeout_ms=1000)
