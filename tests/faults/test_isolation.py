"""One topic's trouble stalls at most its own models, on real Kafka and both clients."""

import uuid
from contextlib import ExitStack, closing

import pytest
from confluent_kafka import Producer
from confluent_kafka.admin import AclOperation, AdminClient, NewTopic, ResourceType

from monitor.config.load import load_config
from monitor.daemon.daemon import Daemon
from monitor.daemon.model import load_models
from monitor.kafka.connect import connect
from tests.support.broker import Broker
from tests.support.broker_security import PASSWORD, grant, secure_broker
from tests.support.daemon import write_config
from tests.support.polling import eventually
from tests.support.traffic import bodies, traffic, trained

CLIENTS = ["kafka-python", "librdkafka"]
both_clients = pytest.mark.parametrize("client", CLIENTS)
EVENTS = bodies(traffic(10))


class Watching:
    """A daemon in this process, with a model for each topic, named after it."""

    def __init__(self, folder, bootstrap, client, topics, kafka=None, **more):
        folder = folder / client
        folder.mkdir()
        trained().save(file := folder / "m.skewd")
        models = [{"name": topic, "topic": topic, "baseline": file} for topic in topics]
        config = load_config(
            write_config(folder / "c.yaml", bootstrap, models, client, kafka, **more)
        )
        self.daemon = Daemon(config, load_models(config), connect(config.kafka))
        self.problems = set()  # the daemon's, since it was first ready

    def until(self, topic, condition):
        def holds():
            self.daemon.turn()
            status = self.daemon.status()
            if self.problems or not status.problem:
                self.problems.add(status.problem)
            [model] = [model for model in status.models if model.name == topic]
            return condition(model) and model

        return eventually(holds, 120, 0.1)

    def counted(self, topic, events):
        return self.until(topic, lambda model: model.events_total == events and not model.blind)

    def blind(self, topic, cause):
        model = self.until(topic, lambda model: model.blind and model.blind.cause == cause)
        assert {window.state for window in model.windows} == {"stalled"}
        return model.blind.text

    def close(self):
        self.daemon.close()


def send(bootstrap, topic, values=EVENTS, partition=0, **settings):
    producer = Producer({"bootstrap.servers": bootstrap, "log_level": 0, **settings})
    for value in values:
        producer.produce(topic, value, partition=partition)
    assert producer.flush(60) == 0


@both_clients
def test_a_message_that_inflates_to_120_mb_is_too_large(tmp_path, bootstrap, topic, client):
    name, huge = topic(), b'{"age": "' + b"x" * 120_000_000 + b'"}'
    send(bootstrap, name)
    send(bootstrap, name, [huge], **{"compression.type": "zstd", "message.max.bytes": 10**9})
    send(bootstrap, name)
    with closing(Watching(tmp_path, bootstrap, client, [name])) as skewd:
        assert skewd.counted(name, 20).rejected_total["too_large"] == 1
        assert skewd.problems == {None}


@both_clients
def test_an_open_transaction_is_lag_and_is_named(tmp_path, bootstrap, topic, client, monkeypatch):
    monkeypatch.setattr("monitor.daemon.topics.TRANSACTION_MS", (1000, 1000))
    held, free = topic(2), topic()
    upstream = Producer({"bootstrap.servers": bootstrap, "transactional.id": held})
    upstream.init_transactions(60)
    upstream.begin_transaction()
    upstream.produce(held, EVENTS[0], partition=1)
    upstream.flush(60)
    send(bootstrap, held, partition=1)
    send(bootstrap, free)
    with closing(Watching(tmp_path, bootstrap, client, [held, free])) as skewd:
        assert f"partition 1 of topic '{held}'" in skewd.blind(held, "open_transaction")
        assert skewd.daemon.status().lag[held, 1] == 11
        skewd.counted(free, 10)
        upstream.abort_transaction(60)
        skewd.counted(held, 10)


def test_a_partition_with_no_leader(tmp_path, local_kafka):
    """One of the broker's two disks fails."""
    disks = [tmp_path / "first", tmp_path / "second"]
    properties = {
        "log.dirs": ",".join(map(str, disks)),
        "metadata.log.dir": tmp_path / "metadata",
        "replica.high.watermark.checkpoint.interval.ms": 200,
    }
    with Broker(tmp_path / "broker", properties=properties) as broker, ExitStack() as stack:
        admin = AdminClient({"bootstrap.servers": broker.bootstrap, "log_level": 0})
        topics = ["a", "b"]
        for name in topics:
            admin.create_topics([NewTopic(name, 1)])[name].result(60)
            send(broker.bootstrap, name)
        [lost] = [disk for disk in disks if (disk / "a-0").exists()]
        assert not (lost / "b-0").exists()
        daemons = [
            stack.enter_context(closing(Watching(tmp_path, broker.bootstrap, client, topics)))
            for client in CLIENTS
        ]
        for skewd in daemons:
            skewd.counted("a", 10)
        lost.rename(tmp_path / "gone")
        eventually(lambda: admin.list_topics(timeout=60).topics["a"].partitions[0].leader < 0)
        send(broker.bootstrap, "b")
        for skewd in daemons:
            assert "partition 0 of topic 'a' has no leader" in skewd.blind("a", "no_leader")
            skewd.counted("b", 20)
            assert skewd.problems == {None}


@pytest.fixture(scope="module")
def guarded(local_kafka, tmp_path_factory):
    with secure_broker(tmp_path_factory.mktemp("guarded")) as broker:
        yield broker


@both_clients
@pytest.mark.xdist_group("guarded-broker")
def test_denied_topics_with_only_the_documented_rights(tmp_path, guarded, client):
    prefix = uuid.uuid4().hex
    topics = hidden, unread, allowed = [f"{prefix}-{i}" for i in range(3)]
    admin = AdminClient({"bootstrap.servers": guarded.bootstrap, "log_level": 0})
    for name in topics:
        admin.create_topics([NewTopic(name, 1)])[name].result(60)
        send(guarded.bootstrap, name)
    grant(admin, unread, AclOperation.DESCRIBE)
    grant(admin, allowed, AclOperation.READ)
    grant(admin, f"{prefix}-state", AclOperation.READ, AclOperation.WRITE, AclOperation.CREATE)
    grant(admin, prefix, AclOperation.READ, kind=ResourceType.GROUP)
    kafka = {
        "group_id": prefix,
        "tls": {"ca_file": str(guarded.folder / "ca.pem")},
        "sasl": {"mechanism": "PLAIN", "username": "reader", "password": PASSWORD},
    }
    state = {"backend": "kafka", "topic": f"{prefix}-state"}
    address = guarded.address("SASL")
    with closing(Watching(tmp_path, address, client, topics, kafka, state=state)) as skewd:
        assert f"topic '{hidden}': grant this user Describe" in skewd.blind(hidden, "denied")
        assert f"topic '{unread}': grant this user Read" in skewd.blind(unread, "denied")
        skewd.counted(allowed, 10)
        grant(admin, hidden, AclOperation.READ)
        skewd.counted(hidden, 10)
        assert skewd.problems == {None}
