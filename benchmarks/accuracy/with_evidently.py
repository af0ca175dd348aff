"""Evidently's verdict on each window of column x. Run in its own environment: TRAINING LIVE...

It calls the test that `ValueDrift` picks by default, and spares the charts, which take far longer.
"""

import json
import sys

import pandas as pd
from evidently.legacy.calculations.stattests import get_stattest
from evidently.legacy.core import ColumnType


def flags(training: pd.DataFrame, live: pd.DataFrame) -> list[bool]:
    reference = training["x"].dropna()
    numeric = pd.api.types.is_numeric_dtype(reference)
    kind = ColumnType.Numerical if numeric else ColumnType.Categorical

    def flagged(values: pd.Series) -> bool:
        if values.empty:  # it refuses such a column, which a user would notice
            return True
        test = get_stattest(reference, values, kind, None)
        return bool(test(reference, values, kind, None).drifted)

    return [flagged(values.dropna()) for _, values in live.groupby("window")["x"]]


if __name__ == "__main__":
    tables = map(pd.read_parquet, sys.argv[1:])
    print(json.dumps([flags(training, next(tables)) for training in tables]))
