"""A replay of any length as a page's data of bounded size."""

import heapq

import numpy as np

from monitor.export.results import Result
from monitor.export.status import Moment
from monitor.export.views import Data, history_view, summary, window_view
from monitor.judging.report import AdversaryReport, WindowReport

MOST_HISTOGRAMS = 20_000  # windows times features; the other windows keep verdicts and scores
_GOLDEN_RATIO = 0.6180339887  # its multiples pick evenly from a run of unknown length


class ReplayView:
    def __init__(self) -> None:
        self._name = ""
        self._summaries: list[Data] = []
        self._moments: list[Moment] = []
        self._thresholds: dict[str, float] = {}
        self._auc_threshold: float | None = None
        self._kept: list[tuple[tuple[bool, bool, float], int, Result]] = []  # a heap
        self._histograms = 0
        self._last_flags: object = None

    def add(self, window: WindowReport, adversary: AdversaryReport | None) -> None:
        self._name = window.name
        adversary = adversary if window.features else None
        brief = summary(window, adversary)
        skewed = brief["status"] == "skewed"
        psi = np.array([f.psi for f in window.features]) if window.features else None
        auc = adversary.auc if adversary else None
        self._moments.append(Moment(window.end_ms or 0, window.events, psi, skewed, auc))
        self._summaries.append(brief)
        if window.features:
            self._thresholds = {feature.name: feature.threshold for feature in window.features}
            self._auc_threshold = adversary.threshold if adversary else self._auc_threshold
            flags = skewed, set(brief["skewed"])
            self._keep((window, adversary), skewed and flags != self._last_flags, skewed)
            self._last_flags = flags

    def _keep(self, result: Result, onset: bool, skewed: bool) -> None:
        index = len(self._summaries) - 1
        heapq.heappush(self._kept, ((onset, skewed, index * _GOLDEN_RATIO % 1), index, result))
        self._histograms += _histograms(result[0])
        while self._histograms > MOST_HISTOGRAMS and len(self._kept) > 1:
            _, _, (dropped, _) = heapq.heappop(self._kept)
            self._histograms -= _histograms(dropped)

    def data(self, source: str, checksum: str) -> Data:
        windows = list(self._summaries)
        for _, index, result in self._kept:
            windows[index] = window_view(*result)
        history = history_view(self._moments, self._thresholds, self._auc_threshold)
        skewed = sum(moment.skewed for moment in self._moments)
        view = {
            "name": source,
            "sides": ("training", "replayed"),
            "facts": [
                ("baseline", checksum),
                ("window", self._name or "none with events"),
                ("windows skewed", f"{skewed:,} of {len(windows):,}"),
            ],
            "windows": windows,
            "selected": max(
                (index for _, index, _ in self._kept),
                key=lambda i: (self._moments[i].skewed, -i if self._moments[i].skewed else i),
                default=0,
            ),
            "history": history,
        }
        return {"kind": "replay", "views": [view]}


def _histograms(window: WindowReport) -> int:
    return len(window.features) + sum(len(segment.features) for segment in window.segments)
