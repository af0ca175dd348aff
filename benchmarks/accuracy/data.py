"""The traffic that the monitors are tried on."""

from dataclasses import dataclass
from functools import cache, cached_property
from pathlib import Path

import numpy as np
import pandas as pd
from sklearn import datasets

from monitor.api import Baseline
from monitor.demo.flights import load_flights

TIME = "timestamp"


@dataclass(frozen=True, eq=False)
class Split:
    training: pd.DataFrame
    live: pd.DataFrame

    @cached_property
    def baseline(self) -> Baseline:
        """With default settings: not even a time zone."""
        return Baseline.fit(self.training)


def independent(rows: int, seed: int) -> pd.DataFrame:
    """50 features: numbers that are skewed, tied, correlated or missing, and 10 of categories."""
    random = np.random.default_rng(seed)
    normal = 0.8 * random.normal(size=(40, rows)) + 0.6 * random.normal(size=(8, rows)).repeat(5, 0)
    shapes = (
        lambda x: x,
        np.exp,
        lambda x: np.round(3 * x),
        lambda x: np.maximum(x - 1, 0),
        lambda x: np.where(random.random(rows) < 0.05, np.nan, x),
    )
    columns = {f"x{i}": shapes[i % 5](values) for i, values in enumerate(normal)}
    for i, size in enumerate((2, 3, 5, 12, 30, 100, 300, 2000, 20_000, 200_000)):
        shares = 1 / np.arange(1, size + 1) ** 1.1
        drawn = random.choice(size, rows, p=shares / shares.sum())
        columns[f"c{i}"] = "v" + pd.Series(drawn).astype(str)
    return pd.DataFrame(columns)


def flights(month: int) -> Split:
    """Three months from the start of this one, and the two after them."""
    year = _flights()
    start, middle, end = (
        pd.Timestamp(2013, month, 1, tz="UTC") + pd.DateOffset(months=months)
        for months in (0, 3, 5)
    )
    return Split(
        year[year[TIME].between(start, middle, "left")],
        year[year[TIME].between(middle, end, "left")],
    )


def tables(folder: Path | None) -> dict[str, pd.DataFrame]:
    """Real tables without their times: a folder's Parquet files, or else those at hand."""
    if folder:
        found = {path.stem: pd.read_parquet(path) for path in sorted(folder.glob("*.parquet"))}
    else:
        found = {
            "flights": _flights(),
            "digits": datasets.load_digits(as_frame=True).data,
            "breast_cancer": datasets.load_breast_cancer(as_frame=True).data,
        }
    return {
        name: table.select_dtypes(exclude=["datetime", "datetimetz"])
        for name, table in found.items()
    }


def at_random(table: pd.DataFrame, live_rows: int, training_rows: int) -> Split:
    """A table too small for both gives half of its rows to each."""
    mixed = table.sample(frac=1, random_state=0)
    live_rows = min(live_rows, len(mixed) // 2)
    return Split(mixed[live_rows : live_rows + training_rows], mixed[:live_rows])


@cache
def _flights() -> pd.DataFrame:
    return load_flights().to_pandas()
