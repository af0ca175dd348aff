"""Columns of raw values to codes: `Categorical.code_of`, remembered for each spelling."""

from collections.abc import Iterable
from datetime import date, time
from operator import itemgetter
from uuid import UUID

import numpy as np

from monitor.arrays import Bools
from monitor.events.columns import Column
from monitor.events.mapping import Scalar
from monitor.features.schema import UNSEEN, Categorical
from monitor.features.values import category_of

_SPARE_SPELLINGS = 500
_LONGEST_REMEMBERED = 200


class Spellings(dict[object, int]):
    def __init__(self, feature: Categorical) -> None:
        self._feature = feature
        self._room = 2 * len(feature.codes) + _SPARE_SPELLINGS

    def codes(self, column: Column) -> bytes:
        try:
            codes = self._look_up(column)
        except TypeError:  # a list or an object, which cannot be a key
            column = [value if type(value).__hash__ else () for value in column]
            codes = self._look_up(column)
        # True and 1 are one key, yet two categories.
        if (
            not self._feature.boolean
            and (0 in self or 1 in self)
            and bool in set(map(type, column))
        ):
            true, false = category_of(True, boolean=False), category_of(False, boolean=False)
            codes = self._look_up(
                [true if v is True else false if v is False else v for v in column]
            )
        if len(self) > self._room:
            self.clear()
        return codes

    def _look_up(self, column: Column) -> bytes:
        if len(column) < 2:
            return bytes(map(self.__getitem__, column))
        return bytes(itemgetter(*column)(self))

    def __missing__(self, value: object) -> int:
        if type(value) is str:
            code = self._feature.code_of(value)
            if len(value) <= _LONGEST_REMEMBERED:
                self[value] = code
            return code
        if isinstance(value, UUID | date | time):  # Avro's logical types
            return self._feature.code_of(str(value))
        code = self._feature.code_of(int(value) if isinstance(value, bool) else value)
        if not isinstance(value, bytes):
            self[value] = code
        return code


class OneOf:
    """A filter's values, which match as categories do: `3`, `3.0` and `"3"` agree."""

    _WANTED = UNSEEN + 1

    def __init__(self, values: Scalar | Iterable[Scalar]) -> None:
        listed = [values] if isinstance(values, Scalar) else values
        codes = {category_of(value, boolean=False): self._WANTED for value in listed}
        self._spellings = Spellings(Categorical("", (), codes, ()))

    def matches(self, column: Column) -> Bools:
        matched: Bools = np.frombuffer(self._spellings.codes(column), np.uint8) == self._WANTED
        return matched
