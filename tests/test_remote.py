"""Baselines and training data at URLs: on a real S3 server, and on a plain web server."""

import io
import ssl
import sys
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
import trustme

from monitor import Baseline, InputError, replay
from tests.support.broker import free_port
from tests.support.command import skewd
from tests.support.storage import BUCKET, KEY, SECRET, WebStore, seaweedfs, use_storage_at

ROWS = pa.table({"x": np.random.default_rng(0).normal(size=600), "shop": ["a", "b", "c"] * 200})


def parquet(table):
    pq.write_table(table, content := io.BytesIO())
    return content.getvalue()


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("train.parquet").write_bytes(parquet(ROWS))
    use_storage_at(monkeypatch, f"http://127.0.0.1:{free_port()}")


@pytest.fixture(scope="module")
def s3_server(tmp_path_factory):
    with seaweedfs(tmp_path_factory.mktemp("s3")) as client:
        yield client


@pytest.fixture
def s3(s3_server, monkeypatch):
    use_storage_at(monkeypatch, s3_server.meta.endpoint_url)
    return s3_server


@pytest.fixture
def web(monkeypatch):
    with WebStore() as server:
        use_storage_at(monkeypatch, server.url)
        yield server


def test_a_baseline_goes_to_s3_and_every_command_reads_it_there(s3):
    url = f"s3://{BUCKET}/fraud v2/m#1.skewd"
    assert skewd(f"baseline train.parquet -o '{url}'").code == 0
    assert [path.name for path in Path().iterdir()] == ["train.parquet"]
    s3.download_file(BUCKET, "fraud v2/m#1.skewd", "copy.skewd")
    checksum = Baseline.load("copy.skewd").checksum
    assert checksum == Baseline.fit(ROWS).checksum
    assert checksum in skewd(f"inspect '{url}'").out
    assert checksum in skewd(f"replay train.parquet --baseline '{url}' --window 300").out


@pytest.mark.parametrize(
    ("key", "rows"),
    [("t/day=1/a.parquet", 400), ("t", 600), ("t/", 600), ("t/**/*.parquet", 600), ("t/*=2", 200)],
)
def test_training_data_is_an_object_a_prefix_or_a_glob(s3, key, rows):
    objects = {"t/day=1/a.parquet": ROWS[:400], "t/day=2/b.parquet": ROWS[400:], "t2/c.pq": ROWS}
    for name, table in objects.items():
        s3.put_object(Bucket=BUCKET, Key=name, Body=parquet(table))
    s3.put_object(Bucket=BUCKET, Key="t/_SUCCESS", Body=b"done")
    assert Baseline.fit(f"s3://{BUCKET}/{key}").rows == rows


def test_data_that_has_changed_is_read_again(s3):
    baseline = Baseline.fit(ROWS)
    for table in ROWS, ROWS[:200]:
        s3.put_object(Bucket=BUCKET, Key="events.parquet", Body=parquet(table))
        [report] = replay(f"s3://{BUCKET}/events.parquet", baseline, 1000)
        assert report.events == len(table)


def test_an_aws_profile_is_a_login(s3, monkeypatch):
    Path("credentials").write_text(f"[ml]\naws_access_key_id={KEY}\naws_secret_access_key={SECRET}")
    monkeypatch.setenv("AWS_SHARED_CREDENTIALS_FILE", "credentials")
    monkeypatch.setenv("AWS_PROFILE", "ml")
    monkeypatch.delenv("AWS_ACCESS_KEY_ID")
    monkeypatch.delenv("AWS_SECRET_ACCESS_KEY")
    Baseline.fit(ROWS).save(f"s3://{BUCKET}/profile.skewd")
    assert s3.head_object(Bucket=BUCKET, Key="profile.skewd")


def test_failures_on_s3_name_the_cause(s3, monkeypatch):
    for read in Baseline.load, Baseline.fit:
        with pytest.raises(InputError, match="s3://models/absent: it was not found"):
            read(f"s3://{BUCKET}/absent")
    monkeypatch.setenv("AWS_SECRET_ACCESS_KEY", "wrong")
    with pytest.raises(InputError, match="access was denied"):
        Baseline.fit(ROWS).save(f"s3://{BUCKET}/m.skewd")


def test_a_signed_url_is_read_and_its_signature_is_never_shown(s3):
    Baseline.fit(ROWS).save(f"s3://{BUCKET}/signed.skewd")
    s3.upload_file("train.parquet", BUCKET, "signed.parquet")
    model, data, absent = (
        s3.generate_presigned_url("get_object", {"Bucket": BUCKET, "Key": key})
        for key in ("signed.skewd", "signed.parquet", "absent")
    )
    down = f"http://me:Signature@127.0.0.1:{free_port()}/m.skewd?Signature=1"
    lines = [f"inspect {model}", f"compare {data} {data}", f"inspect {absent}", f"inspect {down}"]
    runs = [skewd(line) for line in lines]
    assert [run.code for run in runs] == [0, 0, 2, 2]
    assert not any("Signature" in run.out + run.err for run in runs)


@pytest.mark.parametrize("scheme", ["gs", "az"])
def test_the_other_clouds_write_and_read(web, scheme):
    baseline = Baseline.fit(ROWS)
    baseline.save(f"{scheme}://models/m.skewd")
    assert list(web.objects) == ["/models/m.skewd"]
    assert Baseline.load(f"{scheme}://models/m.skewd").checksum == baseline.checksum


def test_https_needs_a_trusted_certificate(monkeypatch):
    authority, tls = trustme.CA(), ssl.create_default_context(ssl.Purpose.CLIENT_AUTH)
    authority.issue_cert("127.0.0.1").configure_cert(tls)
    authority.cert_pem.write_to_path("ca.pem")
    with WebStore(tls) as server:
        server.objects["/data/train.parquet"] = parquet(ROWS)
        with pytest.raises(InputError, match="InvalidCertificate"):
            Baseline.fit(f"{server.url}/data/train.parquet")
        monkeypatch.setenv("SSL_CERT_FILE", "ca.pem")
        assert Baseline.fit(f"{server.url}/data/train.parquet").rows == len(ROWS)


@pytest.mark.parametrize(
    ("output", "message"),
    [
        ("s3://models/m.skewd", "cannot write s3://models/m.skewd: Connection refused"),
        ("s3://models", "name a file"),
        ("s3://models/train.parquet", "would overwrite a data file"),
        ("s3:/models/m.skewd", "like s3://bucket"),
        ("https://127.0.0.1/m.skewd", "name a file"),
        ("ftp://127.0.0.1/m.skewd", "no URL that skewd reads"),
    ],
)
def test_an_output_that_cannot_be_uploaded_is_refused(output, message):
    code, _, error = skewd(f"baseline train.parquet -o {output}")
    assert code == 2 and message in error
    assert [path.name for path in Path().iterdir()] == ["train.parquet"]


def test_without_the_extra_it_says_what_to_install(monkeypatch):
    monkeypatch.setitem(sys.modules, "obstore", None)
    with pytest.raises(InputError, match=r"skewd\[cloud\]"):
        Baseline.load("s3://models/m.skewd")
