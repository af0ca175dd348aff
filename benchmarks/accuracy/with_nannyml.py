"""NannyML's verdict on each window of column x. Run in its own environment: TRAINING LIVE..."""

import json
import sys

import pandas as pd
from nannyml import UnivariateDriftCalculator
from nannyml.chunk import Chunk, Chunker


class ByWindow(Chunker):
    def _split(self, data: pd.DataFrame) -> list[Chunk]:
        return [Chunk(str(key), rows) for key, rows in data.groupby("window")]


def read(path: str) -> pd.DataFrame:
    """Only the time column reaches a chunker, so a window's number passes for a time."""
    table = pd.read_parquet(path).query("window >= 0")
    return table.assign(window=pd.to_datetime(table["window"], unit="s"))


def flags(training: pd.DataFrame, live: pd.DataFrame) -> list[bool]:
    calculator = UnivariateDriftCalculator(
        ["x"], timestamp_column_name="window", chunker=ByWindow("window")
    )
    table = calculator.fit(training).calculate(live).filter(period="analysis").to_df()
    return table.xs("alert", axis=1, level=2).any(axis=1).tail(live["window"].nunique()).tolist()


if __name__ == "__main__":
    tables = map(read, sys.argv[1:])
    print(json.dumps([flags(training, next(tables)) for training in tables]))
