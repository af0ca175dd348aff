"""Which columns become features, by the user's word first and by their looks second."""

from collections.abc import Collection, Mapping
from dataclasses import dataclass, field
from itertools import product
from typing import get_args

from monitor.baseline.options import Edges, FitOptions, Groups
from monitor.baseline.roles import Role, is_part_of_date, named_like_label, named_like_time, role_of
from monitor.baseline.sample import TrainingSample
from monitor.errors import InputError
from monitor.features.derived.model import Kind
from monitor.tables.columns import kind_of
from monitor.tables.derived import kinds_in
from monitor.tables.table import Table, listed

MOST_FEATURES = 10_000
FEW_ROWS = 100
_REASONS = {
    "timestamp": "a timestamp",
    "date": "a date",
    "identifier": "an identifier: nearly every row has a value of its own",
    "counter": "an identifier: it runs in row order",
    "text": "free text",
    "release": "it names one release, and the next would read as skew; --categorical keeps it",
}
_LOOKS = {"embedding": "a vector", "text": "free text", "list": "a list"}


@dataclass
class Selection:
    numeric: list[str] = field(default_factory=list)
    categorical: list[str] = field(default_factory=list)
    time_column: str | None = None
    left_out: dict[str, str] = field(default_factory=dict)
    notes: list[str] = field(default_factory=list)


class NamedColumns:
    """The columns that the options name, by option."""

    def __init__(self, options: FitOptions, scorecard: Mapping[str, Edges | Groups]) -> None:
        self.options = options
        edged = [name for name, bins in scorecard.items() if isinstance(bins, Edges)]
        numeric = {"--numeric": options.numeric, "the edges in --bins-file": edged}
        categorical = {
            "--categorical": options.categorical,
            "--segment-by": _listed(options.segment_by),
            "the groups in --bins-file": [name for name in scorecard if name not in edged],
        }
        features = {"--prediction": _listed(options.prediction), **numeric, **categorical}
        unwanted = {"--exclude": options.exclude, "--weight-column": _listed(options.weight_column)}
        derived = {f"--{kind}": getattr(options, kind) for kind in get_args(Kind)}
        self.derived = {name: kind for kind in get_args(Kind) for name in getattr(options, kind)}
        for option, names in derived.items():
            _refuse_clashes({option: names}, features | {"--label": _listed(options.label)})
            features[option] = names
        _refuse_clashes(numeric, categorical)
        _refuse_clashes(features, unwanted)
        label = {"--label": _listed(options.label)}
        _refuse_clashes(label, {key: features[key] for key in ("--prediction", "--segment-by")})
        _refuse_clashes({"--include": options.include}, {"--exclude": options.exclude})
        self.time_column = None if options.time_column == "none" else options.time_column
        self.named = features | unwanted | label
        self.named |= {"--include": options.include, "--time-column": _listed(self.time_column)}
        self.numeric, self.categorical = _union(numeric), _union(categorical)
        self.features = _union(features) | {*options.include} - {options.weight_column}

    def columns_to_read(self, table: Table) -> list[str]:
        for option, names in self.named.items():
            table.require(names, f"Check {option}: the columns are {listed(table.schema.names)}")
        columns = []
        for column in table.schema:
            name, kind = column.name, kind_of(column.type)
            if name in self.derived:
                continue
            if (name in self.features or name == self.options.label) and kind == "other":
                hint = "".join(f": give it as --{own}" for own in kinds_in(table, [name]).values())
                raise InputError(f"{name!r} holds {column.type}, not numbers or categories{hint}")
            maybe_time = not self.options.time_column and (kind == "time" or named_like_time(name))
            if name in (self.time_column, self.options.weight_column, self.options.label) or (
                name not in self.options.exclude
                and kind != "other"
                and (self._may_be_feature(name) or maybe_time)
            ):
                columns.append(name)
        if len(columns) > MOST_FEATURES:
            raise InputError(f"{table.name} has over {MOST_FEATURES:,} columns: use --include")
        if not columns and not self.derived:
            raise InputError(f"{table.name} has no column left to be a feature: check --exclude")
        return columns

    def select(self, table: Table, survey: TrainingSample) -> Selection:
        options = self.options
        looks = {
            name: role_of(name, table.schema.field(name).type, survey)
            for name in survey.sample.column_names
            if name in table.schema.names
        }
        roles = {name: role for name, (role, _) in looks.items()}
        chosen = Selection(time_column=self._time_column(roles))
        # With nothing else to watch, a column that rises is a sorted feature.
        lonely = not (self.derived or {"numeric", "categorical"} & {*roles.values()})
        unnamed = [n for n in table.schema.names if n not in self.features | {*options.exclude}]
        kinds = kinds_in(table, [] if options.include else unnamed)
        for column in table.schema:
            name = column.name
            role, holds_numbers = looks.get(name, (None, False))
            if name in self.derived:
                continue
            if name == options.weight_column:
                chosen.left_out[name] = "the weights"
            elif name == options.label:
                chosen.left_out[name] = "the label"
            elif name == chosen.time_column and name not in self.numeric | self.categorical:
                chosen.left_out[name] = "the time column"
            elif name in options.exclude or not self._may_be_feature(name):
                chosen.left_out[name] = "excluded" if name in options.exclude else "not included"
            elif (kind := kinds.get(name)) and (role != "categorical" or kind == "text"):
                chosen.left_out[name] = f"{_LOOKS[kind]}; --{kind} {name} watches it"
            elif role is None:
                chosen.left_out[name] = f"it holds {column.type}, not numbers or categories"
            elif role in _REASONS and not (name in self.features or (lonely and role == "counter")):
                chosen.left_out[name] = _REASONS[role]
            elif (
                chosen.time_column
                and name not in self.features
                and is_part_of_date(name, chosen.time_column, options.timezone, survey)
            ):
                chosen.left_out[name] = "a part of the date; --numeric or --categorical keeps it"
            elif name in self.numeric or (holds_numbers and name not in self.categorical):
                chosen.numeric.append(name)
            else:
                chosen.categorical.append(name)
        if not (chosen.numeric or chosen.categorical or self.derived):
            reasons = "; ".join(f"{n!r}: {why}" for n, why in list(chosen.left_out.items())[:8])
            raise InputError(f"{table.name} has no features ({reasons}). Name some with --include")

        for name in (*chosen.numeric, *chosen.categorical):
            if named_like_label(name) and name not in self.features:
                chosen.notes.append(
                    f"{name!r} is named like a label. Give it as --label, or --exclude it."
                )
        if survey.rows < FEW_ROWS:
            chosen.notes.append(
                f"With under {FEW_ROWS} rows, even a large change passes for noise."
            )
        return chosen

    def _may_be_feature(self, name: str) -> bool:
        return name in self.features or not self.options.include

    def _time_column(self, roles: Mapping[str, Role]) -> str | None:
        """Never a bare date unasked: it is as often a birthday as the day of the event."""
        if self.options.time_column:
            return self.time_column
        stamps = [n for n, role in roles.items() if role == "timestamp"]
        stamps = [name for name in stamps if name not in self.numeric | self.categorical]
        return stamps[0] if len(stamps) == 1 else None


def _listed(name: str | None) -> list[str]:
    return [name] if name else []


def _union(named: Mapping[str, Collection[str]]) -> frozenset[str]:
    return frozenset(name for names in named.values() for name in names)


def _refuse_clashes(a: Mapping[str, Collection[str]], b: Mapping[str, Collection[str]]) -> None:
    for one, other in product(a, b):
        if both := sorted({*a[one]} & {*b[other]}):
            raise InputError(f"{both[0]!r} is in both {one} and {other}: take it out of one")
