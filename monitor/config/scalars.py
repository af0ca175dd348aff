"""The kinds of single value in a config, each with the function that reads it."""

import math
import re
from collections.abc import Callable
from pathlib import Path
from typing import Annotated

from monitor.durations import parse_duration_ms
from monitor.errors import InputError
from monitor.export.server import Listen, parse_listen

NEVER = 0  # no duration is zero


def parse_name(text: str) -> str:
    if not re.fullmatch(r"[^\x00-\x1f\x7f-\x9f\ud800-\udfff]{1,200}", text) or text != text.strip():
        raise InputError("a name is one line of 1 to 200 characters, with no space at either end")
    return text


def parse_topic(text: str) -> str:
    if not re.fullmatch(r"[A-Za-z0-9._-]{1,249}", text) or text in (".", ".."):
        raise InputError(f"{text!r:.80} is not a topic: its name has letters, digits, . _ and -")
    return text


def _parse_url(text: str) -> str:
    if not re.fullmatch(r"https?://[\w.:\[\]-]+(/[\w./~%+=,:-]*)?", text):
        raise InputError("write an address like https://skewd.example.com, with no ? # or @")
    return text.rstrip("/")


def _parse_patience(text: str) -> int:
    try:
        return NEVER if text == "never" else parse_duration_ms(text)
    except InputError as error:
        raise InputError(f"{error}, or `never`") from None


def _parse_window(text: str) -> int:
    if text.isdecimal():
        raise InputError(f"write {{events: {text}}} for a count, or add a unit, like {text}m")
    return parse_duration_ms(text)


def _number(below: float, example: str) -> Callable[[str], float]:
    def parse(text: str) -> float:
        try:
            number = float(text)
        except ValueError:
            number = math.nan
        if not 0 < number < below:
            raise InputError(f"must be a number above 0 and below {below:g}, like {example}")
        return number

    return parse


def _parse_count(text: str) -> int:
    if not re.fullmatch(r"[1-9][0-9_]{0,11}", text) or int(text.replace("_", "")) > 10**9:
        raise InputError("must be a whole number from 1 to a billion, like 5000")
    return int(text.replace("_", ""))


Place = Annotated[Path | str, "a path, or else a URL"]
Name = Annotated[str, parse_name]
Topic = Annotated[str, parse_topic]
Url = Annotated[str, _parse_url]
Address = Annotated[Listen, parse_listen]
DurationMs = Annotated[int, parse_duration_ms]
WindowMs = Annotated[int, _parse_window]
PatienceMs = Annotated[int, _parse_patience]
Threshold = Annotated[float, _number(1000, "0.2")]
Eps = Annotated[float, _number(1, "1e-10")]
Count = Annotated[int, _parse_count]
