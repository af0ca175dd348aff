"""Evidently's default verdicts on text or embeddings. Run in its own environment: FOLDER COLUMN.

The folder holds `rows.parquet`, and `cases.json`: training's rows and each window's, by number.
"""

import json
import sys
from pathlib import Path

import numpy as np
import pandas as pd
from evidently import DataDefinition, Dataset, Report
from evidently.metrics import ValueDrift
from evidently.metrics.embeddings import ModelDriftMethod


def text_drifted(training: pd.Series, window: pd.Series) -> bool:
    definition = DataDefinition(text_columns=["text"])
    datasets = (Dataset.from_pandas(own.to_frame(), definition) for own in (window, training))
    run = Report([ValueDrift(column="text")], include_tests=True).run(*datasets)
    return run.dict()["tests"][0]["status"] == "FAIL"


def embedding_drifted(training: pd.Series, window: pd.Series) -> bool:
    """The default method of `EmbeddingsDrift`, whose report also spends a minute on a picture."""
    frames = (pd.DataFrame(np.stack(own)).rename(columns=str) for own in (window, training))
    return bool(ModelDriftMethod()(*frames)[1])


def flags(rows: pd.Series, training: list[int], windows: list[list[int]]) -> list[bool]:
    drifted = text_drifted if rows.name == "text" else embedding_drifted
    return [drifted(*(rows[own].reset_index(drop=True) for own in (training, w))) for w in windows]


if __name__ == "__main__":
    folder = Path(sys.argv[1])
    column = pd.read_parquet(folder / "rows.parquet")[sys.argv[2]]
    print(json.dumps(flags(column, *json.loads((folder / "cases.json").read_text()))))
