"""Conjugate gradients on the cost in `logistic`, for k models at once, one a column."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from catclf.maths.logistic import Array, Matrix, cost, gradient, logits, sigmoid
from catclf.maths.matrix import orthonormal
from catclf.maths.solutions import Solutions

MAX_STEPS = 5000
# A gain this small that has not fallen for so many steps is only the rounding of float32 products.
ROUNDING_GAIN, MAX_IDLE_STEPS = 1e-6, 10


class NotConverged(ArithmeticError):
    """The penalty is too weak to give an optimum that can be found."""


class Preconditioner:
    """A cheap guess at the inverse Hessian, which is about (h XᵀX + λI) / m for curvature h.

    The spectrum of XᵀX falls steeply, so its largest directions are treated singly, and the rest
    as one. They are found by one step of subspace iteration on a sample of X's m rows.
    """

    def __init__(self, sample: Matrix, m: int) -> None:
        # The more a step costs, the more it pays to save steps.
        rank = min(max(64, m // 64), 512, *sample.shape)
        probe = np.random.default_rng(0).standard_normal((sample.shape[0], rank))
        basis = orthonormal(sample.T @ (sample @ orthonormal(sample.T @ probe)))
        projected = sample @ basis
        spectrum, rotation = np.linalg.eigh(projected.T @ projected * (m / len(projected)))
        self.spectrum = np.maximum(spectrum, 0)[:, None]
        self.rest = self.spectrum.min() if len(spectrum) else 0.0
        self.basis = basis @ rotation
        self.m = m

    def __call__(self, dw: Array, db: Array, h: Array, l2: Array) -> tuple[Array, Array]:
        rest = 1 / (h * self.rest + l2)
        largest = 1 / (h * self.spectrum + l2) - rest
        return self.m * (rest * dw + self.basis @ (largest * (self.basis.T @ dw))), db / h


class _Move(NamedTuple):
    """The last step's direction (pw, pb), and the gradient (dw, db) and gain that it came from."""

    pw: Array
    pb: Array
    dw: Array
    db: Array
    gain: Array
    lowest: Array  # gain so far
    idle: Array  # steps since then

    def columns(self, kept: Array) -> _Move:
        return _Move(*(part[..., kept] for part in self))


def conjugate_gradient(
    X: Matrix,
    y: Array,
    weight: Array,
    l2: Array,
    precondition: Preconditioner,
    *,
    tolerance: float,
    start: Solutions | None = None,
    tick: Callable[[], object] = lambda: None,
) -> Solutions:
    """Preconditioned Polak–Ribière conjugate gradients, for a centred X and λ > 0.

    A model is done when gᵀP⁻¹g, for gradient g and preconditioner P, is at most `tolerance`
    times its cost. That product estimates twice the cost still to be gained. The models set
    out from `start`, or else from zero.
    """
    (m, n), k = X.shape, len(l2)
    result = Solutions(np.zeros((n, k)), np.zeros(k), np.zeros((m, k)))
    now = (start or result).widened(k)
    live: Array = np.arange(k)  # the columns not yet done
    nothing, endless = (np.zeros((n, k)), np.zeros(k)), np.full(k, np.inf)
    move = _Move(*nothing, *nothing, endless, endless, np.zeros(k))

    for _ in range(MAX_STEPS):
        dw, db = gradient(X, now.z, y, now.w, weight, l2)
        a = sigmoid(now.z)
        sw, sb = precondition(dw, db, (weight * a * (1 - a)).mean(axis=0) + 1e-12, l2)
        gain = _dot(dw, sw) + db * sb
        beta = np.maximum(0, (gain - _dot(move.dw, sw) - move.db * sb) / move.gain)
        progress = np.minimum(gain, move.lowest), np.where(gain < move.lowest, 0, move.idle + 1)
        move = _Move(beta * move.pw - sw, beta * move.pb - sb, dw, db, gain, *progress)

        enough = np.where(move.idle < MAX_IDLE_STEPS, tolerance, max(tolerance, ROUNDING_GAIN))
        done = gain <= enough * cost(now.z, y, now.w, weight, l2)
        if done.any():
            result.store(live[done], now.columns(done))
            if done.all():
                return result
            now, move = now.columns(~done), move.columns(~done)
            live, weight, l2 = live[~done], weight[:, ~done], l2[~done]

        pw, pb = move.pw, move.pb
        pz = logits(X, pw, pb)
        t = _step_length(now.z, pz, y, weight, l2 * _dot(now.w, pw), l2 * _dot(pw, pw))
        now = Solutions(now.w + t * pw, now.b + t * pb, now.z + t * pz)
        tick()
    raise NotConverged(f"no convergence in {MAX_STEPS} steps at the penalty {l2.min():g}")


def _step_length(z: Array, pz: Array, y: Array, weight: Array, c1: Array, c2: Array) -> Array:
    """The t that minimises Σ weight · cross-entropy(z + t·pz) + c1·t + c2·t²/2, in each column.

    Logits are linear in t, so this needs no product with X. It is Newton's method on the slope,
    kept inside a bracket, until the slope has fallen to a hundredth.
    """
    t, low, high = np.zeros_like(c1), np.full_like(c1, -np.inf), np.full_like(c1, np.inf)
    pull = weight * pz
    enough = None
    for _ in range(60):
        a = sigmoid(z + t * pz)
        slope = _dot(pull, a - y) + c1 + c2 * t
        enough = np.abs(slope) / 100 if enough is None else enough
        settled = np.abs(slope) <= enough
        if settled.all():
            break
        low, high = np.where(slope <= 0, t, low), np.where(slope >= 0, t, high)
        newton = t - slope / (_dot(pull, pz * a * (1 - a)) + c2 + 1e-30)
        inside = (low <= newton) & (newton <= high)
        t = np.where(settled, t, np.where(inside, newton, (low + high) / 2))
    return t


def _dot(A: Array, B: Array) -> Array:
    """Each column of A with the same column of B."""
    products: Array = np.einsum("ij,ij->j", A, B)
    return products
