"""Evidently's default verdicts on text or embeddings. Run in its own environment: FOLDER COLUMN.

The folder holds `rows.parquet`, and `cases.json`: training's rows and each window's, by number.
"""

import json
import sys
from pathlib import Path

import numpy as np
import pandas as pd
from evidently import DataDefinition, Dataset, Report
from evidently.metrics import EmbeddingsDrift, ValueDrift

THRESHOLD = 0.55  # its default for both, on the AUC of a linear classifier


def flags(rows: pd.Series, training: list[int], windows: list[list[int]]) -> list[bool]:
    if rows.name == "text":
        table, definition = rows.to_frame(), DataDefinition(text_columns=["text"])
        metric = ValueDrift(column="text")
    else:
        table = pd.DataFrame(np.stack(rows)).rename(columns=str)
        definition = DataDefinition(embeddings={"vector": list(table)}, numerical_columns=[])
        metric = EmbeddingsDrift(embeddings_name="vector")

    def dataset(numbers: list[int]) -> Dataset:
        return Dataset.from_pandas(table.iloc[numbers].reset_index(drop=True), definition)

    reference = dataset(training)
    runs = (Report([metric]).run(dataset(window), reference) for window in windows)
    return [bool(run.dict()["metrics"][0]["value"] > THRESHOLD) for run in runs]


if __name__ == "__main__":
    folder = Path(sys.argv[1])
    column = pd.read_parquet(folder / "rows.parquet")[sys.argv[2]]
    print(json.dumps(flags(column, *json.loads((folder / "cases.json").read_text()))))
