import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.stats import binomtest
from sklearn import metrics as peer

from catclf.maths import metrics
from catclf.maths.logistic import sigmoid


@given(seed=st.integers(0, 1000), threshold=st.floats(0.1, 0.7))
def test_metrics_match_scikit_learn(seed, threshold):
    y = np.arange(60) % 3 == 0
    z = np.round(np.random.default_rng(seed).normal(y, 1.5), 1)  # rounded, for ties
    called = sigmoid(z) >= threshold
    ours = metrics.measure(z, y, np.arange(60), threshold)
    assert ours.accuracy == pytest.approx(peer.accuracy_score(y, called))
    assert ours.balanced_accuracy == pytest.approx(peer.balanced_accuracy_score(y, called))
    assert ours.precision == pytest.approx(peer.precision_score(y, called))
    assert ours.recall == pytest.approx(peer.recall_score(y, called))
    assert ours.auc == pytest.approx(peer.roc_auc_score(y, z))
    assert ours.log_loss == pytest.approx(peer.log_loss(y, sigmoid(z)))
    assert ours.baseline == pytest.approx(2 / 3)
    cells = [ours.confusion[cell] for cell in ("tn", "fp", "fn", "tp")]
    assert cells == peer.confusion_matrix(y, called).ravel().tolist()
    interval = binomtest(int((called == y).sum()), 60).proportion_ci(method="wilson")
    assert ours.accuracy_interval == pytest.approx(tuple(interval))


def test_undefined_rates_are_none():
    ours = metrics.measure(np.array([-1.0, -2.0]), np.array([False, False]), np.arange(2))
    assert (ours.precision, ours.recall, ours.auc, ours.balanced_accuracy) == (None,) * 4
    assert ours.accuracy == ours.accuracy_interval[1] == 1


def test_copies_do_not_narrow_the_interval():
    z, y, groups = np.array([1.0, -1, 1, 1]), np.array([True, False, False, True]), np.arange(4)
    once = metrics.measure(z, y, groups)
    thrice = metrics.measure(*(np.tile(values, 3) for values in (z, y, groups)))
    assert thrice.accuracy_interval == once.accuracy_interval


def test_one_large_group_is_little_evidence():
    assert metrics.effective_size(np.r_[np.zeros(200, int), 1:31]) < 2


def test_labels_are_disputed_only_far_outside_the_model_s_own_mistakes():
    rng, y = np.random.default_rng(0), np.arange(2000) % 2 == 0
    assert metrics.suspect_labels(rng.normal(np.where(y, 1.5, -1.5)), y).tolist() == []
    z = rng.normal(np.where(y, 4, -4))
    z[:2] = -5, 4
    assert metrics.suspect_labels(z, y).tolist() == [0, 1]


def test_thresholds_are_short_and_only_offered_where_they_work():
    p, y = np.array([0.1, 0.33, 0.62, 0.91]), np.array([False, True, False, True])
    assert metrics.thresholds_for(0.99, p, y) == {"precision": 0.8, "recall": 0.2}
    assert "precision" not in metrics.thresholds_for(0.99, p, ~y)
