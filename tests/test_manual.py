"""The README and the page on replay, run as they are written. And every link of the manual."""

import re
import shlex
from contextlib import closing
from pathlib import Path

import numpy as np
import pyarrow.parquet as pq
import pytest
from msgspec.json import encode

from monitor.kafka.client import Outgoing
from monitor.kafka.connect import connect
from monitor.kafka.settings import KafkaSettings
from tests.support.command import skewd
from tests.support.daemon import Skewd
from tests.support.flights import flights, shuffled

ROOT = Path(__file__).parents[1]
README = (ROOT / "README.md").read_text()


def block(language):
    return re.search(rf"```{language}\n(.*?)```", README, re.S)[1]


def commands(text):
    return re.findall(
        r"^skewd ([a-z]+ [^#\n]*)", "".join(re.findall("```sh.*?```", text, re.S)), re.M
    )


def test_the_commands_work(tmp_path, monkeypatch, bootstrap, topic):
    name = topic()

    def ours(text):
        return text.replace("localhost:9092", bootstrap).replace(" features", f" {name}")

    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("SKEWD_LISTEN", "127.0.0.1:0")
    rows = shuffled(flights("2013-01-01", "2013-01-22"))
    score = np.random.default_rng(0).random((2, len(rows)))
    rows = rows.append_column("id", [np.arange(len(rows))]).append_column("score", [score[0]])
    rows = rows.append_column("label", [score[1] < score[0]])
    pq.write_table(rows[:3000], "served.parquet")
    pq.write_table(rows[:12_000], "train.parquet")
    pq.write_table(rows[12_000:], "test.parquet")
    events = flights("2013-01-22", "2013-01-24")
    events = events.append_column("score", [score[0, : len(events)]])
    pq.write_table(events, "events.parquet")
    Path("skewd.yaml").write_text(ours(block("yaml")))
    with closing(connect(KafkaSettings((bootstrap,)))) as client:
        bodies = map(encode, events.drop_columns("timestamp").to_pylist())
        client.send(name, map(Outgoing, bodies))

    lines = commands(README + (ROOT / "docs/replay.md").read_text())
    assert {line.split()[0] for line in lines} == {"baseline", "run", "check", "replay", "compare"}
    for line in map(ours, lines):
        if line.startswith("run"):
            with Skewd(*shlex.split(line)[1:]) as daemon:
                daemon.until(lambda scrape: scrape.value("skewd_events_total") == len(events))
                assert daemon.stop() == 0
        else:
            done = skewd(line)
            assert done.code == 0, (line, done)
    exec(block("python"), {})


@pytest.mark.parametrize(
    "page", [*ROOT.glob("*.md"), *ROOT.glob("docs/*.md")], ids=lambda p: p.name
)
def test_links_lead_somewhere(page):
    for path, anchor in re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", page.read_text()):
        target = page.parent / path if path else page
        assert target.exists(), path
        if anchor:
            headings = re.findall(r"^#+ (.*)", target.read_text(), re.M)
            assert anchor in [re.sub(r"[^\w -]", "", h).lower().replace(" ", "-") for h in headings]


def test_the_architecture_names_files_that_exist():
    named = re.findall(
        r"`(?:monitor/)?([a-z_/]+\.py)`", (ROOT / "docs/architecture.md").read_text()
    )
    assert len(named) > 30
    assert [name for name in named if not (ROOT / "monitor" / name).exists()] == []
