"""What a column is, going by its name and its values."""

import re
from typing import Literal

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from monitor.arrays import Floats
from monitor.baseline.sample import TrainingSample
from monitor.durations import DAY_MS
from monitor.features.values import NUMBER
from monitor.tables.columns import distinct_of, kind_of, numbers_of, plain
from monitor.tables.shapes import PROGRAM_MARKERS
from monitor.tables.times import NO_TIME, times_ms

Role = Literal[
    "numeric", "categorical", "timestamp", "date", "identifier", "counter", "text", "release"
]

NEARLY_UNIQUE = 0.9
FEW_VALUES = 20
ENOUGH_ROWS = 50  # in fewer, any column can look unique
_ID_NAME = re.compile(
    r"(^|_)(id|ids|uuid|guid|pk)(_|$)|(^|_)(key|idx|index|no|nr|number|rownum|seq|hash)$|^unnamed"
    r"|(user|customer|client|member|order|session|row|record|request|event|transaction|account)id$"
)
_TIME_NAME = re.compile(r"timestamp|datetime|epoch|(^|_)(ts|time|date)(_|$)|_at(_[mun]?s)?$")
_LABEL_NAME = re.compile(r"(^|_)(label|target)$|^(y|class|outcome|ground_truth)$")
_DATE_NAME = re.compile(r"timestamp|datetime|(^|_)date(_|$)|_at$")
_MOMENT_NAME = re.compile(r"(^|_)(created|updated|modified|dt|day|when)(_|$)|_on$")
_RELEASE_NAME = re.compile(
    r"(^|_)(version|ver|release|build|commit|revision|sha|deployment)(_(id|tag|hash|number))?$"
    r"|^model(_(id|name|tag|uri|hash))?$|^modelversion$|(^|_)run_id$"
)
_CALENDAR_NAME = re.compile(r"year|yr|quarter|season|month|mnth|(week|day)(_?of_?(year|month))?")
_EPOCHS = [(6e8 * unit, 4.2e9 * unit) for unit in (1, 1e3, 1e6, 1e9)]  # 1989 to 2103
_DATE_NUMBERS = [(3e4, 6e4), (19e6, 22e6), (19e12, 22e12)]  # a spreadsheet's days; 20240131...
_SPREADSHEET_DAYS = 36526, 54789  # 2000 to 2049
_DATE = r"^\d{4}-\d\d-\d\d"


def named_like_id(name: str) -> bool:
    return bool(_ID_NAME.search(_words(name)))


def named_like_time(name: str) -> bool:
    return bool(_TIME_NAME.search(_words(name)))


def named_like_label(name: str) -> bool:
    return bool(_LABEL_NAME.search(_words(name)))


def is_part_of_date(name: str, time_column: str, timezone: str, survey: TrainingSample) -> bool:
    """Like `month`: one value for all of a day's rows, and soon one that training never had."""
    if not _CALENDAR_NAME.fullmatch(_words(name)):
        return False
    times = times_ms(survey.sample[time_column], timezone)
    in_order = np.argsort(times, kind="stable")[np.count_nonzero(times == NO_TIME) :]
    changes = np.count_nonzero(np.diff(distinct_of(survey.sample[name])[1][in_order]))
    days = len(np.unique(times[in_order] // DAY_MS))
    return bool(changes <= days and len(np.unique(times[in_order])) > 1)


def role_of(name: str, type_: pa.DataType, survey: TrainingSample) -> tuple[Role, bool]:
    """Its role, and whether it holds numbers, which decides if it is made a feature after all."""
    column = plain(survey.sample[name]).drop_null()
    kind = kind_of(type_)
    if kind == "time":
        return "date" if pa.types.is_date(column.type) else "timestamp", False
    if not len(column):
        return "numeric", True
    if _RELEASE_NAME.search(_words(name)) and pc.count_distinct(column).as_py() == 1:
        return "release", False
    if kind == "boolean" or pa.types.is_dictionary(type_):
        return "categorical", False
    if kind == "text":  # the gaps that a CSV file would have made null
        filled = column.filter(pc.invert(pc.is_in(column, pa.array(list(PROGRAM_MARKERS)))))
        column = filled if len(filled) else column
    if kind == "text" and not _spells_numbers(column):
        return _role_of_text(name, column), False

    numbers = numbers_of(column)
    numbers = numbers[~np.isnan(numbers)]
    if not len(numbers):
        return "numeric", True
    if pa.types.is_duration(type_):
        return "numeric", True
    extent = survey.ranges[name]
    if np.isin(numbers, (0, 1)).all() and 0 <= extent.low <= extent.high <= 1:
        return "categorical", False
    if named_like_time(name) and _mostly_within(numbers, _EPOCHS):
        return "timestamp", True
    if _DATE_NAME.search(_words(name)) and _mostly_within(numbers, _DATE_NUMBERS):
        return "date", True
    if (named_like_time(name) or _MOMENT_NAME.search(_words(name))) and _are_dates(numbers):
        return "date", True
    if (numbers == np.floor(numbers)).all():
        exact = pa.array(numbers) if pa.types.is_floating(column.type) else column
        is_code = kind == "text" and np.median(numbers) > 1e11  # such as a card number
        if (is_code or named_like_id(name)) and _distinct_share(exact) >= NEARLY_UNIQUE:
            return "identifier", True
        if pa.types.is_integer(type_) and _counts_rows(name, survey):
            return "counter", True
        if _words(name).endswith("_id") or (kind == "text" and _distinct_share(exact) < 0.1):
            return "categorical", False
    if kind == "text" and pc.count_distinct(column).as_py() < min(FEW_VALUES, 0.1 * len(column)):
        return "categorical", False  # such as versions
    return "numeric", True


def _mostly_within(numbers: Floats, spans: list[tuple[float, float]]) -> bool:
    return any(np.mean((low < numbers) & (numbers < high)) > 0.5 for low, high in spans)


def _are_dates(numbers: Floats) -> bool:
    """For a name like `ts`, which may also be a duration's. Those are spread far wider."""
    low, high = np.quantile(numbers, [0.05, 0.95], method="nearest")
    spans = [_SPREADSHEET_DAYS, *_DATE_NUMBERS[1:]]
    return bool(high < 1.1 * low) and any(start < low and high < end for start, end in spans)


def _counts_rows(name: str, survey: TrainingSample) -> bool:
    """A file sorted by a real feature also rises, but repeats a value as often as chance has it."""
    extent, steps = survey.ranges[name], survey.rows - 1
    chance_repeats = steps**2 / (2 * (extent.high - extent.low + 1))
    slips = steps - max(extent.rises, extent.falls)
    return chance_repeats >= 10 and slips <= min(chance_repeats / 10, steps / 100)


def _spells_numbers(text: pa.Array) -> bool:
    """Numbers kept as strings, with perhaps a few words among them. 01234 is a code."""
    is_number = pc.match_substring_regex(text, rf"^\s*(?:{NUMBER.pattern})\s*$")
    numbers, words = text.filter(is_number), text.filter(pc.invert(is_number))
    if not len(numbers) or _share(numbers, r"^0\d") > 0:
        return False
    few_words = pc.count_distinct(words).as_py() <= 3 and pc.count_distinct(numbers).as_py() >= 20
    return bool(few_words or len(words) <= 0.02 * len(text))


def _role_of_text(name: str, text: pa.Array) -> Role:
    if _share(text, _DATE + r"[T ]\d\d:\d\d") > 0.9:
        return "timestamp"
    if _share(text, _DATE + "$") > 0.9:
        return "date"
    distinct = _distinct_share(text)
    if len(text) >= ENOUGH_ROWS and distinct > 0.5 and _share(text, r"\S\s+\S+\s+\S") > 0.5:
        return "text"
    if distinct >= NEARLY_UNIQUE and (len(text) >= ENOUGH_ROWS or named_like_id(name)):
        return "identifier"
    return "categorical"


def _share(text: pa.Array, pattern: str) -> float:
    return float(pc.mean(pc.match_substring_regex(text, pattern)).as_py() or 0)


def _distinct_share(column: pa.Array) -> float:
    """A default that fills up to half of the rows counts once."""
    counts = np.asarray(pc.value_counts(column).field("counts"))
    spare = counts.max() - 1 if len(counts) >= ENOUGH_ROWS and 2 * counts.max() < len(column) else 0
    return float(len(counts) / max(len(column) - spare, 1))


def _words(name: str) -> str:
    """`orderID` and `Order id` are both `order_id`."""
    return re.sub(r"(?<=[a-z])(?=[A-Z])|[\W_]+", "_", name).strip("_").lower()
