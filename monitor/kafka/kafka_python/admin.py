"""Topics and offsets."""

from collections.abc import Collection, Mapping
from contextlib import suppress

from kafka import KafkaAdminClient, errors
from kafka.structs import TopicPartition

from monitor.kafka.client import Partition
from monitor.kafka.kafka_python.config import committable, opened
from monitor.kafka.link import Denied, Link


class Admin:
    def __init__(self, link: Link) -> None:
        self._admin = opened(KafkaAdminClient, link)

    def describe(self, topics: Collection[str]) -> dict[str, tuple[str, int]]:
        found = {}
        for topic in self._admin.describe_topics(list(topics)):
            error = errors.for_code(topic["error_code"])
            if error is errors.NoError:
                found[topic["name"]] = (str(topic.get("topic_id") or ""), len(topic["partitions"]))
            elif error is errors.TopicAuthorizationFailedError:
                raise Denied("Describe and Read", "topic", [topic["name"]])
            elif error is not errors.UnknownTopicOrPartitionError:
                raise error
        return found

    def offsets(self, partitions: Collection[Partition], timestamp_ms: int) -> dict[Partition, int]:
        asked = {TopicPartition(*partition): timestamp_ms for partition in partitions}
        answers = self._admin.list_partition_offsets(asked, "read_committed")
        return {Partition(*partition): answer.offset for partition, answer in answers.items()}

    def create(self, topic: str, partitions: int, config: Mapping[str, str]) -> None:
        with suppress(errors.TopicAlreadyExistsError):
            self._admin.create_topics({topic: {"num_partitions": partitions, "configs": config}})

    def commit(self, group_id: str, offsets: Mapping[Partition, int]) -> None:
        self._admin.alter_group_offsets(group_id, committable(offsets))

    def close(self) -> None:
        self._admin.close()
