"""Whether a column of text holds dates, and whether their day or their month comes first."""

from collections.abc import Collection
from functools import partial

import pyarrow as pa

from monitor.tables.date_formats import format_of, has_time, is_zoned, parse_dates, with_time_of
from monitor.tables.meaning import Context, Meaning
from monitor.tables.shapes import Shapes

_MOST_SHAPES = 200  # that a column of dates may have


def as_dates(name: str, values: Shapes, context: Context) -> Meaning | None:
    if name in context.options.categorical:
        return None
    examples = pa.array([seen.example for seen in values.values()][:_MOST_SHAPES])

    def fits(formats: Collection[str]) -> int:
        parsed = (parse_dates(batch[name], formats) for batch in context.part.read([name]))
        return sum(len(times) - times.null_count for times in parsed)

    if given := context.options.date_format:
        formats = {with_time_of(shape, given) for shape in values}
        worth_a_pass = len(parse_dates(examples, formats).drop_null())
        if worth_a_pass and (meaning := _meaning(formats, fits(formats), values)):
            return meaning
    dated = values.where(format_of)
    if 2 * dated.count <= values.count:
        return None
    day_first, month_first = ({format_of(s, first) or "" for s in dated} for first in (True, False))
    if day_first == month_first and all("%Y" in format_ for format_ in day_first):
        return _meaning(day_first, dated.count, values)
    by_day, by_month = fits(day_first), fits(month_first)
    meaning = _meaning(
        day_first if by_day > by_month else month_first, max(by_day, by_month), values
    )
    if meaning and by_day == by_month and day_first != month_first:
        orders = " or ".join(repr(min(formats)) for formats in (day_first, month_first))
        doubt = f"holds {dated.example}, which can be read two ways: pass --date-format {orders}"
        return Meaning(meaning.type, doubt=doubt)
    return meaning


def _meaning(formats: Collection[str], fitting: int, values: Shapes) -> Meaning | None:
    if not fitting or 2 * fitting <= values.count:
        return None
    zones = set(map(is_zoned, formats))
    note = None
    if len(zones) > 1:
        note = "has times with and without a zone: the latter are read as UTC"
    elif fitting < values.count:
        note = f"has {values.count - fitting:,} values that are no dates, read as no value"
    type_ = pa.timestamp("us", "UTC" if True in zones else None)
    if not any(map(has_time, formats)):
        type_ = pa.date32()
    return Meaning(type_, partial(parse_dates, formats=formats), note=note)
