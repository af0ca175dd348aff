"""Keeping edges clear of values, so that writing a number another way moves it to no other bin."""

import math
import sys
from dataclasses import dataclass

import numpy as np

from monitor.arrays import Bools, Floats

_FLOAT32_MAX = 3e38
_OF_GAP = 0.45  # under a half, which leaves room for an edge between two spans
_TAKEN_IN = 0.2  # of a common value's own share: the most that its span takes in on one side


@dataclass(frozen=True)
class Precision:
    """Where exactly an edge goes, so that every spelling of a value falls on one side of it.

    A float32 0.1 reaches the daemon as 0.1 from one producer and as 0.10000000149 from another.
    Both round to the same float32, so edges go on the borders between float32s. A column that needs
    more precision than that, such as one of large integers, keeps all of it.
    """

    single: bool

    @staticmethod
    def for_values(distinct: Floats) -> "Precision":
        if np.abs(distinct).max() > _FLOAT32_MAX:
            return Precision(False)
        rounded = distinct.astype(np.float32)
        loses_integers = ((rounded != distinct) & (distinct == np.floor(distinct))).any()
        merges_values = len(np.unique(rounded)) <= min(len(np.unique(distinct)), 2000) / 2
        return Precision(not (loses_integers or merges_values))

    def snap(self, values: Floats) -> Floats:
        return values.astype(np.float32).astype(np.float64) if self.single else values

    def below(self, value: float) -> float:
        """The edge that `value` just reaches."""
        return self._border(value, -math.inf) if self.single else max(value, -sys.float_info.max)

    def above(self, value: float) -> float:
        """The edge that `value` just fails to reach."""
        if self.single:
            return self._border(value, math.inf)
        return math.nextafter(value, sys.float_info.max)

    def noise(self, value: float) -> float:
        """How far the same arithmetic, done elsewhere, may land from `value`."""
        return min(4e-6 * abs(value), 0.01) if self.single else 0.0

    def roundest(self, low: float, high: float) -> float:
        """The number with the fewest digits that is above `low` and at most `high`."""
        if low < 0 <= high:
            return 0.0
        if high - low == 1 and high == int(high):
            return high
        for digits in range(17):
            for near in (low / 2 + high / 2, high):
                number = float(f"{near:.{digits}e}")
                if low < (float(np.float32(number)) if self.single else number) <= high:
                    return number
        return high

    def spell(self, value: float) -> str:
        if value == int(value) and abs(value) < 1e16:
            return str(int(value))
        return str(np.float32(value)) if self.single else repr(float(value))

    @staticmethod
    def _border(value: float, towards: float) -> float:
        rounded = np.float32(value)
        return (float(rounded) + float(np.nextafter(rounded, np.float32(towards)))) / 2


def rounding_spans(values: Floats, shares: Floats, common: Bools) -> tuple[Floats, Floats]:
    """How far down and up rounding may move each of these rising values.

    An imputed 0.03728461 may be logged as 0.037285 or 0.037, and takes all its rows along. Its
    span reaches as far as two digits would, but stops short of the next common value. Rare values
    cross edges in both directions, and whole ones are not rounded: their spans are points.
    """
    lows, highs = values.copy(), values.copy()
    low, high = np.quantile(values / 10, [0.1, 0.9], method="nearest")
    for i in np.flatnonzero(common & (values != np.floor(values))):
        value = float(values[i])
        second_digit = 10.0 ** (math.floor(math.log10(max(abs(value), high - low))) - 1)
        reach = max(min(second_digit, 1) / 2, 5e-6 * abs(value))  # %g keeps six digits
        for ends, side in (lows, -1), (highs, 1):
            stops = common[i::side][1:] | (shares[i::side][1:].cumsum() > _TAKEN_IN * shares[i])
            gap = abs(values[i::side][1 + stops.argmax()] - value) if stops.any() else math.inf
            ends[i] += side * min(reach, _OF_GAP * gap)
    return lows, highs


def clear_of_spans(edges: list[float], values: Floats, lows: Floats, highs: Floats) -> list[float]:
    """These edges, moved out of the spans of values that have many digits to lose."""
    moved = np.array(edges)
    for i in np.flatnonzero(lows < highs):
        value, low, high = float(values[i]), lows[i], highs[i]
        if not math.isclose(
            value, round(value, 2 - math.floor(math.log10(high - low))), rel_tol=1e-7
        ):
            inside = (low < moved) & (moved < high)
            moved[inside] = np.where(moved[inside] <= value, low, high)
    return [float(edge) for edge in np.unique(moved)]
