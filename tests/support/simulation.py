"""The daemon on topics in memory, with a wall clock that the test moves."""

import itertools

from monitor.config.load import load_config
from monitor.daemon.daemon import Daemon
from monitor.daemon.model import load_models
from monitor.kafka.client import Outgoing
from monitor.kafka.memory import MemoryKafka
from tests.support.daemon import write_config
from tests.support.traffic import bodies, traffic, trained

NOON_MS = 1_800_014_400_000
WINDOWS = [{"size": "1m", "step": "10s"}, {"size": "10m", "step": "1m"}]


class Simulation:
    """Times are in seconds from noon."""

    def __init__(self, folder, partitions=2):
        self.kafka = MemoryKafka()
        self.kafka.create_topic("events", partitions, {})
        self.now, self.daemon = 0, None
        self.host_error = 0  # how far the daemon's wall clock is ahead
        self._folder, self._seeds, self._models = folder, itertools.count(), []

    def start(self, *models, **model):
        self.stop()
        self.daemon = Daemon(*self._load(models or [model]), self.kafka, self._clock)
        self.daemon.catch_up()
        return self

    def reload(self, *models):
        self.daemon.reload(*self._load(models), None)

    def stop(self):
        if self.daemon:
            self.daemon.close()

    def send(self, at, events=1, partition=0, shift=0.0):
        values = bodies(traffic(events, next(self._seeds), shift))
        self.kafka.send("events", [Outgoing(v, ms(at), partition) for v in values])

    def wait(self, seconds, every=1):
        for _ in range(0, seconds, every):
            self.now += every
            self.daemon.catch_up()

    def flow(self, seconds, partitions=(0, 1), behind=0, shift=0.0):
        """Five events a second in each of these partitions."""
        for _ in range(seconds):
            for partition in partitions:
                self.send(self.now - behind, 5, partition, shift)
            self.wait(1)

    @property
    def model(self):
        return self.daemon.status().models[0]

    def window(self, index=0, model=0):
        """Its end, events and state."""
        window = self.daemon.status().models[model].windows[index]
        return window.end_ms and (window.end_ms - NOON_MS) // 1000, window.events, window.state

    def _clock(self):
        return ms(self.now + self.host_error)

    def _load(self, models):
        written = []
        for model in models:
            model = {"name": "m", "topic": "events", **model}
            bins = model.pop("bins", 10)
            trained(bins).save(path := self._folder / f"{bins}.skewd")
            own = {"baseline": path, "windows": WINDOWS} if "against" not in model else {}
            written.append(own | model)
        config = load_config(write_config(self._folder / "skewd.yaml", "localhost:9092", written))
        self._models = load_models(config, self._models)
        return config, self._models


def ms(seconds):
    return NOON_MS + round(1000 * seconds)
