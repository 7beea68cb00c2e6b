"""Teach a model new examples, without its old ones and without its forgetting them.

Near its optimum the old fit's cost is about ΔᵀHΔ / 2, for a change Δ of (w, b) and its Hessian H.
Adding that to the new examples' loss acts like keeping the old data.
"""

from dataclasses import replace
from functools import partial

import numpy as np

from catclf._support.progress import Progress
from catclf.datasets import samples, scenes
from catclf.datasets.examples import Example
from catclf.datasets.fingerprints import among
from catclf.evaluation import ScoredSet
from catclf.frames.clips import Clip
from catclf.grading.summary import TrainingSummary
from catclf.images.picture import WHOLE, Picture
from catclf.models.model import Model
from catclf.scoring.clips import score_media
from catclf.scoring.stages import Score, Scorer
from catclf.training import fitting
from catclf.training.lessons import Lesson

WEIGHT = 10  # of a camera's frame, against an old example. See docs/method.md for how it was chosen
ALL_WEIGHTS = 1000  # many examples share this much, but each counts at least as an old one does
# A correction is meant to hold, so one that is still wrong counts for more, until it is right.
MARGIN, BOOST, ROUNDS = 1.0, 2.0, 12
MAX_BOOSTED = 200  # if more stay wrong, some labels probably are, so stop trying to fit them all


def teach(
    train: samples.Samples[None],
    start: Model,
    before: list[Score],
    fixed_scenes: list[np.ndarray],
    held_out: np.ndarray,
    progress: Progress,
) -> fitting.Fit:
    """An earlier stage with no Hessian is dropped, since it could overrule a correction."""
    memories = start.summary.load_memories() if start.summary.load_memories else []
    stages, m = start.scorer.stages[-len(memories) :], len(train.y)
    jobs = ([(e, stage.features.extract) for e in train.examples] for stage in stages[:-1])
    rows = [*(np.array(samples.reopen(own, train.features, progress)) for own in jobs), train.rows]
    first = replace(train, rows=rows[0], features=stages[0].features)
    digests, sign = train.fingerprints["digest"], np.where(train.y, 1, -1)
    lessons = [Lesson(*own, train.y, digests) for own in zip(stages, memories, rows, strict=True)]

    def crops_of(chosen: np.ndarray) -> list[dict[int, list[np.ndarray]]]:
        """For each stage, the rows of its closer looks at each of these examples."""
        jobs = [(train.examples[i], partial(_closer_rows, scorer)) for i in chosen]
        found = dict(zip(chosen, samples.reopen(jobs, train.features, progress), strict=True))
        return [{i: own[s] for i, own in found.items() if own[s:]} for s in range(len(stages))]

    # A camera's frame stands for many like it, but an odd photo only for itself.
    of_camera = np.any(
        [np.zeros(m), *(scenes.may_show(train.fingerprints, s) for s in fixed_scenes)], 0
    )
    weight = np.where(of_camera, np.clip(ALL_WEIGHTS / m, 1, WEIGHT), 1.0)
    for round in range(ROUNDS):
        scorer = replace(start.scorer, stages=tuple(own.fit(weight, progress) for own in lessons))
        scores = fitting.score_each(first, [scorer] * m, progress)
        wrong = np.flatnonzero(sign * [score.z for score in scores] < MARGIN)
        if not 0 < len(wrong) <= MAX_BOOSTED or round == ROUNDS - 1:
            break
        weight[wrong] *= BOOST
        # The closer looks have a say in the answer, so what they saw must be taught too.
        for lesson, crops in zip(lessons, crops_of(wrong), strict=True):
            lesson.add(crops)

    folds = [lesson.fit_folds(weight * ~held_out.T, progress) for lesson in lessons]
    by_fold = [Scorer(own) for own in zip(*folds, strict=True)]
    unseen = fitting.score_held_out(first, by_fold, held_out, progress)
    was_wrong = (np.array([score.z for score in before]) >= 0) != train.y
    corrected = np.flatnonzero(was_wrong | among(digests, lessons[-1].corrected_earlier))
    learnt = [
        lesson.memory(weight, corrected, crops)
        for lesson, crops in zip(lessons, crops_of(corrected), strict=True)
    ]
    settings: dict[str, str | int | float] = {"balanced": False, "l2": memories[-1].hessian.l2}
    return fitting.Fit(scorer, scores, unseen, TrainingSummary(settings, load_memories=learnt.copy))


def scores_of(model: Model, examples: list[Example], progress: Progress) -> list[Score]:
    def score(media: Picture | Clip) -> Score:
        return score_media(media, model.scorer, threshold=0).score  # even of a damaged clip

    return samples.reopen([(example, score) for example in examples], model.features, progress)


def compare(
    start: Model, scored: dict[str, ScoredSet], before: list[Score], progress: Progress
) -> dict[str, int]:
    """Add the old model's scores to `scored`, and count the held-out groups that changed."""
    scored["before"] = replace(scored["train"], scores=before)
    if test := scored.get("test_unseen"):
        scored["test_before"] = replace(test, scores=scores_of(start, test.examples, progress))
    net: list[float] = []
    for old, new in ("before", "validation"), ("test_before", "test_unseen"):
        if new in scored:
            right = [(scored[s].z >= 0) == scored[s].y for s in (old, new)]
            net += np.bincount(scored[new].groups, right[1] * 1 - right[0]).tolist()
    return {"improved": sum(n > 0 for n in net), "worsened": sum(n < 0 for n in net)}


def _closer_rows(scorer: Scorer, picture: Picture) -> list[list[np.ndarray]]:
    """By stage. A crop may have fewer patches than a row; repeating them hardly moves its logit."""
    found = []
    for stage, looks in zip(scorer.stages, taken := scorer.looks(picture), strict=False):
        features = stage.features
        views = [(features if c is taken[0][0] else features.for_crops, c.crop) for c in looks]
        rows = (by.extract(picture, crop) for by, crop in views if (by, crop) != (features, WHOLE))
        found.append([np.resize(row, features.length) for row in rows])
    return found
