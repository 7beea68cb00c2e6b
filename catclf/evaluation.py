"""Score a model on labelled images."""

import os
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import compress
from typing import Any, NamedTuple

import numpy as np

from catclf._support.progress import Progress, silent
from catclf.datasets import layouts, samples
from catclf.datasets.copies import Copies
from catclf.datasets.examples import Example
from catclf.errors import DataError, ImageError
from catclf.images.picture import Box
from catclf.maths import metrics
from catclf.maths.logistic import sigmoid
from catclf.models import verdict
from catclf.models.model import Model, check_threshold
from catclf.models.scorers import Score, stages


class Mistake(NamedTuple):
    example: Example
    probability: float
    box: Box | None


@dataclass(frozen=True)
class Scored:
    """Labelled images, each with a score and the number of its group of copies."""

    examples: list[Example]
    y: np.ndarray
    scores: Sequence[Score]
    groups: np.ndarray
    threshold: float

    @staticmethod
    def of(
        images: samples.Samples[Any],
        scores: Sequence[Score],
        groups: np.ndarray,
        threshold: float = metrics.THRESHOLD,
    ) -> "Scored":
        return Scored(images.examples, images.y, scores, groups, threshold)

    @cached_property
    def z(self) -> np.ndarray:
        return np.array([score.z for score in self.scores])

    @cached_property
    def metrics(self) -> metrics.Metrics:
        return metrics.measure(self.z, self.y, self.groups, self.threshold)

    @cached_property
    def mistakes(self) -> list[Mistake]:
        """Each image that is called wrongly, the most confident first."""
        p = sigmoid(self.z).tolist()
        return [
            Mistake(self.examples[i], p[i], None if self.y[i] else self.scores[i].box)
            for i in metrics.mistakes(self.z, self.y, self.threshold).tolist()
        ]

    def only(self, kept: np.ndarray) -> "Scored":
        examples, scores = list(compress(self.examples, kept)), list(compress(self.scores, kept))
        return Scored(examples, self.y[kept], scores, self.groups[kept], self.threshold)


@dataclass(frozen=True)
class Findings:
    """What reading the data showed about it."""

    skipped: list[ImageError]
    copies: list[list[Example]]  # sets with conflicting labels come first
    frames: int

    @staticmethod
    def of(found: Copies, *parts: samples.Samples[Any]) -> "Findings":
        examples = [example for part in parts for example in part.examples]
        sets = [[examples[index] for index in indices] for indices in found.sets()]
        sets.sort(key=conflicting, reverse=True)
        return Findings([error for part in parts for error in part.skipped], sets, found.frames)


def conflicting(copies: list[Example]) -> bool:
    return len({example.is_cat for example in copies}) > 1


@dataclass(frozen=True)
class Evaluation:
    model: Model
    data: str
    scored: Scored
    findings: Findings

    @property
    def verdict(self) -> verdict.Verdict:
        return verdict.advised(verdict.judge(self.scored.metrics), self.model.features.name)


def run(
    model: Model,
    data: str | os.PathLike[str],
    *,
    threshold: float = metrics.THRESHOLD,
    cat: str | Sequence[str] = (),
    progress: Progress = silent,
) -> Evaluation:
    check_threshold(threshold)
    dataset = layouts.discover(os.fspath(data), cat)
    split = dataset.test if dataset.is_split else dataset.train
    if split is None:
        raise DataError(f"{data}: has no test/ or val/ split; pass the folder to be scored")
    images = samples.scored(split, model.scorer.score, stages(model.scorer)[0].features, progress)
    found = samples.find_copies(images)
    scored = Scored.of(images, images.results, found.groups, threshold)
    return Evaluation(model, split.path, scored, Findings.of(found, images))
