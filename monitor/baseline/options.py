"""What a user can say about the baseline to be made."""

from collections.abc import Collection
from dataclasses import dataclass, field
from os import PathLike
from zoneinfo import ZoneInfo

from monitor.errors import InputError
from monitor.tables.options import ReadOptions, column_names

MOST_BINS = 100


@dataclass
class FitOptions:
    """A list of columns may also be one comma-separated string."""

    time_column: str | None = None  # None takes a sole timestamp column, and "none" declines it
    timezone: str = "UTC"
    include: Collection[str] = ()  # empty for every column that looks like a feature
    exclude: Collection[str] = ()
    categorical: Collection[str] = ()
    numeric: Collection[str] = ()
    prediction: str | None = None
    segment_by: str | None = None
    weight_column: str | None = None
    bins: int = 10
    bins_file: str | PathLike[str] | None = None
    read: ReadOptions = field(default_factory=ReadOptions)

    def __post_init__(self) -> None:
        for option in ("include", "exclude", "categorical", "numeric"):
            setattr(self, option, column_names(getattr(self, option)))
        if not 2 <= self.bins <= MOST_BINS:
            raise InputError(f"--bins takes a number from 2 to {MOST_BINS}, not {self.bins}")
        try:
            ZoneInfo(self.timezone)
        except (KeyError, ValueError, OSError):
            raise InputError(
                f"--timezone {self.timezone!r} is unknown: name one like UTC or Europe/Paris"
            ) from None
