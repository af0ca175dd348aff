"""Saying what a column's mismatches are, and where they lie, from a sample of them.

Each cause is a function that gives its sentence if the rows bear it out. The first to do so wins.
"""

import json
import re
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass, replace
from datetime import datetime, timedelta

import numpy as np
import pyarrow as pa

from monitor.arrays import Bools, Floats
from monitor.errors import InputError
from monitor.offline.compare.hashes import is_list, is_timed, nulls_in, value_bits
from monitor.offline.compare.scan import shown
from monitor.offline.compare.tolerance import Precision, Tolerance, differences
from monitor.tables.columns import kind_of, numbers_of
from monitor.tables.times import NO_TIME, times_ms

NEARLY_ALL = 0.95  # of the sampled mismatches, for a cause to be theirs
BY_CHANCE = 1e-6  # that they would all lie in one place
MOST_VALUES = 3  # that such a place may have
_FEWEST = 3  # distinct values, to show a rule


@dataclass(frozen=True, eq=False)
class Evidence:
    name: str
    rows: pa.RecordBatch  # A's, where the column differs
    b: pa.Array  # B's values in those rows
    usual: pa.RecordBatch  # A's, from all pairs alike
    ratio: float  # of all pairs, in which the column differs
    spans: Mapping[str, tuple[float, float]]  # the first and last mismatch, by time column
    tolerance: Tolerance

    @property
    def a(self) -> pa.Array:
        return self.rows[self.name]


def explain(evidence: Evidence, cause: str | None) -> str:
    places = sorted([*_groups(evidence), *_periods(evidence)])
    return ", ".join([cause or _size(evidence), *(place for _, _, place in places[:1])])


def cause_of(evidence: Evidence) -> str | None:
    nulls = {"null in A": nulls_in(evidence.a), "null in B": nulls_in(evidence.b)}
    for words, null in nulls.items():
        if _nearly_all(null):
            return words
    if found := _constant(evidence) or _another_column(evidence):
        return found
    both = ~np.logical_or(*nulls.values())
    parts = [words for words, null in nulls.items() if null.mean() > 1 - NEARLY_ALL]
    if both.any():
        rest = replace(evidence, rows=evidence.rows.filter(both), b=evidence.b.filter(both))
        found = next(filter(None, (cause(rest) for cause in _OF_VALUES)), None)
        if not (found or parts):
            return None
        parts.insert(0, found or _size(rest))
    return ", or ".join(parts)


def _constant(evidence: Evidence) -> str | None:
    if len(evidence.b) < _FEWEST:
        return None
    for letter, own in ("B", evidence.b), ("A", evidence.a):
        _, firsts, counts = np.unique(value_bits(own), return_index=True, return_counts=True)
        if counts.max() >= NEARLY_ALL * len(own) and (letter == "B" or _varies(evidence.b)):
            return f"always {_literal(own[firsts[counts.argmax()]])} in {letter}"
    return None


def _another_column(evidence: Evidence) -> str | None:
    tolerance = evidence.tolerance
    if pa.types.is_floating(evidence.b.type):  # it may have been rounded on its way
        tolerance = Tolerance(max(tolerance.rtol, 2e-7), max(tolerance.atol, 1e-6))
    for name in evidence.rows.schema.names if _varies(evidence.b, 2) else ():
        other = evidence.rows[name]
        if name == evidence.name or kind_of(other.type) != kind_of(evidence.b.type):
            continue
        if len(other) >= _FEWEST and _nearly_all(~tolerance.exceeded(other, evidence.b)):
            return f"B holds A's `{name}`"
    return None


def _shifted_time(evidence: Evidence) -> str | None:
    sizes = differences(evidence.a, evidence.b) if kind_of(evidence.a.type) == "time" else None
    if sizes is None or not _nearly_all(abs(sizes - (shift := np.median(sizes))) < 1e-3):
        return None
    unit = next((u for u in (86400, 3600, 60) if shift % u == 0), 1)
    count, word = abs(shift) / unit, {86400: "day", 3600: "hour", 60: "minute", 1: "second"}[unit]
    return f"B is A {'plus' if shift > 0 else 'minus'} {count:g} {word}{'s' * bool(count != 1)}"


@np.errstate(all="ignore")
def _arithmetic(evidence: Evidence) -> str | None:
    """The simplest formula that fits, with the fewest digits that do."""
    if {kind_of(evidence.a.type), kind_of(evidence.b.type)} != {"number"}:
        return None
    a, b = numbers_of(evidence.a), numbers_of(evidence.b)
    finite = np.isfinite(a) & np.isfinite(b)
    if not (_nearly_all(finite) and _varies(evidence.a, 2) and len(a) >= _FEWEST):
        return None
    a, b = a[finite], b[finite]
    decimals = Precision.of(b).decimals
    half = 0.5 * 10.0**-decimals
    if decimals < Precision.of(a).decimals:
        places = f"{decimals} decimal{'s' * (decimals != 1)}" if decimals else "a whole number"
        if _nearly_all(abs(b - a) <= half * 1.001):
            return f"B is A rounded to {places}"
        if _nearly_all(abs(b - a) < 2 * half):
            return f"B is A cut to {places}"
    low, high = b.min(), b.max()
    if _nearly_all(((b == low) & (a < low)) | ((b == high) & (a > high))):
        return f"B is A clipped to between {low:g} and {high:g}"

    # B may have been rounded after the formula. That excuses little where B's values are few.
    noise = 1e-6 * np.minimum(abs(b), 100 * abs(b - a))
    slacks = noise, noise + min(half * 1.001, np.median(abs(b - a)) / 20, b.std() / 20)
    line = np.polyfit(a, b, 1) if _varies(evidence.a, 4) else (np.nan, np.nan)
    lines = [(1, np.median(b - a)), (np.nanmedian(b / a), 0), line]
    for slack in slacks:
        for fitted in lines:
            for digits in range(1, 12):
                scale, shift = (float(f"{number:.{digits}g}") for number in fitted)
                if _nearly_all(abs(scale * a + shift - b) <= slack):
                    return _formula(scale, shift)
    return None


def _formula(scale: float, shift: float) -> str:
    divisor = round(1 / scale) if 1e-12 < scale < 1 else 0
    if not shift and abs(divisor * scale - 1) < 1e-5:
        return f"B is A divided by {divisor}"
    times = {1.0: "A", -1.0: "minus A"}.get(scale, f"{scale:.12g} times A")
    plus = f" {'plus' if shift > 0 else 'minus'} {abs(shift):.12g}" if shift else ""
    return f"B is {times}{plus}"


def _spelling(evidence: Evidence) -> str | None:
    kinds = {kind_of(evidence.a.type), kind_of(evidence.b.type)}
    if kinds == {"boolean"}:
        return "B is the opposite of A" if evidence.ratio >= NEARLY_ALL else None
    if kinds == {"number", "text"} and _nearly_all(
        numbers_of(evidence.a) == numbers_of(evidence.b)
    ):
        return "only in type"
    if is_list(evidence.a.type) and is_list(evidence.b.type):
        a, b = ([list(map(repr, own)) for own in s.to_pylist()] for s in (evidence.a, evidence.b))
        rules = {"B is A in another order": lambda x, y: sorted(x) == sorted(y)}
    elif kinds == {"text"}:
        a, b = evidence.a.to_pylist(), evidence.b.to_pylist()
        rules = {
            "only in case or spaces": lambda x, y: _folded(x) == _folded(y),
            "only in leading zeros": lambda x, y: x.lstrip("0") == y.lstrip("0"),
        }
    else:
        return None
    rules["B is A cut short"] = lambda x, y: x[: len(y)] == y
    rules["A is B cut short"] = lambda x, y: y[: len(x)] == x
    return next((words for words, rule in rules.items() if _nearly_all([*map(rule, a, b)])), None)


def _size(evidence: Evidence) -> str:
    sizes = differences(evidence.a, evidence.b)
    if sizes is None or not np.isfinite(sizes).any():
        return "other values in B"
    sizes = sizes[np.isfinite(sizes)]
    typical = f"{np.median(abs(sizes)):.3g}{' seconds' * is_timed(evidence.a.type)}"
    way = "higher" if _nearly_all(sizes > 0) else "lower" if _nearly_all(sizes < 0) else "off"
    return f"B is {way} by about {typical}"


_OF_VALUES: tuple[Callable[[Evidence], str | None], ...] = (
    _constant,
    _shifted_time,
    _arithmetic,
    _spelling,
)

# The share of all pairs that lie in a place, how many values name it, and its sentence.
_Place = tuple[float, int, str]


def _groups(evidence: Evidence) -> Iterator[_Place]:
    for name in evidence.rows.schema.names:
        column = evidence.rows[name]
        values, firsts = np.unique(value_bits(column), return_index=True)
        if len(values) > MOST_VALUES or (name == evidence.name and nulls_in(column).all()):
            continue
        share = _share(np.isin(value_bits(evidence.usual[name]), values), evidence)
        own = name == evidence.name  # any few values are some column's own
        if _is_unlikely(share, len(column) - len(values)) and not (own and len(values) > 1):
            words = " or ".join(sorted(_literal(column[row], bare=True) for row in firsts))
            yield share, len(values), f"only where `{name}` is {words}"


def _periods(evidence: Evidence) -> Iterator[_Place]:
    spans = {n: span for n, span in evidence.spans.items() if -6e10 < span[0] <= span[1] < 25e10}
    for name, (first, last) in spans.items():
        usual = seconds_of(evidence.usual[name])
        by = f" by `{name}`" if len(spans) > 1 else ""
        early, late = (
            _is_unlikely(_share(inside, evidence), len(evidence.rows) - 1)
            for inside in (usual >= first, usual <= last)
        )
        words = f"only since {_date(first)}" if early else f"only until {_date(last)}"
        if early and late:
            words = f"only from {_date(first)} to {_date(last)}"
        if early or late:
            yield _share((usual >= first) & (usual <= last), evidence), MOST_VALUES, words + by


def seconds_of(times: pa.Array) -> Floats:
    """Of timestamps, or of text or numbers that stand for them. NaN for anything else."""
    try:
        ms = times_ms(times)
    except InputError:
        return np.full(len(times), np.nan)
    return np.where(ms == NO_TIME, np.nan, ms // 1000)


def _share(inside: Bools, evidence: Evidence) -> float:
    return max(float((inside.sum() + 1) / (len(inside) + 1)), evidence.ratio)


def _is_unlikely(share: float, rows: int) -> bool:
    return share < NEARLY_ALL and share**rows < BY_CHANCE


def _date(seconds: float) -> str:
    moment = datetime(1970, 1, 1) + timedelta(seconds=seconds)
    time = f" {moment:%H:%M} UTC" if moment.hour or moment.minute else ""
    return f"{moment.day} {moment:%B %Y}{time}"


def _literal(scalar: pa.Scalar, bare: bool = False) -> str:
    value = shown(scalar)
    if isinstance(value, str) and bare and re.fullmatch(r"\w[\w.:-]*", value):
        return value
    return f"{value:.12g}" if isinstance(value, float) else json.dumps(value, ensure_ascii=False)


def _folded(text: str) -> str:
    return "".join(text.casefold().split())


def _varies(column: pa.Array, least: int = _FEWEST) -> bool:
    return len(np.unique(value_bits(column))) >= least


def _nearly_all(flags: Bools | list[bool]) -> bool:
    return bool(np.mean(flags) >= NEARLY_ALL)
