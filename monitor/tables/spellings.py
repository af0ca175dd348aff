"""How people and their programs write numbers, and the lack of one."""

import re

import pyarrow as pa
import pyarrow.compute as pc

from monitor.features.values import NUMBER
from monitor.tables.columns import numbers_of

# Only a program writes these, so they mean "no value" among text too.
PROGRAM_MARKERS = frozenset({"NULL", "null", "\\N", "NaN", "nan", "#N/A", "<NA>", "NaT"})
_MARKERS = frozenset(m.lower() for m in (*PROGRAM_MARKERS, "NA", "N/A", "None", "?", "-", "."))

_PLAIN = re.compile(rf"{NUMBER.pattern}|[+-]?(?i:inf|infinity)", re.ASCII)
_GAPS = " '\u2019\u00a0\u202f"
_MINUS = "\u2212"
_WITH_UNIT = re.compile(
    r"[(-]?[$€£¥] ?-?\d[\d.,]*\)?|-?\d[\d.,]*(\s?[%$€£¥°]\w?|\s[^\W\d]{1,3}|[a-z]{2,3})"
)


def _pattern(decimal: str) -> str:
    """The same for Python's regular expressions and for Arrow's."""
    groups = _GAPS + ",.".replace(decimal, "")
    whole = rf"(?:[1-9][0-9]{{0,2}}(?:(?:[{groups}][0-9]{{2}})*(?:[{groups}][0-9]{{3}})+)|[0-9]+)"
    size = rf"(?:{whole}(?:[{decimal}][0-9]*)?|[{decimal}][0-9]+)(?:[eE][+-]?[0-9]+)?"
    return rf"^(?:[+{_MINUS}-]?{size}|\({size}\)|{size}-)$"


_SPELLINGS = {decimal: re.compile(_pattern(decimal)) for decimal in ".,"}


def is_marker(text: str) -> bool:
    """Whether it means "no value" where a number or a date belongs."""
    return text.lower() in _MARKERS


def is_plain(text: str) -> bool:
    """Whether it is a number as programs write them."""
    return bool(_PLAIN.fullmatch(text))


def is_number(text: str, decimal: str) -> bool:
    """Thousands may be grouped, and a negative may be written as accountants do."""
    return bool(_SPELLINGS[decimal].match(text))


def has_unit(text: str) -> bool:
    return bool(_WITH_UNIT.fullmatch(text))


def spelled_numbers(text: pa.Array, decimal: str) -> pa.Array:
    """What `is_number` refuses becomes infinite, which is to say invalid."""
    valid = pc.match_substring_regex(text, _SPELLINGS[decimal].pattern)
    negative = pc.match_substring_regex(text, f"^[({_MINUS}-]|-$")
    digits = pc.utf8_trim(text, f"()+-{_MINUS}")
    digits = pc.replace_substring_regex(digits, f"[{_GAPS}{',.'.replace(decimal, '')}]", "")
    sizes = pc.if_else(valid, pc.replace_substring(digits, ",", "."), "inf").cast(pa.float64())
    return pc.if_else(pc.and_(negative, valid), pc.negate(sizes), sizes)


def event_numbers(text: pa.Array) -> pa.Array:
    """As a live event's text would be read."""
    return pa.array(numbers_of(text), from_pandas=True)
