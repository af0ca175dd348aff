"""One model's rows in parsed messages, still as raw values."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from monitor.arrays import Ints
from monitor.events.columns import (
    ABSENT,
    Column,
    Columns,
    first_present,
    flatten,
    is_object,
    rows_in,
)
from monitor.events.decoded import TOO_MANY_ROWS, WRONG_SHAPE, Faults
from monitor.events.paths import EACH, Path
from monitor.events.positional import Block, are_names, columns_of
from monitor.events.sources import Sources
from monitor.events.tensors import tensor_block


@dataclass(frozen=True, eq=False)
class Rows:
    owners: Ints  # each row's document
    sound: list[bool] | None  # which rows have the right shape, unless all do
    features: Sequence[Column]  # in the schema's order
    times: Column | None
    ids: Column | None
    faults: Faults  # of documents that gave no row


def find_rows(sources: Sources, documents: Column) -> Rows:
    columns = Columns(documents)
    faults: Faults = []
    sound = None
    held: Sequence[Column] = ()
    if sources.mapping.tensors is not None:
        owners, held = _from_tensors(sources, columns, faults)
    elif sources.mapping.positional:
        owners = _owners(sources, columns, faults)
        sound, held = _from_lists(sources, columns, owners)
    else:
        owners = _owners(sources, columns, faults)
        sound = _are_objects(sources, columns, owners)
    several = sources.rows or sources.mapping.tensors is not None

    def by_row(path: Path, found: Sequence[Column]) -> Sequence[Column]:
        if EACH in path or not several:
            return found
        return [list(map(column.__getitem__, owners.tolist())) for column in found]

    def at(path: Path) -> Column:
        return by_row(path, [columns.at(path)])[0]

    groups = [(sources.held, held)] if held else []
    groups += [
        (names, by_row(parent, columns.members(parent, keys)))
        for parent, (names, keys) in sources.siblings.items()
        if names
    ]
    groups += [([name], [at(path)]) for name, path in sources.items.items()]
    times = None if sources.time is None else at(sources.time)
    ids = None if sources.id is None else at(sources.id)
    return Rows(owners, sound, _in_order(sources, groups), times, ids, faults)


def _in_order(
    sources: Sources, groups: list[tuple[list[str], Sequence[Column]]]
) -> Sequence[Column]:
    if len(groups) == 1:
        return groups[0][1]
    found: dict[str, Column] = {}
    for names, columns in groups:
        for name, column in zip(names, columns, strict=True):
            found[name] = first_present(found[name], column) if name in found else column
    return list(map(found.__getitem__, sources.paths))


def _owners(sources: Sources, columns: Columns, faults: Faults) -> Ints:
    lists = columns.at(sources.rows[:-1])
    if not sources.rows:
        return np.arange(len(lists))
    counts = list(map(len, map(rows_in, lists)))
    faults += [
        (i, TOO_MANY_ROWS if type(lists[i]) is list else WRONG_SHAPE)
        for i, count in enumerate(counts)
        if not count and lists[i] != []
    ]
    return np.repeat(np.arange(len(lists)), counts)


def _are_objects(sources: Sources, columns: Columns, owners: Ints) -> list[bool] | None:
    holders, kinds = columns.at(sources.holder), columns.kinds(sources.holder)
    sound = {kind for kind in kinds if is_object(kind) or (kind is list and not sources.held)}
    if sound == kinds:
        return None
    if EACH not in sources.holder:
        holders = [holders[owner] for owner in owners.tolist()]
    return [type(holder) in sound for holder in holders]


def _from_lists(
    sources: Sources, columns: Columns, owners: Ints
) -> tuple[list[bool] | None, Sequence[Column]]:
    rows = columns.at(sources.holder)
    names = list(map(_names(sources, columns).__getitem__, owners.tolist()))
    sound = [type(r) is list and 0 < len(r) == len(n) for r, n in zip(rows, names, strict=True)]
    if sources.names is None:
        blank = [ABSENT] * len(sources.mapping.columns)
        rows = [row if fits else blank for row, fits in zip(rows, sound, strict=True)]
        blocks = [Block(sources.mapping.columns, flatten(rows))]
    else:
        triples = zip(names, rows, sound, strict=True)
        blocks = [Block(own, row) if fits else Block([""], [ABSENT]) for own, row, fits in triples]
    return None if all(sound) else sound, columns_of(blocks, sources.held)


def _from_tensors(
    sources: Sources, columns: Columns, faults: Faults
) -> tuple[Ints, Sequence[Column]]:
    found = list(map(tensor_block, columns.at(sources.holder), _names(sources, columns)))
    faults += [(i, reason) for i, reason in enumerate(found) if isinstance(reason, str)]
    counts = [0 if isinstance(block, str) else block.rows for block in found]
    blocks = [block for block in found if not isinstance(block, str)]
    return np.repeat(np.arange(len(found)), counts), columns_of(blocks, sources.held)


def _names(sources: Sources, columns: Columns) -> list[Sequence[str]]:
    """For each document, the names of the values in a row."""
    if sources.names is None:
        return [sources.mapping.columns] * len(columns.at(()))
    return [own if are_names(own) else () for own in columns.at(sources.names)]
