"""A replay of any length as a page's data of bounded size."""

import heapq

from monitor.drift.report import WindowReport
from monitor.export.history import Moment
from monitor.export.views import Data, history_view, summary, window_view

MOST_HISTOGRAMS = 20_000  # windows times features; the other windows keep verdicts and scores
_GOLDEN_RATIO = 0.6180339887  # its multiples pick evenly from a run of unknown length


class ReplayView:
    """Of one kind of window."""

    def __init__(self) -> None:
        self._summaries: list[Data] = []
        self._moments: list[Moment] = []
        self._features: list[str] = []
        self._kept: list[tuple[tuple[bool, bool, float], int, WindowReport]] = []  # a heap
        self._histograms = 0
        self._last_flags: object = None

    def add(self, window: WindowReport) -> None:
        self._moments.append(Moment.of(window))
        self._summaries.append(summary(window))
        if window.features:
            self._features = [feature.name for feature in window.features]
            flags = window.status == "skewed", [feature.skewed for feature in window.features]
            onset = window.status == "skewed" and flags != self._last_flags
            self._keep(window, onset, window.status == "skewed")
            self._last_flags = flags

    def _keep(self, result: WindowReport, onset: bool, skewed: bool) -> None:
        index = len(self._summaries) - 1
        heapq.heappush(self._kept, ((onset, skewed, index * _GOLDEN_RATIO % 1), index, result))
        self._histograms += _histograms(result)
        while self._histograms > MOST_HISTOGRAMS and len(self._kept) > 1:
            _, _, dropped = heapq.heappop(self._kept)
            self._histograms -= _histograms(dropped)

    def data(self, name: str, source: str, checksum: str) -> Data:
        windows = list(self._summaries)
        for _, index, result in self._kept:
            windows[index] = window_view(result)
        history = history_view(self._moments, self._features)
        skewed = sum(s["status"] == "skewed" for s in self._summaries)
        return {
            "name": source,
            "tab": name,
            "status": "skewed" if skewed else "ok" if self._features else "too_few_events",
            "sides": ("training", "replayed"),
            "facts": [
                ("baseline", checksum),
                ("window", name),
                ("windows skewed", f"{skewed:,} of {len(windows):,}"),
            ],
            "windows": windows,
            "selected": self._worst(),
            "history": history,
        }

    def _worst(self) -> int:
        """The window to open on: of those most skewed the first, or else the last."""
        kept = {index: window for _, index, window in self._kept}
        skewed = sorted(index for index in kept if kept[index].status == "skewed")

        def severity(index: int) -> float:
            return max((f.excess for f in kept[index].features if f.skewed), default=0)

        return max(skewed, key=severity, default=max(kept, default=0))


def _histograms(window: WindowReport) -> int:
    return len(window.features) + sum(len(segment.features) for segment in window.segments)
