import os
import pty
import re
import signal
import subprocess
import sys
import urllib.request
from contextlib import closing
from datetime import timedelta
from itertools import groupby, islice

import pytest

from monitor.demo import producer, story
from monitor.demo.player import Player
from monitor.demo.show import show
from monitor.errors import InputError
from monitor.kafka.client import Outgoing
from monitor.kafka.memory import MemoryKafka
from tests.support.daemon import Scrape, Skewd, write_config
from tests.support.flights import flights
from tests.support.polling import eventually

DEMO = [sys.executable, "-m", "monitor", "demo"]


@pytest.fixture(scope="module")
def days(tmp_path_factory):
    player = Player(flights(), MemoryKafka(), "flights", tmp_path_factory.mktemp("demo"))
    with closing(player.daemon):
        return list(player.days())


def of(act, days):
    return [(day.status.windows[0], day.status.adversary) for day in days if day.act is act]


def flagged(window):
    return [feature.name for feature in window.features if feature.skewed]


def test_each_line_is_one_whole_day(days):
    for day in days:
        flown = story.between(flights(), day.date, day.date + timedelta(days=1))
        window = day.status.windows[0]
        assert (window.start_ms, window.events) == (day.date.timestamp() * 1000, len(flown))


def test_it_is_quiet_until_a_fault_and_again_after_it(days):
    quiet = of(story.ORDINARY, days) + of(story.MENDED, days)[2:]
    assert {window.status for window, _ in quiet} == {"ok"}


def test_the_change_of_unit_is_a_break_and_is_named(days):
    for window, _ in of(story.KILOMETRES, days):
        assert [(f.name, f.kind) for f in window.features if f.broken] == [("distance", "scale")]


def test_the_bad_join_is_a_break_that_no_histogram_shows(days):
    for window, classifier in of(story.BAD_JOIN, days):
        assert "air_time" not in flagged(window)
        assert (classifier.broken, classifier.broken_pair) == (True, ("air_time", "distance"))


def test_a_real_season_is_only_a_notice(days):
    assert {window.level for window, _ in of(story.SEASON, days)} == {"ok", "skewed"}


def test_only_quality_sees_the_queue_at_the_gates(days):
    assert [day.act for day in days if day.status.windows[0].quality.degraded] == [story.GATES] * 2
    assert not any(flagged(window) for window, _ in of(story.GATES, days))


def test_a_topic_that_is_in_use_is_left_alone():
    client = MemoryKafka()
    client.create_topic("orders", 1, {})
    client.send("orders", [Outgoing(b"{}")])
    with pytest.raises(InputError, match="in use"):
        show(client, "orders", None)
    assert client.extents(["orders"])["orders"].ends == (1,)


def test_through_a_real_topic_it_tells_the_same_story_and_exits(days, bootstrap, topic, tmp_path):
    command = [*DEMO, "--bootstrap", bootstrap, "--topic", topic(), "--listen", "127.0.0.1:0"]
    done = subprocess.run(command, capture_output=True, text=True, cwd=tmp_path, timeout=300)
    assert done.returncode == 0, done.stderr
    assert re.findall(r"  (ok|skewed|degraded|broken)$", done.stdout, re.M) == [
        story.verdict(day.status.windows[0]) for day in days
    ]
    assert "air_time no longer agrees with" in done.stdout
    assert not any(tmp_path.iterdir())


def test_on_a_terminal_it_serves_until_interrupted():
    screen, terminal = pty.openpty()
    with subprocess.Popen([*DEMO, "--listen", "127.0.0.1:0"], stdout=terminal) as process:
        os.close(terminal)
        try:
            shown = b""
            while b"Ctrl-C" not in shown:
                shown += os.read(screen, 4096)
            url = re.search(rb"http://[\d.:]+/metrics", shown)[0].decode()
            with urllib.request.build_opener(urllib.request.ProxyHandler({})).open(url) as response:
                scrape = Scrape(response.read().decode())
            assert scrape.value("skewd_feature_skewed", feature="dep_delay") == 1
            assert len(scrape.samples("skewd_psi")) == 8
        finally:
            process.send_signal(signal.SIGTERM)
            code = process.wait(60)
            os.close(screen)
    assert code == 0


def test_the_endless_story_rests_between_its_faults():
    _, live = producer.split_year(flights("2013-01-01", "2013-01-03"))
    seconds = list(islice(producer.seconds(live, 2), 32))
    acts = [act for act, _ in groupby(act for act, _ in seconds)]
    faults = [act for act in acts if act not in (story.ORDINARY, story.MENDED)]
    assert faults == [story.KILOMETRES, story.BAD_JOIN, story.GATES] * 2
    assert acts[0] is story.ORDINARY
    assert {len(rows) for _, rows in seconds} == {producer.EVENTS_PER_SECOND}


def test_a_daemon_beside_the_producer_is_quiet_and_then_alerts(bootstrap, topic, tmp_path):
    name, baseline = topic(3), tmp_path / "flights.skewd"
    windows = [{"size": "4s", "step": "2s"}]
    model = {"name": "flights", "topic": name, "baseline": baseline, "windows": windows}
    command = [*DEMO, "--bootstrap", bootstrap, "--topic", name, "--produce", baseline]
    with subprocess.Popen([*command, "--phase", "6s"]) as process:
        try:
            eventually(baseline.exists, 120)
            with Skewd("-c", write_config(tmp_path / "skewd.yaml", bootstrap, [model])) as daemon:
                daemon.until(lambda s: set(s.by("feature", "skewd_feature_skewed").values()) == {0})
                daemon.until(lambda s: s.value("skewd_feature_broken", feature="distance"))
        finally:
            process.send_signal(signal.SIGTERM)
    assert process.returncode == 0
