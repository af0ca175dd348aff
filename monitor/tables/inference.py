"""Each column's meaning, judged from the shapes of all of its values."""

import re
from collections.abc import Mapping
from dataclasses import replace

import pyarrow as pa
import pyarrow.compute as pc

from monitor.tables.dates import as_dates
from monitor.tables.meaning import Context, Meaning
from monitor.tables.numbers import as_numbers, decimal_shown
from monitor.tables.options import ReadOptions
from monitor.tables.parts import Part
from monitor.tables.shapes import Shapes, Survey
from monitor.tables.spellings import PROGRAM_MARKERS, is_marker, is_plain

_LIKE_NA = re.compile(r"[A-Z][A-Z\d]|EMEA|APAC|LATAM")  # Namibia's or North America's neighbours


def infer(part: Part, surveys: Mapping[str, Survey], options: ReadOptions) -> dict[str, Meaning]:
    shown = {decimal_shown(survey.shapes) for survey in surveys.values()} - {None}
    with_na = [s.shapes.where("NA".__ne__) for s in surveys.values() if "NA" in s.shapes]
    context = Context(
        part,
        options,
        decimal=shown.pop() if len(shown) == 1 else None,
        gaps_are_empty=any(survey.nulls for survey in surveys.values())
        and not any(others.where(is_plain) for others in with_na),
    )
    return {name: _meaning(name, survey, context) for name, survey in surveys.items()}


def _meaning(name: str, survey: Survey, context: Context) -> Meaning:
    options, shapes = context.options, survey.shapes
    known = options.categories.get(name, ())
    markers = {s for s in shapes if context.part.by_hand and is_marker(s) and s not in known}
    values = shapes.where(lambda shape: shape not in markers)
    meaning = None
    if name in options.numeric:
        meaning = as_numbers(name, values, survey.too_varied, context)
    elif not values and name not in options.categorical | options.verbatim:
        meaning = Meaning(pa.float64())
    elif values and not survey.too_varied and name not in options.verbatim:
        meaning = (
            as_dates(name, values, context)
            or _as_booleans(values)
            or as_numbers(name, values, False, context)
        )
    if meaning:
        return replace(meaning, missing=frozenset(markers))
    return _as_text(shapes.where(lambda shape: shape not in known or not is_marker(shape)), context)


def _as_booleans(values: Shapes) -> Meaning | None:
    others = values.where(lambda shape: shape.lower() not in ("true", "false"))
    if not others.are_strays_in(values):
        return None
    if not others:
        return Meaning(pa.bool_())
    note = f"is read as categories, for {others.example} among true and false"
    return Meaning(pa.string(), _with_booleans_lowered, note=note)


def _with_booleans_lowered(text: pa.Array) -> pa.Array:
    lowered = pc.ascii_lower(text)
    return pc.if_else(pc.is_in(lowered, pa.array(["true", "false"])), lowered, text)


def _as_text(shapes: Shapes, context: Context) -> Meaning:
    if context.options.missing is not None or not context.part.by_hand:
        return Meaning(pa.string())
    missing = PROGRAM_MARKERS.intersection(shapes)
    if "NA" not in shapes:
        return Meaning(pa.string(), missing=missing)
    others = shapes.where("NA".__ne__)
    if context.gaps_are_empty or 2 * others.where(_LIKE_NA.fullmatch).count >= others.count:
        note = "keeps NA as a category: pass --missing NA if it means no value"
        return Meaning(pa.string(), missing=missing, note=note)
    note = "has NA read as no value: pass --missing '' if it is a category"
    return Meaning(pa.string(), missing=missing | {"NA"}, note=note)
