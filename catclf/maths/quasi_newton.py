"""L-BFGS, for a cost that need not be convex. Several searches share each pass over the data."""

from collections import deque
from collections.abc import Callable, Generator, Sequence

import numpy as np

from catclf.maths.logistic import Array

HISTORY = 30  # past steps that shape the next one
MAX_STEPS = 300
MAX_HALVINGS = 20

# It yields each point that it wants measured, and is sent the cost and gradient there.
Minimiser = Generator[Array, tuple[float, Array], Array]


def search(start: Array, precondition: Callable[[Array], Array], tolerance: float) -> Minimiser:
    """Walk downhill until the gain in sight is under `tolerance` times the cost."""
    past: deque[tuple[Array, Array]] = deque(maxlen=HISTORY)
    point = start
    cost, gradient = yield point
    for _ in range(MAX_STEPS):
        step = -_inverse_hessian_times(gradient, past, precondition)
        if -gradient @ step <= tolerance * cost:
            break
        for _ in range(MAX_HALVINGS):
            new_cost, new_gradient = yield point + step
            if new_cost <= cost + 1e-4 * (gradient @ step):
                break
            step = step / 3
        else:
            break  # rounding hides whatever is left to gain
        if step @ (change := new_gradient - gradient) > 0:
            past.append((step, change))
        point, cost, gradient = point + step, new_cost, new_gradient
    return point


def _inverse_hessian_times(
    vector: Array, past: Sequence[tuple[Array, Array]], precondition: Callable[[Array], Array]
) -> Array:
    """The two-loop recursion (Nocedal and Wright, algorithm 7.4)."""
    shares = []
    for step, change in reversed(past):
        shares.append(step @ vector / (step @ change))
        vector = vector - shares[-1] * change
    vector = precondition(vector)
    if past:
        step, change = past[-1]
        vector = vector * (step @ change / (change @ precondition(change)))
    for (step, change), share in zip(past, reversed(shares), strict=True):
        vector = vector + (share - change @ vector / (step @ change)) * step
    return vector


def run_together(
    searches: Sequence[Minimiser], measure: Callable[[list[int], Array], tuple[Array, Array]]
) -> Array:
    """Where each search ends. `measure(numbers, points)` gives their costs and gradients."""
    points = [next(one) for one in searches]
    live = list(range(len(searches)))
    while live:
        costs, gradients = measure(live, np.array([points[number] for number in live]))
        for number, cost, gradient in zip(list(live), costs, gradients, strict=True):
            try:
                points[number] = searches[number].send((cost, gradient))
            except StopIteration as end:
                points[number] = end.value
                live.remove(number)
    return np.array(points)
