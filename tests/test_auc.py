import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from sklearn.metrics import roc_auc_score

from monitor.auc import auc_of_counts, auc_with_errors, rank_auc

SCORES = st.lists(st.integers(0, 9), min_size=1, max_size=30).map(np.array)


@settings(derandomize=True, deadline=None, max_examples=50)
@given(SCORES, SCORES)
def test_every_form_gives_the_textbook_auc(positives, negatives):
    scores = np.append(positives, negatives)
    labels = np.arange(len(scores)) < len(positives)
    expected = pytest.approx(roc_auc_score(labels, scores))
    assert rank_auc(positives, negatives) == expected
    assert auc_with_errors(scores, labels)[0] == expected
    counts = (np.bincount(own, minlength=10) for own in (positives, negatives))
    assert auc_of_counts(*counts) == expected


def test_counts_are_taken_along_the_last_axis_and_one_class_has_no_auc():
    aucs = auc_of_counts(np.array([[0, 2], [0, 0], [1, 1]]), np.array([[3, 0], [1, 1], [0, 0]]))
    np.testing.assert_array_equal(aucs, [1, np.nan, np.nan])


def test_the_errors_add_up_to_the_variance_of_the_auc():
    scores, labels = np.random.default_rng(0).normal(size=4000), np.arange(4000) < 1000
    _, errors = auc_with_errors(scores, labels)
    assert errors @ errors == pytest.approx((1 / 1000 + 1 / 3000) / 12, rel=0.05)
