"""Picture in, answer out: all that the commands and the API ask of a model."""

from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np

from catclf.features.sets import FeatureSet
from catclf.images.picture import WHOLE, Box, Picture
from catclf.maths import patches
from catclf.maths.logistic import sigmoid
from catclf.scoring import regions

# The closer look, as docs/method.md describes it. All were chosen on held-out training photos.
# Saved models are scored by these, so other values would need a feature set with a new name.
UNSURE, STILL_UNSURE = (-3.5, 3.0), (-2.5, 2.0)  # logits that get one, and a second
WIDE, TIGHT = 0.33, 0.2  # a crop is round the patches in this top share of the range of scores
MARGIN, LEAST = 1.7, 0.35  # its side: times their extent, and as a share of the short side
FEWEST_PIXELS = 112  # on the side of a second crop
TRUST = 0.6  # a new look's weight in the answer; the rest, for a second crop with no new pixels
IN_BOX = 0.5  # the box is round the patches in this top share of the range

LARGE = 900  # pixels on the short side, from which a cat can be clear and yet under two patches
LARGE_UNSURE = -5.0  # so such a picture gets a closer look from this logit up,
BLIND = -1.0  # and a wider look counts no more against a cat than this
PLACES, WORTH_A_LOOK = 3, -2.0  # it gets one at up to this many peaks with at least this logit,
DOUBT = 0.5  # though each further place is another chance to be fooled

SECOND_OPINION = 0.5  # the weight that a screen's logit keeps in the next stage's answer


class Score(NamedTuple):
    z: float  # P(cat) = σ(z)
    box: Box | None = None  # where a cat would be, if the scorer can tell
    time: float | None = None  # of a clip's best frame

    @property
    def probability(self) -> float:
        return float(sigmoid(np.array(self.z)))


class Glance(NamedTuple):
    """The logit of a scorer's first and quickest step."""

    z: float
    is_final: bool


class Look(NamedTuple):
    crop: Box
    answer: Score  # with all that led to this look weighed in


@dataclass(frozen=True, eq=False)
class Linear:
    """z = wᵀx + b, where x describes the whole picture."""

    features: FeatureSet
    w: np.ndarray = field(repr=False)
    b: float

    def score(self, picture: Picture) -> Score:
        return self.first_look(self.features.extract(picture))

    def glance(self, picture: Picture) -> Glance:
        return Glance(self.score(picture).z, True)

    def first_look(self, row: np.ndarray) -> Score:
        heat = row[self.features.size :]
        box = regions.around_peak(regions.as_map(heat), 0, reach=2) if heat.size else None
        return Score(float(self.logits(row[None])[0]), box)

    def logits(self, rows: np.ndarray) -> np.ndarray:
        """z for each row of extracted features. einsum makes no float copy of the rows."""
        X = rows[:, : self.features.size]
        z: np.ndarray = np.einsum("ij,j->i", X, self.w) * self.features.scale + self.b
        return z

    def is_final(self, first: Score) -> bool:
        """Whether a first look is the answer, whatever the picture's size."""
        return True

    def looks(self, picture: Picture) -> list[Look]:
        return [Look(WHOLE, self.score(picture))]


@dataclass(frozen=True, eq=False)
class Patchwise:
    """z = log mean exp(wᵀx) + b over the patches; where that is unsure, also over a crop's."""

    features: FeatureSet
    w: np.ndarray = field(repr=False)
    b: float

    def score(self, picture: Picture) -> Score:
        return self.looks(picture)[-1].answer

    def glance(self, picture: Picture) -> Glance:
        first = self.first_look(self.features.extract(picture))
        return Glance(first.z, not self._looks_closer(picture, first))

    def first_look(self, row: np.ndarray) -> Score:
        return self._answer(self._map(row), WHOLE)

    def is_final(self, first: Score) -> bool:
        return not LARGE_UNSURE < first.z < UNSURE[1]

    def looks(self, picture: Picture) -> list[Look]:
        """The views that lead to the answer, from the whole picture inward."""
        scores = self._map(self.features.extract(picture))
        first = Look(WHOLE, self._answer(scores, WHOLE))
        if not self._looks_closer(picture, first.answer):
            return [first]
        trails = []
        for place in range(PLACES if is_large(picture) else 1):
            hot = 0 if place else TIGHT if is_large(picture) and first.answer.z < 0 else WIDE
            trails.append(trail := self._zoom(picture, first, scores, hot))
            trail[-1] = Look(trail[-1].crop, _lowered(trail[-1].answer, DOUBT if place else 0))
            scores = regions.without(scores, trail[0].crop)
            if trail[-1].answer.z >= UNSURE[1] or scores.max() + self.b < WORTH_A_LOOK:
                break
        return [first, *max(trails, key=lambda trail: trail[-1].answer.z)]

    def _looks_closer(self, picture: Picture, first: Score) -> bool:
        return not self.is_final(first) and (is_large(picture) or first.z > UNSURE[0])

    def _zoom(self, picture: Picture, look: Look, scores: np.ndarray, hot: float) -> list[Look]:
        """Crop round the best patches; and while that is unsure, once more inside the crop."""
        large, (low, high) = is_large(picture), UNSURE if is_large(picture) else STILL_UNSURE
        trail: list[Look] = []
        for trust in (TRUST, TRUST if large else 1 - TRUST):
            size = regions.pixels(look.crop, picture.size)
            least = max(LEAST, FEWEST_PIXELS / min(size)) if trail else LEAST
            part = regions.square_round(_top(scores, hot), size, MARGIN, least)
            if trail and regions.area(part) > 0.99:
                break
            crop = regions.within(look.crop, part)
            scores, hot = self._map(self.features.extract(picture, crop)), TIGHT
            z, box, _ = self._answer(scores, crop)
            before = max(look.answer.z, BLIND) if large else look.answer.z
            # A second crop may hold only part of the cat, so it keeps a wider look's sure box.
            box = look.answer.box if trail and look.answer.z > 0 else box
            trail.append(look := Look(crop, Score(trust * z + (1 - trust) * before, box)))
            if not low < look.answer.z < high:
                break
        return trail

    def _map(self, row: np.ndarray) -> np.ndarray:
        [vectors] = self.features.vectors(row[None])
        return regions.as_map(np.einsum("ij,j->i", vectors, self.w) * self.features.scale)

    def _answer(self, scores: np.ndarray, crop: Box) -> Score:
        z = float(patches.soft_maximum(scores.ravel())[0]) + self.b
        return Score(z, regions.within(crop, _top(scores, IN_BOX)))


def is_large(picture: Picture) -> bool:
    return min(picture.size) >= LARGE


def _top(scores: np.ndarray, share: float) -> Box:
    return regions.around_peak(scores, scores.max() - share * np.ptp(scores))


def _lowered(score: Score, by: float) -> Score:
    return Score(score.z - by, score.box)


Head = Linear | Patchwise


class Band(NamedTuple):
    """The logits at which a screen is unsure."""

    low: float
    high: float
    low_if_large: float  # a large picture can hide a cat that is too small for the screen


@dataclass(frozen=True, eq=False)
class TwoStage:
    """A quick screen, and a better scorer for the pictures that it is unsure of."""

    screen: Head
    band: Band
    head: Head

    def score(self, picture: Picture) -> Score:
        first = self.screen.score(picture)
        unsure = self._is_unsure(picture, first.z)
        return combined(first, self.head.score(picture)) if unsure else first

    def glance(self, picture: Picture) -> Glance:
        z, is_final = self.screen.glance(picture)
        return Glance(z, is_final and not self._is_unsure(picture, z))

    def _is_unsure(self, picture: Picture, z: float) -> bool:
        low = self.band.low_if_large if is_large(picture) else self.band.low
        return low < z < self.band.high


def combined(screened: Score, second: Score) -> Score:
    """The two networks are fooled by different things, so the screen still has a say."""
    return Score(second.z + SECOND_OPINION * max(screened.z, BLIND), second.box)


Scorer = Head | TwoStage


def head_for(features: FeatureSet, w: np.ndarray, b: float) -> Head:
    return (Patchwise if features.patches > 1 else Linear)(features, w, float(b))


def stages(scorer: Scorer) -> tuple[Head, ...]:
    return (scorer.screen, scorer.head) if isinstance(scorer, TwoStage) else (scorer,)
