"""Picture in, score out. A model is a list of stages, and each stage is weights and rules."""

from dataclasses import dataclass, field, replace
from typing import NamedTuple

import numpy as np

from catclf._support.digests import sha256
from catclf.features.sets import FeatureSet
from catclf.images.picture import WHOLE, Box, Picture
from catclf.maths import patches
from catclf.maths.logistic import sigmoid
from catclf.scoring import regions
from catclf.scoring.rules import Rules, Search, When, to_json


class Score(NamedTuple):
    z: float  # P(cat) = σ(z)
    box: Box | None = None  # where a cat would be, if the model can tell
    time: float | None = None  # of a clip's best frame

    @property
    def probability(self) -> float:
        return float(sigmoid(np.array(self.z)))


class Look(NamedTuple):
    crop: Box
    score: Score  # with the wider looks that led to it weighed in


@dataclass(frozen=True, eq=False)
class Stage:
    """z = log mean exp(wᵀx) + b over a picture's patches x. With one patch that is wᵀx + b."""

    features: FeatureSet
    w: np.ndarray = field(repr=False)
    b: float
    rules: Rules = field(repr=False)

    def with_weights(self, theta: np.ndarray) -> "Stage":
        return replace(self, w=theta[:-1], b=float(theta[-1]))

    def patch_scores(self, rows: np.ndarray) -> np.ndarray:
        """wᵀx for each patch of each row of features. einsum makes no float copy of the rows."""
        X = self.features.vectors(rows)
        return np.asarray(np.einsum("...j,j->...", X, self.w) * self.features.scale)

    def first_look(self, row: np.ndarray, crop: Box = WHOLE) -> tuple[Score, np.ndarray]:
        """The score of one row of features, and its map of scores if it has one."""
        [scores] = self.patch_scores(row[None])
        z = float(patches.soft_maximum(scores)[0] if len(scores) > 1 else scores[0]) + self.b
        cells = regions.as_map(row[-self.features.cells :] if self.features.cells else scores)
        box = regions.around_peak(cells, *self.rules.box) if cells.size > 1 else None
        return Score(z, box and regions.within(crop, box)), cells

    def may_search(self, z: float) -> bool:
        """Whether a picture of any size gets a closer look at this logit."""
        return any(low <= z < high for ((low, high), _), *_ in self.rules.searches)

    def score(self, picture: Picture) -> Score:
        return self.looks(picture)[-1].score

    def looks(self, picture: Picture) -> list[Look]:
        """The views that lead to the answer, from the whole picture inward."""
        first, cells = self.first_look(self.features.extract(picture))
        paths: list[list[Look]] = []
        for search in self.rules.searches:
            if holds(search.when, picture, first.z) and cells.max() + self.b >= search.min_peak:
                paths.append(path := self._zoom(picture, search, first, cells))
                if path[-1].score.z >= self.rules.stop_at:
                    break
                cells = regions.without(cells, path[0].crop)
        return [Look(WHOLE, first), *max(paths, key=lambda path: path[-1].score.z, default=[])]

    def _zoom(self, picture: Picture, search: Search, last: Score, cells: np.ndarray) -> list[Look]:
        crop, path = WHOLE, list[Look]()
        for zoom in search.zooms:
            if path and not zoom.logits[0] <= last.z < zoom.logits[1]:
                break
            size = regions.pixels(crop, picture.size)
            share = max(zoom.min_share, zoom.min_pixels / min(size))
            peak = regions.around_peak(cells, zoom.top)
            part = regions.square_around(peak, size, zoom.margin, share)
            if path and regions.area(part) > zoom.max_area:
                break
            crop = regions.within(crop, part)
            new, cells = self.first_look(self.features.extract(picture, crop), crop)
            z = zoom.weight * new.z + (1 - zoom.weight) * max(last.z, zoom.floor)
            last = Score(z, last.box if last.z > zoom.keep_box else new.box)
            path.append(Look(crop, last))
        return [*path[:-1], Look(crop, Score(last.z - search.penalty, last.box))]


@dataclass(frozen=True, eq=False)
class Scorer:
    stages: tuple[Stage, ...]

    def score(self, picture: Picture) -> Score:
        carried = 0.0
        for stage in self.stages:
            own, rules = stage.score(picture), stage.rules
            z = own.z + carried
            if not any(holds(when, picture, z) for when in rules.go_on):
                break
            carried = rules.weight * max(z, rules.floor)
        return Score(z, own.box)

    def quick_logit(self, picture: Picture) -> tuple[float, bool]:
        """The first stage's logit for the whole picture, and whether that is the answer."""
        stage = self.stages[0]
        z = stage.first_look(stage.features.extract(picture))[0].z
        more = [*stage.rules.go_on, *(search.when for search in stage.rules.searches)]
        return z, not any(holds(when, picture, z) for when in more)

    def digest(self) -> bytes:
        """Of all that decides a picture's score."""
        parts = [(s.features.version, s.w.tolist(), s.b, to_json(s.rules)) for s in self.stages]
        return sha256(repr(parts).encode())


def holds(when: When, picture: Picture, z: float) -> bool:
    (low, high), (smallest, too_large) = when
    return low <= z < high and smallest <= min(picture.size) < too_large
