"""NannyML's CBPE estimates by window. Run in its own environment: (REFERENCE LIVE)..."""

import json
import sys

from nannyml import CBPE
from with_nannyml import ByWindow, read


def estimates(reference: str, live: str) -> dict[str, list[float]]:
    estimator = CBPE(
        metrics=["roc_auc", "accuracy"],
        y_pred_proba="score",
        y_pred="decision",
        y_true="label",
        problem_type="classification_binary",
        timestamp_column_name="window",
        chunker=ByWindow("window"),
    ).fit(read(reference))
    table = estimator.estimate(read(live)).filter(period="analysis").to_df()
    return {
        "auc": table["roc_auc", "value"].tolist(),
        "accuracy": table["accuracy", "value"].tolist(),
    }


if __name__ == "__main__":
    print(json.dumps(list(map(estimates, sys.argv[1::2], sys.argv[2::2]))))
