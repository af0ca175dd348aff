"""What each column of text stands for, judged from the shapes of all of its values."""

import re
from collections.abc import Callable, Collection, Mapping
from dataclasses import dataclass, replace
from functools import partial

import pyarrow as pa
import pyarrow.compute as pc

from monitor.features.times import DATES, DAY_FIRST, MONTH_FIRST, date_pattern, match_time
from monitor.tables.columns import numbers_of
from monitor.tables.options import ReadOptions
from monitor.tables.parts import Part
from monitor.tables.shapes import (
    PROGRAM_MARKERS,
    ShapeCounter,
    Shapes,
    is_marker,
    is_number,
    is_plain,
    spelled_numbers,
)
from monitor.tables.times import CLEAR_DURATION, parse_durations, parse_timestamps

_INTEGER = re.compile(r"-?\d{1,18}")
_DIGIT_CODE = re.compile(r"0\d+|\d{19,}")  # a number would lose its zeros or its last digits
_LIKE_NA = re.compile(r"[A-Z][A-Z\d]|EMEA|APAC|LATAM")  # Namibia's or North America's neighbours
_WITH_UNIT = re.compile(
    r"[(-]?[$€£¥] ?-?\d[\d.,]*\)?|-?\d[\d.,]*(\s?[%$€£¥°]\w?|\s[^\W\d]{1,3}|[a-z]{2,3})"
)


@dataclass(frozen=True)
class Conversion:
    """Where there are two fair readings and the wrong one would mislead, it has a doubt."""

    type: pa.DataType
    convert: Callable[[pa.Array], pa.Array] = lambda text: text
    missing: frozenset[str] = frozenset()  # turned to null first
    trim: bool = True
    note: str | None = None
    doubt: str | None = None

    def of(self, column: pa.Array) -> pa.Array:
        if column.type == pa.string():
            column = pc.ascii_trim_whitespace(column) if self.trim else column
            column = self.convert(without(self.missing, column))
        return column.cast(self.type)


def without(words: Collection[str], text: pa.Array) -> pa.Array:
    return pc.if_else(pc.is_in(text, pa.array(list(words))), None, text) if words else text


def decimal_shown(shapes: Shapes) -> str | None:
    """The decimal mark under which more of the values are numbers."""
    point, comma = (shapes.where(partial(is_number, decimal=mark)).count for mark in ".,")
    if point == comma or 2 * max(point, comma) <= shapes.where(lambda s: not is_marker(s)).count:
        return None
    return "." if point > comma else ","


def plain_type(values: Shapes) -> pa.DataType | None:
    """The type of numbers that a cast can read, and that no file could mean in another way."""
    if values and all(_INTEGER.fullmatch(s) and not _DIGIT_CODE.fullmatch(s) for s in values):
        return pa.int64()
    return pa.float64() if all(map(is_plain, values)) and decimal_shown(values) == "." else None


class Inference:
    """Of one file. Its columns vouch for each other's decimal mark, and for how gaps are marked."""

    def __init__(
        self, part: Part, counters: Mapping[str, ShapeCounter], options: ReadOptions
    ) -> None:
        self._part, self._counters, self._options = part, counters, options
        columns = [counter.shapes for counter in counters.values()]
        shown = set(map(decimal_shown, columns)) - {None}
        self._decimal = shown.pop() if len(shown) == 1 else None
        self._gaps_are_empty = any(
            c.nulls or "" in c.shapes for c in counters.values()
        ) and not any(shapes.where(is_plain) for shapes in columns if "NA" in shapes)

    def conversion(self, name: str) -> Conversion:
        options, counter = self._options, self._counters[name]
        known = options.categories.get(name, ())
        shapes = counter.shapes.where(lambda shape: shape not in known or not is_marker(shape))
        markers = frozenset(s for s in shapes if self._part.by_hand and is_marker(s))
        values = counter.shapes.where(lambda shape: shape not in markers)
        found = None
        if name in options.numeric:
            found = self._as_numbers(name, values, counter.too_varied)
        elif not values and name not in options.categorical:
            found = Conversion(pa.float64())
        elif values and not counter.too_varied:
            found = None if name in options.categorical else self._as_times(name, values)
            as_written = name in self._part.quoted and any("." in shape for shape in values)
            if not found and not as_written:
                found = _as_booleans(values) or self._as_numbers(name, values, False)
        if found:
            return replace(found, missing=markers)
        return replace(self._as_text(shapes), trim=self._part.stray_spaces)

    def _as_text(self, shapes: Shapes) -> Conversion:
        if not self._part.by_hand:
            return Conversion(pa.string())
        if self._options.missing is not None:
            return Conversion(pa.string(), missing=frozenset({""}).intersection(shapes))
        missing = PROGRAM_MARKERS.intersection(shapes)
        if "NA" not in shapes:
            return Conversion(pa.string(), missing=missing)
        others = shapes.where(lambda shape: shape not in ("NA", ""))
        if self._gaps_are_empty or 2 * others.where(_LIKE_NA.fullmatch).count >= others.count:
            note = "keeps NA as a category: pass --missing NA if it means no value"
            return Conversion(pa.string(), missing=missing, note=note)
        note = "has NA read as no value: pass --missing '' if it is a category"
        return Conversion(pa.string(), missing=missing | {"NA"}, note=note)

    def _as_numbers(self, name: str, values: Shapes, too_varied: bool) -> Conversion | None:
        options, by_hand = self._options, self._part.by_hand
        settled = options.decimal or decimal_shown(values) or self._decimal
        decimal = (by_hand and settled) or "."
        plain = values.where(lambda shape: is_plain(shape) and (decimal == "." or "." not in shape))
        numbers = values.where(lambda s: s in plain or (by_hand and is_number(s, decimal)))
        words = values.where(lambda shape: shape not in numbers)

        if name not in options.numeric:
            codes = numbers.where(_DIGIT_CODE.fullmatch)
            if codes and all(map(str.isdigit, numbers)) and numbers.count > words.count:
                note = f"is read as text, for {codes.example}: --numeric {name} overrules that"
                return Conversion(pa.string(), note=None if name in options.categorical else note)
            fractions = plain.where(lambda shape: "." in shape)  # "1.10" is not "1.1"
            if (words or fractions) and name in options.categorical:
                return None
            if not words.are_strays_in(values):
                return _mixed(name, numbers, words)
        marks = "," if self._part.decimal else ",."
        if by_hand and not settled and (unsure := numbers.where(lambda s: {*marks} & {*s})):
            doubt = f"holds {unsure.example}, which can be read two ways: pass --decimal . or ,"
            return Conversion(pa.float64(), doubt=doubt)
        convert = partial(spelled_numbers, decimal=decimal) if by_hand else _as_in_events
        if words:
            note = f"has {words.count:,} invalid among its numbers, such as {words.example}"
            return Conversion(pa.float64(), convert, note=note)
        if too_varied or len(plain) < len(values):
            return Conversion(pa.float64(), convert)
        whole = values and all(map(_INTEGER.fullmatch, values))
        return Conversion(pa.int64() if whole else pa.float64())

    def _as_times(self, name: str, values: Shapes) -> Conversion | None:
        if all(map(CLEAR_DURATION.fullmatch, values)):
            return Conversion(pa.duration("us"), partial(parse_durations, unit="us"))

        def matching(dates: tuple[str, ...]) -> Shapes:
            return values.where(lambda shape: match_time(shape, dates))

        def fits(dates: tuple[str, ...]) -> int:
            texts = (pc.ascii_trim_whitespace(batch[name]) for batch in self._part.read([name]))
            return sum(len(parse_timestamps(text, dates).drop_null()) for text in texts)

        given = (date_pattern(self._options.date_format),) if self._options.date_format else ()
        if matching(given) and (found := _as_dates(given, fits(given), values)):
            return found
        if 2 * (dated := matching(DAY_FIRST)).count <= values.count:
            return None
        clear = len(matching(DATES)) == len(dated)
        if clear and all("1111" in shape.replace("0", "1") for shape in dated):
            return _as_dates(DATES, dated.count, values)
        by_day, by_month = fits(DAY_FIRST), fits(MONTH_FIRST)
        order = DAY_FIRST if by_day > by_month else MONTH_FIRST
        found = _as_dates(order, max(by_day, by_month), values)
        if found and by_day == by_month and not clear:
            gap = "/" if "/" in dated.example else "-"
            year = "%Y" if "1111" in next(iter(dated)).replace("0", "1") else "%y"
            orders = f"'%d{gap}%m{gap}{year}' or '%m{gap}%d{gap}{year}'"
            doubt = (
                f"holds {dated.example}, which can be read two ways: pass --date-format {orders}"
            )
            return Conversion(found.type, doubt=doubt)
        return found


def _as_dates(dates: tuple[str, ...], fitting: int, values: Shapes) -> Conversion | None:
    if 2 * fitting <= values.count:
        return None
    parts = [match.groupdict() for shape in values if (match := match_time(shape, dates))]
    zones = {bool(found.get("zone")) for found in parts}
    note = None
    if len(zones) > 1:
        note = "has times with and without a zone: the latter are read as UTC"
    elif fitting < values.count:
        note = f"has {values.count - fitting:,} values that are no dates, read as no value"
    type_ = pa.timestamp("us", "UTC" if True in zones else None)
    if not any(found.get("hour") for found in parts):
        type_ = pa.date32()
    return Conversion(type_, partial(parse_timestamps, dates=dates), note=note)


def _as_booleans(values: Shapes) -> Conversion | None:
    others = values.where(lambda shape: shape.lower() not in ("true", "false"))
    if not others.are_strays_in(values):
        return None
    if not others:
        return Conversion(pa.bool_())
    note = f"is read as categories, for {others.example} among true and false"
    return Conversion(pa.string(), _with_booleans_lowered, note=note)


def _with_booleans_lowered(text: pa.Array) -> pa.Array:
    lowered = pc.ascii_lower(text)
    return pc.if_else(pc.is_in(lowered, pa.array(["true", "false"])), lowered, text)


def _as_in_events(text: pa.Array) -> pa.Array:
    return pa.array(numbers_of(text), from_pandas=True)


def _mixed(name: str, numbers: Shapes, words: Shapes) -> Conversion | None:
    """Too many words to be mistakes: categories, or numbers that need a decision."""
    with_units = words.where(_WITH_UNIT.fullmatch)
    if 2 * (numbers.count + with_units.count) <= numbers.count + words.count:
        return None
    if len(with_units) > 2 or with_units.where(lambda shape: {*",."} & {*shape}):
        doubt = (
            f"holds numbers with a unit, such as {with_units.example}: take the unit out, or "
            f"pass --categorical {name} or --exclude {name}"
        )
    elif all(len(shape) == 1 for shape in numbers):  # like 0, 1, 2, 3+
        return Conversion(pa.string(), note=f"is read as categories, for {words.example}")
    else:
        doubt = (
            f"mixes numbers with {words.count:,} other values, such as {words.example}: pass "
            f"--numeric {name} to count those as invalid, --missing to name a word for no value, "
            f"or --categorical {name}"
        )
    return Conversion(pa.string(), doubt=doubt)
