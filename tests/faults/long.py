"""The long form of the fault suite: `python -m tests.faults.long [SEED]`. It prints a table."""

import sys
import tempfile
import traceback
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from pathlib import Path

from tests.faults import blindness, scenarios
from tests.faults.trial import Trial
from tests.support.broker import Broker
from tests.support.traffic import trained

CLIENTS = ("librdkafka", "kafka-python")
EVENTS_A_SECOND = 1200
AT_ONCE = 4
FAULTS = {
    "50 kills, Kafka store": partial(scenarios.kills, store="kafka", rounds=50),
    "50 kills, SQLite store": partial(scenarios.kills, store="sqlite", rounds=50),
    "replicas 1, 3, 2, 1 with one frozen, 3 times": partial(scenarios.replicas, rounds=3),
    "3 rolling deploys": partial(scenarios.rolling_deploy, rounds=3),
    "3 broker restarts, both stores": partial(scenarios.broker_restarts, rounds=3),
    "a full disk, 5 times": partial(scenarios.full_disk, rounds=5),
    "5 reloads, SQLite store": partial(scenarios.reloads, store="sqlite", rounds=5),
    "5 reloads, Kafka store": partial(scenarios.reloads, store="kafka", rounds=5),
}


def passes(seed, name, client):
    fault = FAULTS[name]
    with tempfile.TemporaryDirectory() as folder, Broker(Path(folder, "broker")) as broker:
        if fault.func is scenarios.broker_restarts:
            fault = partial(fault, broker=broker)
        try:
            with Trial(Path(folder), broker.bootstrap, client, seed, EVENTS_A_SECOND) as trial:
                outcome = fault(trial)
        except AssertionError:
            traceback.print_exc()
            print(f"| {name} | {client} | FAILED | | |", flush=True)
            return False
    figures = f"{outcome.events:,} | {outcome.windows:,} | {outcome.auc_gap:.3f}"
    print(f"| {name} | {client} | {figures} |", flush=True)
    return True


def main(seed=1):
    trained()
    print("| fault | client | events | windows compared | largest AUC gap |\n|---|---|---|---|---|")
    with ThreadPoolExecutor(AT_ONCE) as pool:
        runs = [
            pool.submit(passes, int(seed), name, client) for name in FAULTS for client in CLIENTS
        ]
    blindness.main()
    sys.exit(not all(run.result() for run in runs))


if __name__ == "__main__":
    main(*sys.argv[1:])
