"""Train the three ready-trained models: `python scripts/train_builtin.py DATA WORK`.

DATA holds photos/ and scenes/. WORK keeps the made pictures and all features, about 3 GB, for the
next run. Every choice rests on held-out training photos; the test photos are only scored.
"""

import os
import pickle
import sys
from dataclasses import replace
from functools import partial
from itertools import product
from pathlib import Path
from typing import NamedTuple

import locator
import numpy as np
import training_photos

from catclf import __version__
from catclf._support import cache
from catclf._support.progress import silent
from catclf.datasets import layouts, samples
from catclf.datasets.examples import Example, Split
from catclf.evaluation import ScoredSet
from catclf.features.sets import SETS
from catclf.grading.summary import TrainingSummary
from catclf.maths import bags, folds
from catclf.maths.hessian import Hessian
from catclf.models import file
from catclf.models.model import Model
from catclf.scoring import regions, version1
from catclf.scoring.stages import Scorer
from catclf.training import fitting
from catclf.video.looks import score_media

SCREEN, PATCHES = "mobilenet-448", "patches"
L2 = {SCREEN: 150, PATCHES: 100}
MADE_WEIGHT = {SCREEN: 0.1, PATCHES: 0.07}  # some made pictures show too little to tell
CAT_WEIGHT = {SCREEN: 1.0, PATCHES: 1.4}  # cats are the fewer
PUBLISHED_CROP_WEIGHT, MADE_CROP_WEIGHT = 0.4, 0.12
# Published as non-cats, but model-labelled as showing a cat too. They have no weight.
DOUBTED = {"animals10-dog-2334", "voc-000452", "voc-000868", "voc-002140"}
DOUBTED |= {f"raccoon-{number}" for number in (2138, 2146, 2253, 2287, 2301)}
BAND = -2.55, 2.1, -3.6  # the screen passes on logits from, up to, and in a large picture from
BANDS_TO_TRY = list(product((-2.7, -2.55, -2.4), (1.2, 1.6, 2.1), [BAND[2]]))


class Trained(NamedTuple):
    stages: list  # fitted on all pictures, and then without each fold
    summary: TrainingSummary


class TrainingSet:
    """The published photos, then those made from them. A fold keeps each with its source."""

    def __init__(self, data, work):
        published = training_photos.read_published(data)
        self.photos = published + training_photos.make_harder(published, work / "made")
        self.examples = [Example(str(photo.path), photo.is_cat) for photo in self.photos]
        self.published = self.examples[: (count := len(published))]
        self.y = np.array([photo.is_cat for photo in self.photos])
        self.is_published = np.arange(len(self.y)) < count
        held_out = folds.assign(self.y[:count], np.arange(count), seed=0)
        self.fold = held_out.argmax(axis=1)[[photo.source for photo in self.photos]]
        self.trusted = np.array([published[p.source].path.stem not in DOUBTED for p in self.photos])
        self.used = np.vstack([np.ones_like(self.y), self.fold != np.arange(5)[:, None]])

    def train(self, features):
        stage, name = version1.untrained(features), features.name
        images = samples.load(Split("", self.examples), features, silent)
        rows, owners = images.rows, np.arange(len(self.y))
        by_label = self.trusted * np.where(self.y, CAT_WEIGHT[name], 1)
        weight = by_label * np.where(self.is_published, 1, MADE_WEIGHT[name])
        penalty = Hessian.ridge(features.size, L2[name])
        thetas = self._solve(features, rows, owners, weight, penalty)
        if stage.rules.searches:
            crops, cropped = self._crops(list(map(stage.with_weights, thetas[1:])))
            rows, owners = np.concatenate([rows, crops]), np.r_[owners, cropped]
            by_kind = np.where(self.is_published, PUBLISHED_CROP_WEIGHT, MADE_CROP_WEIGHT)
            weight = np.r_[weight, (by_label * by_kind)[cropped]]
            thetas = self._solve(features, rows, owners, weight, penalty, thetas)
        stages = list(map(stage.with_weights, thetas))
        hessian = fitting.kept_hessian(stages[0], rows, weight, penalty)
        digests = np.unique(images.fingerprints["digest"])
        return Trained(
            stages, TrainingSummary({"l2": L2[name]}, digests=digests, load_hessian=hessian)
        )

    def _solve(self, features, rows, owners, weight, penalty, start=None):
        """θ for all pictures, then for each fold. Row i is a view of picture `owners[i]`."""
        data = bags.Bags(features.vectors(rows), features.scale)
        problem = (self.y[owners] * 1.0, weight * self.used[:, owners])
        if start is None:
            means = bags.Bags(data.mean_patches()[:, None], features.scale)
            zeros = np.zeros((len(self.used), features.size + 1))
            start = bags.minimise(means, *problem, start=zeros, penalty=penalty)
        return bags.minimise(data, *problem, start=start, penalty=penalty)

    def _crops(self, by_fold):
        """The closer looks that held-out stages take, but for those that miss a cat's box."""

        def crops_of(stage, box, picture):
            return [
                stage.features.extract(picture, look.crop)
                for look in stage.looks(picture)[1:]
                if not box or regions.shared_area(look.crop, box) > 0.4 * regions.area(box)
            ]

        jobs = [
            (example, partial(crops_of, by_fold[fold], photo.is_cat and photo.box))
            for example, fold, photo in zip(self.examples, self.fold, self.photos, strict=True)
        ]
        found = samples.reopen(jobs, by_fold[0].features, silent)
        owners = np.repeat(np.arange(len(found)), list(map(len, found)))
        return np.array([row for rows in found for row in rows]), owners

    def score(self, scorers):
        """The published photos, each by the one of these that belongs to its fold."""
        own = zip(self.published, self.fold, strict=False)
        jobs = [(example, scorers[fold].score) for example, fold in own]
        return separate(self.published, samples.reopen(jobs, SETS[PATCHES], silent))


def separate(examples, scores):
    """These photos come from many people, so each counts as a group of its own."""
    return ScoredSet(examples, scores, np.arange(len(examples)))


def remembered(path, compute):
    """Delete WORK/*.pickle to fit again."""
    if not path.exists():
        path.write_bytes(pickle.dumps(compute()))
    return pickle.loads(path.read_bytes())


def two_stage(screen, patches, band):
    pairs = zip(screen.stages, patches.stages, strict=True)
    return [Scorer((version1.screen(first, *band), second)) for first, second in pairs]


def save(name, scorers, summary, pictures, data):
    scorer, *by_fold = scorers
    features, split = scorer.stages[0].features, layouts.discover(str(data / "scenes")).test
    test = samples.score_all(
        split, partial(score_media, scorer=scorer), features, features.side, silent
    )
    scores = {
        "train": pictures.score([scorer] * len(by_fold)).metrics,
        "validation": pictures.score(by_fold).metrics,
        **dict.fromkeys(("test", "test_unseen"), separate(test.examples, test.results).metrics),
    }
    count, (cats, _) = scores["train"].images, scores["train"].class_sizes
    settings = {"catclf_version": __version__, "images": count, "cats": cats, "groups": count}
    settings |= {"solver": "auto", "seed": 0, "folds": len(by_fold), "balanced": False}
    summary = replace(summary, settings=summary.settings | settings, scores=scores)
    Model(scorer, summary).save(Path(file.__file__).with_name(f"{name}.h5"))
    print(name, "held out:", scores["validation"].confusion)


def main(data, work):
    os.environ["CATCLF_CACHE"], cache.MAX_BYTES = str(work / "cache"), 10**10
    pictures = TrainingSet(data, work)
    own = {"locator": remembered(work / "locator.pickle", partial(locator.train, pictures.photos))}
    screen, patches = (
        remembered(work / f"{features.name}.pickle", partial(pictures.train, features))
        for features in (SETS[SCREEN].with_own_weights(own), SETS[PATCHES])
    )
    alone = pictures.score([Scorer((stage,)) for stage in screen.stages[1:]])
    for band in BANDS_TO_TRY:
        both = pictures.score(two_stage(screen, patches, band)[1:])
        print(f"{band}: passes on {np.mean(both.z != alone.z):.0%}, {len(both.mistakes)} mistakes")
    for name, trained in ("builtin-fast", screen), ("builtin-large", patches):
        save(name, [Scorer((stage,)) for stage in trained.stages], trained.summary, pictures, data)
    save("builtin", two_stage(screen, patches, BAND), patches.summary, pictures, data)


if __name__ == "__main__":
    main(*map(Path, sys.argv[1:]))
