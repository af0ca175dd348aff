"""Ways in which a column breaks. Each takes the column and gives the broken one."""

from collections.abc import Callable

import numpy as np
import pandas as pd

Fault = Callable[[pd.Series], pd.Series]


def broken(table: pd.DataFrame, column: str, fault: Fault) -> pd.DataFrame:
    return table.assign(**{column: fault(table[column])})


def scaled(factor: float) -> Fault:
    return lambda values: values * factor


def shifted(deviations: float) -> Fault:
    return lambda values: values + deviations * values.std()


def spread(factor: float) -> Fault:
    return lambda values: values.mean() + factor * (values - values.mean())


def nulled(share: float) -> Fault:
    return lambda values: values.mask(_some(values, share))


def defaulted(share: float) -> Fault:
    """Zero for a number, and the commonest category: defaults that training has seen too."""

    def fault(values: pd.Series) -> pd.Series:
        default = 0 if pd.api.types.is_numeric_dtype(values) else values.mode()[0]
        return values.mask(_some(values, share), default)

    return fault


def imputed(share: float) -> Fault:
    return lambda values: values.astype(float).mask(_some(values, share), values.mean())


def stuck(values: pd.Series) -> pd.Series:
    """At the first value."""
    return values.bfill().iloc[[0] * len(values)].set_axis(values.index)


def renamed(values: pd.Series) -> pd.Series:
    values = values.astype("string")
    return values.mask(values == values.mode()[0], values + "_v2")


def shuffled(share: float) -> Fault:
    """A bad join: the histogram is intact, and the values are on the wrong rows."""

    def fault(values: pd.Series) -> pd.Series:
        order, chosen = np.arange(len(values)), _some(values, share)
        order[chosen] = np.random.default_rng(1).permutation(order[chosen])
        return values.iloc[order].set_axis(values.index)

    return fault


def _some(values: pd.Series, share: float) -> np.ndarray:
    return np.random.default_rng(0).random(len(values)) < share
