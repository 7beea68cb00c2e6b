"""Score a model on labelled images."""

import os
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property, partial
from itertools import compress
from typing import Any, NamedTuple

import numpy as np

from catclf._support.progress import Progress, silent
from catclf.datasets import copies, fingerprints, groups, layouts, samples
from catclf.datasets.examples import Example
from catclf.datasets.groups import KnownLinks
from catclf.errors import DataError, ImageError
from catclf.grading import verdict
from catclf.grading.summary import EffectiveSize
from catclf.images.picture import Box
from catclf.maths import metrics
from catclf.models.model import Model, check_rotation, check_threshold
from catclf.scoring.area import Area
from catclf.scoring.clips import score_media
from catclf.scoring.stages import Score

MAX_SUSPECTS = 100
EVERYWHERE = Area()


class Mistake(NamedTuple):
    example: Example
    probability: float
    box: Box | None
    time: float | None


@dataclass(frozen=True)
class ScoredSet:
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
    def sizes(self) -> EffectiveSize:
        sizes = (metrics.effective_size(self.groups[own]) for own in (self.y, ~self.y))
        return EffectiveSize(*(max(1, round(size, 1)) for size in sizes))

    @cached_property
    def mistakes(self) -> list[Mistake]:
        """Each image that is called wrongly, the most confident first."""
        return self._as_mistakes(metrics.mistakes(self.z, self.y, self.threshold))

    @cached_property
    def suspects(self) -> list[Mistake]:
        """The images that are more likely labelled wrongly than called wrongly, the worst first."""
        return self._as_mistakes(metrics.suspect_labels(self.z, self.y)[:MAX_SUSPECTS])

    def _as_mistakes(self, indices: np.ndarray) -> list[Mistake]:
        found = []
        for i in indices.tolist():
            example, score = self.examples[i], self.scores[i]
            box = None if example.is_cat else score.box
            found.append(Mistake(example, score.probability, box, score.time))
        return found

    def only(self, kept: np.ndarray) -> ScoredSet:
        examples, scores = list(compress(self.examples, kept)), list(compress(self.scores, kept))
        return ScoredSet(examples, scores, self.groups[kept], self.threshold)


@dataclass(frozen=True)
class DataFindings:
    """What reading the data showed about it."""

    skipped: list[ImageError]
    copies: list[list[Example]]  # sets with conflicting labels come first

    @property
    def conflicts(self) -> int:
        return sum(map(conflicting, self.copies))

    @staticmethod
    def collect(links: KnownLinks, *parts: samples.Samples[Any]) -> DataFindings:
        examples = [example for part in parts for example in part.examples]
        sets = [[examples[i] for i in indices] for indices in copies.copy_sets(links.copies)]
        sets.sort(key=conflicting, reverse=True)
        return DataFindings([error for part in parts for error in part.skipped], sets)


def conflicting(versions: list[Example]) -> bool:
    return len({example.is_cat for example in versions}) > 1


@dataclass(frozen=True)
class Evaluation:
    model: Model
    data: str
    scored: ScoredSet
    trained_on: int | None  # how many of the images the model was trained on, if it knows
    unseen: ScoredSet | None  # the others, less any that are versions of those
    findings: DataFindings

    @property
    def verdict(self) -> verdict.Verdict:
        unseen = (self.unseen.metrics, self.unseen.sizes) if self.unseen else None
        return verdict.grade_evaluation(unseen, self.trained_on, self.model.features.name)


def run(
    model: Model,
    data: str | os.PathLike[str],
    *,
    threshold: float = metrics.THRESHOLD,
    cat: str | Sequence[str] = (),
    area: Area = EVERYWHERE,
    rotate: int = 0,
    progress: Progress = silent,
) -> Evaluation:
    check_threshold(threshold)
    check_rotation(rotate)
    dataset = layouts.discover(os.fspath(data), cat)
    split = dataset.test if dataset.is_split else dataset.train
    if split is None:
        raise DataError(
            f"{data}: has no test/ or val/ split with labels; pass the folder to be scored"
        )
    split = replace(split, examples=[e._replace(rotate=rotate) for e in split.examples])
    features = model.scorer.stages[0].features  # the ones that every picture gets
    score = partial(score_media, scorer=replace(model.scorer, area=area), threshold=threshold)
    images = samples.score_all(split, score, features, model.features, progress)
    links = groups.known_links(images)
    grouping = groups.group_similar(images, links)
    scored = ScoredSet(images.examples, images.results, grouping.groups, threshold)

    digests = model.summary.digests
    known = fingerprints.among(images.fingerprints["digest"], [] if digests is None else digests)
    new = ~np.isin(scored.groups, scored.groups[known])
    return Evaluation(
        model,
        split.path,
        scored,
        trained_on=None if digests is None else int(known.sum()),
        unseen=scored.only(new) if new.any() else None,
        findings=DataFindings.collect(links, images),
    )
