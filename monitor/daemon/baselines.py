"""Baselines that are not simply files: those at a URL, and one that is learned from its topic."""

import hashlib
import logging
import threading
import time
from collections.abc import Callable, Collection
from contextlib import closing
from dataclasses import dataclass
from pathlib import Path

from monitor.baseline import file
from monitor.baseline.model import Baseline
from monitor.config.model import Config
from monitor.drift.report import PAST_TRAFFIC, WindowReport
from monitor.durations import SECOND_MS
from monitor.errors import InputError, Unavailable
from monitor.export.history import History
from monitor.export.status import ModelStatus, Status
from monitor.kafka.connect import connect
from monitor.remote import Remote, is_url

log = logging.getLogger(__name__)

POLL_EVERY_S = 10.0
LEAST_EVENTS = 1000
MOST_MESSAGES = 300_000  # so that the first scores come within a minute
_LOG_EVERY_S = 60


@dataclass
class _Watched:
    remote: Remote
    copy: Path  # of the last content that the daemon accepted
    content: bytes | None = None  # the newest that was whole
    given: bytes | None = None  # the newest that the daemon has tried
    etag: str | None = None
    problem: str | None = None

    def poll(self) -> None:
        before = self.problem
        try:
            content, etag = self.remote.read(file.MOST_BYTES, unless=self.etag)
            if content is not None and content != self.content:
                file.body_of(content, str(self.remote))
                self.content = content
            self.etag, self.problem = etag, None
        except InputError as error:
            self.problem = str(error)
        if self.problem and not before and (self.content or self.copy.exists()):
            log.warning("the baseline from before stays: %s", self.problem)
        elif before and not self.problem:
            log.info("%s can be read again", self.remote)


class RemoteBaselines:
    """Polls each URL in the background, and keeps a copy to start from while it cannot be read."""

    def __init__(self, folder: Path) -> None:
        self._folder = folder
        self._watched: dict[str, _Watched] = {}
        self._wake = threading.Event()
        self._thread = threading.Thread(target=self._poll, name="baselines", daemon=True)

    @property
    def ok(self) -> bool:
        return not any(own.problem for own in self._watched.values())

    def changed(self) -> bool:
        return any(own.content is not own.given for own in self._watched.values())

    def watch(self, places: Collection[file.Place]) -> None:
        """Just the URLs among these. A new one is read now, and the others soon."""
        watched = {}
        for url in filter(is_url, dict.fromkeys(places)):
            if not (own := self._watched.get(url)):
                name = hashlib.sha256(url.encode()).hexdigest()[:16]
                (own := _Watched(Remote(url), self._folder / f"{name}.copy")).poll()
                own.given = own.content
            watched[url] = own
        self._watched = watched
        if watched and not self._thread.is_alive():
            self._thread.start()
        else:
            self._wake.set()

    def take(self) -> None:
        """From now on, `newest` gives what the last poll found."""
        for own in self._watched.values():
            own.given = own.content

    def newest(self, place: file.Place) -> Baseline:
        own = self._watched.get(str(place))
        return Baseline.decode(own.given, place) if own and own.given else self.kept(place)

    def kept(self, place: file.Place) -> Baseline:
        if not (own := self._watched.get(str(place))):
            return Baseline.load(place)
        if not (own.given or own.copy.exists()):
            raise InputError(own.problem)
        return Baseline.load(own.copy) if own.copy.exists() else self.newest(place)

    def keep(self) -> None:
        """Once the daemon has accepted what it took."""
        for own in self._watched.values():
            try:
                if own.given and not (own.copy.exists() and file.read(own.copy) == own.given):
                    file.write(own.copy, own.given)
            except InputError as error:
                log.warning("a restart will need %s, which has no copy: %s", own.remote, error)

    def _poll(self) -> None:
        while True:
            self._wake.wait(POLL_EVERY_S)
            self._wake.clear()
            for own in self._watched.values():
                own.poll()


class Learner:
    """Learns the one model's baseline from its topic, once. Its file is never replaced."""

    def __init__(self, config: Config) -> None:
        self._config = config
        [self._model] = config.models
        self._show("it is learning a baseline from the topic", broker_up=True)

    def status(self) -> Status:
        return self._status

    def learn(self, rest: Callable[[float], bool]) -> bool:
        """Wait for enough events, for as long as `rest` says to go on. Say whether they came."""
        from monitor.baseline.options import FitOptions  # fitting loads Arrow
        from monitor.baseline.topic import TooFewEvents, TopicSource, fit_topic

        topic, path = self._model.topic, self._model.baseline
        source = TopicSource(topic, newest=MOST_MESSAGES, least_events=LEAST_EVENTS)
        log.info("there is no baseline at %s, so one is learned from topic %s", path, topic)
        logged_at = -_LOG_EVERY_S - 1.0
        with closing(connect(self._config.kafka)) as client:
            while True:
                began = time.monotonic()
                try:
                    baseline = fit_topic(client, source, FitOptions())
                    break
                except TooFewEvents as few:
                    more = LEAST_EVENTS - few.events
                    self._show(f"a baseline needs {more:,} more events: {few}", broker_up=True)
                except Unavailable as error:
                    self._show(f"no baseline can be learned yet: {error}", broker_up=False)
                if began - logged_at > _LOG_EVERY_S:
                    logged_at = began
                    log.warning("waiting: %s", self._status.problem)
                if not rest(max(2, 4 * (time.monotonic() - began))):
                    return False
        baseline.save(path)
        features = len({*baseline.schema.columns})
        log.info("learned %s features from %s events", features, f"{baseline.rows:,}")
        for name, reason in baseline.left_out.items():
            log.info("left out %r: %s", name, reason)
        for note in baseline.notes:
            log.info("%s", note)
        return True

    def _show(self, text: str, broker_up: bool) -> None:
        own = self._model
        names = [window.name for window in own.plan.windows]
        model = ModelStatus(
            own.name,
            own.topic,
            own.labels,
            checksum="",
            calibrated=False,
            windows=tuple(
                WindowReport(name, None, None, 0, "too_few_events", reference=PAST_TRAFFIC)
                for name in names
            ),
            history=dict.fromkeys(names, History()),
            events_total=0,
            rejected_total={},
            last_event_ms=int(time.time() * SECOND_MS),
            expect_events_within_ms=None,
            waiting=text,
        )
        self._status = Status((model,), {}, {}, True, text, broker_up, True, True, None)
