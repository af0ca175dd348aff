"""A replay of any length as a page of bounded size."""

import base64
import logging
import zlib
from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path

import msgspec

from monitor.drift.report import LEVELS, WindowReport
from monitor.export.history import Incident, Moment, follow
from monitor.export.page import check_page_path, encode, write_page
from monitor.export.views import Data, history_view, incident_view, summary, window_view
from monitor.export.wording import totals, verdicts

MOST_PACKED_BYTES = 60_000_000  # of bins; half of it is kept for windows that start an incident
MOST_HISTORY_POINTS = 500_000
MOST_PRINTED_WINDOWS = 36  # but every month is printed

Recorder = Callable[[Iterable[WindowReport]], Iterator[WindowReport]]


@contextmanager
def replay_page(path: Path, source: str) -> Iterator[Recorder]:
    """Gives a function that passes reports on. Their page is written at the end, with the warnings
    that were logged meanwhile, such as of rows left out."""
    check_page_path(path)
    views: dict[str, ReplayView] = defaultdict(ReplayView)
    rest: Iterator[WindowReport] = iter(())

    def record(reports: Iterable[WindowReport]) -> Iterator[WindowReport]:
        nonlocal rest
        rest = (views[report.name].add(report) for report in reports)
        return rest

    def write() -> None:
        for _ in rest:
            pass
        shown = [view.data(source) for view in views.values()]
        tabs = [{"name": v["scope"]["window"], "status": v["status"]} for v in shown]
        notices = [*warnings.said, *([] if views else ["No window holds any event."])]
        shown.sort(key=lambda view: (*LEVELS, "too_few_events").index(view["status"]))
        shown = [view | {"tabs": tabs} for view in shown]
        write_page(path, {"kind": "replay", "notices": notices, "views": shown})

    logging.getLogger("monitor").addHandler(warnings := _Warnings(logging.WARNING))
    try:
        yield record
    except (BrokenPipeError, SystemExit):  # as Rich answers `| head`
        write()
        raise
    else:
        write()
    finally:
        logging.getLogger("monitor").removeHandler(warnings)


class _Warnings(logging.Handler):
    said: tuple[str, ...] = ()

    def emit(self, record: logging.LogRecord) -> None:
        self.said = tuple(dict.fromkeys((*self.said, f"Warning: {record.getMessage()}")))


class ReplayView:
    """Of one kind of window."""

    def __init__(self) -> None:
        self._windows: list[Data] = []
        self._moments: list[Moment] = []
        self._features: list[str] = []
        self._ongoing: tuple[Incident, ...] = ()
        self._ended: list[Incident] = []
        self._verdicts: Counter[str] = Counter()
        self._bytes = 0

    def add(self, window: WindowReport) -> WindowReport:
        number, self._last = len(self._windows), window
        self._moments.append(Moment.of(window))
        self._features = [feature.name for feature in window.features] or self._features
        self._ongoing, ended = follow(self._ongoing, window, number)
        self._ended += ended
        self._verdicts.update(verdicts(window))
        period = window.period or f"Window {number + 1:,}"
        brief: Data = summary(window) | {"period": period}
        brief["facts"].append(f"baseline {window.baseline}")
        onset = any(incident.first == number for incident in self._ongoing)
        if self._bytes < MOST_PACKED_BYTES / (1 if onset else 2):
            packed = base64.b64encode(zlib.compress(encode(window_view(window) | brief)))
            self._bytes += len(packed)
            brief["packed"] = packed.decode()
        self._windows.append(brief)
        return window

    def data(self, source: str) -> Data:
        """It opens where the worst incident began, or else on the last window with a verdict."""
        last, windows = self._last, self._windows
        incidents = sorted(
            (*self._ongoing, *self._ended),
            key=lambda i: (LEVELS.index(i.finding.level), i.first - i.last, i.first),
        )
        scored = [number for number, moment in enumerate(self._moments) if moment.level]
        selected = incidents[0].first if incidents else max(scored, default=0)
        whole = last.name == "month" or len(windows) <= MOST_PRINTED_WINDOWS
        status = incidents[0].finding.level if incidents else "ok" if scored else "too_few_events"
        notes = []
        if left_out := sum("packed" not in window for window in windows):
            notes = [f"The bins of {left_out:,} windows did not fit. --format csv prints them all."]
        most = max(20, MOST_HISTORY_POINTS // len(windows))
        ongoing = set(self._ongoing)
        return {
            "name": source,
            "scope": {"window": last.name},
            "status": status,
            "sides": (last.reference, "replayed"),
            "facts": [
                ("baseline", last.baseline),
                ("against", last.reference),
                ("window", last.name),
            ],
            "summary": {
                "status": status,
                "headline": totals(self._verdicts),
                "notes": notes,
            },
            "windows": [
                _unpacked(window) if whole or number == selected else window
                for number, window in enumerate(windows)
            ],
            "selected": selected,
            "printed_whole": whole,
            "incidents": [
                incident_view(incident, incident in ongoing, last.timezone)
                | {"at": incident.first + 1}
                for incident in incidents
            ],
            "history": history_view(self._moments, self._features, last, most),
        }


def _unpacked(window: Data) -> Data | msgspec.Raw:
    """Paper cannot wait for the browser to inflate it."""
    if "packed" not in window:
        return window
    return msgspec.Raw(zlib.decompress(base64.b64decode(window["packed"])))
