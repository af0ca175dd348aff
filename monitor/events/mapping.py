"""Where a model's features are in a message: the `events:` block of the config.

A path is written like `payload.after`, `instances[]` or `tags["a.b"][0]`.
"""

import re
from types import EllipsisType
from zoneinfo import ZoneInfo

import msgspec

from monitor.errors import InputError

Scalar = str | int | float | bool
MAX_DECIMAL_SCALE = 100

EACH = ...  # the step `[]`: every item of a list
Step = str | int | EllipsisType
Path = tuple[Step, ...]

MAX_STEPS = 32
_KEY = r"[^.\[\]]+"
_BRACKETS = r"""\[(?:(\d{0,4})|"([^"]*)"|'([^']*)')\]"""
_PATH = re.compile(rf"(?:(?:{_KEY}|{_BRACKETS})(?:\.{_KEY}|{_BRACKETS})*)?", re.ASCII)
_STEP = re.compile(rf"({_KEY})|{_BRACKETS}", re.ASCII)


class EventMapping(msgspec.Struct, frozen=True, forbid_unknown_fields=True, omit_defaults=True):
    """Every path starts at the top of the message. The defaults read one flat object."""

    features: str = ""  # the path of the object, or the list of values, that holds them
    fields: dict[str, str] = {}  # feature to a path of its own
    columns: tuple[str, ...] | str = ()  # the names of unnamed values, or the path of their names
    tensors: str | None = None  # the path of a list of {name, shape, data}
    decimals: dict[str, int] = {}  # feature to scale, for Kafka Connect's base64 decimals
    time: str | None = None  # the record's timestamp when it is not given
    timezone: str = "UTC"  # of times that name none
    where: dict[str, Scalar | tuple[Scalar, ...]] = {}  # path to the values that let a message in
    headers: dict[str, Scalar | tuple[Scalar, ...]] = {}  # the same, by header
    id: str | None = None  # the path of what joins an event to its outcome

    def __post_init__(self) -> None:
        rows = self.rows
        if self.tensors is not None and (self.features or rows):
            raise InputError("tensors hold the rows: leave out `features`, and any [] in a path")
        names = [self.columns] if isinstance(self.columns, str) else []
        for text in (*self.where, *names, self.tensors or ""):
            if rows_of(parse_path(text)):
                raise InputError(f"{text!r} must name one place in a message: take out its []")
        if not names and len(set(self.columns)) < len(self.columns):
            twice = next(name for name in self.columns if self.columns.count(name) > 1)
            raise InputError(f"`columns` names {twice!r} twice: give each place its own name")
        if self.columns and rows and not rows_of(parse_path(self.features)):
            raise InputError(f"with `columns`, `features` must lie in {format_path(rows)} too")
        if any(abs(scale) > MAX_DECIMAL_SCALE for scale in self.decimals.values()):
            raise InputError("`decimals` takes each feature's digits after the point, such as 2")
        if () in (*self.where.values(), *self.headers.values()):
            raise InputError("a filter with no values lets nothing in: list the ones to count")
        try:
            ZoneInfo(self.timezone)
        except (KeyError, ValueError, OSError):
            raise InputError(
                f"{self.timezone!r} is not a time zone: write one like UTC or Europe/Paris"
            ) from None

    @property
    def positional(self) -> bool:
        return self.columns != () or self.tensors is not None

    @property
    def rows(self) -> Path:
        """The path of the rows, ending in `[]`; empty when there is no list of them."""
        texts = (self.features, *self.fields.values(), self.time or "", self.id or "")
        lists = {rows_of(parse_path(text)) for text in texts} - {()}
        if len(lists) > 1:
            named = " and ".join(sorted(map(format_path, lists)))
            raise InputError(f"{named} are different lists: only one can hold the rows")
        return lists.pop() if lists else ()


class OutcomeMapping(msgspec.Struct, frozen=True, forbid_unknown_fields=True, kw_only=True):
    """Where an outcome is in a message. It is read as an event whose one feature is the label."""

    id: str
    label: str
    time: str | None = None
    timezone: str = "UTC"
    where: dict[str, Scalar | tuple[Scalar, ...]] = {}
    headers: dict[str, Scalar | tuple[Scalar, ...]] = {}

    def __post_init__(self) -> None:
        self.as_events("")

    def as_events(self, label_name: str) -> EventMapping:
        return EventMapping(
            fields={label_name: self.label},
            id=self.id,
            time=self.time,
            timezone=self.timezone,
            where=self.where,
            headers=self.headers,
        )


def parse_path(text: str) -> Path:
    """The empty path is the whole message."""
    if re.match(r"\$($|[.\[])", text):
        raise InputError(f"{text!r} is not a path: leave out the $, and a dot after it")
    if _PATH.fullmatch(text):
        path = tuple(_step(*found.groups()) for found in _STEP.finditer(text))
        if path.count(EACH) <= 1 and len(path) <= MAX_STEPS:
            return path
    raise InputError(
        f"{text!r} is not a path: write keys with dots between them (payload.after), [0] for one "
        'item of a list, one [] for a list of rows, and ["a.b"] for a key that holds a dot'
    )


def _step(key: str | None, index: str | None, double: str | None, single: str | None) -> Step:
    if index is not None:
        return int(index) if index else EACH
    return key or double or single or ""


def format_path(path: Path) -> str:
    return "".join(map(_format_step, path)).removeprefix(".")


def _format_step(step: Step) -> str:
    if not isinstance(step, str):
        return "[]" if step is EACH else f"[{step}]"
    if re.fullmatch(_KEY, step):
        return f".{step}"
    return f"['{step}']" if '"' in step else f'["{step}"]'


def rows_of(path: Path) -> Path:
    """The path up to and with its `[]`; empty if it has none."""
    return path[: path.index(EACH) + 1] if EACH in path else ()
