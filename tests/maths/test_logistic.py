import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from catclf.maths.logistic import cost, cross_entropy, gradient, logits, sigmoid


@given(seed=st.integers(0, 1000), l2=st.floats(0, 10))
def test_gradient_matches_finite_differences(seed, l2):
    rng = np.random.default_rng(seed)
    X, y, weight = rng.normal(size=(9, 4)), rng.integers(2, size=9), rng.uniform(0, 2, 9)
    theta = rng.normal(size=5)

    def J(theta):
        return cost(logits(X, theta[:4], theta[4]), y, theta[:4], weight, l2)

    numeric = [(J(theta + step) - J(theta - step)) / 2e-6 for step in np.eye(5) * 1e-6]
    dw, db = gradient(X, logits(X, theta[:4], theta[4]), y, theta[:4], weight, l2)
    assert [*dw, db] == pytest.approx(numeric, abs=1e-7)


def test_cross_entropy_is_the_textbook_formula():
    z, y = np.linspace(-8, 8, 10), np.arange(10) % 2
    a = 1 / (1 + np.exp(-z))
    assert cross_entropy(z, y) == pytest.approx(-y * np.log(a) - (1 - y) * np.log(1 - a))


def test_extreme_logits_neither_overflow_nor_take_log_zero():
    z = np.array([-1e6, 1e6])
    with np.errstate(over="raise", divide="raise", invalid="raise"):
        assert sigmoid(z) == pytest.approx([0, 1])
        assert cross_entropy(z, np.array([1, 0])).tolist() == [1e6, 1e6]
        assert cross_entropy(z, np.array([0, 1])).tolist() == [0, 0]
