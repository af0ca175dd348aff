"""Keeps one model's reports in step with its ledger."""

from monitor.daemon.model import Model
from monitor.drift.report import WindowReport
from monitor.engine import Engine
from monitor.export.history import History
from monitor.store.state import ModelState


class Watcher:
    def __init__(self, model: Model) -> None:
        names = [window.name for window in model.config.plan.windows]
        self.model = model
        self.ledger = ModelState(model.config.plan, opened_at=0)
        self.fresh_at = 0  # the ledger's, when the reports were last brought up to it
        self.windows = {n: WindowReport(n, None, None, 0, "too_few_events") for n in names}
        self.history = dict.fromkeys(names, History())
        self._engine = Engine(model.baseline, model.config.rules)
        self._revision = 0

    def update(self, ledger: ModelState) -> None:
        self.ledger, self.fresh_at = ledger, ledger.fresh_at
        if ledger.revision != self._revision:
            self._revision = ledger.revision
            self._engine.learn(ledger)
            for planned in ledger.plan.windows:
                self._show(self._engine.report(ledger, planned))

    def _show(self, report: WindowReport) -> None:
        if report.end_ms is None:
            return
        self.windows[report.name] = report
        self.history = {**self.history, report.name: self.history[report.name].after(report)}
