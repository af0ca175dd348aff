"""The status page, and the same page as a file for `compare` and `replay`.

A page is one script, one style sheet and its data as JSON. The script writes users' text only
into text nodes, and the page's own policy lets it load nothing.
"""

import base64
import hashlib
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from functools import cache
from importlib.resources import files
from pathlib import Path
from string import Template
from typing import Any

import msgspec

from monitor.drift.report import WindowReport
from monitor.errors import InputError
from monitor.export.views import Data, tally, window_view

_SCRIPTS = ("vendor/preact", "vendor/htm", "parts", "cards", "history", "features", "page")
_VERDICTS = ("different", "inconclusive", "same")


@dataclass(frozen=True)
class Grid:
    title: str
    header: Sequence[str]
    rows: Sequence[Sequence[str]]


@dataclass(frozen=True)
class Compared:
    a: str
    b: str
    verdict: str  # same, different or inconclusive
    summary: str
    window: WindowReport | None  # None where nothing could be scored
    findings: Sequence[str] = ()
    grids: Sequence[Grid] = ()
    name: str = ""  # in a folder of tables
    marked: Mapping[str, str] = field(default_factory=dict)  # columns that differ, but not by PSI


def check_page_path(path: Path) -> None:
    """Before the work, so that none is wasted and a slip of the hand overwrites no data."""
    if path.is_dir() or not path.parent.is_dir():
        raise InputError(f"cannot write {path}: give --html a file in a folder that exists")
    if path.suffix.lower() not in (".html", ".htm") and path.is_file() and path.stat().st_size:
        raise InputError(f"--html would overwrite {path}: give it a name that ends in .html")


def compare_page(path: Path, comparisons: Sequence[Compared]) -> None:
    check_page_path(path)
    worst_first = sorted(comparisons, key=lambda each: _VERDICTS.index(each.verdict))
    views = [_compared_view(each) for each in worst_first]
    rows = [
        {"name": view["name"], "to": view["scope"], "status": each.verdict, "text": each.summary}
        | {"aside": f"{each.window.events:,}" if each.window else ""}
        for each, view in zip(worst_first, views, strict=True)
    ]
    overview = {
        "noun": "tables",
        "status": worst_first[0].verdict if rows else "inconclusive",
        "headline": f"{tally(each.verdict for each in worst_first)}, of {len(rows):,} in all",
        "rows": rows,
    }
    data = {"kind": "compare", "notices": [], "views": views}
    write_page(path, data if len(views) == 1 else data | {"overview": overview})


def _compared_view(compared: Compared) -> Data:
    scores = window_view(compared.window, marked=compared.marked) if compared.window else {}
    window = scores | {
        "status": compared.verdict,
        "headline": "B differs from A" if compared.verdict == "different" else compared.summary,
        "findings": [{"text": text} for text in compared.findings],
        "notes": [],
        "facts": [],
    }
    name = compared.name or compared.b or compared.a
    return {
        "name": name,
        "scope": {"table": name},
        "status": compared.verdict,
        "sides": ("A", "B"),
        "facts": [("A", compared.a), ("B", compared.b)],
        "windows": [window],
        "grids": compared.grids,
    }


def page(data: Data) -> bytes:
    head, tail = _shell()
    return head + encode(data).replace(b"<", rb"\u003c") + tail


def encode(data: Data) -> bytes:
    return msgspec.json.encode(data, enc_hook=_from_numpy)


def _from_numpy(value: Any) -> Any:
    return value.tolist()


def write_page(path: Path, data: Data) -> None:
    try:
        path.write_bytes(page(data))
    except OSError as error:
        raise InputError(
            f"cannot write {path} ({error.strerror}): choose another --html"
        ) from error


@cache
def _shell() -> tuple[bytes, bytes]:
    """The page before and after its data."""
    style, script = _asset("page.css"), "\n".join(_asset(f"{name}.js") for name in _SCRIPTS)
    html = Template(_asset("page.html")).substitute(
        style=style, style_hash=_hash(style), script=script, script_hash=_hash(script), data="\0"
    )
    head, tail = html.encode().split(b"\0")
    return head, tail


def _asset(name: str) -> str:
    return (files("monitor.export") / "assets" / name).read_text(encoding="utf-8")


def _hash(text: str) -> str:
    return "sha256-" + base64.b64encode(hashlib.sha256(text.encode()).digest()).decode()
