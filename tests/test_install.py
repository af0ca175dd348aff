"""Installed as users install it, with no extras, skewd runs far from the checkout."""

import shutil
import subprocess
import sys
from contextlib import closing
from pathlib import Path

import pyarrow.parquet as pq
import pytest

from monitor.kafka.client import Outgoing
from monitor.kafka.connect import connect
from monitor.kafka.settings import KafkaSettings
from tests.support.daemon import Skewd
from tests.support.flights import as_json, flights
from tests.support.programs import program, succeed

ROOT = Path(__file__).parents[1]


def wheel(folder):
    succeed(sys.executable, "-m", "pip", "wheel", "--no-deps", "-w", folder, ROOT)
    return next(folder.glob("*.whl"))


def git_url(folder):
    """Of a repository that holds what `git add` would take from the checkout now."""
    git = [program("git"), "--git-dir", folder / ".git", "--work-tree", ROOT]
    succeed(git[0], "init", folder)
    succeed(*git, "add", "--all", cwd=ROOT)
    author = ["-c", "user.name=test", "-c", "user.email=test@localhost", "-c", "commit.gpgsign=no"]
    succeed(*git, *author, "commit", "--no-verify", "--message", "All", cwd=ROOT)
    return f"git+{folder.as_uri()}"


@pytest.fixture(params=[wheel, git_url])
def skewd(request, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.delenv("PYTHONPATH", raising=False)
    source = request.param(tmp_path / "source")
    succeed(sys.executable, "-m", "venv", "--without-pip", "env")
    pip = [sys.executable, "-m", "pip", "--python", "env/bin/python"]
    succeed(*pip, "install", "--no-compile", "-c", ROOT / "constraints.txt", source)
    yield tmp_path / "env/bin/skewd"
    shutil.rmtree(tmp_path / "env")


def test_runs_the_demo_and_the_daemon(skewd, bootstrap, topic):
    story = succeed(skewd, "demo", "--listen", "127.0.0.1:0", stdin=subprocess.DEVNULL)
    assert "distance" in story
    assert "air_time" in story

    pq.write_table(flights("2013-01-01", "2013-01-15"), "train.parquet")
    succeed(skewd, "baseline", "train.parquet", "-o", "flights.skewd")
    name = topic(config={"compression.type": "zstd"})
    events = as_json(flights("2013-01-15", "2013-01-16"))
    with closing(connect(KafkaSettings((bootstrap,)))) as client:
        client.send(name, map(Outgoing, events))
    options = ["--baseline", "flights.skewd", "--topic", name, "--bootstrap", bootstrap]
    with Skewd(*options, "--listen", "127.0.0.1:0", program=[skewd]) as daemon:
        daemon.until(lambda scrape: scrape.value("skewd_events_total") == len(events))
        assert daemon.get("/")[0] == 200
        assert daemon.stop() == 0
