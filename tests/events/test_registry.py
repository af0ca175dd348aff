"""Outages, junk ids, credentials and TLS."""

import random
import ssl
import traceback
from contextlib import suppress

import pytest

from monitor.errors import InputError, Unavailable
from monitor.events.decoder import Decoder
from monitor.events.mapping import EventMapping
from monitor.events.registry import Registry, RegistrySettings
from monitor.events.schemas import Schemas
from tests.support.broker_security import PASSWORD, write_certificates
from tests.support.events import decode, messages_of, schema_of
from tests.support.polling import eventually
from tests.support.registry import FLAVORS, MockRegistry

SCHEMA = schema_of("x")
JSON_SCHEMA = {"schemaType": "JSON", "schema": "{}"}


def framed(schema_id):
    return b"\0" + schema_id.to_bytes(4) + b'{"x": 1}'


def decoder_of(registry):
    decoder = Decoder([(EventMapping(), SCHEMA)], registry.settings)
    return lambda *ids: decoder.decode(messages_of(list(map(framed, ids))))[0]


@pytest.mark.parametrize(
    "failure",
    [
        (500, {"error_code": 50001}),
        (429, {}),
        (403, {"error_code": 40301}),
        (404, b"<html>no such page</html>"),
        (404, {"error_code": 404}),
        (200, b"<html>log in</html>"),
    ],
)
def test_an_outage_rejects_nothing(registry, failure):
    for schema_id in (1, 2):
        registry.register("s", JSON_SCHEMA, schema_id)
    read = decoder_of(registry)
    read(1)
    registry.failure = failure
    assert len(read(1).batch) == 1
    with pytest.raises(Unavailable, match=registry.url):
        read(1, 2)
    registry.failure = None

    def resumed():
        with suppress(Unavailable):
            return read(1, 2)

    decoded = eventually(resumed)
    assert (len(decoded.batch), decoded.rejected) == (2, {})


def test_a_registry_in_trouble_is_not_hammered(registry):
    now = 1000.0
    schemas = Schemas(Registry(registry.settings), None, lambda: now)
    registry.failure = (503, {})
    for _ in range(600):
        now += 0.1
        with pytest.raises(Unavailable, match="answered 503"):
            schemas.format_of(1, 1)
    assert 3 < registry.gets.count("/schemas/ids/1") < 10


def test_a_registry_that_is_down():
    with MockRegistry() as stopped:
        pass
    with pytest.raises(Unavailable, match="cannot be reached: Connection refused"):
        decoder_of(stopped)(1)


def test_a_missing_reference_is_waited_for(registry):
    reference = {"name": "Row", "subject": "row", "version": 1}
    registry.register("s", {"schema": '"Row"', "references": [reference]})
    with pytest.raises(Unavailable, match="lacks subjects/row/versions/1"):
        decoder_of(registry)(1)


def test_a_schema_that_is_no_schema_is_asked_for_once(registry):
    registry.register("s", {"schema": '{"type": "nonsense"}'})
    read = decoder_of(registry)
    assert [read(1).rejected for _ in range(2)] == [{"unknown_schema": [0]}] * 2
    assert len(registry.gets) == 1


def test_a_junk_id_is_asked_for_ever_less_often_and_stalls_nothing(registry):
    now = 1000.0
    schemas = Schemas(Registry(registry.settings), None, lambda: now)
    for _ in range(3000):
        now += 0.1
        assert schemas.format_of(9, 1) is None
        registry.failure = (503, {}) if now > 1100 else None
    assert len(registry.gets) < 15
    registry.failure = None
    registry.register("s", JSON_SCHEMA, 9)
    now += 600
    assert schemas.format_of(9, 1)


def test_a_flood_of_junk_ids_costs_few_requests_and_hides_no_real_one(registry):
    for schema_id in (3, 100_002, 70_000):
        registry.register("s", JSON_SCHEMA, schema_id)
    junk = random.Random(0).sample(range(10**6, 2**32), 3000)
    decoded = decoder_of(registry)(*junk, 3, 100_002, 70_000, 70_000)
    assert decoded.messages.tolist() == [3000, 3001, 3002, 3003]
    assert decoded.rejected == {"unknown_schema": list(range(3000))}
    assert len(registry.gets) < 100


@pytest.mark.parametrize("flavor", FLAVORS)
def test_no_junk_pauses_its_topic(registry, flavor):
    registry.flavor = flavor
    junk = [b"\1" + bytes(range(40)), b"\0\xff\xff\xff\xff{}", b"\0\0\0\0\0{}"]
    decoded = decode(SCHEMA, [*junk, {"x": 1}], registry=registry.settings)
    assert (decoded.rejected, len(decoded.batch)) == ({"unknown_schema": [0, 1, 2]}, 1)


@pytest.mark.parametrize("status", [403, 500])
def test_one_schema_that_cannot_be_had_is_waited_for_and_then_passed_over(registry, status, caplog):
    now = 1000.0
    schemas = Schemas(Registry(registry.settings), None, lambda: now)
    for schema_id in (1, 2, 3):
        registry.register("s", JSON_SCHEMA, schema_id)
    registry.refused = {1: status, 2: status}
    with pytest.raises(Unavailable, match=f"answered {status}"):
        schemas.format_of(1, 1)
    now += 61
    assert [bool(schemas.format_of(i, 1)) for i in (1, 2, 3)] == [False, False, True]
    assert f"schema 2 are rejected: the schema registry at {registry.url}" in caplog.text
    registry.refused = {}
    now += 1
    assert schemas.format_of(1, 1)


def test_ids_and_references_are_looked_up_in_the_context(registry):
    with MockRegistry() as staging:
        registry.contexts[".staging"] = staging
        registry.register("s", {"schema": '"string"'}, 2)
        staging.register("row", {"schema": '{"type": "enum", "name": "Row", "symbols": ["a"]}'})
        reference = {"name": "Row", "subject": "row", "version": 1}
        staging.register("s", {"schema": '"Row"', "references": [reference]})
        client = Registry(RegistrySettings(registry.url, context="staging"))
        assert [name for name, _ in client.referenced(client.schema(2))] == ["Row"]


def test_a_rotated_token_goes_with_its_cluster_and_pool(registry, tmp_path):
    registry.register("s", JSON_SCHEMA)
    registry.headers = {"target-sr-cluster": "lsrc-1", "Confluent-Identity-Pool-Id": "pool-2"}
    file = tmp_path / "token"
    cloud = {"logical_cluster": "lsrc-1", "identity_pool_id": "pool-2"}
    client = Registry(RegistrySettings(registry.url, token_file=file, **cloud))
    with pytest.raises(Unavailable, match="No such file"):
        client.schema(1)
    for token in ("old", "new"):
        file.write_text(f"{token}\n")
        registry.authorization = f"Bearer {token}"
        assert client.schema(1)
    file.write_text(f"{PASSWORD}\nHost: other")
    with pytest.raises(Unavailable, match="one line") as caught:
        client.schema(1)
    assert PASSWORD not in str(caught.value)


def test_credentials_are_sent_and_never_shown(registry):
    registry.register("s", JSON_SCHEMA)
    registry.require("skewd", PASSWORD)
    right = RegistrySettings(f"{registry.url}/", "skewd", PASSWORD)
    assert len(decode(SCHEMA, [framed(1)], registry=right).batch) == 1
    registry.authorization = "Bearer other"
    assert Registry(RegistrySettings(registry.url, token="other")).schema(1)
    wrong = RegistrySettings(registry.url, token=PASSWORD)
    with pytest.raises(Unavailable, match="401: check `username`") as caught:
        Registry(wrong).schema(1)
    assert PASSWORD not in f"{right} {wrong!r} {traceback.format_exception(caught.value)}"


def test_mutual_tls(tmp_path):
    write_certificates(tmp_path)
    context = ssl.create_default_context(ssl.Purpose.CLIENT_AUTH, cafile=tmp_path / "ca.pem")
    context.load_cert_chain(tmp_path / "broker.pem")
    context.verify_mode = ssl.CERT_REQUIRED
    with MockRegistry(context) as registry:
        registry.register("s", JSON_SCHEMA)

        def ask(**changes):
            files = {"ca_file": "ca.pem", "cert_file": "client.pem", "key_file": "client.key"}
            settings = {key: tmp_path / name for key, name in files.items()}
            settings |= {"url": registry.url, "key_password": PASSWORD} | changes
            return Registry(RegistrySettings(**settings)).schema(1)

        assert ask()
        for changes in ({"ca_file": tmp_path / "other-ca.pem"}, {"ca_file": None}):
            with pytest.raises(Unavailable, match="check `url` and `ca_file`"):
                ask(**changes)
        with pytest.raises(Unavailable):
            ask(cert_file=None, key_file=None)
        with pytest.raises(InputError, match="key_password"):
            ask(key_password=None)
        with pytest.raises(InputError, match="ca_file"):
            ask(ca_file=tmp_path / "absent.pem")


@pytest.mark.parametrize(
    ("settings", "words"),
    [
        ({"url": f"https://me:{PASSWORD}@registry.example"}, "holds credentials"),
        *(({"url": url}, "not a registry") for url in ["host:8081", "file:///a", "http://a:b", ""]),
        ({"username": "me"}, "both"),
        ({"username": "me", "password": PASSWORD, "token": PASSWORD}, "only one"),
        ({"token": f"{PASSWORD}\n"}, "one line"),
        ({"ca_file": "ca.pem"}, "https"),
    ],
)
def test_mistakes_in_settings_are_named(settings, words):
    with pytest.raises(InputError, match=words) as caught:
        RegistrySettings(**{"url": "http://registry.example"} | settings)
    assert PASSWORD not in str(caught.value)
