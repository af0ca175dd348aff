"""How precisely a column was written down, and which pairs of values differ by more than that."""

from dataclasses import dataclass

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from monitor.arrays import Bools, Floats
from monitor.offline.compare.hashes import (
    EPSILONS,
    is_list,
    is_timed,
    item_type,
    lengths_of,
    nulls_in,
    split_seconds,
    value_bits,
)
from monitor.tables.columns import PER_SECOND, kind_of, numbers_of

FULL_DIGITS = 6  # or decimals. Rounding to fewer changes a value, and is no way of writing it down
_LOOKED_AT = 2000  # values
_SINGLE = EPSILONS[pa.float32()]


@dataclass(frozen=True)
class Precision:
    """The most that any of some numbers has. A float's own noise counts as 16."""

    decimals: int
    digits: int
    single: bool  # they were 32-bit floats once

    @classmethod
    @np.errstate(all="ignore")
    def of(cls, numbers: Floats) -> "Precision":
        numbers = numbers[np.isfinite(numbers) & (numbers != 0)][:_LOOKED_AT]

        def places(values: Floats) -> int:
            scales = 10.0 ** np.arange(16)[:, None]
            fits = abs(np.rint(values * scales) / scales - values) <= 5e-16 * abs(values)
            return int(np.append(fits.all(axis=1), True).argmax())

        singles = numbers.astype(np.float32)
        digits = min(1 + places(numbers / 10.0 ** np.floor(np.log10(np.abs(numbers)))), 16)
        single = np.allclose(singles, numbers, rtol=1e-9, atol=0)
        if not single and digits > FULL_DIGITS:  # as 0.12345679, the shortest text of one
            shortest = pa.array(singles).cast(pa.string()).cast(pa.float64())
            single = np.array_equal(shortest, numbers)
        return cls(places(numbers), digits, bool(single) and digits > FULL_DIGITS)


@dataclass(frozen=True)
class Tolerance:
    """Two numbers agree within `atol + rtol * the larger`. Times agree within `atol` seconds."""

    rtol: float = 0
    atol: float = 0

    @classmethod
    def of_types(cls, a: pa.DataType, b: pa.DataType, exact: bool) -> "Tolerance":
        """The coarser type's precision. An integer's is none, or a cut fraction would pass."""
        types = item_type(a), item_type(b)
        if exact and types[0] == types[1]:
            return cls()
        if is_timed(a) and is_timed(b):
            scales = {PER_SECOND[type_.unit] for type_ in types if hasattr(type_, "unit")}
            return cls(atol=(1 - 1e-7) / min(scales) if len(scales) > 1 else 0)
        rtol = max(EPSILONS.get(type_, 0) for type_ in types)
        scales = {type_.scale for type_ in types if pa.types.is_decimal(type_)}
        rounds = not exact and scales and min(scales) and (rtol or len(scales) > 1)
        return cls(rtol, _half(-min(scales)) if rounds else 0)

    def widened(self, a: pa.Array, b: pa.Array) -> "Tolerance":
        """For a side whose values show that it was written with less than its type can hold."""
        while is_list(a.type) and is_list(b.type):
            a, b = a.flatten(), b.flatten()
        if not (a.type in EPSILONS and b.type in EPSILONS):
            return self
        own = [Precision.of(numbers_of(side)) for side in (a, b)]
        rtol, atol = [self.rtol], [self.atol]
        for coarse, fine in own, own[::-1]:
            if coarse.single and not fine.single:
                rtol.append(_SINGLE)
            if FULL_DIGITS <= coarse.digits < fine.digits:
                rtol.append(_half(1 - coarse.digits))
            if FULL_DIGITS <= coarse.decimals < fine.decimals and coarse.digits > 2:
                atol.append(_half(-coarse.decimals))
        return Tolerance(max(rtol), max(atol))

    def exceeded(self, a: pa.Array, b: pa.Array) -> Bools:
        """Null equals null and NaN."""
        no_kernel = kind_of(a.type) == "other" or a.type in (pa.null(), pa.float16())
        if a.type == b.type and not no_kernel:
            differs = np.array(pc.not_equal(a, b).fill_null(True))
            if differs.any():
                differs &= ~(nulls_in(a) & nulls_in(b))
        else:
            differs = value_bits(a) != value_bits(b)
        if (self.rtol or self.atol) and differs.any():
            differs[differs] = ~self._within(a.filter(differs), b.filter(differs))
        return differs

    @np.errstate(invalid="ignore", over="ignore")
    def _within(self, a: pa.Array, b: pa.Array) -> Bools:
        if is_list(a.type) and is_list(b.type):
            alike = (lengths_of(a) == lengths_of(b)) & ~nulls_in(a) & ~nulls_in(b)
            a, b = a.filter(alike), b.filter(alike)
            owners = np.repeat(np.arange(len(a)), lengths_of(a))
            alike[alike] = ~np.isin(
                np.arange(len(a)), owners[self.exceeded(a.flatten(), b.flatten())]
            )
            return np.asarray(alike)
        if (sizes := differences(a, b)) is None:
            return np.zeros(len(a), bool)
        larger = 0 if kind_of(a.type) != "number" else np.fmax(*map(abs, map(numbers_of, (a, b))))
        return np.asarray(np.isfinite(sizes) & (abs(sizes) <= self.atol + self.rtol * larger))


@np.errstate(invalid="ignore", over="ignore")
def differences(a: pa.Array, b: pa.Array) -> Floats | None:
    """B less A, for numbers, and for times in seconds. NaN where either is null."""
    if is_timed(a.type) and is_timed(b.type):
        seconds, nanoseconds = np.subtract(split_seconds(b), split_seconds(a))
        return np.where(nulls_in(a) | nulls_in(b), np.nan, seconds + nanoseconds / 1e9)
    if kind_of(a.type) != "number" or kind_of(b.type) != "number":
        return None
    rough = numbers_of(b) - numbers_of(a)
    if pa.types.is_integer(a.type) and pa.types.is_integer(b.type):  # long ones lose digits
        wrapped = [np.asarray(side.fill_null(0)).astype(np.int64) for side in (a, b)]
        return np.where(abs(rough) < 2**53, wrapped[1] - wrapped[0], rough)
    return rough


def _half(exponent: int) -> float:
    """Half a unit, and a little for the noise in a difference."""
    return float(f"5.001e{exponent - 1}")
