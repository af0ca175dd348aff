"""Columns of raw values to codes: `Categorical.code_of`, remembered for each spelling."""

import math
import sys
from collections.abc import Hashable, Iterable
from datetime import date, time
from operator import itemgetter
from uuid import UUID

import numpy as np

from monitor.arrays import Bools
from monitor.events.columns import Column
from monitor.events.mapping import Scalar
from monitor.features.schema import UNSEEN, Categorical
from monitor.features.values import category_of

_WANTED = UNSEEN + 1
_SPARE_SPELLINGS = 500
_LONGEST_REMEMBERED = 200


class Spellings:
    def __init__(self, feature: Categorical) -> None:
        self._feature = feature
        self._room = 2 * len(feature.codes) + _SPARE_SPELLINGS
        self.known: dict[object, int] = {}

    def codes(self, column: Column) -> bytearray:
        known = self.known
        try:
            codes = _look_up(column, known)
        except (KeyError, TypeError):
            codes = self._learn(column)
        if (0 in known or 1 in known) and not self._feature.boolean:
            codes = self._with_booleans(column, codes)
        if len(known) > self._room:
            known.clear()
        return codes

    def _learn(self, column: Column) -> bytearray:
        try:
            new = set(column).difference(self.known)
        except TypeError:  # a list or an object, which cannot be a key; a tuple is as invalid
            return self._learn([value if isinstance(value, Hashable) else () for value in column])
        code_of = self._feature.code_of
        self.known.update({v: code_of(v if type(v) is str else _plain(v)) for v in new})
        codes = _look_up(column, self.known)
        for value in new:
            if isinstance(value, str | bytes) and len(value) > _LONGEST_REMEMBERED:
                del self.known[value]
        return codes

    def _with_booleans(self, column: Column, codes: bytearray) -> bytearray:
        """True and 1 are one key, yet two categories. `known` holds the number's code."""
        if bool not in set(map(type, column)):
            return codes
        false, true = self._feature.code_of(False), self._feature.code_of(True)
        pairs = zip(column, codes, strict=True)
        return bytearray(
            [true if v is True else false if v is False else code for v, code in pairs]
        )


def _look_up(column: Column, known: dict[object, int]) -> bytearray:
    if len(column) < 2:
        return bytearray(map(known.__getitem__, column))
    return bytearray(itemgetter(*column)(known))


def _plain(value: object) -> object:
    if isinstance(value, UUID | date | time):  # Avro's logical types
        return str(value)
    if isinstance(value, int):
        return int(value) if abs(value) <= sys.float_info.max else math.inf
    return value


class _Wanted(Categorical, frozen=True):
    """Text is matched as written, in `labels`: versions "1.1" and "1.10" are not one."""

    def code_of(self, value: object) -> int:
        if isinstance(value, str):
            return _WANTED if value in self.labels else UNSEEN
        return super().code_of(value)


class OneOf:
    """A filter's values. `3` and `"3"` agree, whichever side has the quotes."""

    def __init__(self, values: Scalar | Iterable[Scalar]) -> None:
        listed = [values] if isinstance(values, Scalar) else list(values)
        codes = {category_of(value, boolean=False): _WANTED for value in listed}
        others = [value for value in listed if not isinstance(value, str)]
        texts = (*map(str, listed), *(category_of(value, boolean=False) for value in others))
        self._spellings = Spellings(_Wanted("", texts, codes, ()))

    def matches(self, column: Column) -> Bools:
        matched: Bools = np.frombuffer(self._spellings.codes(column), np.uint8) == _WANTED
        return matched
