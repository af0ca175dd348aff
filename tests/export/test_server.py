import gzip
import os
import socket
import ssl
import tracemalloc
from contextlib import ExitStack, closing
from http.client import HTTPConnection, HTTPSConnection

import pytest
import trustme

from monitor.errors import InputError
from monitor.export.exposition import Exposition
from monitor.export.server import MAX_CONNECTIONS, Listen, serve
from tests.support.polling import eventually
from tests.support.reports import feature, model, status, window

LOOPBACK = Listen("127.0.0.1", 0)
FINE = status(model(window(feature())))


def get(server, path, method="GET", context=None, **headers):
    address = {"host": "127.0.0.1", "port": server.port, "timeout": 60}
    client = HTTPSConnection(**address, context=context) if context else HTTPConnection(**address)
    with closing(client):
        client.request(method, path, headers={k.replace("_", "-"): v for k, v in headers.items()})
        response = client.getresponse()
        return response.status, response.read(), response.headers


@pytest.fixture
def server():
    with closing(serve(LOOPBACK, lambda: FINE)) as server:
        yield server


def test_metrics_name_their_format_and_are_compressed_on_request(server):
    code, body, headers = get(server, "/metrics", Accept_Encoding="gzip")
    assert (code, headers["Content-Type"]) == (200, "text/plain; version=0.0.4; charset=utf-8")
    assert b'skewd_psi{feature="age",model="fraud",window="1h"} 0.0' in gzip.decompress(body)


def test_other_paths_and_methods(server):
    assert get(server, "/nothing")[0] == 404
    assert get(server, "/-/reload", "POST")[0] == 501
    assert get(server, "/-/healthy", "HEAD")[:2] == (200, b"")


@pytest.mark.parametrize(
    ("changes", "healthy", "ready"),
    [
        ({}, 200, (200, b"ready\n")),
        ({"problem": "no broker"}, 200, (503, b"not ready: no broker\n")),
        ({"healthy": False}, 503, (200, b"ready\n")),
    ],
)
def test_probes(changes, healthy, ready):
    with closing(serve(LOOPBACK, lambda: status(**changes))) as server:
        assert get(server, "/-/healthy")[0] == healthy
        assert get(server, "/-/ready")[:2] == ready
        assert get(server, "/metrics")[0] == get(server, "/")[0] == 200


def test_a_failing_status_fails_one_request(caplog):
    statuses = [FINE]
    with closing(serve(LOOPBACK, statuses.pop)) as server:
        assert [get(server, "/metrics")[0] for _ in range(2)] == [200, 500]
        assert server.alive
    assert "IndexError" in caplog.text


def test_idle_clients_make_way_for_a_scrape(server):
    with ExitStack() as stack:
        idle = [
            stack.enter_context(socket.create_connection(("127.0.0.1", server.port), 60))
            for _ in range(MAX_CONNECTIONS + 5)
        ]
        idle[-1].sendall(b"GET /metr")
        assert get(server, "/metrics")[0] == 200
        assert idle[0].recv(1) == b""


def test_scrapers_that_never_read_hold_little_memory(server, monkeypatch):
    size = 8_000_000  # more than a socket's buffers take
    monkeypatch.setattr(Exposition, "scrape", lambda *_: bytes(size))
    tracemalloc.start()
    with ExitStack() as stack:
        stack.callback(tracemalloc.stop)
        for _ in range(60):
            deaf = stack.enter_context(socket.create_connection(("127.0.0.1", server.port), 60))
            deaf.sendall(b"GET /metrics HTTP/1.1\r\n\r\n")
            assert deaf.recv(12) == b"HTTP/1.1 200"
        eventually(lambda: tracemalloc.get_traced_memory()[0] < 3 * size)
        assert len(get(server, "/metrics")[1]) == size


def test_a_busy_port_is_named(server):
    with pytest.raises(InputError, match=f"127.0.0.1:{server.port}.*holds the port"):
        serve(Listen("127.0.0.1", server.port), lambda: FINE)


def test_closing_frees_the_port():
    first = serve(LOOPBACK, lambda: FINE)
    get(first, "/metrics")
    first.close()
    with closing(serve(Listen("127.0.0.1", first.port), lambda: FINE)) as second:
        assert get(second, "/metrics")[0] == 200
    assert not first.alive


def issue(folder):
    """Write a certificate from a new authority, and give a client's context that trusts it."""
    authority = trustme.CA()
    certificate = authority.issue_cert("127.0.0.1")
    certificate.cert_chain_pems[0].write_to_path(folder / "cert.pem")
    certificate.private_key_pem.write_to_path(folder / "key.pem")
    context = ssl.create_default_context()
    authority.configure_trust(context)
    return context


def test_tls_outlasts_a_silent_client_and_follows_a_renewal(tmp_path):
    old = issue(tmp_path)
    os.utime(tmp_path / "cert.pem", (0, 0))
    listen = Listen("127.0.0.1", 0, tmp_path / "cert.pem", tmp_path / "key.pem")
    with (
        closing(serve(listen, lambda: FINE)) as server,
        socket.create_connection(("127.0.0.1", server.port)),
    ):
        assert get(server, "/metrics", context=old)[0] == 200
        (tmp_path / "cert.pem").write_text("half written")
        assert get(server, "/metrics", context=old)[0] == 200
        assert get(server, "/metrics", context=issue(tmp_path))[0] == 200


def test_a_missing_key_is_named(tmp_path):
    issue(tmp_path)
    with pytest.raises(InputError, match=r"other\.pem.*PEM key"):
        serve(Listen("127.0.0.1", 0, tmp_path / "cert.pem", tmp_path / "other.pem"), lambda: FINE)
