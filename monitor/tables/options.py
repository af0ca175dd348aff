"""What a user can say about a file where it cannot speak for itself."""

import re
from collections.abc import Collection, Iterable, Mapping
from dataclasses import dataclass, field, replace
from typing import Any, TypedDict, Unpack

from monitor.errors import InputError

_DATE_FORMAT = re.compile(  # it has a year, and no part twice
    r"(?=.*%[Yy])(?!.*%(?i:([bdfjpsyz]).*%\1))(?!.*%([mM]).*%\2|.*%[HI].*%[HI])"
    r"([^%]|%[aAbBdfHIjmMpSyYz%])+"
)


def comma_list(text: str | None) -> tuple[str, ...]:
    return tuple(item.strip() for item in (text or "").split(",") if item.strip())


def column_names(names: Iterable[object] | None) -> tuple[str, ...]:
    """From one comma-separated string, or from a data frame's labels, which may be numbers."""
    return comma_list(names) if names is None or isinstance(names, str) else tuple(map(str, names))


class ReadKeywords(TypedDict, total=False):
    """The reading options, as the commands and the Python API take them."""

    encoding: str
    delimiter: str | None
    header_line: int | None
    column_names: Collection[str] | None
    decimal: str | None
    date_format: str | None
    missing: Collection[str] | None


@dataclass(frozen=True)
class ReadOptions:
    """None means that the file decides. Parquet and data frames need none of these."""

    encoding: str = "utf-8"
    delimiter: str | None = None
    header_line: int | None = None  # counted from 1; 0 for a file with no header
    column_names: tuple[str, ...] | None = None
    decimal: str | None = None
    date_format: str | None = None
    missing: tuple[str, ...] | None = None  # what means "no value" among text, besides nothing
    numeric: frozenset[str] = frozenset()  # words in these columns are invalid numbers
    categorical: frozenset[str] = frozenset()  # words in these columns are kept
    exact: bool = False  # values will be compared one by one, so a stray space is a part of one
    categories: Mapping[str, Collection[str]] = field(default_factory=dict)  # known not to be gaps

    def __post_init__(self) -> None:
        try:
            "".encode(self.encoding)
        except LookupError:
            raise InputError(
                f"--encoding {self.encoding!r} is unknown: name one like utf-8, utf-16 or cp1252"
            ) from None
        if self.delimiter is not None and (
            len(self.delimiter.encode()) != 1 or self.delimiter in '"\r\n\0'
        ):
            raise InputError(f"--delimiter takes one character or 'tab', not {self.delimiter!r}")
        if self.decimal not in (None, ".", ","):
            raise InputError(f"--decimal takes '.' or ',', not {self.decimal!r}")
        if self.date_format is not None and not _DATE_FORMAT.fullmatch(self.date_format):
            raise InputError(f"--date-format is written like %d/%m/%Y, not {self.date_format!r}")
        if self.header_line is not None and self.header_line < 0:
            raise InputError("--header-line counts from 1, and 0 means that there is no header")

    def updated(self, **keywords: Unpack[ReadKeywords]) -> "ReadOptions":
        """A list may also be one comma-separated string."""
        given: dict[str, Any] = dict(keywords)
        if unknown := sorted(given.keys() - ReadKeywords.__annotations__):
            raise TypeError(f"got an unexpected keyword argument {unknown[0]!r}")
        if given.get("delimiter") in ("tab", r"\t"):
            given["delimiter"] = "\t"
        for name in "column_names", "missing":
            if given.get(name) is not None:
                given[name] = column_names(given[name])
        return replace(self, **given)


USUAL = ReadOptions()
