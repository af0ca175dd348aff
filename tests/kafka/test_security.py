"""Logging in to the real broker in every way, and what is said when that fails."""

import base64
import json
import logging
import os
import re
import select
import socket
import socketserver
import threading
import traceback
import uuid
from contextlib import suppress
from http.server import BaseHTTPRequestHandler, HTTPServer
from urllib.parse import parse_qs, urlsplit

import pytest
from confluent_kafka.admin import (
    AclOperation,
    AdminClient,
    ResourceType,
)

from monitor.errors import Unavailable
from monitor.kafka.client import Partition
from monitor.kafka.settings import Sasl, Tls
from tests.support.broker_security import PASSWORD, grant, secure_broker, token
from tests.support.polling import eventually
from tests.support.reading import numbered, read_values, values

pytestmark = pytest.mark.xdist_group("secure-broker")
PATIENT = {"request.timeout.ms": 30_000}
HASTY = {"request.timeout.ms": 700}


@pytest.fixture(scope="module")
def broker(local_kafka, tmp_path_factory):
    with secure_broker(tmp_path_factory.mktemp("secure")) as broker:
        yield broker


@pytest.fixture(scope="module")
def token_url():
    login = base64.b64encode(f"skewd:{PASSWORD}".encode()).decode()

    class Issuer(BaseHTTPRequestHandler):
        def do_POST(self):
            form = self.rfile.read(int(self.headers["Content-Length"]))
            known = self.headers["Authorization"] == f"Basic {login}"
            self.send_response(200 if known and b"client_credentials" in form else 401)
            self.end_headers()
            self.wfile.write(
                json.dumps({"access_token": token("root"), "expires_in": 600}).encode()
            )

        def log_message(self, *_):
            pass

    with HTTPServer(("127.0.0.1", 0), Issuer) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        yield f"http://127.0.0.1:{server.server_port}/token"
        server.shutdown()


@pytest.fixture
def logins(broker, token_url, tmp_path):
    """Listener and settings, by name."""
    folder = broker.folder
    tls = Tls(folder / "ca.pem")
    (tmp_path / "token").write_text(token("root") + "\n")
    (tmp_path / "expired").write_text(token("root", lifetime_s=-2))

    def sasl(mechanism, **fields):
        return "SASL", {"tls": tls, "sasl": Sasl(mechanism, **fields)}

    issuer = {"token_url": token_url, "client_id": "skewd"}
    identity = Tls(folder / "ca.pem", folder / "client.pem", folder / "client.key", PASSWORD)
    return {
        "tls": ("TLS", {"tls": tls}),
        "mutual tls": ("MUTUAL", {"tls": identity}),
        "plain": sasl("PLAIN", username="root", password=PASSWORD),
        "scram": sasl("SCRAM-SHA-512", username="root", password=PASSWORD),
        "oauth": sasl("OAUTHBEARER", **issuer, client_secret=PASSWORD),
        "token file": sasl("OAUTHBEARER", token_file=tmp_path / "token"),
        "reader": sasl("PLAIN", username="reader", password=PASSWORD),
        "wrong password": sasl("SCRAM-SHA-512", username="root", password=f"{PASSWORD}!"),
        "wrong mechanism": sasl("SCRAM-SHA-256", username="root", password=PASSWORD),
        "wrong client secret": sasl("OAUTHBEARER", **issuer, client_secret=f"{PASSWORD}!"),
        "expired token": sasl("OAUTHBEARER", token_file=tmp_path / "expired"),
        "unknown authority": ("TLS", {"tls": Tls(folder / "other-ca.pem")}),
        "no client certificate": ("MUTUAL", {"tls": tls}),
        "no tls": ("TLS", {}),
        "no sasl": ("SASL", {"tls": tls}),
        "needless tls": ("PLAINTEXT", {"tls": tls}),
    }


@pytest.fixture
def log_in(broker, logins, client_of):
    def client(name, options=PATIENT):
        listener, settings = logins[name]
        return client_of(broker.address(listener), options=options, **settings)

    return client


def failure(action):
    """What `action` raised, in full; None if it did not."""
    try:
        action()
    except Unavailable as error:
        return "".join(traceback.format_exception(error))
    return None


def fails_with(words, action):
    return eventually(lambda: words in (text := failure(action) or "") and text)


@pytest.mark.parametrize("login", ["tls", "mutual tls", "plain", "scram", "oauth", "token file"])
def test_writes_and_reads_after_logging_in(log_in, login, closed_later):
    client, partition = log_in(login), Partition(uuid.uuid4().hex, 0)
    client.create_topic(partition.topic, 1, {})
    client.send(partition.topic, numbered(3))
    reader = closed_later(client.reader())
    reader.read_from({partition: 0})
    assert read_values(reader, {partition: 3}) == values(numbered(3))


@pytest.mark.parametrize(
    ("login", "words"),
    [
        ("wrong password", "refused the credentials"),
        ("wrong mechanism", "does not offer this SASL mechanism"),
        ("wrong client secret", "token_url answered HTTP 401"),
        ("expired token", "refused the credentials"),
        ("unknown authority", "certificate that is not trusted"),
        ("no client certificate", "wants a client certificate"),
        ("no tls", "needs kafka.tls"),
        ("no sasl", "needs kafka.sasl"),
        ("needless tls", "check that this port uses TLS"),
    ],
)
def test_a_failed_login_names_its_cause_and_no_secret(log_in, login, words, capfd):
    client = log_in(login, HASTY)
    logging.getLogger().addHandler(shown := logging.StreamHandler())
    try:
        text = fails_with(words, lambda: client.extents(["events"]))
    finally:
        logging.getLogger().removeHandler(shown)
    assert PASSWORD not in text
    assert capfd.readouterr() == ("", "")


def test_the_host_name_is_checked_unless_that_is_turned_off(broker, client_of):
    address, ca = broker.address("TLS").replace("127.0.0.1", "localhost"), broker.folder / "ca.pem"
    strict = client_of(address, tls=Tls(ca), options=HASTY)
    assert fails_with("is for another host", lambda: strict.extents(["events"]))
    lax = client_of(address, tls=Tls(ca, verify_hostname=False), options=PATIENT)
    assert lax.extents(["events"]) == {}


def test_each_missing_right_is_named_and_reading_needs_no_other(broker, log_in, closed_later):
    root, client = log_in("tls"), log_in("reader")
    partition = Partition(name := uuid.uuid4().hex, 0)
    root.create_topic(name, 1, {})
    root.send(name, numbered(2))
    admin = AdminClient({"bootstrap.servers": broker.bootstrap, "log_level": 0})

    def denied(right, kind="topic"):
        return f"access to {kind} '{name}': grant this user {right} on it"

    fails_with(denied("Describe and Read"), lambda: client.extents([name]))
    grant(admin, name, AclOperation.DESCRIBE)
    eventually(lambda: not failure(lambda: client.extents([name])))
    reader = closed_later(client.reader())
    reader.read_from({partition: 0})
    fails_with(denied("Read"), lambda: reader.poll(0.1))
    grant(admin, name, AclOperation.READ)
    fails_with(denied("Write"), lambda: client.send(name, numbered(1)))
    client.commit(name, {partition: 1})
    assert read_values(reader, {partition: 2}) == values(numbered(2))

    member = closed_later(client.join(name, [name]))
    fails_with(denied("Read", "group"), member.share)
    grant(admin, name, AclOperation.READ, kind=ResourceType.GROUP)
    eventually(lambda: not failure(member.share))
    assert member.share() == {partition}

    admin.delete_topics([name])[name].result(60)
    fails_with(denied("Create"), lambda: client.create_topic(name, 1, {}))


@pytest.fixture
def wiretap(broker):
    """The address of a relay to the broker's SASL port with no TLS, and what clients send it."""
    sent, (host, port) = bytearray(), broker.address("BARE").split(":")

    class Relay(socketserver.BaseRequestHandler):
        def handle(self):
            with socket.create_connection((host, port)) as kafka, suppress(OSError):
                while True:
                    [source, *_], _, _ = select.select([self.request, kafka], [], [])
                    if not (data := source.recv(65536)):
                        return
                    sent.extend(b"" if source is kafka else data)
                    (self.request if source is kafka else kafka).sendall(data)

    with socketserver.ThreadingTCPServer(("127.0.0.1", 0), Relay) as server:
        server.daemon_threads = True
        threading.Thread(target=server.serve_forever, daemon=True).start()
        yield f"127.0.0.1:{server.server_address[1]}", sent
        server.shutdown()


def test_msk_iam_offers_a_signed_token(wiretap, client_of, monkeypatch, tmp_path):
    """Only AWS can accept one, so this broker refuses it."""
    for name in [name for name in os.environ if name.startswith("AWS_")]:
        monkeypatch.delenv(name)
    monkeypatch.setenv("AWS_EC2_METADATA_DISABLED", "true")
    for name in ("AWS_CONFIG_FILE", "AWS_SHARED_CREDENTIALS_FILE", "BOTO_CONFIG"):
        monkeypatch.setenv(name, str(tmp_path / "none"))
    address, sent = wiretap
    client = client_of(address, sasl=Sasl("AWS_MSK_IAM", region="eu-west-1"), options=HASTY)
    fails_with("found no usable AWS credentials", lambda: client.extents(["events"]))
    monkeypatch.setenv("AWS_ACCESS_KEY_ID", "DUMMYKEY")
    monkeypatch.setenv("AWS_SECRET_ACCESS_KEY", PASSWORD)
    fails_with("refused the credentials", lambda: client.extents(["events"]))
    token = re.search(rb"auth=Bearer ([\w-]+)", bytes(sent))[1]
    url = urlsplit(base64.urlsafe_b64decode(token + b"==").decode())
    query = parse_qs(url.query)
    assert (url.netloc, query["Action"]) == (
        "kafka.eu-west-1.amazonaws.com",
        ["kafka-cluster:Connect"],
    )
    assert re.fullmatch(
        r"DUMMYKEY/\d+/eu-west-1/kafka-cluster/aws4_request", query["X-Amz-Credential"][0]
    )
