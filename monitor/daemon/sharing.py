"""Which partitions this process reads: all of them, or its share of a consumer group's."""

from collections.abc import Mapping, Sequence

from monitor.daemon.model import Model, digest
from monitor.kafka.client import Client, Partition, TopicOffsets


class Alone:
    """Two daemons with a store each are then a redundant pair, and never two half views."""

    def __init__(self, client: Client, group_id: str) -> None:
        self._client = client
        self._group_id = group_id

    def share(self, extents: Mapping[str, TopicOffsets]) -> frozenset[Partition]:
        return frozenset(
            Partition(topic, p) for topic in extents for p in range(len(extents[topic].ends))
        )

    def commit(self, offsets: Mapping[Partition, int]) -> None:
        self._client.commit(self._group_id, offsets)

    def close(self) -> None:
        """There is no group to leave."""


class InGroup:
    """Replicas share partitions only with those that count the same fingerprints."""

    def __init__(self, client: Client, group_id: str, models: Sequence[Model]) -> None:
        fingerprints = digest(sorted(model.fingerprint for model in models))[:8]
        topics = {model.config.topic for model in models}
        self._member = client.join(f"{group_id}-{fingerprints}", topics)

    def share(self, extents: Mapping[str, TopicOffsets]) -> frozenset[Partition]:
        return frozenset(
            p
            for p in self._member.share()
            if p.topic in extents and p.number < len(extents[p.topic].ends)
        )

    def commit(self, offsets: Mapping[Partition, int]) -> None:
        self._member.commit(offsets)

    def close(self) -> None:
        self._member.close()
