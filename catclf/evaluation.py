"""Score a model on labelled images."""

import os
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property, partial
from itertools import compress
from typing import Any, NamedTuple

import numpy as np

from catclf._support.progress import Progress, silent
from catclf.datasets import copies, groups, layouts, samples
from catclf.datasets.examples import Example
from catclf.datasets.groups import Ties
from catclf.errors import DataError, ImageError
from catclf.images.picture import Box
from catclf.maths import metrics
from catclf.maths.logistic import sigmoid
from catclf.models import verdict
from catclf.models.model import Model, check_threshold
from catclf.models.record import Evidence
from catclf.scoring.stages import Score
from catclf.video.looks import score_media

MOST_SUSPECTS = 100


class Mistake(NamedTuple):
    example: Example
    probability: float
    box: Box | None
    time: float | None


@dataclass(frozen=True)
class Scored:
    """Labelled images, each with a score and the number of its group."""

    examples: list[Example]
    scores: Sequence[Score]
    groups: np.ndarray
    threshold: float = metrics.THRESHOLD

    @cached_property
    def y(self) -> np.ndarray:
        return np.array([example.is_cat for example in self.examples])

    @cached_property
    def z(self) -> np.ndarray:
        return np.array([score.z for score in self.scores])

    @cached_property
    def metrics(self) -> metrics.Metrics:
        return metrics.measure(self.z, self.y, self.groups, self.threshold)

    @property
    def evidence(self) -> Evidence:
        worths = (metrics.worth(self.groups[own]) for own in (self.y, ~self.y))
        return Evidence(*(max(1, round(worth, 1)) for worth in worths))

    @cached_property
    def mistakes(self) -> list[Mistake]:
        """Each image that is called wrongly, the most confident first."""
        return self._described(metrics.mistakes(self.z, self.y, self.threshold))

    @cached_property
    def suspects(self) -> list[Mistake]:
        """The images that are more likely labelled wrongly than called wrongly, the worst first."""
        return self._described(metrics.disputed(self.z, self.y)[:MOST_SUSPECTS])

    def _described(self, indices: np.ndarray) -> list[Mistake]:
        return [
            Mistake(
                self.examples[i], p, None if self.y[i] else self.scores[i].box, self.scores[i].time
            )
            for i, p in zip(indices.tolist(), sigmoid(self.z[indices]).tolist(), strict=True)
        ]

    def only(self, kept: np.ndarray) -> "Scored":
        examples, scores = list(compress(self.examples, kept)), list(compress(self.scores, kept))
        return Scored(examples, scores, self.groups[kept], self.threshold)


@dataclass(frozen=True)
class Findings:
    """What reading the data showed about it."""

    skipped: list[ImageError]
    copies: list[list[Example]]  # sets with conflicting labels come first

    @staticmethod
    def of(tied: Ties, *parts: samples.Samples[Any]) -> "Findings":
        examples = [example for part in parts for example in part.examples]
        sets = [[examples[index] for index in indices] for indices in copies.sets(tied.copies)]
        sets.sort(key=conflicting, reverse=True)
        return Findings([error for part in parts for error in part.skipped], sets)


def conflicting(versions: list[Example]) -> bool:
    return len({example.is_cat for example in versions}) > 1


@dataclass(frozen=True)
class Evaluation:
    model: Model
    data: str
    scored: Scored
    fitted: int | None  # how many of the images the model was trained on, if it knows
    unseen: Scored | None  # the others, less any that are versions of those
    findings: Findings

    @property
    def verdict(self) -> verdict.Verdict:
        scores, evidence = (
            (self.unseen.metrics, self.unseen.evidence) if self.unseen else (None, None)
        )
        return verdict.of_evaluation(scores, evidence, self.fitted, self.model.features.name)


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
        raise DataError(
            f"{data}: has no test/ or val/ split with labels; pass the folder to be scored"
        )
    features = model.scorer.stages[0].features  # the ones that every picture gets
    score = partial(score_media, scorer=model.scorer, threshold=threshold)
    images = samples.scored(split, score, features, model.features.side, progress)
    tied = groups.ties(images)
    scored = Scored(images.examples, images.results, groups.of(images, tied).groups, threshold)

    digests = model.record.fitted
    known = np.isin(images.traits["digest"], [] if digests is None else digests)
    new = ~np.isin(scored.groups, scored.groups[known])
    return Evaluation(
        model,
        split.path,
        scored,
        fitted=None if digests is None else int(known.sum()),
        unseen=scored.only(new) if new.any() else None,
        findings=Findings.of(tied, images),
    )
