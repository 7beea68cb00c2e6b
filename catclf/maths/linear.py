"""From features and labels to one model, with each image's logit from a fit that never saw it."""

from collections.abc import Callable
from dataclasses import dataclass, field
from functools import partial

import numpy as np

from catclf.maths import folds
from catclf.maths.conjugate import Preconditioner, conjugate_gradient
from catclf.maths.descent import gradient_descent
from catclf.maths.logistic import Array, cross_entropy
from catclf.maths.matrix import DesignMatrix
from catclf.maths.solutions import Solutions

# A penalty is λ = Σ‖x − x̄‖² / 10^(level / 2), so the range follows the features' scale.
FIRST_LEVELS = 9
LAST_LEVEL = 16
UNVALIDATED_LEVEL = 5
SEARCH_TOLERANCE = 1e-6
FINAL_TOLERANCE = 1e-12
RARE_SHARE, LOSS_MARGIN = 0.2, 0.1  # see `_choose`
SAMPLE = 8192  # rows that the preconditioner is estimated from


@dataclass(frozen=True)
class Result:
    w: Array
    b: float
    l2: float
    out_of_fold: Array | None
    search: list[tuple[float, float]] = field(default_factory=list)  # validation loss by penalty
    descent: list[tuple[float, float]] = field(default_factory=list)  # cost by step
    costs: list[float] = field(default_factory=list)  # before every 100th step


@dataclass(frozen=True)
class Trial:
    """One penalty, cross-validated. Its loss weights the classes equally, as the fits do."""

    l2: float
    loss: float
    solutions: Solutions  # one a fold


def fit_gd(
    rows: Array,
    scale: float,
    y: Array,
    held_out: Array,
    *,
    l2: float,
    rate: float,
    steps: int,
    balanced: bool,
    tick: Callable[[], object] = lambda: None,
) -> Result:
    """Gradient descent on x = row · scale, for all images and for each fold."""
    design = DesignMatrix(rows, scale, centred=False)
    used = np.column_stack([np.ones_like(y), ~held_out])
    weight = folds.weights(y, used, balanced=balanced)
    solutions, costs = gradient_descent(
        design.X, y[:, None] * 1.0, weight, l2=l2, rate=rate, steps=steps, tick=tick
    )
    out_of_fold = solutions.z[:, 1:][held_out] if held_out.size else None
    stride = len(costs) // 200 | 1  # odd, so that a cost that swings from step to step shows it
    curve = [(float(step), costs[step]) for step in [*list(costs)[:-1:stride], steps]]
    hundreds = [costs[step] for step in range(0, steps, 100)]
    w, b = design.restore(solutions.w[:, 0], solutions.b[0])
    return Result(w, b, l2, out_of_fold, descent=curve, costs=hundreds)


def fit_auto(
    rows: Array,
    scale: float,
    y: Array,
    held_out: Array,
    *,
    l2: float | None,
    tick: Callable[[], object] = lambda: None,
) -> Result:
    """The class-balanced optimum on x = row · scale, at `l2` or at the best validated penalty."""
    design = DesignMatrix(rows, scale, centred=True)
    labels = y[:, None] * 1.0
    precondition = Preconditioner(design.sample(SAMPLE), len(y))
    solve = partial(conjugate_gradient, design.X, labels, precondition=precondition, tick=tick)
    whole = folds.weights(y, np.ones((len(y), 1), bool), balanced=True)
    k = held_out.shape[1]

    def penalty(level: float) -> float:
        return float((design.sum_of_squares or 1) / 10 ** (level / 2))

    def validate(penalties: list[float], start: Solutions | None = None) -> list[Trial]:
        weight = np.tile(folds.weights(y, ~held_out, balanced=True), len(penalties))
        solutions = solve(weight, np.repeat(penalties, k), tolerance=SEARCH_TOLERANCE, start=start)
        trials = []
        for index, value in enumerate(penalties):
            own = solutions.columns(slice(index * k, (index + 1) * k))
            loss = float(np.mean(whole[:, 0] * cross_entropy(own.z[held_out], y)))
            trials.append(Trial(value, loss, own))
        return trials

    def finish(l2: float, start: Solutions | None) -> tuple[Array, float]:
        final = solve(whole, np.array([l2]), tolerance=FINAL_TOLERANCE, start=start)
        return design.restore(final.w[:, 0], final.b[0])

    if k == 0:
        l2 = l2 or penalty(UNVALIDATED_LEVEL)
        return Result(*finish(l2, None), l2, out_of_fold=None)
    trials = validate([l2]) if l2 else _search(validate, penalty)
    z = np.array([trial.solutions.z[held_out] for trial in trials])
    choose = partial(_choose, np.array([trial.l2 for trial in trials]), z, y)
    best = trials[choose(whole[:, 0])]
    # Each fold is scored at the penalty that the other folds choose, so the choice cannot flatter.
    chosen = np.array([choose(whole[:, 0] * ~held) for held in held_out.T])
    return Result(
        *finish(best.l2, best.solutions.mean()),
        best.l2,
        out_of_fold=z[chosen[held_out.argmax(axis=1)], np.arange(len(y))],
        search=sorted((trial.l2, trial.loss) for trial in trials),
    )


def _search(
    validate: Callable[[list[float], Solutions | None], list[Trial]],
    penalty: Callable[[float], float],
) -> list[Trial]:
    """Nine penalties; weaker ones while the weakest wins; then one between the best three."""
    trials = validate([penalty(level) for level in range(FIRST_LEVELS)], None)
    while min(trials, key=lambda trial: trial.loss) is trials[-1] and len(trials) <= LAST_LEVEL:
        trials += validate([penalty(len(trials))], trials[-1].solutions)

    level = int(np.argmin([trial.loss for trial in trials]))
    if 0 < level < len(trials) - 1:
        before, best, after = (trial.loss for trial in trials[level - 1 : level + 2])
        t = (before - after) / (2 * (before - best + after - best))  # the vertex of a parabola
        # The weights at that vertex lie near a parabola through the same three.
        near = [trial.solutions for trial in trials[level - 1 : level + 2]]
        start = Solutions.mixed(near, [t * (t - 1) / 2, 1 - t * t, t * (t + 1) / 2])
        trials += validate([penalty(level + t)], start)
    return trials


def _choose(penalties: Array, z: Array, y: Array, weight: Array) -> int:
    """The index of the best penalty, given each one's row of held-out logits.

    A weak penalty draws the boundary tight round a rare class, and its confidence on the rest hides
    that in the loss. So then, near the best loss, take the fewest mistakes at the most penalty.
    """
    loss = cross_entropy(z, y) @ weight / weight.sum()
    if min(y.mean(), 1 - y.mean()) >= RARE_SHARE:
        return int(loss.argmin())
    errors = np.round(((z >= 0) != y) @ weight / weight.sum(), 2)
    return int(np.lexsort((-penalties, errors, loss > loss.min() + LOSS_MARGIN))[0])
