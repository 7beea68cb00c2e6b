"""Fit the model of `patches` to images that are stored compactly, a few at a time."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass

import numpy as np

from catclf.maths import folds, patches, quasi_newton
from catclf.maths.hessian import Hessian
from catclf.maths.logistic import Array, cross_entropy, sigmoid

BLOCK = 1 << 18  # values turned into floats at a time
TOLERANCE = 1e-4
# A penalty is λ = Σ‖x̄ − mean‖² / 10^(level / 2), where x̄ is an image's mean patch.
LEVELS, UNVALIDATED_LEVEL = (4, 6, 7, 8, 9, 10, 11, 12), 8
MIN_LOSS_GAIN = 0.001  # the least fall in validation loss that is worth a weaker penalty
RANK = 400  # directions that the preconditioner treats singly


@dataclass(frozen=True)
class Bags:
    """Each image as a bag of patches: X = rows · scale, of shape (m, p, n). θ is (w, b)."""

    rows: Array
    scale: float

    def blocks(self) -> Iterator[tuple[slice, Array]]:
        step = max(1, BLOCK // self.rows[0].size)
        for start in range(0, len(self.rows), step):
            yield (part := slice(start, start + step)), self.rows[part].astype(np.float32)

    def mean_patches(self) -> Array:
        return np.concatenate([block.mean(axis=1) for _, block in self.blocks()])

    def logits(self, theta: Array) -> Array:
        """Of shape (k, m), for k models."""
        w = self._on_rows(theta)
        pooled = [patches.soft_maximum(patches.scores(block, w))[0] for _, block in self.blocks()]
        z: Array = np.concatenate(pooled, axis=1) + theta[:, -1:]
        return z

    def loss(self, theta: Array, y: Array, weight: Array) -> tuple[Array, Array]:
        """Σ weight · cross-entropy for each of k models, and its gradient. `weight` is (k, m)."""
        w, b = self._on_rows(theta), theta[:, -1]
        z, gradient = np.empty(weight.shape), np.zeros(theta.shape)
        for part, block in self.blocks():
            z[:, part], dw, db = patches.logits_and_gradient(block, y[part], w, b, weight[:, part])
            gradient[:, :-1] += dw * self.scale
            gradient[:, -1] += db
        return (weight * cross_entropy(z, y)).sum(axis=1), gradient

    def hessian_rows(self, theta: Array, weight: Array) -> Array:
        """Rows U whose UᵀU is the loss's Gauss–Newton Hessian at one model θ."""
        w = self._on_rows(theta[None])
        rows = np.ones((len(self.rows), len(theta)), np.float32)
        for part, block in self.blocks():
            pooled, alpha = patches.soft_maximum(patches.scores(block, w)[0])
            a = sigmoid(pooled + theta[-1])
            rows[part, :-1] = (alpha[:, None] @ block)[:, 0] * self.scale
            rows[part] *= np.sqrt(weight[part] * a * (1 - a))[:, None]
        return rows

    def _on_rows(self, theta: Array) -> Array:
        return (theta[:, :-1] * self.scale).astype(np.float32)


def minimise(
    bags: Bags,
    y: Array,
    weight: Array,
    *,
    start: Array,
    penalty: Hessian,
    anchor: Array | float = 0,
    tick: Callable[[], object] = lambda: None,
) -> Array:
    """For each row of `weight`, the θ that minimises the loss plus ΔᵀHΔ / 2.

    H is `penalty`, and Δ = θ − `anchor`. Each search sets out from its row of `start`.
    """
    rows = bags.hessian_rows(start[0], weight.mean(axis=0))
    precondition = Hessian.from_rows(np.concatenate([penalty.root, rows]), penalty.l2, RANK).solve

    def measure(models: list[int], theta: Array) -> tuple[Array, Array]:
        loss, gradient = bags.loss(theta, y, weight[models])
        pull = penalty.times(theta - anchor)
        tick()
        return loss + (pull * (theta - anchor)).sum(axis=1) / 2, gradient + pull

    searches = [quasi_newton.search(theta, precondition, TOLERANCE) for theta in start]
    return quasi_newton.run_together(searches, measure)


def fit(
    bags: Bags, y: Array, held_out: Array, *, l2: float | None, tick: Callable[[], object]
) -> tuple[Array, float, list[tuple[float, float]]]:
    """θ for all images and then for each fold; the penalty; the validation loss by penalty.

    The cost is not convex, so each model starts from its own fit on the mean patch, which is.
    From there the penalty is weakened, for as long as that clearly helps on held-out images.
    """
    means = Bags(bags.mean_patches()[:, None], bags.scale)
    spread = float(means.rows.var(axis=0).sum() * len(y)) * bags.scale**2 or 1
    weight = folds.weights(y, np.column_stack([np.ones_like(y), ~held_out]), balanced=True).T
    size = bags.rows.shape[2] + 1

    def solve(data: Bags, l2: float, start: Array) -> Array:
        penalty = Hessian.ridge(size - 1, l2)
        return minimise(data, y * 1.0, weight, start=start, penalty=penalty, tick=tick)

    levels = LEVELS if held_out.size else LEVELS[: LEVELS.index(UNVALIDATED_LEVEL) + 1]
    penalties = [l2] if l2 else [spread / 10 ** (level / 2) for level in levels]
    theta = solve(means, penalties[0], np.zeros((len(weight), size)))
    best, chosen, losses = theta, penalties[0], dict[float, float]()
    for penalty in penalties:
        theta = solve(bags, penalty, theta)
        if held_out.size:
            z = bags.logits(theta[1:]).T[held_out]
            losses[penalty] = float(np.mean(weight[0] * cross_entropy(z, y)))
            if losses[penalty] > losses[chosen] - MIN_LOSS_GAIN and penalty != chosen:
                break
        best, chosen = theta, penalty
    return best, chosen, sorted(losses.items())
