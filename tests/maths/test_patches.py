import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.optimize import minimize
from scipy.special import logsumexp

from catclf.maths import bags, folds, logistic, patches
from catclf.maths.hessian import Hessian


def loss(theta, X, y, weight):
    z = logsumexp(X @ theta[:-1], axis=1) - np.log(X.shape[1]) + theta[-1]
    return weight @ (np.logaddexp(0, z) - y * z)


def hidden_cats(m=120):
    """A cat is one patch of 16 that leans one way. The mean patch hardly shows it."""
    rng, y = np.random.default_rng(0), np.arange(m) % 2 == 0
    X = rng.normal(0, 10, (m, 16, 6))
    X[y, rng.integers(16, size=y.sum()), 0] += 55
    return X.astype(np.int8), y


@given(seed=st.integers(0, 1000))
def test_gradient_matches_finite_differences(seed):
    rng = np.random.default_rng(seed)
    X, y, weight = rng.normal(size=(9, 5, 4)), rng.integers(2, size=9), rng.uniform(0, 2, 9)
    theta = rng.normal(size=5)
    numeric = [
        (loss(theta + step, X, y, weight) - loss(theta - step, X, y, weight)) / 2e-6
        for step in np.eye(5) * 1e-6
    ]
    _, dw, db = patches.logits_and_gradient(X, y, theta[None, :4], theta[4:], weight[None])
    assert [*dw[0], *db] == pytest.approx(numeric, abs=1e-6)


def test_one_patch_is_plain_logistic_regression():
    X, w = np.random.default_rng(0).normal(0, 500, (7, 3)), np.array([1.0, -2, 3])
    z, _ = patches.soft_maximum(patches.scores(X[:, None], w[None])[0])
    assert z == pytest.approx(logistic.logits(X, w, 0))


def test_the_solver_reaches_scipy_s_optimum(monkeypatch):
    monkeypatch.setattr(bags, "BLOCK", 1000)
    X, y = hidden_cats()
    weight, start = np.ones(len(y)), np.r_[0.5, np.zeros(6)]

    def cost(theta):
        return loss(theta, X / 8, y, weight) + theta[:-1] @ theta[:-1]

    penalty = Hessian(np.zeros((0, 7)), 2)
    [theta] = bags.minimise(
        bags.Bags(X, 1 / 8), y, weight[None], start=start[None], penalty=penalty
    )
    assert cost(theta) == pytest.approx(minimize(cost, start).fun, rel=1e-3)


def test_whole_picture_labels_teach_it_the_patch():
    X, y = hidden_cats()
    held_out = folds.assign(y, np.arange(len(y)), seed=0)
    data = bags.Bags(X, 1 / 8)
    thetas, l2, search = bags.fit(data, y, held_out, l2=None, tick=lambda: None)
    assert np.mean((data.logits(thetas[1:]).T[held_out] > 0) == y) > 0.95
    assert l2 in dict(search)
    assert np.abs(thetas[0, :-1]).argmax() == 0


@pytest.mark.parametrize(("shape", "most"), [((50, 8), 8), ((5, 8), 8), ((50, 8), 100)])
def test_curvature_is_the_hessian(shape, most):
    rows, change = np.random.default_rng(0).normal(size=shape), np.arange(8.0)
    hessian = Hessian.from_rows(rows, 3, most)
    assert hessian.times(change) == pytest.approx(
        rows.T @ rows @ change + 3 * change * (change < 7)
    )
    assert (rows.T @ rows + 3 * np.eye(8)) @ hessian.solve(change) == pytest.approx(change)
