"""The bins and codes of a categorical feature."""

import math
from collections.abc import Collection
from dataclasses import dataclass

import msgspec
import numpy as np
import pyarrow as pa

from monitor.arrays import Floats
from monitor.baseline.options import Groups
from monitor.features.schema import UNSEEN, Categorical
from monitor.features.values import category_of
from monitor.tables.columns import distinct_of, kind_of

COMMON_SHARE = 0.01  # earns a bin of its own
POOL_SHARE = 0.1
MOST_OWN_CODES = 100
OWN_CODE_ROWS = 20
MOST_REMEMBERED = 10_000
LONGEST_REMEMBERED = 200  # characters of a rare category
TAIL_SINGLES = 5  # fewer values seen once are strays, and say nothing of new ones to come
OPEN_TAIL_SHARE = 0.0025
_RESERVED_LABELS = ("", "missing", "invalid", "unseen", "rare")


@dataclass(frozen=True, eq=False)
class CategoryCounts:
    """A sample's categories, in alphabetical order."""

    boolean: bool
    worded: bool  # written as true and false, not as 1 and 0
    rows: dict[str, int]
    shares: dict[str, float]
    verbatim: bool  # written as text

    def label(self, category: str) -> str:
        if self.worded:
            return "true" if category == "1" else "false"
        unclear = category in _RESERVED_LABELS or category != category.strip()
        return f'"{category}"' if unclear else category

    def commonest(self) -> list[str]:
        return sorted(self.shares, key=lambda category: -self.shares[category])


def count_categories(column: pa.Array, weights: Floats) -> CategoryCounts:
    values, index = distinct_of(column)
    counted = zip(values, np.bincount(index), np.bincount(index, weights), strict=False)
    present = [
        (value, int(rows), float(weight))
        for value, rows, weight in counted
        if rows
        and value is not None
        and not (isinstance(value, float) and not math.isfinite(value))
    ]
    boolean = all(category_of(value, True) in ("0", "1") for value, _, _ in present)
    worded = boolean and kind_of(column.type) != "number"
    rows: dict[str, int] = {}
    shares: dict[str, float] = {}
    total = weights.sum()
    for category, n, weight in sorted((category_of(v, boolean), n, w) for v, n, w in present):
        rows[category] = rows.get(category, 0) + n
        shares[category] = shares.get(category, 0) + weight / total
    return CategoryCounts(boolean, worded, rows, shares, any(isinstance(v, str) for v in values))


def fit_categorical(
    name: str, counts: CategoryCounts, groups: Groups | None, coded: Collection[str] = ()
) -> tuple[Categorical, Categorical]:
    """The feature, and the same as a sampled row would find it had that row been left out.

    Counting the sample by the second gives the unseen bin the share that live traffic will bring
    (Good, 1953). The categories in `coded` get codes of their own.
    """
    rows, shares = counts.rows, counts.shares
    bins = [
        (label, [category_of(value, counts.boolean) for value in values])
        for label, values in (groups or {}).items()
    ]
    if not groups:
        common = [c for c in counts.commonest() if shares[c] >= COMMON_SHARE and rows[c] > 1]
        bins = [(counts.label(c), [c]) for c in (rows if counts.boolean else common)]
    binned = {category for _, categories in bins for category in categories}
    rare, marginal = _remembered([c for c in rows if c not in binned], counts)
    bins += [("ungrouped", rare)] if groups and rare else _pools(rare, counts)

    own = {*coded, *(c for c in counts.commonest()[:MOST_OWN_CODES] if rows[c] >= OWN_CODE_ROWS)}
    codes: dict[str, int] = {}
    code_bins = [len(bins)]
    for bin_, (_, categories) in enumerate(bins):
        shared = [category for category in categories if category not in own]
        for sharing in filter(None, [*([c] for c in categories if c in own), shared]):
            codes |= dict.fromkeys(sharing, UNSEEN + len(code_bins))
            code_bins.append(bin_)
    labels = (*(label for label, _ in bins), "unseen")
    feature = Categorical(name, labels, codes, tuple(code_bins), counts.boolean, counts.verbatim)
    without = {category: code for category, code in codes.items() if category not in marginal}
    return feature, msgspec.structs.replace(feature, codes=without)


def _remembered(rare: list[str], counts: CategoryCounts) -> tuple[list[str], set[str]]:
    """The rare categories to keep, and those of them that one row fewer would have lost.

    An open tail forgets the values seen once. Otherwise the training rows themselves, replayed,
    would leave the unseen bin empty where much is expected, and read as skewed.
    """
    rows = counts.rows
    rare = [category for category in rare if len(category) <= LONGEST_REMEMBERED]
    singles = [category for category in rare if rows[category] == 1]
    has_tail = len(singles) >= TAIL_SINGLES
    least = 2 if has_tail and sum(counts.shares[c] for c in singles) > OPEN_TAIL_SHARE else 1
    if len(rare) > MOST_REMEMBERED:
        least = max(least, 1 + sorted(rows[c] for c in rare)[-MOST_REMEMBERED - 1])
    marginal = {c for c in rare if rows[c] == least} if has_tail or least > 1 else set()
    return [category for category in rare if rows[category] >= least], marginal


def _pools(rare: list[str], counts: CategoryCounts) -> list[tuple[str, list[str]]]:
    """By the alphabet. Pools by frequency would gather the lucky, and expect too much of them."""
    if not rare:
        return []
    shares = np.array([counts.shares[category] for category in rare])
    count = max(1, round(shares.sum() / POOL_SHARE))
    places = ((shares.cumsum() - shares / 2) / shares.sum() * count).astype(int)
    pools = [[rare[i] for i in np.flatnonzero(places == place)] for place in np.unique(places)]
    if len(pools) == 1:
        return [(counts.label(rare[0]) if len(rare) == 1 else "rare", rare)]
    return [(f"rare: {pool[0]} to {pool[-1]}", pool) for pool in pools]
