"""Fit a scorer by the method that suits its features, and score each image with and without it."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace

import numpy as np

from catclf._support.progress import Progress
from catclf.datasets import samples
from catclf.errors import TrainingError
from catclf.features.sets import FeatureSet
from catclf.maths import bags, fitting, folds
from catclf.maths.conjugate import NotConverged
from catclf.maths.curvature import Curvature
from catclf.maths.descent import Diverged
from catclf.models.record import Record
from catclf.scoring.scorers import Head, Linear, Score, head_for
from catclf.training.options import Options

LEARNING_RATE, ITERATIONS = 0.005, 2000
KEPT = 250_000  # values of a fit's Hessian, at most, in its model file


@dataclass(frozen=True)
class Fit:
    head: Head
    fitted: list[Score]
    held_out: list[Score] | None  # each by the model that was fitted without that image's fold
    record: Record
    costs: list[float] = field(default_factory=list)  # before every 100th step of descent


def fit(
    train: samples.Samples[None],
    features: FeatureSet,
    held_out: np.ndarray,
    options: Options,
    progress: Progress,
) -> Fit:
    method = _patchwise if features.patches > 1 else _linear
    fit = method(train, features, held_out, options, progress)
    settings = fit.record.settings
    if not (features.network and settings["l2"]):  # pixels' would be huge, and show the pictures
        return fit
    everyone = np.ones((len(train.y), 1), bool)
    weight = folds.weights(train.y, everyone, balanced=bool(settings["balanced"]))[:, 0]
    penalty = Curvature.ridge(features.size, float(settings["l2"]))
    kept = curvature(fit.head, train.rows, weight, penalty)
    return replace(fit, record=replace(fit.record, curvature=kept))


def _linear(
    train: samples.Samples[None],
    features: FeatureSet,
    held_out: np.ndarray,
    options: Options,
    progress: Progress,
) -> Fit:
    problem = (features.vectors(train.rows)[:, 0], features.scale, train.y, held_out)
    settings: dict[str, str | int | float] = {"balanced": True}
    rate, steps = options.learning_rate or LEARNING_RATE, options.iterations or ITERATIONS
    try:
        if options.solver == "gd":
            l2, balanced = options.l2 or 0.0, bool(options.balanced)
            settings = {"learning_rate": rate, "iterations": steps, "balanced": balanced}
            with progress("Descending", steps) as tick:
                fitted = fitting.fit_gd(
                    *problem, l2=l2, rate=rate, steps=steps, balanced=balanced, tick=tick
                )
        else:
            with progress("Fitting", None) as tick:
                fitted = fitting.fit_auto(*problem, l2=options.l2, tick=tick)
    except Diverged as error:
        raise TrainingError(
            f"gradient descent diverged at learning rate {rate:g}: {error}; "
            "lower --learning-rate, or use --solver auto"
        ) from error
    except NotConverged as error:
        raise TrainingError(f"{error}; pass a higher --l2") from error

    head = Linear(features, fitted.w, fitted.b)
    return Fit(
        head,
        list(map(Score, head.logits(train.rows).tolist())),
        None if fitted.out_of_fold is None else list(map(Score, fitted.out_of_fold.tolist())),
        Record(settings | {"l2": fitted.l2}, descent=fitted.descent, search=fitted.search),
        fitted.costs,
    )


def _patchwise(
    train: samples.Samples[None],
    features: FeatureSet,
    held_out: np.ndarray,
    options: Options,
    progress: Progress,
) -> Fit:
    data = bags.Bags(features.vectors(train.rows), features.scale)
    with progress("Fitting", None) as tick:
        thetas, l2, search = bags.fit(data, train.y, held_out, l2=options.l2, tick=tick)
    head, *others = (head_for(features, theta[:-1], theta[-1]) for theta in thetas)
    return Fit(
        head,
        answers(train, [head] * len(train.y), progress),
        answers(train, [others[f] for f in held_out.argmax(axis=1)], progress) if others else None,
        Record({"balanced": True, "l2": l2}, search=search),
    )


def curvature(head: Head, rows: np.ndarray, weight: np.ndarray, penalty: Curvature) -> Curvature:
    """The Hessian of a fit to these rows with that penalty, small enough for a model file."""
    data = bags.Bags(head.features.vectors(rows), head.features.scale)
    stiffness = data.stiffness(np.append(head.w, head.b), weight)
    both = np.concatenate([penalty.root, stiffness], dtype=np.float32)
    return Curvature.of(both, penalty.l2, KEPT // both.shape[1])


def answers(train: samples.Samples[None], heads: Sequence[Head], progress: Progress) -> list[Score]:
    """What `predict` would say of each image with its own head, closer look included."""
    scores = [head.first_look(row) for head, row in zip(heads, train.rows, strict=True)]
    unsure = [i for i, head in enumerate(heads) if not head.is_final(scores[i])]
    jobs = [(train.examples[i], heads[i].score) for i in unsure]
    for i, score in zip(unsure, samples.revisit(jobs, heads[0].features, progress), strict=True):
        scores[i] = score
    return scores
