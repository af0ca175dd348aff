import lightgbm
import numpy as np
import pytest

from monitor import Baseline
from monitor.baseline.model import encode
from tests.support.models import served

FEATURES = ["strong", "weak", "idle"]


def quality_of(fitted):
    return fitted.to_dict(())["model"]["quality"]


@pytest.mark.parametrize("kind", [lightgbm.LGBMClassifier, lightgbm.LGBMRegressor])
def test_in_sample_predictions_are_pointed_out_and_held_out_ones_are_not(kind):
    taught, held_out = served(3000, 1), served(3000, 2)
    model = kind(verbose=-1, n_jobs=1)
    if kind is lightgbm.LGBMRegressor:
        for seed, rows in enumerate((taught, held_out)):
            rows["label"] = rows["strong"] + np.random.default_rng(seed).normal(size=len(rows))
    model.fit(taught[FEATURES], taught["label"])
    for rows, warned in (taught, True), (held_out, False):
        predict = getattr(model, "predict_proba", model.predict)
        rows["score"] = predict(rows[FEATURES]).reshape(len(rows), -1)[:, -1]
        fitted = Baseline.fit(rows, prediction="score", label="label")
        assert any("in-sample" in note for note in fitted.notes) == warned
        assert any("in-sample" in note for note in fitted.score(rows).quality.notes) == warned


def test_a_model_that_knows_more_than_the_features_is_not_called_in_sample():
    fitted = Baseline.fit(served(3000), prediction="score", label="label", exclude="strong")
    assert not fitted.quality.in_sample


def test_weights_undo_down_sampling():
    rows = served(300)
    kept = rows[(rows["label"] == 1) | (rows.index % 4 == 0)]
    kept = kept.assign(w=np.where(kept["label"] == 1, 1, 4))
    fitted = Baseline.fit(kept, prediction="score", label="label", weight_column="w")
    copies = Baseline.fit(kept.loc[kept.index.repeat(kept["w"])], prediction="score", label="label")
    found, expected = quality_of(fitted), quality_of(copies)
    assert found == pytest.approx(expected | {"auc": found["auc"]})
    assert found["auc"] == pytest.approx(expected["auc"], abs=0.003)  # the bins differ


def test_the_order_of_the_rows_changes_nothing():
    rows = served(600)
    both = (Baseline.fit(own, prediction="score", label="label") for own in (rows, rows[::-1]))
    assert len(set(map(encode, both))) == 1
