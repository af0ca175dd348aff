"""A list's parts: its length, its form, and one of its items with that item's popularity.

One item stands for each list, so that every event is counted once, like any feature's.
"""

import re
from collections.abc import Sequence
from contextlib import suppress
from typing import Any

import msgspec
import numpy as np

from monitor.arrays import Floats, Ints
from monitor.features.derived.model import FOLDS, NEW, Items
from monitor.features.keys import keys_of, text_hash
from monitor.features.values import category_of

MOST_ITEMS = 10_000
BUCKETS = 1 << 18
POOLS = 12  # bins, shared by the items that have none of their own
SOUND, EMPTY, TOO_LONG = range(3)
_LONGEST_TEXT = 100 * MOST_ITEMS
# As Python, NumPy and PostgreSQL print one, when a list is written to CSV.
_PRINTED_ITEM = re.compile(r"""'([^']*)'|"([^"]*)"|([^\s,]+)""")


def parts_of(column: Items, values: Sequence[object]) -> Floats:
    lists, forms = read_lists(values)
    parts = np.empty((len(forms), 4))
    parts[:] = np.where(forms >= TOO_LONG, np.inf, np.nan)[:, None]
    folds, buckets = choose(lists)
    popularities, ranks = column.arrays
    popularity = popularities[folds, buckets]
    pooled = np.where(popularity > 0, len(column.commonest) + buckets % POOLS, NEW)
    sound = forms == SOUND
    parts[sound, 0], parts[sound, 1], parts[:, 2] = list(map(len, lists)), popularity, forms
    parts[sound, 3] = np.where(ranks[buckets] == NEW, pooled, ranks[buckets])
    return parts


def read_lists(values: Sequence[object]) -> tuple[list[Sequence[Any]], Floats]:
    """The sound lists, and each value's form: NaN where it is missing, infinite for no list."""
    lists, forms = [], np.zeros(len(values))
    for row, value in enumerate(values):
        items = items_in(value)
        if isinstance(items, float):
            forms[row] = items
        elif 0 < len(items) <= MOST_ITEMS:
            lists.append(items)
        else:
            forms[row] = TOO_LONG if items else EMPTY
    return lists, forms


def items_in(value: object) -> Sequence[Any] | float:
    """NaN where a value is missing, and infinite where it is no list."""
    if isinstance(value, list | tuple):
        return value
    if isinstance(value, np.ndarray):
        return list(value.ravel().tolist())
    if not isinstance(value, msgspec.Raw | str | bytes):
        return np.nan if value is None or value != value else np.inf
    if len(value) > _LONGEST_TEXT:
        return np.inf
    with suppress(msgspec.DecodeError, UnicodeError, RecursionError):
        return items_in(msgspec.json.decode(value))
    if isinstance(value, str) and value[:1] + value[-1:] in ("[]", "{}"):
        return ["".join(spellings) for spellings in _PRINTED_ITEM.findall(value[1:-1])]
    return np.inf if len(value) else np.nan


def choose(lists: Sequence[Sequence[Any]]) -> tuple[Ints, Ints]:
    """Each list's fold, and the bucket of the item that stands for it."""
    lengths = np.array([len(own) for own in lists], np.uint64)
    ends = buckets_of([own[0] for own in lists]), buckets_of([own[-1] for own in lists])
    keys = keys_of(*ends, lengths)
    places = (keys // FOLDS % lengths).tolist()
    chosen = [own[place] for own, place in zip(lists, places, strict=True)]
    return (keys % FOLDS).astype(np.int64), buckets_of(chosen)


def buckets_of(items: Sequence[Any]) -> Ints:
    """`7`, `7.0` and `"7"` agree. Nulls and nested items are all alike."""
    hashes = [
        text_hash(category_of(item, False)) if isinstance(item, str | int | float) else 0
        for item in items
    ]
    return (keys_of(np.array(hashes, np.int64)) % BUCKETS).astype(np.int64)
