"""What a column of text stands for, judged from the shapes of all of its values.

Where there are two fair readings and the wrong one would mislead, the column gets a doubt in
place of a guess.
"""

import re
from collections.abc import Callable, Collection, Iterable, Mapping
from dataclasses import dataclass, replace
from functools import partial

import pyarrow as pa
import pyarrow.compute as pc

from monitor.tables import dates, spellings
from monitor.tables.options import ReadOptions
from monitor.tables.shapes import Seen, Survey

STRAY_SHARE = 0.01  # of a column's values, up to which those of another kind are mistakes

Shapes = Mapping[str, Seen]


@dataclass(frozen=True)
class Meaning:
    type: pa.DataType
    convert: Callable[[pa.Array], pa.Array] = lambda text: text
    missing: frozenset[str] = frozenset()  # turned to null first
    note: str | None = None
    doubt: str | None = None

    def of(self, text: pa.Array) -> pa.Array:
        return self.convert(without(self.missing, text)).cast(self.type)


def without(words: Collection[str], text: pa.Array) -> pa.Array:
    return pc.if_else(pc.is_in(text, pa.array(list(words))), None, text) if words else text


@dataclass(frozen=True)
class Context:
    options: ReadOptions
    by_hand: bool  # CSV, where numbers may be spelled for people; JSON's text is taken as it is
    decimal: str | None  # what the other columns show, or else what the delimiter suggests
    decimal_is_shown: bool
    count_dates: Callable[[str, Iterable[str]], int]  # a column's values that fit some formats


def meaning_of(name: str, survey: Survey, context: Context) -> Meaning:
    options = context.options
    if name in options.verbatim:
        return _as_text(survey.shapes, context)
    markers = {s for s in survey.shapes if context.by_hand and spellings.is_marker(s)}
    values = {shape: seen for shape, seen in survey.shapes.items() if shape not in markers}
    meaning = None
    if name in options.numeric or (values and not survey.too_varied):
        meaning = (
            _as_dates(name, values, context)
            or _as_booleans(name, values, options)
            or _as_numbers(name, values, survey.too_varied, context)
        )
    elif not values and name not in options.categorical:
        meaning = Meaning(pa.float64())
    if meaning is None or meaning.type == pa.string():
        text = _as_text(survey.shapes, context)
        return replace(meaning, missing=frozenset(markers)) if meaning else text
    return replace(meaning, missing=frozenset(markers))


def decimal_shown(shapes: Shapes) -> str | None:
    """The decimal mark under which more of the values are numbers."""
    point, comma = (_count(_where(shapes, partial(spellings.is_number, decimal=d))) for d in ".,")
    if point == comma or 2 * max(point, comma) <= _count(shapes):
        return None
    return "." if point > comma else ","


def _as_numbers(name: str, values: Shapes, too_varied: bool, context: Context) -> Meaning | None:
    options = context.options
    shown = options.decimal or decimal_shown(values)
    decimal = shown or context.decimal
    numbers = _where(values, spellings.is_plain)
    plain = not too_varied and len(numbers) == len(values)
    convert = spellings.event_numbers
    if context.by_hand:
        numbers |= _where(values, lambda shape: spellings.is_number(shape, decimal or "."))
        if decimal == ",":
            numbers = _where(values, lambda shape: spellings.is_number(shape, ","))
            plain &= not any("." in shape for shape in values)
        convert = partial(spellings.spelled_numbers, decimal=decimal or ".")
    words = _where(values, lambda shape: shape not in numbers)
    padded = _where(numbers, re.compile(r"0\d+|\d{19,}").fullmatch)
    if name not in options.numeric:
        if padded and all(map(str.isdigit, numbers)) and len(numbers) >= len(words):
            note = f"is read as text, for {_example(padded)}: --numeric {name} overrules that"
            return Meaning(pa.string(), note=None if name in options.categorical else note)
        if words and name in options.categorical:
            return None
        if not _are_strays(words, values):
            return _mixed(name, values, numbers, words)
    unsure = _where(numbers, lambda shape: "," in shape or ("." in shape and decimal is None))
    if context.by_hand and unsure and not shown and not context.decimal_is_shown:
        doubt = f"holds {_example(unsure)}, which can be read two ways: pass --decimal . or ,"
        return Meaning(pa.float64(), doubt=doubt)
    if words:
        note = f"has {_count(words):,} invalid among its numbers, such as {_example(words)}"
        return Meaning(pa.float64(), convert, note=note)
    if values and not too_varied and all(map(re.compile(r"-?\d{1,18}").fullmatch, values)):
        return Meaning(pa.int64())
    return Meaning(pa.float64()) if plain else Meaning(pa.float64(), convert)


def _mixed(name: str, values: Shapes, numbers: Shapes, words: Shapes) -> Meaning | None:
    """Too many words to be mistakes: categories, or numbers that need a decision."""
    with_units = _where(words, spellings.has_unit)
    if 2 * (_count(numbers) + _count(with_units)) <= _count(values):
        return None
    if with_units and (len(with_units) > 2 or any("." in s or "," in s for s in with_units)):
        doubt = (
            f"holds numbers with a unit, such as {_example(with_units)}: take the unit out, or "
            f"pass --categorical {name} or --exclude {name}"
        )
    elif all(len(shape) == 1 for shape in numbers):  # like 0, 1, 2, 3+
        return Meaning(pa.string(), note=f"is read as categories, for {_example(words)}")
    else:
        doubt = (
            f"mixes numbers with {_count(words):,} other values, such as {_example(words)}: pass "
            f"--numeric {name} to count those as invalid, --missing to name a word for no value, "
            f"or --categorical {name}"
        )
    return Meaning(pa.string(), doubt=doubt)


def _as_booleans(name: str, values: Shapes, options: ReadOptions) -> Meaning | None:
    others = _where(values, lambda shape: shape.lower() not in ("true", "false"))
    if name in options.numeric or not _are_strays(others, values):
        return None
    if not others:
        return Meaning(pa.bool_())
    note = f"is read as categories, for {_example(others)} among true and false"
    return Meaning(pa.string(), _with_booleans_lowered, note=note)


def _with_booleans_lowered(text: pa.Array) -> pa.Array:
    lowered = pc.ascii_lower(text)
    return pc.if_else(pc.is_in(lowered, pa.array(["true", "false"])), lowered, text)


def _as_text(shapes: Shapes, context: Context) -> Meaning:
    if context.options.missing is not None or not context.by_hand:
        return Meaning(pa.string())
    missing = spellings.PROGRAM_MARKERS.intersection(shapes)
    if "NA" not in shapes:
        return Meaning(pa.string(), missing=missing)
    codes = _where(shapes, re.compile(r"[A-Z][A-Z\d]{1,4}").fullmatch)
    if 2 * (_count(codes) - shapes["NA"].count) >= _count(shapes) - shapes["NA"].count:
        note = "keeps NA as a code like its others: pass --missing NA if it means no value"
        return Meaning(pa.string(), missing=missing, note=note)
    note = "has NA read as no value: pass --missing '' if it is a category"
    return Meaning(pa.string(), missing=missing | {"NA"}, note=note)


def _as_dates(name: str, values: Shapes, context: Context) -> Meaning | None:
    options, total = context.options, _count(values)
    if name in options.numeric | options.categorical:
        return None
    day_first, month_first = (
        frozenset(f for shape in values if (f := dates.format_of(shape, first)))
        for first in (True, False)
    )
    dated = _where(values, dates.format_of)
    choices = [day_first, month_first] if 2 * _count(dated) > total else []
    if options.date_format and len(values) < 100:
        choices.insert(0, frozenset(dates.with_time_of(s, options.date_format) for s in values))
    fits = {formats: context.count_dates(name, formats) for formats in dict.fromkeys(choices)}
    formats = max(fits, key=lambda formats: fits[formats], default=frozenset())
    if not formats or 2 * fits[formats] <= total:
        return None
    zones = set(map(dates.is_zoned, formats))
    type_ = pa.timestamp("us", "UTC" if True in zones else None)
    note = doubt = None
    if not options.date_format and len(fits) > 1 and fits[day_first] == fits[month_first]:
        doubt = (
            f"holds dates such as {_example(dated)}, which can be read two ways: "
            "pass --date-format %d/%m/%Y or %m/%d/%Y, with the file's own separators"
        )
    elif len(zones) > 1:
        note = "has times with and without a zone: the latter are read as UTC"
    elif fits[formats] < total:
        note = f"has {total - fits[formats]:,} values that are no dates, read as no value"
    return Meaning(type_, partial(dates.parse_dates, formats=formats), note=note, doubt=doubt)


def _are_strays(others: Shapes, values: Shapes) -> bool:
    count, total = _count(others), _count(values)
    return count <= max(1, STRAY_SHARE * total) and 2 * count < total


def _where(shapes: Shapes, test: Callable[[str], object]) -> dict[str, Seen]:
    return {shape: seen for shape, seen in shapes.items() if test(shape)}


def _count(shapes: Shapes) -> int:
    return sum(seen.count for seen in shapes.values())


def _example(shapes: Shapes) -> str:
    first = min(shapes.values(), key=lambda seen: seen.row)
    return f"{first.example[:40]!r} in row {first.row}"
