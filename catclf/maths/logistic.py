"""Logistic regression: the model, its cost and the cost's gradient.

    X       (m, n)  one image a row
    y       (m,)    1 for a cat, 0 otherwise
    w, b    (n,), a number
    weight  (m,)    how much each image counts; the mean is 1
    l2              the penalty λ

Give w, y and weight a second axis of length k, and b and l2 the shape (k,), and the same lines
compute k models at once. That is how all folds and penalties are fitted together.
"""

from typing import Any, Protocol

import numpy as np
from numpy.typing import NDArray

Array = NDArray[Any]


class Matrix(Protocol):
    """What the formulas need from X. A NumPy array is one."""

    @property
    def shape(self) -> tuple[int, ...]: ...
    @property
    def T(self) -> Matrix: ...
    def __matmul__(self, other: Array, /) -> Array: ...


def logits(X: Matrix, w: Array, b: Array | float) -> Array:
    """z = wᵀx + b for each row x."""
    z = X @ w + b
    return z


def sigmoid(z: Array) -> Array:
    """σ(z) = 1 / (1 + e⁻ᶻ). The floor on z keeps e⁻ᶻ finite."""
    a: Array = 1 / (1 + np.exp(-np.maximum(z, -700)))
    return a


def cross_entropy(z: Array, y: Array) -> Array:
    """−y log a − (1 − y) log(1 − a) for a = σ(z), in a form with no overflow and no log 0."""
    loss: Array = np.maximum(z, 0) - y * z + np.log1p(np.exp(-np.abs(z)))
    return loss


def cost(z: Array, y: Array, w: Array, weight: Array | float = 1, l2: Array | float = 0) -> Array:
    """J = (Σ weight · cross-entropy + λ‖w‖² / 2) / m."""
    m = len(z)
    J: Array = ((weight * cross_entropy(z, y)).sum(axis=0) + l2 * (w * w).sum(axis=0) / 2) / m
    return J


def gradient(
    X: Matrix, z: Array, y: Array, w: Array, weight: Array | float = 1, l2: Array | float = 0
) -> tuple[Array, Array]:
    """∂J/∂w and ∂J/∂b."""
    m = len(z)
    a = sigmoid(z)
    dz = weight * (a - y)
    dw = (X.T @ dz + l2 * w) / m
    db = dz.sum(axis=0) / m
    return dw, db
