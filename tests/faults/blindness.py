"""The never-blind rule, held to seeded mixes of trouble on simulated time.

A day at the default windows goes wrong in a few ways, and then a feature turns null. Within ten
minutes the shipped rules must be alerting on that fault, or else on the model's blindness.
`python -m tests.faults.blindness [SEEDS]` runs it alone.
"""

import json
import logging
import random
import statistics
import sys
import tempfile
from dataclasses import replace
from pathlib import Path

from monitor.kafka.client import Outgoing, TopicUnavailable
from tests.support.alerts import Scrapes
from tests.support.simulation import Simulation, ms
from tests.support.traffic import bodies, traffic

MINUTE, HOUR, DAY = 60, 3600, 86_400
STEP = 10
PARTITIONS = range(4)
WINDOWS = ["5m", "1h", "24h"]


class World(Simulation):
    """Two events a second, until told otherwise."""

    def __init__(self, folder, seed=0, trailing=0):
        super().__init__(folder, len(PARTITIONS))
        self.luck, self.broken = random.Random(seed), ()
        self.delays = dict.fromkeys(PARTITIONS, trailing)
        self.excuses = set()  # the causes for which it may be blind
        self._every, self._held, self._leaderless = None, {}, False
        self._bodies = bodies(traffic(20_000, seed))
        self._extents, self.kafka.extents = self.kafka.extents, self._troubled_extents
        self._model = {"windows": WINDOWS}
        self.start(self._model)

    def run(self, seconds, step=STEP):
        for _ in range(0, seconds, step):
            if not self._every:
                for partition in PARTITIONS:
                    self._produce(partition, step // 2)
            elif self.now % self._every < step:
                self._produce(self.luck.choice(PARTITIONS), 1)
            self.wait(step, step)
        return self

    def alerts_after_a_fault(self, folder, partitions=PARTITIONS):
        self.broken, scrapes = partitions, Scrapes(ms(self.now) // 1000)
        for _ in range(11):
            scrapes.add(self.daemon.status())
            self.run(MINUTE)
        return scrapes.alerts(folder)

    def open_transaction(self):
        self._held.setdefault(self.luck.choice(PARTITIONS), [])
        self.excuses.add("open_transaction")

    def long_transaction(self):
        self._held.setdefault(partition := self.luck.choice(PARTITIONS), [])
        self.run(3 * MINUTE)
        self.kafka.send("events", self._held.pop(partition))

    def slow_partition(self):
        self.delays[self.luck.choice(PARTITIONS)] += 2 * HOUR
        self.excuses.add("late")

    def slower_pipeline(self):
        more = self.luck.choice([40, 10 * MINUTE, 2 * HOUR])
        self.delays = {partition: delay + more for partition, delay in self.delays.items()}

    def strays(self):
        """Stamped now, however far the topic trails, and the last that is heard for a moment."""
        for _ in range(2):
            self.send(self.now, partition=self.luck.choice(PARTITIONS))
            self.wait(5, 5)

    def fast_host(self):
        self.host_error = 2 * HOUR
        self.wait(self.luck.choice([0, 1]))  # the leap may come between two events
        self.run(10, 2)
        self.host_error = 0

    def trickle(self):
        """Three events an hour, for so long that no window holds the busy time."""
        self.wait(DAY, HOUR)
        self._every = 20 * MINUTE
        self.run(3 * HOUR, 10 * MINUTE)
        self.excuses.add("too_few_events")

    def silence(self):
        self.wait(30 * DAY, DAY)

    def no_leader(self):
        self._leaderless = True
        self.excuses.add("no_leader")

    def restart(self):
        self.start(self._model)

    def new_window(self):
        self._model["windows"] = [*WINDOWS, "6h"]
        self.reload(self._model)

    def new_baseline(self):
        self._model["bins"] = 7
        self.reload(self._model)

    def _produce(self, partition, events):
        values = self.luck.sample(self._bodies, events)
        if partition in self.broken:
            values = [json.dumps(json.loads(value) | {"age": None}).encode() for value in values]
        messages = [Outgoing(v, ms(self.now - self.delays[partition]), partition) for v in values]
        if partition in self._held:
            self._held[partition] += messages
        else:
            self.kafka.send("events", messages)

    def _troubled_extents(self, topics):
        if self._leaderless and topics:
            raise TopicUnavailable("no_leader", {"events": "partition 1 has no leader"})
        return {
            topic: replace(
                extent,
                watermarks=tuple(n + len(self._held.get(p, ())) for p, n in enumerate(extent.ends)),
            )
            for topic, extent in self._extents(topics).items()
        }


LASTING = [World.open_transaction, World.slow_partition, World.trickle, World.no_leader]
PASSING = [
    World.long_transaction,
    World.slower_pipeline,
    World.strays,
    World.fast_host,
    World.silence,
    World.restart,
    World.new_window,
    World.new_baseline,
]


def minutes_to_alert(folder, seed):
    """And whether it was the fault that alerted, as it must where no trouble lasts."""
    luck = random.Random(seed)
    world = World(folder, seed, trailing=luck.choice([0, 2 * HOUR])).run(6 * MINUTE)
    troubles = luck.sample(PASSING, 4) + luck.sample(LASTING, luck.randrange(3))
    luck.shuffle(troubles)
    for trouble in troubles:
        trouble(world)
        world.run(luck.choice([0, 1, 3]) * MINUTE)
    alerts = world.alerts_after_a_fault(folder)
    story, blind = (seed, [trouble.__name__ for trouble in troubles], alerts), world.model.blind
    world.stop()
    assert not blind or blind.cause in world.excuses, (story, blind)
    wanted = {"SkewdDataBroken", *(["SkewdBlind"] if world.excuses else [])}
    first = next((alert for alert in alerts if alert.name in wanted), None)
    assert first, story
    return first.minute, first.name == "SkewdDataBroken"


def main(seeds=100):
    logging.disable(logging.WARNING)
    results = []
    for seed in range(int(seeds)):
        with tempfile.TemporaryDirectory() as folder:
            results.append(minutes_to_alert(Path(folder), seed))
    for what, fault in ("the fault", True), ("blindness", False):
        if minutes := [minute for minute, own in results if own == fault]:
            print(
                f"{what} alerted first in {len(minutes)} of {seeds} mixes of trouble, after a "
                f"median of {statistics.median(minutes):g} minutes and at most {max(minutes)}"
            )


if __name__ == "__main__":
    main(*sys.argv[1:])
