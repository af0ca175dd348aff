"""The story through a topic and the daemon itself, on a clock that runs fast."""

from collections.abc import Iterator
from dataclasses import replace
from datetime import datetime, timedelta
from pathlib import Path

import pyarrow as pa

from monitor.config.load import config_from_options
from monitor.config.model import OutcomesConfig, SqliteState
from monitor.daemon.daemon import Daemon
from monitor.daemon.model import load_models
from monitor.demo.flights import TIMEZONE
from monitor.demo.model import ID, LABEL, baseline_of, outcomes_topic, send
from monitor.demo.story import ACTS, TRAINING, Day, between
from monitor.durations import DAY_MS, HOUR_MS
from monitor.events.mapping import EventMapping
from monitor.kafka.client import Client
from monitor.windows.plan import Plan, TimeWindow

WINDOW = TimeWindow("24h", DAY_MS, 4 * HOUR_MS)  # so one ends at midnight in New York, in summer


class Player:
    def __init__(self, flights: pa.Table, client: Client, topic: str, folder: Path) -> None:
        """The baseline and the daemon's state go in `folder`."""
        self._flights, self._client, self._topic = flights, client, topic
        self._now = TRAINING[1]
        client.create_topic(topic, 1, {})
        client.create_topic(outcomes_topic(topic), 1, {})
        self.baseline = baseline_of(between(flights, *TRAINING), TIMEZONE)
        self.baseline.save(path := folder / "flights.skewd")

        config = config_from_options(path, topic, "unused:9092")
        model = replace(
            config.models[0],
            plan=Plan((WINDOW,)),
            mapping=EventMapping(time="timestamp", id=ID),
            outcomes=OutcomesConfig(
                topic=outcomes_topic(topic), id=ID, label=LABEL, time="timestamp", within=DAY_MS
            ),
            expect_events_within_ms=None,
        )
        config = replace(
            config, group_id=topic, state=SqliteState(folder / "state"), models=(model,)
        )
        self.daemon = Daemon(config, load_models(config), client, self._clock_ms)

    def days(self) -> Iterator[Day]:
        self.daemon.catch_up()
        midnight, sent = self._now, 0
        for act, day in ((each, day) for each in ACTS for day in range(each.days)):
            date = act.starts if act.starts and not day else midnight
            midnight = date + timedelta(days=1)
            flights = act.serve(between(self._flights, date, midnight))
            send(self._client, self._topic, flights, sent)
            sent += len(flights)
            self._run_until(midnight)
            # The topic lies idle in the night, so the event clock moves on and closes the day.
            self._run_until(midnight + timedelta(milliseconds=WINDOW.step_ms))
            yield Day(act, date, self.daemon.status().models[0])

    def _run_until(self, time: datetime) -> None:
        self._now = time
        self.daemon.catch_up()

    def _clock_ms(self) -> int:
        return int(self._now.timestamp() * 1000)
