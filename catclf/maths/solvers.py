"""Two ways to minimise the cost in `logistic`. Both fit k models at once, one a column."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from catclf.errors import TrainingError
from catclf.maths.logistic import Array, Matrix, cost, gradient, logits, sigmoid

RUNAWAY_COST = 50.0  # 70 times the cost at the start
SETTLING_STEPS = 100  # a sound rate may overshoot for this long
MAX_STEPS = 5000


@dataclass(frozen=True)
class Fits:
    """k models: w is (n, k), b is (k,), and z is (m, k), their logits on every image."""

    w: Array
    b: Array
    z: Array

    def columns(self, kept: slice) -> "Fits":
        return Fits(self.w[:, kept], self.b[kept], self.z[:, kept])

    def mean(self) -> "Fits":
        """One model, the average of these. Logits are linear, so they average too."""
        return Fits(*(part.mean(axis=-1, keepdims=True) for part in (self.w, self.b, self.z)))


def gradient_descent(
    X: Matrix,
    y: Array,
    weight: Array,
    l2: float,
    rate: float,
    steps: int,
    tick: Callable[[], object] = lambda: None,
) -> tuple[Fits, dict[int, float]]:
    """The textbook method: start at zero, and take `steps` steps against the full gradient.

    Also gives the first model's cost by the number of steps taken. It has diverged if that cost
    passes RUNAWAY_COST, or ends above its start once it has had time to settle.
    """
    w, b = np.zeros((X.shape[1], weight.shape[1])), np.zeros(weight.shape[1])
    z = logits(X, w, b)
    costs = {0: float(np.log(2))}
    every = 1 if steps < 1000 else 5  # the cost is a quarter of a step's work
    with np.errstate(all="ignore"):  # an overflow shows in the cost
        for step in range(1, steps + 1):
            dw, db = gradient(X, z, y, w, weight, l2)
            w -= rate * dw
            b -= rate * db
            z = logits(X, w, b)
            if step % every == 0 or step == steps:
                costs[step] = float(cost(z[:, 0], y[:, 0], w[:, 0], weight[:, 0], l2))
                if not costs[step] < RUNAWAY_COST:
                    break
            tick()
    ceiling = costs[0] + 1e-9 if steps >= SETTLING_STEPS else RUNAWAY_COST
    if not (costs[step] < ceiling and np.isfinite(z).all()):
        raise TrainingError(
            f"gradient descent diverged at learning rate {rate:g}: the cost went from "
            f"{costs[0]:.3g} to {costs[step]:.3g} by step {step}; "
            "lower --learning-rate, or use --solver auto"
        )
    return Fits(w, b, z), costs


class Preconditioner:
    """A cheap guess at the inverse Hessian, which is about (h XᵀX + λI) / m for curvature h.

    The spectrum of XᵀX falls steeply, so its largest directions are treated singly, and the rest
    as one. They are found by one step of subspace iteration on a sample of X's m rows.
    """

    def __init__(self, sample: Matrix, m: int) -> None:
        # The dearer a step is, the more it pays to save steps.
        rank = min(max(64, m // 64), 512, *sample.shape)
        probe = np.random.default_rng(0).standard_normal((sample.shape[0], rank))
        basis = _orthonormal(sample.T @ (sample @ _orthonormal(sample.T @ probe)))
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


def _orthonormal(A: Array) -> Array:
    """An orthonormal basis of A's columns; for a tall A, several times quicker than QR."""
    squares, rotation = np.linalg.eigh(A.T @ A)
    kept = squares > 1e-12 * squares[-1]
    basis: Array = A @ (rotation[:, kept] / np.sqrt(squares[kept]))
    return basis


def conjugate_gradient(
    X: Matrix,
    y: Array,
    weight: Array,
    l2: Array,
    precondition: Preconditioner,
    *,
    tolerance: float,
    start: Fits | None = None,
    tick: Callable[[], object] = lambda: None,
) -> Fits:
    """Preconditioned Polak–Ribière conjugate gradients, for a centred X and λ > 0.

    A model is done when gᵀP⁻¹g, for gradient g and preconditioner P, is at most `tolerance`
    times its cost. That product estimates twice the cost still to be gained. The models set
    out from `start`, or else from zero.
    """
    (m, n), k = X.shape, len(l2)
    result = Fits(np.zeros((n, k)), np.zeros(k), np.zeros((m, k)))
    start = start or result
    w, b, z = start.w, start.b, start.z
    live: Array = np.arange(k)  # the columns not yet done
    pw, pb = old_dw, old_db = np.zeros_like(w), np.zeros_like(b)
    old_gain = np.full_like(b, np.inf)

    for _ in range(MAX_STEPS):
        dw, db = gradient(X, z, y, w, weight, l2)
        a = sigmoid(z)
        sw, sb = precondition(dw, db, (weight * a * (1 - a)).mean(axis=0) + 1e-12, l2)
        gain = _dot(dw, sw) + db * sb
        beta = np.maximum(0, (gain - _dot(old_dw, sw) - old_db * sb) / old_gain)
        pw, pb = beta * pw - sw, beta * pb - sb
        old_dw, old_db, old_gain = dw, db, gain

        done = gain <= tolerance * cost(z, y, w, weight, l2)
        if done.any():
            for whole, part in (result.w, w), (result.b, b), (result.z, z):
                whole[..., live[done]] = part[..., done]
            if done.all():
                return result
            live, w, b, z, weight, l2, pw, pb, old_dw, old_db, old_gain = (
                part[..., ~done]
                for part in (live, w, b, z, weight, l2, pw, pb, old_dw, old_db, old_gain)
            )

        pz = logits(X, pw, pb)
        t = _step_length(z, pz, y, weight, l2 * _dot(w, pw), l2 * _dot(pw, pw))
        w, b, z = w + t * pw, b + t * pb, z + t * pz
        tick()
    raise TrainingError(f"no convergence in {MAX_STEPS} steps at --l2 {l2.min():g}; raise --l2")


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
