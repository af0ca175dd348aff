"""Evidently's PSI verdicts. Run in its own environment: TRAINING LIVE..."""

import json
import sys

import pandas as pd
from evidently import DataDefinition, Dataset, Report
from evidently.metrics import ValueDrift


def flags(training: pd.DataFrame, live: pd.DataFrame) -> list[list[str]]:
    names = list(live.columns.drop("window"))
    numeric = list(training[names].select_dtypes("number"))
    definition = DataDefinition(
        numerical_columns=numeric, categorical_columns=[n for n in names if n not in numeric]
    )
    reference = Dataset.from_pandas(training[names], definition)
    found = []
    for _, rows in live.groupby("window"):
        report = Report([ValueDrift(column=n, method="psi") for n in names], include_tests=True)
        tests = report.run(Dataset.from_pandas(rows[names], definition), reference).dict()["tests"]
        found.append([n for n, test in zip(names, tests, strict=True) if test["status"] == "FAIL"])
    return found


if __name__ == "__main__":
    training, *lives = map(pd.read_parquet, sys.argv[1:])
    print(json.dumps([flags(training, live) for live in lives]))
