from dataclasses import replace

import numpy as np
import pytest

from monitor import Baseline
from monitor.drift.impact import with_impact
from monitor.drift.report import ClassifierReport, ranked
from monitor.windows.timeline import Window
from tests.support.models import baseline, scored, served
from tests.support.reports import window as report_of

ROWS = served(2000, 1)


@pytest.mark.parametrize(
    "name, fault",
    [
        ("strong", lambda column: column.mask(column.index % 3 == 0, 0)),
        ("strong", lambda column: column + 1),
        ("weak", lambda column: column * np.nan),
        ("weak", lambda column: column - 1),
        ("region", lambda _: "north"),
        ("idle", lambda column: 100 * column),
    ],
)
def test_impact_is_near_the_true_mean_change_in_predictions(name, fault):
    faulty = scored(ROWS.assign(**{name: fault(ROWS[name])}))
    true = (faulty["score"] - ROWS["score"]).abs().mean()
    assert baseline().score(faulty)[name].impact == pytest.approx(true, rel=0.35, abs=0.003)


def test_only_a_break_that_matters_is_critical_and_it_ranks_first():
    report = baseline().score(scored(ROWS.assign(idle=np.nan, weak=np.nan)))
    for scores in report.features, *(segment.features for segment in report.segments):
        worst = [(score.name, score.broken, score.critical) for score in ranked(scores)[:2]]
        assert worst == [("weak", True, True), ("idle", True, False)]


def test_a_broken_prediction_is_critical():
    assert baseline().score(ROWS.assign(score=np.nan))["score"].critical


def test_where_importance_is_unknown_every_break_is_critical():
    lost = ROWS.assign(idle=np.nan, weak=np.nan)
    report = Baseline.fit(served(2000), exclude="label").score(lost)
    assert report["idle"].critical and report["idle"].impact is None
    given = Baseline.fit(served(2000), exclude="label", importance={"strong": 1, "idle": 0})
    assert [given.score(lost)[name].critical for name in ("idle", "weak")] == [False, True]


def test_small_breaks_matter_together():
    shares = {"strong": 0.99, "weak": 0.005, "idle": 0.005}
    fitted = Baseline.fit(served(2000), exclude="label", importance=shares)
    assert not fitted.score(ROWS.assign(idle=np.nan))["idle"].critical
    assert fitted.score(ROWS.assign(idle=np.nan, weak=np.nan))["idle"].critical


def test_a_model_that_never_reaches_its_threshold_still_has_breaks_that_matter():
    rare = served(2000).assign(score=lambda rows: rows["score"] / 100)
    fitted = Baseline.fit(rare, prediction="score", exclude="label")
    assert fitted.score(rare.assign(strong=np.nan))["strong"].critical


@pytest.mark.parametrize(
    "pair, critical",
    [(("idle", "weak"), True), (("idle", "idle"), False), (("idle", "score"), True), (None, True)],
)
def test_a_broken_dependence_is_critical_if_either_feature_matters(pair, critical):
    classifier = ClassifierReport(0.8, 0.6, True, "", {}, 1000, pair, broken=True)
    report = replace(report_of(), features=(), segments=(), classifier=classifier)
    window = Window("w", None, None, 0, np.zeros(baseline().schema.counts_shape, int))
    assert with_impact(report, window, baseline()).classifier.critical == critical
