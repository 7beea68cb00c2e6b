"""Picture in, score out. A model is a list of stages, and each stage is weights and rules."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from catclf._support.digests import sha256
from catclf.features.sets import FeatureSet
from catclf.images.picture import WHOLE, Box, Picture
from catclf.maths import patches
from catclf.maths.logistic import sigmoid
from catclf.scoring import regions
from catclf.scoring.area import Area
from catclf.scoring.rules import MAX_ITEMS, Rules, Step, to_json

Size = tuple[int, int]  # width and height
PLAIN_SIDE = 320  # of a square with no more pixels than a network sees. Saved models rely on it


class Score(NamedTuple):
    z: float  # P(cat) = σ(z)
    box: Box | None = None  # where a cat would be, if the model can tell
    time: float | None = None  # of a clip's best frame

    @property
    def probability(self) -> float:
        return float(sigmoid(np.array(self.z)))


class Look(NamedTuple):
    crop: Box
    score: Score  # with the looks that led to it weighed in
    cells: np.ndarray  # the map of its patches' scores


@dataclass(frozen=True, eq=False)
class Stage:
    """z = log mean exp(wᵀx) + b over a picture's patches x. With one patch that is wᵀx + b."""

    features: FeatureSet
    w: np.ndarray = field(repr=False)
    b: float
    rules: Rules = field(repr=False)

    def with_weights(self, theta: np.ndarray) -> Stage:
        return replace(self, w=theta[:-1], b=float(theta[-1]))

    def patch_scores(self, rows: np.ndarray) -> np.ndarray:
        """wᵀx for each patch of each row of features. einsum makes no float copy of the rows."""
        X = self.features.vectors(rows)
        return np.asarray(np.einsum("...j,j->...", X, self.w) * self.features.scale)

    def read(self, row: np.ndarray, crop: Box = WHOLE) -> Look:
        """What one row of features says by itself."""
        [scores] = self.patch_scores(row[None])
        z = float(patches.soft_maximum(scores)[0] if len(scores) > 1 else scores[0]) + self.b
        cells = self.features.as_map(row, scores)
        box = regions.around_peak(cells, *self.rules.box) if cells.size > 1 else None
        return Look(crop, Score(z, box and regions.within(crop, box)), cells)

    def view(self, picture: Picture, crop: Box) -> Look:
        return self.read(self.features.extract(picture, crop), crop)

    def tiles(self, size: Size) -> list[Box]:
        return regions.tiles(size, self.rules.max_aspect)

    def first_look(self, picture: Picture) -> Look:
        """At the whole picture; or, if it is long, at its best tile."""
        tiles = [self.view(picture, tile) for tile in self.tiles(picture.size)]
        return max(tiles, key=lambda look: look.score.z)

    def looks(self, picture: Picture) -> list[Look]:
        """The looks that lead to the answer, from the first inward."""
        first = self.first_look(picture)
        return [first, *self.follow(self.rules.steps, picture, first)]

    def hand_over(self, stage: Stage, picture: Picture, look: Look) -> list[Look]:
        """The next stage's looks, if this one's answer is unsure."""
        return stage.follow(self.rules.go_on, picture, look)

    def is_final(self, z: float, size: Size) -> bool:
        """Whether this logit of the first look is the answer."""
        steps = (*self.rules.steps, *self.rules.go_on)
        return not any(is_due(step, z, detail(self.tiles(size)[0], size)) for step in steps)

    def follow(self, steps: Sequence[Step], picture: Picture, look: Look) -> list[Look]:
        taken = []
        for step in steps:
            if is_due(step, look.score.z, detail(look.crop, picture.size)):
                taken.append(look := joined(step, look, self.look_closer(step, picture, look)))
        return taken

    def look_closer(self, step: Step, picture: Picture, last: Look) -> Look:
        """The best crop, with the soft maximum of all the crops' logits.

        The number of places need not be whole: 2.3 gives a logit 30% of the way from that of two
        to that of three. So a further one fades in as a picture grows, and no size is a cliff.
        """
        count = min(max(1, step.places * detail(last.crop, picture.size)), MAX_ITEMS)
        cells, looks, size = regions.above_background(last.cells), [], picture.size
        view = replace(self, features=self.features.for_crops).view
        least = max(step.min_share * min(regions.pixels(last.crop, size)), step.min_pixels)
        for _ in range(math.ceil(count)):
            place = regions.within(last.crop, regions.around_peak(cells, step.top / count))
            crop = regions.square_around(place, size, step.margin, least / min(size))
            looks.append(view(picture, crop))
            cells = regions.without(cells, regions.relative(crop, last.crop))
        logits, counts = [look.score.z for look in looks], np.arange(len(looks)) + 1
        z = float(np.interp(count, counts, np.logaddexp.accumulate(logits) - np.log(counts)))
        best = max(looks, key=lambda look: look.score.z)
        return best._replace(score=best.score._replace(z=z))


@dataclass(frozen=True, eq=False)
class Scorer:
    stages: tuple[Stage, ...]
    area: Area = field(default_factory=Area)

    def score(self, picture: Picture) -> Score:
        z, box, _ = self.looks(self.area.crop(picture))[-1][-1].score
        return Score(z, box and regions.within(self.area.zone, box))

    def looks(self, picture: Picture) -> list[list[Look]]:
        """Of each stage that the picture reaches."""
        found = [self.stages[0].looks(picture)]
        for stage, following in pairwise(self.stages):
            if not (later := stage.hand_over(following, picture, found[-1][-1])):
                break
            found.append(later)
        return found

    def quick_logit(self, picture: Picture) -> tuple[float, bool]:
        """The logit of the first look, and whether that is the answer."""
        picture = self.area.crop(picture)
        z = self.stages[0].first_look(picture).score.z
        return z, self.stages[0].is_final(z, picture.size)

    def digest(self) -> bytes:
        """Of all that decides a picture's score."""
        parts = [(s.features.version, s.w.tolist(), s.b, to_json(s.rules)) for s in self.stages]
        return sha256(repr([parts, self.area]).encode())


def detail(crop: Box, size: Size) -> float:
    """In levels: how often this part could be halved in width and height, down to a small photo."""
    return max(0, math.log2(math.sqrt(math.prod(regions.pixels(crop, size))) / PLAIN_SIDE))


def is_due(step: Step, z: float, levels: float) -> bool:
    """The more pixels a patch covers, the less a first look can rule a small cat out."""
    low, high = step.logits
    return low - step.deeper * levels <= z < high


def joined(step: Step, last: Look, closer: Look) -> Look:
    """One more logistic regression, on the two logits. The box is the surer look's."""
    z = float(np.dot(step.weights, [last.score.z, closer.score.z, 1]))
    return closer._replace(score=Score(z, max(last.score, closer.score, key=lambda s: s.z).box))
