"""Fixtures for the tests that need Kafka, and the rule that CI skips no test."""

import contextlib
import fcntl
import os
import shutil
import signal
import tempfile
import time
import uuid
from concurrent.futures import wait
from pathlib import Path

import pytest

from tests.support.broker import Broker, NoBroker, jars

KAFKA_IMAGE = "confluentinc/cp-kafka:7.8.2"  # 7.9.0 refuses the listeners that testcontainers sets
_SHARED = "SKEWD_TEST_SHARED"  # a folder through which pytest-xdist's workers share one broker


def pytest_configure(config):
    if not hasattr(config, "workerinput"):
        folder = os.environ[_SHARED] = tempfile.mkdtemp(prefix="skewd-broker-")
        config.add_cleanup(lambda: _end_shared_broker(Path(folder)))


def _end_shared_broker(folder):
    with contextlib.suppress(FileNotFoundError, ProcessLookupError):
        os.kill(int((folder / "pid").read_text()), signal.SIGKILL)
    shutil.rmtree(folder, ignore_errors=True)


@pytest.hookimpl(wrapper=True)
def pytest_runtest_makereport():
    return _fail_if_skipped((yield))


@pytest.hookimpl(wrapper=True)
def pytest_make_collect_report():
    return _fail_if_skipped((yield))


def _fail_if_skipped(report):
    if report.skipped and os.environ.get("SKEWD_TEST_NO_SKIPS") and not hasattr(report, "wasxfail"):
        report.outcome = "failed"
        report.longrepr = f"SKEWD_TEST_NO_SKIPS is set, and this was skipped: {report.longrepr[2]}"
    return report


@pytest.fixture(scope="session")
def local_kafka():
    """For tests that run a `Broker` of their own: skips them where Kafka cannot be run."""
    if reason := _cannot_run_locally():
        pytest.skip(reason)


@pytest.fixture(scope="session")
def bootstrap(request):
    """HOST:PORT of a broker that all tests share. None may stop it."""
    if address := os.environ.get("SKEWD_TEST_BOOTSTRAP"):
        yield address
    elif _cannot_run_locally() and _docker_runs():
        from testcontainers.community.kafka import KafkaContainer

        container = KafkaContainer(KAFKA_IMAGE).with_kraft()
        container.with_env("KAFKA_LOG_RETENTION_MS", "-1")
        container.with_env("KAFKA_GROUP_MIN_SESSION_TIMEOUT_MS", "1000")
        container.with_env("KAFKA_TRANSACTION_STATE_LOG_REPLICATION_FACTOR", "1")
        container.with_env("KAFKA_TRANSACTION_STATE_LOG_MIN_ISR", "1")
        with container:
            yield container.get_bootstrap_server()
    else:
        request.getfixturevalue("local_kafka")
        yield _shared_broker(Path(os.environ[_SHARED]))


def _cannot_run_locally():
    """Why not, if so."""
    try:
        jars()
    except NoBroker as error:
        return str(error)
    return None


def _docker_runs():
    import docker

    try:
        return docker.from_env(timeout=3).ping()
    except (docker.errors.DockerException, OSError):
        return False


def _shared_broker(folder):
    with (folder / "lock").open("w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        if not (folder / "address").exists():
            broker = Broker(folder).start()
            (folder / "pid").write_text(str(broker.process.pid))
            (folder / "address").write_text(broker.bootstrap)
    return (folder / "address").read_text()


@pytest.fixture(scope="session")
def admin(bootstrap):
    """librdkafka's admin client for the shared broker."""
    from confluent_kafka.admin import AdminClient

    return AdminClient({"bootstrap.servers": bootstrap, "log_level": 0})


@pytest.fixture
def topic(admin):
    """`topic(partitions=1, config=None)` makes an empty topic for this test and gives its name."""
    from confluent_kafka.admin import NewTopic

    names = []

    def make(partitions=1, config=None):
        names.append(name := f"test-{uuid.uuid4().hex[:12]}")
        new = NewTopic(name, partitions, config={"retention.ms": "-1", **(config or {})})
        admin.create_topics([new])[name].result(60)
        deadline = time.monotonic() + 60
        while name not in admin.list_topics(timeout=60).topics:
            assert time.monotonic() < deadline, f"{name} never appeared"
            time.sleep(0.02)
        return name

    yield make
    if names:
        wait(admin.delete_topics(names).values(), 60)
