import json

import numpy as np
import pandas as pd
import pytest

from benchmarks.accuracy import faults
from benchmarks.accuracy.canary import rollout
from monitor import Baseline
from monitor.drift.sequential import Batches
from monitor.kafka.client import Outgoing
from tests.support.command import skewd
from tests.support.simulation import Simulation, ms
from tests.support.traffic import bodies, traffic
from tests.support.verdicts import related


def served(rows, seed, drift=0.0):
    """12% of the scores are positive. With `drift`, the world moves all the while."""
    table = related(rows, seed)
    table["alone"] += drift * np.linspace(1, 2, rows)
    return table.assign(score=(table.a.rank(pct=True) * 0.5 / 0.88))


@pytest.fixture(scope="module")
def baseline():
    return Baseline.fit(served(5000, 0), prediction="score")


def verdicts(baseline, column="a", fault=lambda values: values, rows=25_000, since=0, seed=1):
    table = served(rows, seed, drift=2)
    is_canary = np.random.default_rng(seed).random(rows) < 0.2
    table[column] = table[column].mask(is_canary & (table.index >= since), fault(table[column]))
    return list(rollout(baseline, table, is_canary, rows // 500))


@pytest.mark.parametrize("seed", range(1, 4))
def test_a_good_canary_passes_however_the_world_drifts(baseline, seed):
    reports = verdicts(baseline, seed=seed)
    assert not reports[0].decided
    assert reports[-1].passed
    assert all(report.passed for report in reports if report.decided)


@pytest.mark.parametrize(
    ("column", "fault", "reason"),
    [
        ("score", faults.scaled(0.88 / 0.85), r"score: 1\d.\d% are positive, 1\d.\d% in stable"),
        ("alone", faults.nulled(0.3), r"alone: \d+.\d% are missing, 0.0% in stable"),
        ("size", faults.renamed, "size: "),
        ("b", faults.scaled(3), "b: "),
        ("b", faults.shuffled(1), "b no longer agrees with|whole rows differ"),
    ],
)
def test_a_bad_canary_fails_for_good_and_says_why(baseline, column, fault, reason):
    reports = verdicts(baseline, column, fault)
    assert reports[-1].decided
    assert not any(report.passed for report in reports)
    assert pd.Series([reports[-1].reason]).str.match(reason).item(), reports[-1].reason


def test_a_fault_after_a_pass_still_fails(baseline):
    reports = verdicts(baseline, "alone", faults.nulled(0.3), rows=45_000, since=35_000)
    assert reports[69].passed
    assert (reports[-1].decided, reports[-1].passed) == (True, False)


@pytest.mark.parametrize("seed", range(5))
def test_bursts_of_one_row_to_one_arm_fail_nothing(baseline, seed):
    random = np.random.default_rng(seed)
    bursts = np.repeat(np.arange(3000), random.zipf(2, 3000).clip(max=400))
    is_canary = (random.random(3000) < 0.3)[bursts]
    reports = rollout(baseline, served(3000, seed + 1).iloc[bursts], is_canary, 60)
    assert all(report.passed for report in reports if report.decided)


def test_looking_at_every_batch_keeps_the_chance_of_a_false_fail():
    random, batches, crossed = np.random.default_rng(0), Batches(), np.zeros(4000, bool)
    for _ in range(150):
        batches = batches.add(200, 200, random.binomial(200, 0.12, (2, 4000)) / 200)
        if estimate := batches.estimate():
            crossed |= estimate.evidence_of(0.03) >= np.log(20)
    assert 0.01 < crossed.mean() <= 0.05
    assert sum(batches.weights) == pytest.approx(150 * 100)
    assert len(batches.weights) == 32


@pytest.fixture
def config(baseline, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    baseline.save("m.skewd")
    (tmp_path / "c.yaml").write_text("""
kafka: {bootstrap_servers: "localhost:9092"}
models:
  - {name: stable, topic: t, baseline: m.skewd, windows: [1h], events: {time: ts, where: {arm: 0}}}
  - {name: canary, topic: t, against: stable, events: {time: ts, where: {arm: 1}}}
""")
    table = served(8000, 1, drift=3).assign(arm=np.arange(8000) % 2)
    return table.assign(ts=pd.date_range("2024-01-01", periods=8000, freq="1s", tz="UTC"))


@pytest.mark.parametrize("name", ["e.parquet", "e.jsonl"])
def test_replay_judges_one_arm_against_the_other(config, name):
    config.loc[(config.arm == 1) & (config.index >= 4000), "b"] = None
    config.to_parquet("e.parquet")
    config.to_json("e.jsonl", orient="records", lines=True, date_format="iso")
    run = skewd(f"replay {name} -c c.yaml --model canary --format json")
    windows = [json.loads(line) for line in run.out.splitlines()]
    before, after = windows[11], windows[24]
    assert (before["reference"], before["events"], before["status"]) == ("stable", 1800, "ok")
    assert before["adversarial"]["auc"] == pytest.approx(0.5, abs=0.04)
    assert [name for name, score in after["features"].items() if score["broken"]] == ["b"]
    assert (after["canary"]["decided"], after["canary"]["passed"]) == (True, False)
    assert (
        "The canary failed, with 4,000 events: b: "
        in skewd(f"replay {name} -c c.yaml --model canary").out
    )


@pytest.mark.parametrize(
    ("change", "options", "message"),
    [
        (lambda table: table.drop(columns="arm"), "", "tell the two models apart"),
        (lambda table: table.assign(arm=1), "", "passes `where`"),
        (lambda table: table, "--window 1000", "by time"),
    ],
)
def test_replay_refuses_what_cannot_be_compared(config, change, options, message):
    change(config).to_parquet("e.parquet")
    run = skewd(f"replay e.parquet -c c.yaml --model canary {options}")
    assert run.code == 2
    assert message in " ".join(run.err.split())


def test_the_daemon_keeps_a_verdict_through_a_restart_and_ends_it_with_the_traffic(tmp_path):
    world = Simulation(tmp_path)
    world.kafka.create_topic("canary", 1, {})
    models = {"name": "stable"}, {"name": "canary", "topic": "canary", "against": "stable"}

    def flow(seconds, shift):
        for _ in range(0, seconds, 10):
            world.send(world.now, 150, shift=3)
            if shift is not None:
                values = bodies(traffic(60, world.now + 10**6, 3 + shift))
                world.kafka.send("canary", [Outgoing(value, ms(world.now), 0) for value in values])
            world.wait(10, every=10)
        return world.daemon.status().models[1]

    world.start(*models)
    assert not flow(30, None).canary.decided
    canary = flow(300, 0)
    assert canary.canary.passed
    assert [window.status for window in canary.windows] == ["ok", "ok"]
    assert world.model.windows[0].status == "skewed"
    assert flow(300, 1).canary.reason.startswith("age: ")
    failed = flow(600, 0).canary
    assert (failed.decided, failed.passed) == (True, False)
    world.start(*models)
    assert flow(10, 0).canary.reason == failed.reason
    assert flow(120, None).canary.reason == "it has no traffic"
    assert flow(300, 0).canary.passed
    world.stop()
