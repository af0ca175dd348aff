"""Daemons that are disturbed under load, beside one that is not.

Every window that any of them shows, at any moment, must be the one that `replay` gives.
"""

import contextlib
import http.client
import random
import threading
import time
import uuid
from dataclasses import dataclass

from confluent_kafka.admin import AdminClient, NewTopic

from monitor.config.load import load_models
from monitor.offline.replay.request import Request
from tests.faults.load import PARTITIONS, Load
from tests.support.daemon import Skewd, write_config
from tests.support.traffic import trained

WINDOWS = [
    {"size": "15m", "step": "5m"},
    {"size": "1h", "step": "15m"},
    {"size": "7d", "step": "1h"},  # it holds every event of a trial
]
SHORT_SESSION = {"session.timeout.ms": 6000}


@dataclass(frozen=True)
class Outcome:
    events: int
    windows: int  # distinct windows that were compared
    auc_gap: float


class Trial:
    def __init__(self, folder, bootstrap, client, seed, events_a_second):
        self.folder, self.luck = folder, random.Random(seed)
        self._bootstrap, self._client = bootstrap, client
        self._topic = f"faults-{uuid.uuid4().hex[:12]}"
        admin = AdminClient({"bootstrap.servers": bootstrap})
        new = NewTopic(self._topic, PARTITIONS, config={"retention.ms": "-1"})
        admin.create_topics([new])[self._topic].result(60)
        self._load = Load(bootstrap, self._topic, seed, events_a_second)
        self._daemons, self._shown, self._over = [], set(), False
        self.frozen = set()
        self._calm = self.start(self.config("calm"))
        self._watcher = threading.Thread(target=self._watch, daemon=True)
        self._watcher.start()

    def config(self, name, store="sqlite", bins=(10,)):
        """One model for each number of bins, named after it."""
        models = []
        for count in bins:
            if not (file := self.folder / f"{count}.skewd").exists():
                trained(count).save(file)
            model = {"name": f"bins-{count}", "topic": self._topic, "windows": WINDOWS}
            models.append({**model, "baseline": file})
        kafka = {"group_id": f"{self._topic}-{store}", "options": SHORT_SESSION}
        state = {"backend": store} | ({"topic": f"{self._topic}-log"} if store == "kafka" else {})
        path = self.folder / name / "skewd.yaml"
        return write_config(path, self._bootstrap, models, self._client, kafka, state=state)

    def start(self, config):
        self._daemons.append(daemon := Skewd("-c", config))
        return daemon

    def working(self, *daemons):
        """Wait until each has counted more events, and shows scores."""
        for daemon in daemons:
            before = _counted(daemon.scrape())
            daemon.until(lambda s, before=before: _counted(s) > before and _windows(s))

    def pause(self, most_s):
        time.sleep(self.luck.uniform(0, most_s))

    def verify(self, *survivors):
        end_ms, events = self._load.finish()
        finals = [d.until(lambda s: _reached(s, end_ms)) for d in (self._calm, *survivors)]
        self._over = True
        self._watcher.join()
        shown = self._shown.union(*map(_windows, finals))
        replayed, aucs = self._replay({model for model, *_ in shown}, events)
        assert not (wrong := shown - replayed), sorted(wrong)[:3]
        aucs = [
            aucs[end_ms],
            *(s.value for f in finals for s in f.samples("skewd_adversarial_auc")),
        ]
        assert len(aucs) > len(finals) and max(aucs) - min(aucs) <= 0.05, aucs
        assert not any(s.value for f in finals for s in f.samples("skewd_events_rejected_total"))
        return Outcome(len(events), len(shown), max(aucs) - min(aucs))

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self._over = True
        self._load.abandon()
        for daemon in self._daemons:
            daemon.__exit__()

    def _replay(self, names, events):
        replayed, aucs = set(), {}
        bins = [int(name.removeprefix("bins-")) for name in names]
        for count, model in zip(bins, load_models(self.config("all", bins=bins)), strict=True):
            for window in Request(trained(count), model.plan).replay(events):
                psi = tuple(sorted((score.name, score.psi) for score in window.features))
                replayed.add((model.name, window.name, window.end_ms, window.events, psi))
                if window.classifier:
                    aucs[window.end_ms] = window.classifier.auc
        return replayed, aucs

    def _watch(self):
        while not self._over:
            for daemon in list(self._daemons):
                if daemon.process.poll() is None and daemon not in self.frozen and daemon.serving:
                    with contextlib.suppress(OSError, http.client.HTTPException):  # it was killed
                        self._shown |= _windows(daemon.scrape())
            time.sleep(0.4)


def _counted(scrape):
    return sum(sample.value for sample in scrape.samples("skewd_events_total"))


def _windows(scrape):
    """Those that show scores."""
    windows = set()
    for end in scrape.samples("skewd_window_end_timestamp_seconds"):
        if psi := tuple(sorted(scrape.by("feature", "skewd_psi", **end.labels).items())):
            events = scrape.value("skewd_window_events", **end.labels)
            windows.add((end.labels["model"], end.labels["window"], end.value * 1000, events, psi))
    return windows


def _reached(scrape, end_ms):
    ends = [end for _, _, end, _, _ in _windows(scrape)]
    return ends == [end_ms] * len(scrape.samples("skewd_window_events"))
