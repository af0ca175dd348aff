"""NannyML's univariate drift verdicts. Run in its own environment: TRAINING LIVE..."""

import json
import sys
from functools import cache

import pandas as pd
from nannyml import UnivariateDriftCalculator
from nannyml.chunk import Chunk, Chunker


class ByWindow(Chunker):
    def _split(self, data: pd.DataFrame) -> list[Chunk]:
        return [Chunk(str(key), rows) for key, rows in data.groupby("window")]


def read(path: str) -> pd.DataFrame:
    """Only the time column reaches a chunker, so a window's number passes for a time."""
    table = pd.read_parquet(path)
    return table.assign(window=pd.to_datetime(table["window"], unit="s"))


def flags(training: pd.DataFrame, lives: list[pd.DataFrame]) -> list[list[list[str]]]:
    @cache
    def fitted(names: tuple[str, ...]) -> UnivariateDriftCalculator:
        return UnivariateDriftCalculator(
            list(names), timestamp_column_name="window", chunker=ByWindow("window")
        ).fit(training)

    found = []
    for live in lives:
        names = tuple(live.columns.drop("window"))
        table = (
            fitted(names)
            .calculate(live)
            .filter(period="analysis")
            .to_df()
            .tail(live["window"].nunique())
        )
        alerts = table.xs("alert", axis=1, level=2).droplevel(1, axis=1)
        found.append([[name for name in names if row[name]] for _, row in alerts.iterrows()])
    return found


if __name__ == "__main__":
    training, *lives = map(read, sys.argv[1:])
    print(json.dumps(flags(training, lives)))
