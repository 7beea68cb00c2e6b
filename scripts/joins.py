"""Fit the weights with which each closer look joins the answer so far."""

from dataclasses import replace
from functools import partial

import numpy as np

from catclf._support.progress import silent
from catclf.datasets import samples
from catclf.datasets.examples import Example
from catclf.maths import bags
from catclf.maths.hessian import Hessian
from catclf.scoring.stages import detail, is_due, joined

WEIGHTS = {"photo": 1.0, "large": 0.3, "view": 0.3, "far": 0.3}  # by kind of picture
CAMERA_WEIGHT = 0.6
L2 = 2.0  # which pulls toward the plain mean of the two logits


class HeldOut:
    """Takes all held-out pictures through a model's steps together, fitting each on the way."""

    def __init__(self, pictures, stage, false_alarm_cost):
        self.pictures, self.y = pictures, np.array([picture.is_cat for picture in pictures])
        self.false_alarm_cost = false_alarm_cost  # against a missed cat
        found = self._each(stage, range(len(pictures)), lambda _, p: (stage.first_look(p), p.size))
        self.looks, self.sizes = map(list, zip(*found, strict=True))

    @property
    def weight(self):
        by_kind = [WEIGHTS.get(picture.kind, CAMERA_WEIGHT) for picture in self.pictures]
        return by_kind * np.where(self.y, 1, self.false_alarm_cost)

    def centred(self, *stages):
        """These stages, with the b at which the first look is right on average."""
        z = np.array([look.score.z for look in self.looks])
        shift = min(np.arange(-500, 500) / 100, key=lambda shift: self._loss(z + shift)).item()
        self.looks = [
            look._replace(score=look.score._replace(z=look.score.z + shift)) for look in self.looks
        ]
        self.report(f"first look {shift:+}")
        return [replace(stage, b=stage.b + shift) for stage in stages]

    def fit(self, stage, step):
        """That step with fitted weights. The pictures that are due take it."""
        due = [
            i
            for i, (look, size) in enumerate(zip(self.looks, self.sizes, strict=True))
            if is_due(step, look.score.z, detail(look.crop, size))
        ]
        closer = self._each(stage, due, lambda i, p: stage.look_closer(step, p, self.looks[i]))
        X = np.array([(self.looks[i].score.z, c.score.z) for i, c in zip(due, closer, strict=True)])
        mean = np.array([[0.5, 0.5, 0]])
        problem = bags.Bags(X[:, None], 1), self.y[due] * 1.0, self.weight[None, due]
        [theta] = bags.minimise(*problem, start=mean, penalty=Hessian.ridge(2, L2), anchor=mean)
        step = step._replace(weights=tuple(theta.round(3).tolist()))
        for i, look in zip(due, closer, strict=True):
            self.looks[i] = joined(step, self.looks[i], look)
        self.report(f"{stage.features.name} {step.weights}", due)
        return step

    def report(self, title, due=slice(None)):
        """For each kind: the share that took this look, the missed cats, and the false alarms."""
        z, took = np.array([look.score.z for look in self.looks]), np.zeros(len(self.y))
        took[due], wrong = 1, (z >= 0) != self.y
        kinds = np.array([p.kind if p.kind in WEIGHTS else "camera" for p in self.pictures])
        print(f"{title:42} loss {self._loss(z):.4f}", end="")
        for kind in sorted(set(kinds)):
            counts = [np.sum(wrong & (kinds == kind) & (self.y == y)) for y in (True, False)]
            print(
                f" | {kind} {took[kinds == kind].mean():4.0%} {counts[0]:3} {counts[1]:3}", end=""
            )
        print(flush=True)

    def _loss(self, z):
        return np.average(np.logaddexp(0, np.where(self.y, -z, z)), weights=self.weight)

    def _each(self, stage, numbers, look):
        jobs = [(Example(str(self.pictures[i].path), self.y[i]), partial(look, i)) for i in numbers]
        return samples.reopen(jobs, stage.features, silent)
