"""Real Apache Kafka without Docker: one KRaft node on loopback, from its Maven artifacts.

`python -m tests.support.broker [PORT]` runs one in the foreground. It needs only the standard
library, Java 17 and Maven.
"""

import contextlib
import fcntl
import hashlib
import re
import shutil
import signal
import socket
import subprocess
import sys
import tempfile
import time
from pathlib import Path

POM = Path(__file__).with_name("broker.pom.xml")
CACHE = Path(__file__).parents[2] / ".cache"
COPY_JARS = "org.apache.maven.plugins:maven-dependency-plugin:3.8.1:copy-dependencies"
INSTALL = "install Java 17 or later and Maven (apt-get install default-jre-headless maven)"
CLUSTER_ID = "c2tld2QtdGVzdC1rYWZrYQ"
START_DEADLINE_S = 180

PROPERTIES = {
    "process.roles": "broker,controller",
    "node.id": 1,
    "controller.listener.names": "CONTROLLER",
    "inter.broker.listener.name": "PLAINTEXT",
    "offsets.topic.replication.factor": 1,
    "offsets.topic.num.partitions": 1,
    "transaction.state.log.replication.factor": 1,
    "transaction.state.log.min.isr": 1,
    "transaction.state.log.num.partitions": 1,
    "group.initial.rebalance.delay.ms": 0,
    "group.min.session.timeout.ms": 1000,
    "log.retention.ms": -1,  # the demo's flights are stamped 2013
    "log.index.size.max.bytes": 1 << 20,
    "log.cleaner.dedupe.buffer.size": 4 << 20,
    # After a kill, the new process is refused until the old one's session has run out.
    "broker.heartbeat.interval.ms": 1000,
    "broker.session.timeout.ms": 6000,
}


class NoBroker(Exception):
    """Kafka cannot be run here. The message says what to install."""


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as server:
        return server.getsockname()[1]


def jars():
    """The folder of the broker's jars, downloaded on first use."""
    if not shutil.which("java"):
        raise NoBroker(f"Kafka needs Java: {INSTALL}")
    version = subprocess.run(["java", "-version"], capture_output=True, text=True).stderr
    if not (major := re.search(r'version "(\d+)', version)) or int(major[1]) < 17:
        raise NoBroker(f"this Java is too old for Kafka 4: {INSTALL}")
    folder = CACHE / f"kafka-{hashlib.sha256(POM.read_bytes()).hexdigest()[:8]}"
    CACHE.mkdir(exist_ok=True)
    with (CACHE / "kafka.lock").open("w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        if not folder.exists():
            _download(folder)
    return folder


def _download(folder):
    if not shutil.which("mvn"):
        raise NoBroker(f"Kafka's jars are fetched by Maven: {INSTALL}")
    partial = folder.with_suffix(".partial")
    command = ["mvn", "-q", "-B", "-f", POM, COPY_JARS, f"-DoutputDirectory={partial}"]
    maven = subprocess.run(command, capture_output=True, text=True)
    if maven.returncode:
        raise NoBroker(f"Maven could not fetch Kafka; check its settings: {maven.stdout[:600]}")
    partial.rename(folder)


class Broker:
    """Keeps its data and ports across `stop` and `start`. As a context manager, it runs.

    `listeners` adds listeners by name and protocol, each on a free port; see `address`.
    """

    def __init__(self, folder, port=None, listeners=None, properties=None, format_options=()):
        self.folder = Path(folder)
        self.log = self.folder / "broker.log"
        self.process = None
        self._protocols = {"PLAINTEXT": "PLAINTEXT", "CONTROLLER": "PLAINTEXT", **(listeners or {})}
        self._ports = {name: free_port() for name in self._protocols}
        self._ports["PLAINTEXT"] = port or self._ports["PLAINTEXT"]
        self._properties = properties or {}
        self._format_options = format_options

    def address(self, listener):
        return f"127.0.0.1:{self._ports[listener]}"

    @property
    def bootstrap(self):
        return self.address("PLAINTEXT")

    def start(self):
        """Return once it serves clients."""
        java = ["java", "-Xmx512m", "-XX:+UseSerialGC", "-XX:TieredStopAtLevel=1"]
        java += ["-Djava.net.preferIPv4Stack=true", "-cp", f"{jars()}/*"]
        config = self.folder / "server.properties"
        if not config.exists():
            self.folder.mkdir(parents=True, exist_ok=True)
            config.write_text("".join(f"{k}={v}\n" for k, v in self._config().items()))
            storage = ["kafka.tools.StorageTool", "format", "-c", config, "-t", CLUSTER_ID]
            subprocess.run(
                [*java, *storage, *self._format_options], check=True, capture_output=True
            )
        with self.log.open("w") as log:
            command = [*java, "kafka.Kafka", config]
            self.process = subprocess.Popen(command, stdout=log, stderr=log)
        deadline = time.monotonic() + START_DEADLINE_S
        while "Kafka Server started" not in self.log.read_text():
            if self.process.poll() is not None or time.monotonic() > deadline:
                self.kill()
                errors = re.findall(r"^.*(?:ERROR|Exception).*$", self.log.read_text(), re.M)
                raise RuntimeError("Kafka did not start:\n" + "\n".join(errors[:5]))
            time.sleep(0.1)
        return self

    def stop(self):
        """A clean shutdown, as in a rolling restart."""
        self.process.terminate()
        self.process.wait(START_DEADLINE_S)

    def kill(self):
        if self.process:
            self.process.kill()
            self.process.wait()

    def restart(self):
        self.stop()
        self.start()

    def __enter__(self):
        return self.start()

    def __exit__(self, *_):
        self.kill()

    def _config(self):
        listeners = ",".join(f"{name}://{self.address(name)}" for name in self._protocols)
        protocols = ",".join(f"{name}:{protocol}" for name, protocol in self._protocols.items())
        return {
            **PROPERTIES,
            "log.dirs": self.folder / "data",
            "listeners": listeners,
            "advertised.listeners": listeners,
            "listener.security.protocol.map": protocols,
            "controller.quorum.voters": f"1@{self.address('CONTROLLER')}",
            **self._properties,
        }


def main(port=19092):
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    with contextlib.suppress(KeyboardInterrupt), tempfile.TemporaryDirectory() as folder:
        broker = Broker(folder, int(port))
        try:
            print("Starting Apache Kafka; the first run downloads it.", flush=True)
            broker.start()
            print(f"Kafka is ready on {broker.bootstrap}. Its log is {broker.log}.")
            print("Ctrl-C stops it and deletes its topics.", flush=True)
            sys.exit(broker.process.wait())
        except (NoBroker, RuntimeError) as error:
            sys.exit(f"error: {error}")
        finally:
            broker.kill()


if __name__ == "__main__":
    main(*sys.argv[1:])
