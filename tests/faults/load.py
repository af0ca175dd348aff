"""A steady stream of seeded events, in which a second of wall time is a pane of event time."""

import threading
import time

import numpy as np
import pyarrow as pa
from confluent_kafka import Producer

from tests.support.traffic import bodies, traffic

PARTITIONS = 6
PANE_MS = 300_000
HOUR_PANES = 12
START_MS = 1_700_002_800_000  # on the hour
_CHUNKS_A_PANE = 10


class Load:
    """Stamps lie in their pane's first minute, so a hitch in sending closes no pane early."""

    def __init__(self, bootstrap, topic, seed, events_a_second):
        self.events = 0
        self._producer = Producer(
            {"bootstrap.servers": bootstrap, "enable.idempotence": True, "log_level": 0}
        )
        self._topic, self._seed = topic, seed
        self._rows = events_a_second // _CHUNKS_A_PANE
        self._sent, self._errors = [], []
        self._stopping = False
        self._thread = threading.Thread(target=self._run, daemon=True)
        self._thread.start()

    def finish(self):
        """Go on to the hour and one chunk past it. Give that hour, and every event sent."""
        self._stopping = True
        self._thread.join()
        assert not self._errors
        last_pane = len(self._sent) // _CHUNKS_A_PANE
        return START_MS + last_pane * PANE_MS, pa.concat_tables(self._sent)

    def abandon(self):
        self._stopping = None

    def _run(self):
        while self._stopping is not None:
            pane, place = divmod(chunk := len(self._sent), _CHUNKS_A_PANE)
            rows = traffic(self._rows, [self._seed, chunk], shift=0.5)
            stamps = START_MS + pane * PANE_MS + 6000 * place + np.arange(len(rows))
            for i, (body, stamp) in enumerate(zip(bodies(rows), stamps.tolist(), strict=True)):
                where = {"partition": i % PARTITIONS, "timestamp": stamp}
                self._producer.produce(self._topic, body, on_delivery=self._delivered, **where)
            self._producer.flush()
            self._sent.append(rows.append_column("at", pa.array(stamps, pa.timestamp("ms", "UTC"))))
            self.events += len(rows)
            if self._stopping and chunk % (HOUR_PANES * _CHUNKS_A_PANE) == 1:
                return
            time.sleep(1 / _CHUNKS_A_PANE)

    def _delivered(self, error, _):
        if error:
            self._errors.append(error)
