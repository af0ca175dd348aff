"""Paths into a message, as users write them: `payload.after`, `instances[]`, `tags["a.b"][0]`."""

import re
from types import EllipsisType

from monitor.errors import InputError

EACH = ...  # the step `[]`: every item of a list
Step = str | int | EllipsisType
Path = tuple[Step, ...]

MAX_STEPS = 32
_KEY = r"[^.\[\]]+"
_BRACKETS = r"""\[(?:(\d{0,4})|"([^"]*)"|'([^']*)')\]"""
_PATH = re.compile(rf"(?:(?:{_KEY}|{_BRACKETS})(?:\.{_KEY}|{_BRACKETS})*)?", re.ASCII)
_STEP = re.compile(rf"({_KEY})|{_BRACKETS}", re.ASCII)


def parse_path(text: str) -> Path:
    """The empty path is the whole message."""
    if re.match(r"\$($|[.\[])", text):
        raise InputError(f"{text!r} is not a path: leave out the $, and a dot after it")
    if _PATH.fullmatch(text):
        path = tuple(_step(*found.groups()) for found in _STEP.finditer(text))
        if path.count(EACH) <= 1 and len(path) <= MAX_STEPS:
            return path
    raise InputError(
        f"{text!r} is not a path: write keys with dots between them (payload.after), [0] for one "
        'item of a list, one [] for a list of rows, and ["a.b"] for a key that holds a dot'
    )


def _step(key: str | None, index: str | None, double: str | None, single: str | None) -> Step:
    if index is not None:
        return int(index) if index else EACH
    return key or double or single or ""


def format_path(path: Path) -> str:
    return "".join(map(_format_step, path)).removeprefix(".")


def _format_step(step: Step) -> str:
    if not isinstance(step, str):
        return "[]" if step is EACH else f"[{step}]"
    if re.fullmatch(_KEY, step):
        return f".{step}"
    return f"['{step}']" if '"' in step else f'["{step}"]'


def rows_of(path: Path) -> Path:
    """The path up to and with its `[]`; empty if it has none."""
    return path[: path.index(EACH) + 1] if EACH in path else ()
