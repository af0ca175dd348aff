"""A retrained model goes live, through the daemon's default windows and the shipped rules."""

from monitor import Baseline
from monitor.config.load import load_config
from monitor.daemon.daemon import Daemon
from monitor.daemon.model import load_models
from monitor.kafka.client import Outgoing
from monitor.kafka.memory import MemoryKafka
from tests.support.alerts import Scrapes
from tests.support.daemon import write_config
from tests.support.simulation import NOON_MS
from tests.support.traffic import bodies, traffic, trained

SWAP, FAULT, MENDED, END = 40, 75, 90, 130  # minutes


def test_a_correct_swap_is_silent_and_a_fault_after_it_pages_once(tmp_path):
    trained().save(path := tmp_path / "m.skewd")
    model = {"name": "m", "topic": "events", "baseline": path}
    config = load_config(write_config(tmp_path / "skewd.yaml", "127.0.0.1:9092", [model]))
    kafka, scrapes, minute = MemoryKafka(), Scrapes(NOON_MS // 1000), 0
    kafka.create_topic("events", 1, {})
    daemon = Daemon(config, load_models(config), kafka, lambda: NOON_MS + 60_000 * minute)
    for minute in range(END):
        daemon.catch_up()
        if minute == SWAP:
            Baseline.fit(traffic(10_000, seed=END, shift=6)).save(path)
            daemon.reload(config, load_models(config), None)
            daemon.catch_up()
        scrapes.add(daemon.status())
        shift = 0 if minute < SWAP or FAULT <= minute < MENDED else 6
        times_ms = range(now := NOON_MS + 60_000 * minute, now + 60_000, 300)
        kafka.send("events", map(Outgoing, bodies(traffic(200, minute, shift)), times_ms))
    daemon.close()
    [page] = scrapes.alerts(tmp_path)
    assert (page.name, page.severity, page.feature) == ("SkewdDataBroken", "critical", "age")
    assert FAULT < page.minute < FAULT + 10
