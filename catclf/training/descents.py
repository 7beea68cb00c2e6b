"""Gradient descent at each learning rate that the user gave, and the choice among them."""

from typing import NamedTuple

import numpy as np

from catclf._support.progress import Progress
from catclf.datasets.samples import Samples
from catclf.errors import TrainingError
from catclf.grading.summary import Points
from catclf.maths import linear
from catclf.maths.descent import Diverged
from catclf.maths.logistic import Array, cross_entropy
from catclf.training.options import Options

LEARNING_RATE, ITERATIONS = 0.005, 2000


class Run(NamedTuple):
    """One that diverged has no scores."""

    learning_rate: float
    curve: Points  # the cost by step
    train_accuracy: float | None = None
    validation_accuracy: float | None = None
    validation_log_loss: float | None = None


def best_of(
    train: Samples[None], held_out: Array, options: Options, progress: Progress
) -> tuple[list[Run], linear.Result, dict[str, str | int | float]]:
    """Every run; the result with the lowest validation loss, or else cost; and its settings."""
    X, scale, y = train.features.vectors(train.rows)[:, 0], train.features.scale, train.y
    steps, balanced = options.iterations or ITERATIONS, bool(options.balanced)
    runs, results, why = [], {}, ""
    for rate in options.learning_rates or [LEARNING_RATE]:
        try:
            with progress(f"Descending at {rate:g}", steps) as tick:
                results[rate] = result = linear.fit_gd(
                    X,
                    scale,
                    y,
                    held_out,
                    l2=options.l2 or 0.0,
                    rate=rate,
                    steps=steps,
                    balanced=balanced,
                    tick=tick,
                )
        except Diverged as error:
            runs.append(Run(rate, []))
            why = f"gradient descent diverged at learning rate {rate:g}: {error}"
            continue
        fitted = np.einsum("ij,j->i", X, result.w) * scale + result.b
        run = Run(rate, result.descent, float(np.mean((fitted >= 0) == y)))
        if (z := result.out_of_fold) is not None:
            accuracy, loss = float(np.mean((z >= 0) == y)), float(cross_entropy(z, y).mean())
            run = run._replace(validation_accuracy=accuracy, validation_log_loss=loss)
        runs.append(run)
    if not results:
        raise TrainingError(f"{why}; lower --learning-rate, or use --solver auto")
    finished = (run for run in runs if run.curve)
    rate = min(finished, key=lambda run: run.validation_log_loss or run.curve[-1][1]).learning_rate
    return runs, results[rate], {"learning_rate": rate, "iterations": steps, "balanced": balanced}
