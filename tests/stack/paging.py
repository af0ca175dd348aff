"""How often busy, ordinary traffic pages, and how soon a fault does.

    python -m tests.stack.paging [DAYS] [SEED]

Events go through the daemon with its default windows, and its scrapes through the shipped rules.
"""

import sys
import tempfile
from pathlib import Path

import numpy as np
import pyarrow as pa

from monitor import Baseline
from monitor.config.load import load_config
from monitor.daemon.daemon import Daemon
from monitor.daemon.model import load_models
from monitor.kafka.client import Outgoing
from monitor.kafka.memory import MemoryKafka
from tests.support.alerts import Scrapes
from tests.support.daemon import write_config
from tests.support.traffic import bodies

START_S = 1_800_000_000 // 86_400 * 86_400
DAY = 1440  # minutes, as all times here are
EVENTS_A_MINUTE = 300
FAULT_MINUTES, BETWEEN_FAULTS = 20, 90


def _some(values, random, value):
    return np.where(random.random(len(values)) < 0.3, value, values)


FAULTS = {
    "amount x100": ("amount", lambda values, _: values * 100),
    "30% of age null": ("age_days", lambda values, random: _some(values, random, np.nan)),
    "30% of distance zero": ("distance", lambda values, random: _some(values, random, 0)),
    "a renamed device": ("device", lambda values, _: np.where(values == "phone", "PHONE", values)),
    "basket shuffled": ("basket", lambda values, random: random.permutation(values)),
}


def shop(minute, random, share=1.0, fault=None):
    """A minute of a shop, whose traffic and customers follow the day and the week, and grow.

    About four times a day, one customer sends up to as much as all others for two minutes.
    """
    seed = random.bit_generator.seed_seq.entropy
    day, weekend = np.sin(2 * np.pi * minute / DAY), (minute // DAY + seed) % 7 >= 5
    growth = 1.01 ** (minute / DAY)
    rate = share * EVENTS_A_MINUTE * growth * (1 + 0.6 * day) * (0.7 if weekend else 1)
    own = np.random.default_rng([seed, minute // 2 + 100 * DAY])
    others = random.poisson(rate)
    rows = others + (round(rate * own.uniform(0.2, 1)) if own.random() < 8 / DAY else 0)
    size = random.normal(size=rows)
    home = 0.5 + 0.3 * day
    columns = {
        "amount": np.exp(3 + size + 0.3 * day + 0.25 * weekend) * growth**0.3,
        "basket": np.exp(1 + 0.8 * size + 0.3 * random.normal(size=rows)),
        "age_days": np.floor(random.exponential(400 / growth**0.5, rows)),
        "distance": random.gamma(2, 30 - 8 * day, rows),
        "hour": np.full(rows, minute // 60 % 24),
        "country": random.choice(["de", "us", "jp"], rows, p=[home, 0.9 - home, 0.1]),
        "device": np.where(random.random(rows) < 0.5 + 0.15 * weekend - 0.1 * day, "phone", "pc"),
    }
    customer = {"age_days": own.integers(900), "distance": own.gamma(2, 30), "country": "us"}
    for name, value in {**customer, "device": "pc"}.items():
        columns[name][others:] = value
    if fault:
        name, spoil = FAULTS[fault]
        columns[name] = spoil(columns[name], random)
    risk = 0.8 * np.log(columns["amount"]) - np.nan_to_num(columns["age_days"]) / 300 - 3
    columns["score"] = 1 / (1 + np.exp(-risk - columns["distance"] / 200))
    return pa.table({k: v.round(4) if v.dtype.kind == "f" else v for k, v in columns.items()})


def train(random):
    """On a twentieth of the two weeks before."""
    tables = {minute: shop(minute, random, 0.05) for minute in range(-14 * DAY, 0)}
    times_s = np.repeat(START_S + 60 * np.array(list(tables)), [len(t) for t in tables.values()])
    rows = pa.concat_tables(t for t in tables.values() if len(t))
    return Baseline.fit(
        rows.append_column("time", pa.array(times_s.astype("datetime64[s]"))), prediction="score"
    )


def run(folder, days, seed):
    """The alerts, and the minute at which each fault began, after the ordinary days."""
    random, kafka, minute = np.random.default_rng(seed), MemoryKafka(), 0
    train(random).save(folder / "shop.skewd")
    kafka.create_topic("shop", 1, {})
    model = {"name": "shop", "topic": "shop", "baseline": folder / "shop.skewd"}
    config = load_config(write_config(folder / "skewd.yaml", "127.0.0.1:9092", [model]))
    daemon = Daemon(config, load_models(config), kafka, lambda: 1000 * (START_S + 60 * minute))
    scrapes = Scrapes(START_S)
    onsets = {fault: round(days * DAY) + i * BETWEEN_FAULTS for i, fault in enumerate(FAULTS)}
    while minute < max(onsets.values()) + BETWEEN_FAULTS:
        daemon.catch_up()
        scrapes.add(daemon.status())
        fault = next((f for f, at in onsets.items() if 0 <= minute - at < FAULT_MINUTES), None)
        values = bodies(shop(minute, random, fault=fault))
        times_ms = 1000 * (START_S + 60 * minute) + np.sort(
            random.integers(60_000, size=len(values))
        )
        kafka.send("shop", map(Outgoing, values, times_ms.tolist()))
        minute += 1
    daemon.close()
    return scrapes.alerts(folder), onsets


def main(days="3", seed="0"):
    """promtool runs out of room from about five days, so a month takes several seeds."""
    with tempfile.TemporaryDirectory() as folder:
        alerts, onsets = run(Path(folder), float(days), int(seed))
    print(*alerts, sep="\n")
    pages = [alert.minute for alert in alerts if alert.severity == "critical"]
    print(f"{sum(minute < min(onsets.values()) for minute in pages)} pages in {days} ordinary days")
    for fault, onset in onsets.items():
        waits = [minute - onset for minute in pages if 0 <= minute - onset < BETWEEN_FAULTS]
        print(f"{fault}: " + (f"paged after {waits[0]} minutes" if waits else "no page"))


if __name__ == "__main__":
    main(*sys.argv[1:])
