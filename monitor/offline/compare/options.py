"""What a user can say about a comparison."""

from collections.abc import Collection
from dataclasses import dataclass, field

from monitor.errors import InputError
from monitor.psi import THRESHOLD
from monitor.tables.options import ReadOptions, column_names

COLUMN_OPTIONS = ("include", "exclude", "categorical", "numeric")


@dataclass
class CompareOptions:
    """A list of columns may also be one comma-separated string."""

    include: Collection[str] = ()  # empty for every column
    exclude: Collection[str] = ()
    categorical: Collection[str] = ()
    numeric: Collection[str] = ()
    exact: bool = False
    threshold: float = THRESHOLD
    auc_threshold: float = 0.6
    min_rows: int = 100
    read: ReadOptions = field(default_factory=ReadOptions)

    def __post_init__(self) -> None:
        for option in COLUMN_OPTIONS:
            setattr(self, option, column_names(getattr(self, option)))
        if both := sorted({*self.numeric} & {*self.categorical}):
            raise InputError(f"{both[0]!r} is in both --numeric and --categorical: choose one")
        if not 0 < self.threshold < float("inf"):
            raise InputError(f"--threshold takes a PSI above 0, not {self.threshold}")
        if not 0.5 < self.auc_threshold <= 1:
            raise InputError(f"--auc-threshold lies between 0.5 and 1, not {self.auc_threshold}")
        if self.min_rows < 1:
            raise InputError(f"--min-rows takes 1 or more, not {self.min_rows}")
