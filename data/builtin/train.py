"""Train the three ready-trained models: `python train.py DATA WORK`.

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

import numpy as np
import scenes

from catclf import __version__
from catclf._support import cache
from catclf._support.progress import silent
from catclf.datasets import layouts, samples
from catclf.datasets.examples import Example, Split
from catclf.evaluation import Scored
from catclf.features.sets import SETS
from catclf.maths import bags, folds
from catclf.maths.curvature import Curvature
from catclf.models import file
from catclf.models.model import Model
from catclf.models.record import Record
from catclf.scoring import regions
from catclf.scoring.scorers import Band, TwoStage, combined, head_for
from catclf.training import fitters
from catclf.video.looks import score_media

SCREEN, PATCHES = SETS["mobilenet-448"], SETS["patches"]
L2 = {SCREEN: 150, PATCHES: 100}
MADE = {SCREEN: 0.1, PATCHES: 0.07}  # a made picture's weight: some show too little to tell
CAT = {SCREEN: 1.0, PATCHES: 1.4}  # a cat's weight, since cats are the fewer
CROP = {True: 0.4, False: 0.12}  # a crop's weight, by whether its photo is a published one
# Published as non-cats, but model-labelled as showing a cat too. They have no weight.
DOUBTED = {"animals10-dog-2334", "voc-000452", "voc-000868", "voc-002140"}
DOUBTED |= {f"raccoon-{number}" for number in (2138, 2146, 2253, 2287, 2301)}
BAND = Band(-2.55, 2.1, -3.6)


def penalty_of(features):
    return Curvature.ridge(features.size, L2[features])


class Lessons:
    """The training pictures, and folds that keep each photo with those made from it."""

    def __init__(self, data, work):
        self.photos = scenes.published(data)
        self.count = len(self.photos)
        self.photos += scenes.made(self.photos, work / "made")
        self.split = Split("", [Example(str(p.path), p.is_cat) for p in self.photos])
        self.y = np.array([photo.is_cat for photo in self.photos])
        self.real = np.arange(len(self.y)) < self.count
        held_out = folds.assign(self.y[: self.count], np.arange(self.count), seed=0)
        self.fold = held_out.argmax(axis=1)[[photo.source for photo in self.photos]]
        self.trusted = np.array(
            [self.photos[p.source].path.stem not in DOUBTED for p in self.photos]
        )
        self.used = np.vstack([np.ones_like(self.y), self.fold != np.arange(5)[:, None]])

    def fit(self, features, rows, owners, weight, start=None):
        """θ for all pictures, then for each fold. Row i is a view of picture `owners[i]`."""
        data = bags.Bags(features.vectors(rows), features.scale)
        penalty = penalty_of(features)
        problem = (self.y[owners] * 1.0, weight * self.used[:, owners])
        if start is None:
            means = bags.Bags(data.mean_patches()[:, None], features.scale)
            start = bags.minimise(
                means, *problem, start=np.zeros((6, features.size + 1)), penalty=penalty
            )
        return bags.minimise(data, *problem, start=start, penalty=penalty)

    def heads(self, features, thetas):
        """The final head, and for each picture the head that has not seen it."""
        head, *others = (head_for(features, theta[:-1], theta[-1]) for theta in thetas)
        return head, [others[fold] for fold in self.fold]

    def crops(self, heads):
        """The closer looks that held-out heads take, but for those that miss a cat's box."""

        def crops_of(head, photo):
            def has_cat(crop):
                box = photo.box
                return regions.shared_area(crop, box) > 0.4 * regions.area(box) if box else True

            return lambda picture: [
                PATCHES.extract(picture, look.crop)
                for look in head.looks(picture)[1:]
                if not photo.is_cat or has_cat(look.crop)
            ]

        jobs = list(zip(self.split.examples, map(crops_of, heads, self.photos), strict=True))
        found = samples.revisit(jobs, PATCHES, silent)
        owners = np.repeat(np.arange(len(found)), list(map(len, found)))
        return np.array([row for rows in found for row in rows]), owners


def train(lessons, features):
    images = samples.load(lessons.split, features, silent)
    rows, owners = images.rows, np.arange(len(lessons.y))
    by_label = lessons.trusted * np.where(lessons.y, CAT[features], 1)
    weight = by_label * np.where(lessons.real, 1, MADE[features])
    thetas = lessons.fit(features, rows, owners, weight)
    if features.patches > 1:
        crops, cropped = lessons.crops(lessons.heads(features, thetas)[1])
        rows, owners = np.concatenate([rows, crops]), np.r_[owners, cropped]
        weight = np.r_[
            weight, by_label[cropped] * [CROP[r] for r in lessons.real[cropped].tolist()]
        ]
        thetas = lessons.fit(features, rows, owners, weight, thetas)
    head, unseen_by = lessons.heads(features, thetas)
    curvature = fitters.curvature(head, rows, weight, penalty_of(features))
    real = slice(lessons.count)
    images = replace(
        images, examples=images.examples[real], y=images.y[real], rows=images.rows[real]
    )
    fitted = fitters.answers(images, [head] * lessons.count, silent)
    held_out = fitters.answers(images, unseen_by[real], silent)
    return fitters.Fit(
        head, fitted, held_out, Record({"l2": L2[features]}, curvature=curvature)
    ), images


def kept(lessons, features, work):
    """Delete WORK/*.pickle to fit again."""
    if not (path := work / f"{features.name}.pickle").exists():
        path.write_bytes(pickle.dumps(train(lessons, features)))
    return pickle.loads(path.read_bytes())


def cascade(screen, patches, band):
    """What `TwoStage` makes of two stages' scores, on photos that are not large."""

    def mixed(first, second):
        return [
            combined(a, b) if band.low < a.z < band.high else a
            for a, b in zip(first, second, strict=True)
        ]

    fitted, held_out = (
        mixed(screen.fitted, patches.fitted),
        mixed(screen.held_out, patches.held_out),
    )
    return replace(patches, fitted=fitted, held_out=held_out)


def apart(images):
    """These photos come from many people, so each counts as a group of its own."""
    return np.arange(len(images.y))


def save(name, scorer, fit, images, data):
    test = layouts.discover(str(data / "scenes")).test
    test = samples.scored(
        test,
        partial(score_media, scorer=scorer),
        fit.head.features,
        fit.head.features.side,
        silent,
    )
    scored = {
        "train": Scored.of(images, fit.fitted, apart(images)),
        "validation": Scored.of(images, fit.held_out, apart(images)),
        "test": Scored.of(test, test.results, apart(test)),
    }
    scored["test_unseen"] = scored["test"]
    settings = {"catclf_version": __version__, "images": len(images.y), "cats": int(images.y.sum())}
    settings |= {
        "solver": "auto",
        "seed": 0,
        "folds": 5,
        "groups": len(images.y),
        "balanced": False,
    }
    scores = {split: part.metrics for split, part in scored.items()}
    record = replace(
        fit.record,
        settings=fit.record.settings | settings,
        scores=scores,
        fitted=np.unique(images.traits["digest"]),
    )
    Model(scorer, record).save(Path(file.__file__).with_name(f"{name}.h5"))
    print(name, "held out:", scores["validation"].confusion)


def main(data, work):
    os.environ["CATCLF_CACHE"], cache.MAX_BYTES = str(work / "cache"), 10**10
    lessons = Lessons(data, work)
    (screen, screened), (patches, images) = (kept(lessons, f, work) for f in (SCREEN, PATCHES))
    first = np.array([score.z for score in screen.held_out])
    for low, high in product((-2.7, -2.55, -2.4), (1.2, 1.6, 2.1)):
        z = np.array([s.z for s in cascade(screen, patches, Band(low, high, 0)).held_out])
        passed, wrong = np.mean((low < first) & (first < high)), ((z >= 0) != images.y).sum()
        print(f"band {low} to {high}: passes {passed:.0%}, held-out mistakes {wrong}")
    save("builtin-fast", screen.head, screen, screened, data)
    save("builtin-large", patches.head, patches, images, data)
    both = TwoStage(screen.head, BAND, patches.head)
    save("builtin", both, cascade(screen, patches, BAND), images, data)


if __name__ == "__main__":
    main(*map(Path, sys.argv[1:]))
