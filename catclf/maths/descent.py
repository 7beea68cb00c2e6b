"""Gradient descent on the cost in `logistic`, for k models at once, one a column."""

from collections.abc import Callable

import numpy as np

from catclf.maths.logistic import Array, Matrix, cost, gradient, logits
from catclf.maths.solutions import Solutions

RUNAWAY_COST = 50.0  # 70 times the cost at the start
SETTLING_STEPS = 100  # a good rate may overshoot for this long


class Diverged(ArithmeticError):
    """The learning rate is too high."""


def gradient_descent(
    X: Matrix,
    y: Array,
    weight: Array,
    *,
    l2: float,
    rate: float,
    steps: int,
    tick: Callable[[], object] = lambda: None,
) -> tuple[Solutions, dict[int, float]]:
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
        raise Diverged(f"the cost went from {costs[0]:.3g} to {costs[step]:.3g} by step {step}")
    return Solutions(w, b, z), costs
