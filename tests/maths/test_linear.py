import numpy as np
import pytest
from sklearn.linear_model import LogisticRegression

from catclf.maths import folds, linear, matrix
from catclf.maths.conjugate import Preconditioner, conjugate_gradient
from catclf.maths.matrix import DesignMatrix
from catclf.maths.solutions import Solutions

# Wide data takes the Gram route, and tall data the blocked one.
SHAPES = pytest.mark.parametrize("shape", [(60, 1500), (400, 30)], ids=["wide", "tall"])
TYPES = pytest.mark.parametrize("dtype", [np.uint8, np.float32])


def problem(shape, dtype=np.uint8):
    rng = np.random.default_rng(0)
    y = np.arange(shape[0]) % 3 == 0
    rows = rng.uniform(0, 220, shape) + 30 * y[:, None] * rng.random(shape[1])
    return rows.astype(dtype), y, folds.assign(y, np.arange(len(y)), seed=0)


def reference(X, y, l2):
    peer = LogisticRegression(C=1 / l2, class_weight="balanced", solver="newton-cg", tol=1e-12)
    return peer.fit(X.astype(float), y)


@SHAPES
@TYPES
def test_auto_matches_scikit_learn(shape, dtype):
    rows, y, held_out = problem(shape, dtype)
    fitted = linear.fit_auto(rows, 1 / 255, y, held_out, l2=0.5)
    peer = reference(rows / 255, y, 0.5)
    assert fitted.w == pytest.approx(peer.coef_[0], abs=2e-5)
    assert fitted.b == pytest.approx(peer.intercept_[0], abs=1e-4)
    for held in held_out.T:
        fold = reference(rows[~held] / 255, y[~held], 0.5 * (~held).mean())
        expected = fold.decision_function(rows[held] / 255)
        assert fitted.out_of_fold[held] == pytest.approx(expected, abs=0.02)


@TYPES
def test_a_large_set_s_route_matches_scikit_learn(dtype, monkeypatch):
    """Many blocks, and a preconditioner from a sample of the rows."""
    monkeypatch.setattr(matrix, "GRAM_LIMIT", 10)
    monkeypatch.setattr(matrix, "BLOCK", 5000)
    monkeypatch.setattr(linear, "SAMPLE", 70)
    rows, y, held_out = problem((301, 400), dtype)
    design = DesignMatrix(rows, 1 / 255, centred=True)
    assert (len(list(design.X.blocks())), design.sample(70).shape[0]) == (26, 61)
    fitted = linear.fit_auto(rows, 1 / 255, y, held_out, l2=None)
    peer = reference(rows / 255, y, fitted.l2)
    expected = peer.decision_function(rows / 255)
    assert rows / 255 @ fitted.w + fitted.b == pytest.approx(expected, abs=2e-3)


@SHAPES
def test_different_starts_reach_one_optimum(shape):
    rows, y, _ = problem(shape)
    X = DesignMatrix(rows, 1 / 255, centred=True).X
    arguments = (X, y[:, None] * 1.0, np.ones((len(y), 1)), np.ones(1), Preconditioner(X, len(y)))
    rng = np.random.default_rng(1)
    points = [(rng.normal(0, size, (X.shape[1], 1)), np.array([size])) for size in (0.1, 3.0, 30.0)]
    starts = [None, *(Solutions(w, b, X @ w + b) for w, b in points)]
    first, *others = (conjugate_gradient(*arguments, tolerance=1e-12, start=s) for s in starts)
    for other in others:
        assert other.w == pytest.approx(first.w, abs=1e-4)
        assert other.b == pytest.approx(first.b, abs=1e-4)


@SHAPES
@pytest.mark.parametrize("l2", [0, 3])
def test_gradient_descent_is_the_plain_loop(shape, l2):
    rows, y, held_out = problem(shape)
    X, w, b = rows / 255, np.zeros(shape[1]), 0.0
    for _ in range(150):
        dz = 1 / (1 + np.exp(-(X @ w + b))) - y
        w, b = w - 0.005 * (X.T @ dz + l2 * w) / len(y), b - 0.005 * dz.mean()
    fitted = linear.fit_gd(rows, 1 / 255, y, held_out, l2=l2, rate=0.005, steps=150, balanced=False)
    assert [*fitted.w, fitted.b] == pytest.approx([*w, b], abs=1e-7)


def test_the_penalty_search_follows_the_scale_of_the_features():
    rows, y, held_out = problem((400, 30))
    small, large = (linear.fit_auto(rows, scale, y, held_out, l2=None) for scale in (1e-3, 10))
    assert len(small.search) >= 9
    assert small.l2 == min(small.search, key=lambda point: point[1])[0]
    assert small.search[0][0] < small.l2 < small.search[-1][0]
    assert large.l2 == pytest.approx(small.l2 * 1e8, rel=0.02)


@pytest.mark.parametrize("shape", [(10, 50), (50, 10)])
def test_identical_images_give_even_odds(shape):
    rows, y = np.full(shape, 77, np.uint8), np.arange(shape[0]) % 2 == 0
    fitted = linear.fit_auto(rows, 1 / 255, y, folds.assign(y, np.arange(len(y)), 0), l2=None)
    assert rows[0] / 255 @ fitted.w + fitted.b == pytest.approx(0, abs=1e-6)


def test_more_identical_images_than_the_gram_route_takes(monkeypatch):
    monkeypatch.setattr(matrix, "GRAM_LIMIT", 5)
    test_identical_images_give_even_odds((20, 50))


def test_rare_cats_are_missed_no_more_than_under_a_strong_penalty():
    rng, y = np.random.default_rng(0), np.arange(2620) < 2020
    rows = rng.normal(0.35 * y[:, None], 1, (2620, 200)).astype(np.float32)
    new_cats, rows, y = rows[:2000], rows[2000:], y[2000:]
    held_out = folds.assign(y, np.arange(620), seed=0)
    fits = [linear.fit_auto(rows, 1, y, held_out, l2=l2) for l2 in (None, 1000, 1)]
    auto, strong, weak = (np.mean(new_cats @ fit.w + fit.b < 0) for fit in fits)
    assert auto <= strong + 0.01 < weak


def test_a_tolerance_below_float32_s_rounding_still_ends(monkeypatch):
    monkeypatch.setattr(matrix, "GRAM_LIMIT", 5)
    monkeypatch.setattr(linear, "FINAL_TOLERANCE", 1e-40)
    rows, y, held_out = problem((200, 400))
    steps = []
    fitted = linear.fit_auto(rows, 1 / 255, y, held_out, l2=0.01, tick=lambda: steps.append(1))
    assert len(steps) < 500
    assert fitted.w == pytest.approx(reference(rows / 255, y, 0.01).coef_[0], abs=1e-3)
