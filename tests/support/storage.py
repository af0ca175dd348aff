"""A real S3 server on loopback, and an environment that leads no library anywhere else."""

import json
import os
import subprocess
import threading
import zlib
from base64 import b64encode
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import unquote, urlsplit

import boto3
from botocore.config import Config
from botocore.exceptions import BotoCoreError, ClientError

from tests.support.broker import free_port
from tests.support.polling import eventually
from tests.support.programs import from_conda_forge

KEY, SECRET = "test-key", "test-secret"
BUCKET = "models"


def use_storage_at(monkeypatch, endpoint):
    """For every cloud. A request for any other host would end at a closed port of this one."""
    for name in list(os.environ):
        if name.upper().startswith(("AWS_", "GOOGLE_", "AZURE_")) or name.lower().endswith(
            "_proxy"
        ):
            monkeypatch.delenv(name)
    account = dict.fromkeys(("client_email", "private_key", "private_key_id"), "")
    account |= {"gcs_base_url": endpoint, "disable_oauth": True}
    for name, value in {
        "ALL_PROXY": f"http://127.0.0.1:{free_port()}",
        "NO_PROXY": "127.0.0.1",
        "AWS_ENDPOINT_URL": endpoint,
        "AWS_ACCESS_KEY_ID": KEY,
        "AWS_SECRET_ACCESS_KEY": SECRET,
        "AWS_EC2_METADATA_DISABLED": "true",
        "AWS_CONFIG_FILE": os.devnull,
        "AWS_SHARED_CREDENTIALS_FILE": os.devnull,
        "GOOGLE_SERVICE_ACCOUNT_KEY": json.dumps(account),
        "AZURE_STORAGE_ENDPOINT": endpoint,
        "AZURE_STORAGE_ACCOUNT_NAME": "test",
        "AZURE_STORAGE_ACCOUNT_KEY": b64encode(SECRET.encode()).decode(),
    }.items():
        monkeypatch.setenv(name, value)


class WebStore(ThreadingHTTPServer):
    """Objects by path, with the GET and PUT that web servers, Google and Azure have in common."""

    def __init__(self, tls=None):
        super().__init__(("127.0.0.1", 0), _Handler)
        self.objects, self.requests, self.down = {}, [], False
        if tls:
            self.socket = tls.wrap_socket(self.socket, server_side=True)
        self.url = f"{'https' if tls else 'http'}://127.0.0.1:{self.server_port}"
        threading.Thread(target=self.serve_forever, args=(0.01,), daemon=True).start()

    def __exit__(self, *_):
        self.shutdown()
        self.server_close()


class _Handler(BaseHTTPRequestHandler):
    def do_GET(self):
        content = self.server.objects.get(unquote(urlsplit(self.path).path))
        if self.server.down or content is None:
            self._answer(503 if self.server.down else 404)
        elif self.headers["If-None-Match"] == (etag := f'"{zlib.crc32(content)}"'):
            self._answer(304)
        else:
            self._answer(200, content, etag)

    def do_PUT(self):
        content = self.rfile.read(int(self.headers["Content-Length"]))
        self.server.objects[unquote(self.path)] = content
        self._answer(200)

    def _answer(self, code, content=b"", etag='"0"'):
        self.server.requests.append((self.path, code))
        self.send_response(code)
        self.send_header("ETag", etag)
        self.send_header("Last-Modified", self.date_time_string())
        self.send_header("Content-Length", str(len(content)))
        self.end_headers()
        self.wfile.write(content)

    def log_message(self, *_):
        pass


@contextmanager
def seaweedfs(folder):
    """Gives a boto3 client of a server that has BUCKET."""
    login = {"accessKey": KEY, "secretKey": SECRET}
    user = {"name": "test", "credentials": [login], "actions": ["Admin"]}
    (folder / "s3.json").write_text(json.dumps({"identities": [user]}))
    ports = {
        f"{part}.port{kind}": free_port()
        for part in ("master", "volume", "filer", "s3")
        for kind in ("", ".grpc")
    }
    command = [
        from_conda_forge("weed", "seaweedfs"),
        *("server", "-s3", "-dir=.", "-ip=127.0.0.1", "-ip.bind=127.0.0.1"),
        *("-s3.config=s3.json", "-s3.ip.bind=127.0.0.1", "-s3.port.iceberg=0"),
        *("-s3.localSocket=s3.sock", "-filer.localSocket=filer.sock"),
        *("-master.telemetry=false", "-master.volumeSizeLimitMB=64", "-volume.max=50"),
        *("-volume.minFreeSpace=0", "-master.raftHashicorp", "-master.electionTimeout=1s"),
        *(f"-{name}={port}" for name, port in ports.items()),
    ]
    client = boto3.Session(KEY, SECRET, region_name="us-east-1").client(
        "s3",
        endpoint_url=f"http://127.0.0.1:{ports['s3.port']}",
        config=Config(retries={"total_max_attempts": 1}, signature_version="s3v4"),
    )

    def has_bucket():
        try:
            return client.create_bucket(Bucket=BUCKET)
        except (BotoCoreError, ClientError):
            return None

    with (folder / "log").open("w") as log:
        server = subprocess.Popen(command, cwd=folder, stdout=log, stderr=log)
    try:
        eventually(has_bucket)
        yield client
    finally:
        server.kill()
        server.wait()
