"""Fit a stage by the method that suits its features, and score each image with and without it."""

from dataclasses import dataclass, field, replace

import numpy as np

from catclf._support.progress import Progress
from catclf.datasets.samples import Samples, reopen
from catclf.errors import TrainingError
from catclf.grading.summary import Memory, TrainingSummary
from catclf.maths import bags, folds, linear
from catclf.maths.conjugate import NotConverged
from catclf.maths.hessian import Hessian
from catclf.maths.logistic import Array
from catclf.scoring.stages import Score, Scorer, Stage
from catclf.training import descents
from catclf.training.options import Options

MAX_HESSIAN_VALUES = 250_000  # values of a fit's Hessian, at most, in its model file


@dataclass(frozen=True)
class Fit:
    scorer: Scorer
    train_scores: list[Score]
    held_out_scores: list[Score] | None  # each by a model that was fitted without its image's fold
    summary: TrainingSummary
    costs: list[float] = field(default_factory=list)  # before every 100th step of descent
    runs: list[descents.Run] = field(default_factory=list)


def fit(
    stage: Stage, train: Samples[None], held_out: Array, options: Options, progress: Progress
) -> Fit:
    method = _patchwise if train.features.patches > 1 else _linear
    fit = method(stage, train, held_out, options, progress)
    l2, balanced = float(fit.summary.settings["l2"]), bool(fit.summary.settings["balanced"])
    if not (train.features.network and l2):  # pixels' Hessian would be huge, and show the pictures
        return fit
    weight = folds.weights(train.y, np.ones((len(train.y), 1), bool), balanced=balanced)[:, 0]
    [stage], ridge = fit.scorer.stages, Hessian.ridge(train.features.size, l2)
    memory = Memory(kept_hessian(stage, train.rows, weight, ridge))
    return replace(fit, summary=replace(fit.summary, load_memories=[memory].copy))


def _linear(
    stage: Stage, train: Samples[None], held_out: Array, options: Options, progress: Progress
) -> Fit:
    settings: dict[str, str | int | float] = {"balanced": True}
    runs: list[descents.Run] = []
    if options.solver == "gd":
        runs, result, settings = descents.best_of(train, held_out, options, progress)
    else:
        X, scale = train.features.vectors(train.rows)[:, 0], train.features.scale
        try:
            with progress("Fitting", None) as tick:
                result = linear.fit_auto(X, scale, train.y, held_out, l2=options.l2, tick=tick)
        except NotConverged as error:
            raise TrainingError(f"{error}; pass a higher --l2") from error

    stage = replace(stage, w=result.w, b=result.b)
    z = stage.patch_scores(train.rows)[:, 0] + stage.b
    unseen = None if result.out_of_fold is None else list(map(Score, result.out_of_fold.tolist()))
    settings["l2"] = result.l2
    summary = TrainingSummary(settings, descent=result.descent, search=result.search)
    return Fit(Scorer((stage,)), list(map(Score, z.tolist())), unseen, summary, result.costs, runs)


def _patchwise(
    stage: Stage, train: Samples[None], held_out: Array, options: Options, progress: Progress
) -> Fit:
    data = bags.Bags(train.features.vectors(train.rows), train.features.scale)
    with progress("Fitting", None) as tick:
        thetas, l2, search = bags.fit(data, train.y, held_out, l2=options.l2, tick=tick)
    scorer, *by_fold = (Scorer((stage.with_weights(theta),)) for theta in thetas)
    scores = score_each(train, [scorer] * len(train.y), progress)
    unseen = score_held_out(train, by_fold, held_out, progress)
    return Fit(scorer, scores, unseen, TrainingSummary({"balanced": True, "l2": l2}, search=search))


def kept_hessian(stage: Stage, rows: Array, weight: Array, penalty: Hessian) -> Hessian:
    """The Hessian of a fit to these rows with that penalty, small enough for a model file."""
    data = bags.Bags(stage.features.vectors(rows), stage.features.scale)
    own = data.hessian_rows(np.append(stage.w, stage.b), weight)
    both = np.concatenate([penalty.root, own], dtype=np.float32)
    return Hessian.from_rows(both, penalty.l2, MAX_HESSIAN_VALUES // both.shape[1])


def score_held_out(
    train: Samples[None], by_fold: list[Scorer], held_out: Array, progress: Progress
) -> list[Score] | None:
    own = [by_fold[fold] for fold in np.nonzero(held_out)[1]]
    return score_each(train, own, progress) if own else None


def score_each(train: Samples[None], scorers: list[Scorer], progress: Progress) -> list[Score]:
    """What `predict` would say of each image with its own model, closer looks included."""
    stages = [scorer.stages[0] for scorer in scorers]  # whose features the rows are
    scores = [stage.read(row).score for stage, row in zip(stages, train.rows, strict=True)]
    sizes = train.fingerprints["size"].tolist()
    unsure = [
        i
        for i, (stage, size) in enumerate(zip(stages, sizes, strict=True))
        if len(stage.tiles(size)) > 1 or not stage.is_final(scores[i].z, size)
    ]
    jobs = [(train.examples[i], scorers[i].score) for i in unsure]
    for i, score in zip(unsure, reopen(jobs, train.features, progress), strict=True):
        scores[i] = score
    return scores
