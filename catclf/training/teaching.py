"""Teach a model new examples, without its old ones and without its forgetting them.

Near its optimum the old fit's cost is about ΔᵀHΔ / 2, for a change Δ of (w, b) and its Hessian H.
Adding that to the new examples' loss acts like keeping the old data.
"""

from dataclasses import replace
from functools import partial

import numpy as np

from catclf._support.progress import Progress
from catclf.datasets import samples
from catclf.evaluation import ScoredSet
from catclf.grading.summary import TrainingSummary
from catclf.images.picture import WHOLE, Picture
from catclf.maths import bags
from catclf.maths.hessian import Hessian
from catclf.models.model import Model
from catclf.scoring.stages import Score, Stage
from catclf.training import fitting
from catclf.video.clips import Clip
from catclf.video.looks import score_media

# A correction is meant to hold, so one that is still wrong counts for more, until it is right.
MARGIN, BOOST, ROUNDS = 0.25, 2.0, 12
MAX_BOOSTED = 200  # if more stay wrong, some labels probably are, so stop trying to fit them all


def teach(
    train: samples.Samples[None], start: Model, held_out: np.ndarray, progress: Progress
) -> fitting.Fit:
    """The result is `start`'s last stage alone, so that no screen can overrule a correction."""
    features, m, stage = start.features, len(train.y), start.scorer.stages[-1]
    old = np.append(start.w, start.b)
    rows, owners, weight = train.rows, np.arange(m), np.ones(m)
    load = start.summary.load_hessian
    penalty = load() if load else _guessed_hessian(start, train.rows)

    def solve(used: np.ndarray, theta: np.ndarray) -> np.ndarray:
        with progress("Fitting", None) as tick:
            return bags.minimise(
                bags.Bags(features.vectors(rows), features.scale),
                train.y[owners] * 1.0,
                (weight * used)[:, owners],
                start=np.tile(theta, (len(used), 1)),
                penalty=penalty,
                anchor=old,
                tick=tick,
            )

    theta = old
    for round in range(ROUNDS):
        [theta] = solve(np.ones((1, m)), theta)
        stage = stage.with_weights(theta)
        scores = fitting.score_each(train, [stage] * m, progress)
        wrong = np.flatnonzero(np.where(train.y, 1, -1) * [s.z for s in scores] < MARGIN)
        if not 0 < len(wrong) <= MAX_BOOSTED or round == ROUNDS - 1:
            break
        weight[wrong] *= BOOST
        # The closer look has a say in the answer, so what it saw must be taught too.
        jobs = [(train.examples[i], partial(_closer_rows, stage)) for i in wrong]
        found = samples.reopen(jobs, features, progress)
        if crops := [(i, row) for i, own in zip(wrong, found, strict=True) for row in own]:
            kept = (np.arange(len(owners)) < m) | ~np.isin(owners, [i for i, _ in crops])
            rows = np.concatenate([rows[kept], [row for _, row in crops]])
            owners = np.r_[owners[kept], [i for i, _ in crops]]

    by_fold = list(map(stage.with_weights, solve(~held_out.T, old))) if held_out.size else []
    unseen = fitting.score_held_out(train, by_fold, held_out, progress)
    learnt = load and fitting.kept_hessian(stage, rows, weight[owners], penalty)
    summary = TrainingSummary({"balanced": False, "l2": penalty.l2}, load_hessian=learnt)
    return fitting.Fit(stage, scores, unseen, summary)


def compare(start: Model, scored: dict[str, ScoredSet], progress: Progress) -> dict[str, int]:
    """Add the old model's scores to `scored`, and count the held-out groups that changed."""

    def score(media: Picture | Clip) -> Score:
        return score_media(media, start.scorer, threshold=0).score  # even of a damaged clip

    for split, name in ("train", "before"), ("test_unseen", "test_before"):
        if own := scored.get(split):
            jobs = [(example, score) for example in own.examples]
            scored[name] = replace(own, scores=samples.reopen(jobs, start.features, progress))
    net: list[float] = []
    for old, new in ("before", "validation"), ("test_before", "test_unseen"):
        if new in scored:
            right = [(scored[s].z >= 0) == scored[s].y for s in (old, new)]
            net += np.bincount(scored[new].groups, right[1] * 1 - right[0]).tolist()
    return {"improved": sum(n > 0 for n in net), "worsened": sum(n < 0 for n in net)}


def _closer_rows(stage: Stage, picture: Picture) -> list[np.ndarray]:
    """A crop may have fewer patches than a row. Repeating them hardly moves their soft maximum."""
    (first, *closer), features = stage.looks(picture), stage.features
    tile = [features.extract(picture, first.crop)] if first.crop != WHOLE else []
    crops = [features.for_crops.extract(picture, look.crop) for look in closer]
    return [np.resize(row, features.length) for row in tile + crops]


def _guessed_hessian(start: Model, rows: np.ndarray) -> Hessian:
    """For a model that kept no Hessian: at least hold its answer for an average picture."""
    vectors = bags.Bags(start.features.vectors(rows), start.features.scale).mean_patches()
    average = np.append(vectors.mean(axis=0) * start.features.scale, [1.0])
    images, l2 = (start.settings.get(name) for name in ("images", "l2"))
    strength = (images if isinstance(images, int) else 100) / 10
    floor = l2 if isinstance(l2, float) and l2 > 0 else float(average @ average) / 100
    return Hessian(np.sqrt(strength) * average[None], floor)
