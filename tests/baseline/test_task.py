"""Each kind of model, from the columns that say what it is to scikit-learn's own figures."""

import numpy as np
import pytest
from sklearn import metrics

from monitor import Baseline, InputError
from tests.support.models import served

ROWS = served(3000)
SCORE, LABEL = ROWS["score"], ROWS["label"]
CLASSES = (ROWS["strong"] * 2).round().clip(-3, 3).astype(int)
TRUE_CLASSES = (ROWS["strong"] * 2 + ROWS["idle"] / 2).round().clip(-3, 3).astype(int)
WORDS = {0: "ok", 1: "fraud"}


@pytest.fixture(autouse=True)
def no_surrogate(monkeypatch):
    monkeypatch.setattr("monitor.baseline.surrogate.train_surrogate", lambda *_: None)


def report(prediction, label, **options):
    """Of the baseline's own rows."""
    rows = ROWS[["weak"]].assign(p=prediction, y=label)
    return Baseline.fit(rows, prediction="p", label="y", **options).score(rows)


def binary(scores, threshold=0.5):
    return {
        "auc": pytest.approx(metrics.roc_auc_score(LABEL, scores), abs=0.001),
        "accuracy": pytest.approx(metrics.accuracy_score(LABEL, scores >= threshold)),
        "precision": pytest.approx(metrics.precision_score(LABEL, scores >= threshold)),
        "recall": pytest.approx(metrics.recall_score(LABEL, scores >= threshold)),
    }


@pytest.mark.parametrize(
    "label", [LABEL, LABEL == 1, LABEL * 1.0, 2 * LABEL - 1, LABEL.map(WORDS)], ids=range(5)
)
def test_probabilities(label):
    found = report(SCORE, label, decision_threshold=0.3)
    brier = pytest.approx(metrics.brier_score_loss(LABEL, SCORE))
    assert found.quality.measured == binary(SCORE, 0.3) | {"brier": brier}
    assert found.quality.baseline == found.quality.measured
    assert found.prediction.mean == pytest.approx(SCORE.mean())
    assert found.prediction.positive_rate == (SCORE >= 0.3).mean()


def test_scores_that_are_no_probabilities_have_no_brier_score():
    points = (300 + 550 * SCORE).round()
    assert report(points, LABEL, decision_threshold=600).quality.measured == binary(points, 600)


@pytest.mark.parametrize("spelling", [{0: 0, 1: 1}, {0: False, 1: True}, WORDS, {0: -1, 1: 1}])
def test_decisions(spelling):
    decisions = (SCORE >= 0.5).astype(int)
    measured = report(decisions.map(spelling), LABEL.map(spelling)).quality.measured
    measured.pop("brier", None)
    assert measured == binary(decisions)


@pytest.mark.parametrize("spell", [int, "class {}".format])
def test_classes(spell):
    found = report(CLASSES.map(spell), TRUE_CLASSES.map(spell))
    accuracy = {"accuracy": pytest.approx((CLASSES == TRUE_CLASSES).mean())}
    assert found.quality.measured == found.quality.estimated == accuracy
    assert found.prediction.mean is found.prediction.positive_rate is None


def test_rare_classes_are_told_apart():
    classes, right = np.arange(len(ROWS)) % 190, np.arange(len(ROWS)) % 7 < 4
    names = np.array([f"intent {i:03}" for i in range(191)])
    measured = report(names[classes], names[classes + ~right]).quality.measured
    assert measured == {"accuracy": pytest.approx(right.mean())}


@pytest.mark.parametrize("scale, offset", [(1, 0), (1e-6, 0), (60, 1.7e9)])
def test_a_regression(scale, offset):
    guess = offset + scale * ROWS["strong"]
    true = guess + scale * (ROWS["idle"] + 0.2)
    found = report(guess, true)
    assert found.quality.measured == {
        "mae": pytest.approx(metrics.mean_absolute_error(true, guess), abs=0, rel=1e-6),
        "rmse": pytest.approx(metrics.root_mean_squared_error(true, guess), abs=0, rel=1e-6),
        "bias": pytest.approx((guess - true).mean(), abs=0, rel=1e-6),
    }
    assert found.quality.estimated is found.prediction.positive_rate is None
    assert found.prediction.mean == pytest.approx(guess.mean())


def test_whole_amounts_are_a_regression_when_they_are_called_numeric():
    assert "mae" in report(CLASSES, TRUE_CLASSES, numeric="y").quality.measured


def test_rows_that_lack_either_side_are_left_out():
    found = report(SCORE.mask(ROWS.index < 100), LABEL.mask(ROWS.index >= 2500))
    assert found.quality.labelled == 2400


def test_a_prediction_alone_has_a_mean_and_no_quality():
    found = Baseline.fit(ROWS, prediction="score", exclude="label").score(ROWS)
    assert found.prediction.positive_rate == (SCORE >= 0.5).mean()
    assert found.quality is None


def test_a_threshold_beyond_every_score_is_pointed_out():
    [note] = Baseline.fit(ROWS.assign(score=SCORE / 3), prediction="score", label="label").notes
    assert "--decision-threshold" in note


@pytest.mark.parametrize(
    "prediction, label, problem",
    [
        (SCORE, 1, "only one value"),
        (SCORE, np.nan, "no values"),
        (SCORE, CLASSES.map("class {}".format), "the predicted class"),
        (LABEL.map(WORDS), LABEL, "share no value"),
        (SCORE.mask(ROWS.index < 100), LABEL.mask(ROWS.index >= 100), "no row has both"),
    ],
    ids=range(5),
)
def test_columns_that_do_not_go_together(prediction, label, problem):
    with pytest.raises(InputError, match=problem):
        report(prediction, label)


def test_the_label_is_neither_a_feature_nor_the_prediction():
    assert "label" not in Baseline.fit(ROWS, label="label", include="weak,label").schema.names
    with pytest.raises(InputError, match="both --label and --prediction"):
        Baseline.fit(ROWS, prediction="label", label="label")
