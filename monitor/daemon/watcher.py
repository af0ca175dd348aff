"""Keeps one model's reports in step with its ledger."""

from monitor.adversary.online import Adversary
from monitor.daemon.model import Model
from monitor.export.status import Moment
from monitor.judging.report import AdversaryReport, WindowReport
from monitor.judging.window import Window
from monitor.store.ledger import Ledger

HISTORY_MOMENTS = 120


class Watcher:
    def __init__(self, model: Model) -> None:
        names = [window.name for window in model.config.plan.windows]
        self.model = model
        self.ledger = Ledger(model.config.plan, opened_at=0)
        self.fresh_at = 0  # the ledger's, when the reports were last brought up to it
        self.windows = {n: WindowReport(n, None, None, 0, "too_few_events") for n in names}
        self.history: dict[str, tuple[Moment, ...]] = dict.fromkeys(names, ())
        self._judged: dict[str, object] = {}
        self._adversary = Adversary(model.baseline, model.config.rules)
        self._adversary_report: AdversaryReport | None = None
        self._revision = self._learned = 0

    def update(self, ledger: Ledger) -> None:
        self.ledger, self.fresh_at = ledger, ledger.fresh_at
        if ledger.revision != self._revision:
            self._revision = ledger.revision
            self._learn()
            for planned in ledger.plan.windows:
                self._judge(ledger.window(planned, self.model.baseline.schema.counts_shape))

    @property
    def adversary(self) -> AdversaryReport | None:
        return self._adversary_report if any(w.events for w in self.windows.values()) else None

    def _learn(self) -> None:
        lessons = [lesson for lesson in self.ledger.lessons if lesson.number > self._learned]
        pane_ms = self.ledger.plan.pane_ms
        for lesson in lessons:
            self._adversary.learn(lesson.codes, lesson.start_ms, lesson.start_ms + pane_ms)
            self._learned = lesson.number
        if lessons:
            self._adversary_report = self._adversary.report()

    def _judge(self, window: Window) -> None:
        content = (window.start_ms, window.end_ms, window.events, window.filling)
        if window.end_ms is None or self._judged.get(window.name) == content:
            return
        self._judged[window.name] = content
        report = self.windows[window.name] = self.model.judge.window(window)
        earlier = [moment for moment in self.history[window.name] if moment.end_ms < window.end_ms]
        moments = (*earlier, Moment.of(report, self.adversary))
        self.history = {**self.history, window.name: moments[-HISTORY_MOMENTS:]}
