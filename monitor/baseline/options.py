"""What a user can say about the baseline to be made: its options, and a scorecard's own bins."""

import math
from collections import Counter
from collections.abc import Collection, Iterable, Mapping
from dataclasses import dataclass, field, fields
from itertools import pairwise
from os import PathLike
from pathlib import Path
from typing import Any, Literal, Self, get_args
from zoneinfo import ZoneInfo

import msgspec
import yaml

from monitor.errors import InputError
from monitor.features.derived.model import Kind
from monitor.features.values import category_of, number_of
from monitor.tables.options import ReadOptions, column_names

MOST_BINS = 100
MOST_BYTES = 1 << 20  # of a scorecard
MOST_SPECIAL_CODES = 50


@dataclass
class FitOptions:
    """A list of columns may also be one comma-separated string."""

    time_column: str | None = None  # None takes a sole timestamp column, and "none" declines it
    timezone: str = "UTC"
    include: Collection[str] = ()  # empty for every column that looks like a feature
    exclude: Collection[str] = ()
    categorical: Collection[str] = ()
    numeric: Collection[str] = ()
    embedding: Collection[str] = ()
    text: Collection[str] = ()
    list: Collection[str] = ()
    prediction: str | None = None
    label: str | None = None  # the true outcome, which is never a feature
    importance: Mapping[str, float] | str | PathLike[str] | None = None  # or its file
    decision_threshold: float = 0.5
    segment_by: str | None = None
    weight_column: str | None = None
    bins: int = 10
    bins_file: str | PathLike[str] | None = None
    read: ReadOptions = field(default_factory=ReadOptions)

    @classmethod
    def among(cls, arguments: Mapping[str, Any]) -> Self:
        """From the arguments of a function that takes every option, under the same name."""
        return cls(**{option.name: arguments[option.name] for option in fields(cls)})

    def __post_init__(self) -> None:
        for option in ("include", "exclude", "categorical", "numeric", *get_args(Kind)):
            setattr(self, option, column_names(getattr(self, option)))
        if not 2 <= self.bins <= MOST_BINS:
            raise InputError(f"--bins takes a number from 2 to {MOST_BINS}, not {self.bins}")
        if not abs(self.decision_threshold) < 1e38:
            raise InputError(f"--decision-threshold takes a score, not {self.decision_threshold}")
        try:
            ZoneInfo(self.timezone)
        except (KeyError, ValueError, OSError):
            raise InputError(
                f"--timezone {self.timezone!r} is unknown: name one like UTC or Europe/Paris"
            ) from None


@dataclass(frozen=True)
class Edges:
    edges: tuple[float, ...]
    closed: Literal["left", "right"]  # the end of a bin that belongs to it
    special: dict[str, tuple[float, ...]]  # by label

    @property
    def numbers(self) -> tuple[float, ...]:
        return (*self.edges, *(code for codes in self.special.values() for code in codes))


Groups = dict[str, list[str]]  # by label


class _Entry(msgspec.Struct, forbid_unknown_fields=True):
    edges: list[str] = []
    closed: Literal["left", "right"] = "left"
    special: list[str] | dict[str, list[str]] = []
    groups: list[list[str]] | dict[str, list[str]] = []


class _Loader(yaml.BaseLoader):
    """Every scalar stays text, so that the country NO and the code 0123 are what they look like."""

    def construct_mapping(self, node: yaml.MappingNode, deep: bool = False) -> dict[Any, Any]:
        mapping = super().construct_mapping(node, deep)
        _refuse_repeats(key.value for key, _ in node.value)
        return mapping


def read_scorecard(path: Path) -> dict[str, Edges | Groups]:
    try:
        with path.open("rb") as file:
            content = file.read(MOST_BYTES + 1)
        if len(content) > MOST_BYTES:
            raise InputError(f"it is over {MOST_BYTES >> 20} MB: is it the right file?")
        entries = yaml.load(content, _Loader)
        if not isinstance(entries, dict) or not entries:
            raise InputError("write a line for each feature, like `age: {edges: [25, 40, 60]}`")
    except OSError as error:
        raise InputError(f"cannot read --bins-file {path}: {error.strerror}") from None
    except RecursionError:
        raise InputError(f"--bins-file {path} is nested too deeply") from None
    except (yaml.YAMLError, InputError) as error:
        raise InputError(f"--bins-file {path}: {error}") from None

    bins = {}
    for name, entry in entries.items():
        try:
            short = isinstance(entry, list)
            bins[name] = _bins_of(msgspec.convert({"edges": entry} if short else entry, _Entry))
        except msgspec.ValidationError as error:
            raise InputError(
                f"--bins-file {path}, {name!r}: {error}. "
                "Give `edges`, `closed` and `special` for numbers, or `groups` for categories"
            ) from None
        except InputError as error:
            raise InputError(f"--bins-file {path}, {name!r}: {error}") from None
    return bins


def _bins_of(entry: _Entry) -> Edges | Groups:
    if bool(entry.groups) == bool(entry.edges or entry.special):
        raise InputError("give either `edges` for numbers or `groups` for categories")
    if max(len(entry.groups), len(entry.edges)) > MOST_BINS:
        raise InputError(f"it has over {MOST_BINS} bins: join some")
    if groups := entry.groups:
        named = groups if isinstance(groups, dict) else {", ".join(g): g for g in groups}
        _refuse_repeats(category_of(value, False) for group in named.values() for value in group)
        return named

    ends = ("inf", ".inf", "infinity")  # often written out, and always implied
    edges = _numbers(text for text in entry.edges if text.lstrip("+-").lower() not in ends)
    if any(low >= high for low, high in pairwise(edges)):
        raise InputError("each edge must be above the one before")
    special = entry.special
    named = special if isinstance(special, dict) else {code: [code] for code in special}
    bins = Edges(edges, entry.closed, {label: _numbers(codes) for label, codes in named.items()})
    codes = bins.numbers[len(edges) :]
    if len(codes) > MOST_SPECIAL_CODES:
        raise InputError(f"it has over {MOST_SPECIAL_CODES} special codes: use edges for a range")
    _refuse_repeats(codes)
    return bins


def _numbers(texts: Iterable[str]) -> tuple[float, ...]:
    numbers = [(text, number_of(text)) for text in texts]
    for text, number in numbers:
        if not math.isfinite(number):
            raise InputError(f"{text!r} is no number: write one like -999 or 1500.5")
    return tuple(number for _, number in numbers)


def _refuse_repeats(items: Iterable[object]) -> None:
    for item, times in Counter(items).most_common(1):
        if times > 1:
            raise InputError(f"{item!r} is given {times} times: keep one")
