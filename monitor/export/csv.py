"""Reports as one table for spreadsheets: a row for each bin, and one for each feature's total."""

import csv
import re
import sys
from collections.abc import Iterable, Iterator

from monitor.drift.report import FeatureScore, WindowReport
from monitor.durations import optional_instant
from monitor.errors import printable

_WINDOW = ("window", "period", "start", "end", "status", "baseline", "segment", "feature")
_BIN = ("row", "bin", "expected", "actual", "events", "psi")
_TOTAL = ("threshold", "skewed", "broken", "kind", "since", "impact", "finding")
_MONTH = "(jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)[a-z]*"
_TAKEN_FOR_MORE = re.compile(
    rf"[^\w<>].*|true|false|({_MONTH}\W*)?\d[\d\We]*({_MONTH}[\d\W]*|[ap]m)?", re.IGNORECASE
)

Row = dict[str, object]


def print_csv(windows: Iterable[WindowReport]) -> None:
    columns = (*_WINDOW, *_BIN, *_TOTAL)
    writer = csv.DictWriter(sys.stdout, columns, lineterminator="\n", quoting=csv.QUOTE_NONNUMERIC)
    writer.writeheader()
    for window in windows:
        about = {
            "window": window.name,
            "period": window.period,
            "start": optional_instant(window.start_ms),
            "end": optional_instant(window.end_ms),
            "status": window.status,
            "baseline": _text(window.baseline),
        }
        writer.writerows(about | row for row in _rows(window))
        sys.stdout.flush()


def _rows(window: WindowReport) -> Iterator[Row]:
    yield {
        "row": "window",
        "events": window.events,
        "skewed": window.status == "skewed",
        "broken": window.broken,
        "finding": _text("; ".join(window.findings)),
    }
    for segment, features in (
        ("", window.features),
        *((s.name, s.features) for s in window.segments),
    ):
        for feature in features:
            names: Row = {"segment": _text(segment), "feature": _text(feature.name)}
            yield from (names | row for row in _feature_rows(feature))


def _feature_rows(feature: FeatureScore) -> Iterator[Row]:
    events = int(feature.counts.sum())
    figures = feature.expected.tolist(), feature.counts.tolist(), feature.terms.tolist()
    for label, expected, count, term in zip(feature.bins, *figures, strict=True):
        actual = count / (events or 1)
        yield dict(zip(_BIN, ("bin", _text(label), expected, actual, count, term), strict=True))
    yield {
        "row": "total",
        "events": events,
        "psi": feature.psi,
        "threshold": feature.threshold,
        "skewed": feature.skewed,
        "broken": feature.broken,
        "kind": feature.kind,
        "since": optional_instant(feature.since_ms),
        "impact": feature.impact,
        "finding": _text(feature.finding),
    }


def _text(text: str) -> str:
    """With a quote before whatever a spreadsheet could take for a formula, a number or a date."""
    text = printable(text)
    return f"'{text}" if _TAKEN_FOR_MORE.fullmatch(text) else text
