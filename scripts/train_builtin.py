"""Train the ready-trained models: `python scripts/train_builtin.py DATA WORK`.

It needs PyTorch, and uses a GPU if there is one. WORK keeps what each part has made, about 6 GB;
delete a .pickle there to make that part again.

Each stage is trained twice: a trial that has not seen the held-out photos and cameras, and the one
that ships, on everything. The trials' held-out scores settle every choice. Test photos are only
scored.
"""

import os
import pickle
import sys
from dataclasses import replace
from functools import cache, partial
from pathlib import Path

import held_out
import numpy as np
import second_stage
import student
import teacher
import training_photos
import views
from joins import HeldOut

from catclf import __version__
from catclf._support import cache as store
from catclf._support.progress import silent
from catclf.datasets import layouts, samples
from catclf.datasets.examples import Example, Split
from catclf.evaluation import ScoredSet
from catclf.features.sets import SETS
from catclf.grading.summary import Memory, TrainingSummary
from catclf.maths.hessian import Hessian
from catclf.models import file
from catclf.scoring.rules import ANY, BoxRule, Rules, Step
from catclf.scoring.stages import Scorer, Stage
from catclf.training import fitting

MAX_ASPECT = 1.8  # so 16:9 is seen whole
L2 = 100  # how firmly teaching holds the weights in directions that no photo speaks of
step = partial(
    Step, deeper=0, top=0.3, margin=1.3, min_share=0.35, min_pixels=96, places=0, weights=None
)
FAST_BOX, LARGE_BOX = BoxRule(0.6, -ANY, 1), BoxRule(0.5, -ANY, 1)
# Our network alone needs this much caution to keep false alarms to 1% of held-out photos.
FAST_COST, LARGE_COST = 3, 1  # of a false alarm, against a missed cat

FAST_STEPS = [step((-8.5, 8), deeper=1.5, places=1, top=0.7, margin=1.25, min_share=0.25)]
WIDER = step((-3, 3), min_share=3)  # a crop may have cut off what tells the animal
GO_ON = [step((-5.3, 4.3), top=0.65, min_share=0.45), WIDER, step((-3, 1))]
GO_ON_MORE = [  # for builtin-large: the same steps, for all but the clearest cats
    own._replace(logits=logits)
    for own, logits in zip(GO_ON, [(-ANY, 8), (-6, 5), (-4, 2)], strict=True)
]
OWN_STEPS = [  # of the second stage alone, which `train --features patches` takes over
    step((-3, 3.5), deeper=0.7, places=1, margin=1.4, min_share=0.25),
    step((-2.5, 2), deeper=1),
    WIDER._replace(logits=(-2, 2)),
]


def stages(features, array, box, trained):
    """The trial and the final stage, from each one's own array and θ."""
    blank = Stage(features, None, 0, Rules(box, MAX_ASPECT))
    return [
        replace(blank.with_weights(theta), features=features.with_own_weights({array: weights}))
        for weights, theta in trained
    ]


def with_steps(stage, **steps):
    return replace(stage, rules=stage.rules._replace(**steps))


def summarise(scorer, photos, trial, data):
    """The scores, and what teaching needs. Validation is the trial's, on published pictures."""
    last = scorer.stages[-1]
    published = [Example(str(photo.path), photo.is_cat) for photo in photos]
    made = [Example(str(p.path), p.is_cat) for p in trial.pictures if p.kind == "view"]
    images = samples.load(Split("", published + made), last.features, silent)
    ridge = Hessian.ridge(last.features.size, L2)
    hessian = fitting.kept_hessian(last, images.rows, np.ones(len(images.y)), ridge)

    def metrics(examples, scores=None):
        """Each picture counts as a group of its own."""
        jobs = [(example, scorer.score) for example in examples]
        scores = scores or samples.reopen(jobs, last.features, silent)
        return ScoredSet(examples, scores, np.arange(len(examples))).metrics

    unseen = [
        (Example(str(picture.path), picture.is_cat), look.score)
        for picture, look in zip(trial.pictures, trial.looks, strict=True)
        if picture.kind not in held_out.MADE
    ]
    test = metrics(layouts.discover(str(data / "scenes")).test.examples)
    scores = {"train": metrics(published), "validation": metrics(*zip(*unseen, strict=True))}
    count, cats = len(photos), sum(photo.is_cat for photo in photos)
    settings = {"catclf_version": __version__, "images": count, "cats": cats, "groups": count}
    settings |= {"solver": "adamw", "seed": 0, "folds": 1, "balanced": False}
    digests = np.unique(images.fingerprints["digest"][:count])
    scores |= {"test": test, "test_unseen": test}
    return TrainingSummary(settings, scores, digests=digests, load_memories=[Memory(hessian)].copy)


def main(data, work):
    os.environ["CATCLF_CACHE"], store.MAX_BYTES = str(work / "cache"), 10**10
    work.mkdir(parents=True, exist_ok=True)

    def kept(name, compute):
        if not (path := work / f"{name}.pickle").exists():
            path.write_bytes(pickle.dumps(compute()))
        return pickle.loads(path.read_bytes())

    photos = training_photos.read(data)

    @cache
    def sources():
        return views.usable_sources(photos, kept("lessons", lambda: teacher.lessons(photos)))

    def second():
        rows = kept("samples", lambda: second_stage.samples(sources()))
        return [second_stage.train(part) for part in ([r for r in rows if not r.held_out], rows)]

    pictures = kept("held-out", lambda: held_out.pictures(photos, sources(), work / "made"))
    networks = kept("networks", lambda: student.trial_and_final(sources()))
    fast_trial, fast = stages(SETS["mobilenet-patches"], "network", FAST_BOX, networks)
    large_trial, large = stages(SETS["patches"], "hidden", LARGE_BOX, kept("second", second))

    def save(name, trial, *parts):
        summary = summarise(Scorer(parts), photos, trial, data)
        if name in file.BORROWERS:
            parts = replace(parts[0], features=SETS["mobilenet-patches"]), parts[1]
        path = Path(file.__file__).with_name(f"{name}.h5")
        file.write(Scorer(parts), summary, path)

    trial = HeldOut(pictures, large_trial, LARGE_COST)
    large_trial, large = trial.centred(large_trial, large)
    large = with_steps(large, steps=tuple(trial.fit(large_trial, s) for s in OWN_STEPS))
    trial = HeldOut(pictures, fast_trial, FAST_COST)
    fast_trial, fast = trial.centred(fast_trial, fast)
    fast = with_steps(fast, steps=tuple(trial.fit(fast_trial, s) for s in FAST_STEPS))
    save("builtin-fast", trial, fast)
    trial.false_alarm_cost, so_far = LARGE_COST, trial.looks
    for name, steps in ("builtin", GO_ON), ("builtin-large", GO_ON_MORE):
        trial.looks = list(so_far)
        go_on = tuple(trial.fit(large_trial, s) for s in steps)
        save(name, trial, with_steps(fast, go_on=go_on), large)


if __name__ == "__main__":
    main(*map(Path, sys.argv[1:]))
