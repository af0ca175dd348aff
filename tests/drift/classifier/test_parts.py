import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from river import linear_model
from sklearn.metrics import roc_auc_score

from monitor.drift.classifier.evidence import rank_auc
from monitor.drift.classifier.frame import Frame, Series

SCORES = st.lists(st.integers(-5, 5), min_size=1, max_size=30).map(np.array)


@settings(derandomize=True, deadline=None, max_examples=50)
@given(SCORES, SCORES)
def test_the_auc_is_the_textbook_one(live, reference):
    labels = [1] * len(live) + [0] * len(reference)
    assert rank_auc(live, reference) == pytest.approx(roc_auc_score(labels, [*live, *reference]))


def test_river_learns_from_an_array_as_it_does_from_pandas():
    values = np.random.default_rng(0).normal(size=(50, 3))
    labels, names = (values[:, 0] > 0).astype(float), [7, 2, 5]
    ours, theirs = linear_model.LogisticRegression(), linear_model.LogisticRegression()
    ours.learn_many(Frame(values, names), Series(labels))
    theirs.learn_many(pd.DataFrame(values, columns=names), pd.Series(labels))
    assert ours.weights == pytest.approx(theirs.weights)
    assert ours.weights[7] > 0
