"""The closer look of model files of format versions 1 and 2. Its answers must never change."""

from dataclasses import dataclass, field
from typing import Annotated, NamedTuple

import numpy as np

from catclf.images.picture import WHOLE, Box, Picture
from catclf.scoring import regions
from catclf.scoring.rules import ANY, BoxRule, Number, Range, Share
from catclf.scoring.stages import Look, Score, Size, Stage


class When(NamedTuple):
    logits: Range
    sides: Range = (0, ANY)  # the picture's short side, in pixels


class Zoom(NamedTuple):
    """One closer look: a square crop round the best patches, scored as a picture of its own."""

    top: Share  # those patches lie in this top share of the range of scores
    margin: Annotated[float, 1, 100]  # the crop's side is this many times their extent,
    min_share: Share  # and at least this share of the short side,
    weight: Share  # of the crop's logit, against the answer so far,
    floor: Number = -ANY  # which counts as no less than this
    min_pixels: Number = 0  # on the crop's side
    logits: Range = (-ANY, ANY)  # a later zoom is made only if the answer so far is in this range,
    max_area: Share = 1  # and it covers no more than this share of the last crop
    keep_box: Number = ANY  # it may hold only part of the cat, so an answer over this keeps its box


class Search(NamedTuple):
    """Zooms on the best place that no earlier search has covered, each inside the last."""

    when: When  # by the logit of the whole picture
    zooms: tuple[Zoom, ...]
    min_peak: Number = -ANY  # the logit that the place's best patch needs
    penalty: Number = 0  # taken off the answer: each further place is another chance to be fooled


class Rules(NamedTuple):
    box: BoxRule
    searches: tuple[Search, ...] = ()
    stop_at: Number = ANY  # an answer that ends the searches
    go_on: tuple[When, ...] = ()  # to the next stage
    weight: Number = 0  # of this stage's answer, which is added to the next stage's,
    floor: Number = -ANY  # and counts there as no less than this


@dataclass(frozen=True, eq=False)
class SearchingStage(Stage):
    rules: Rules = field(repr=False)  # type: ignore[assignment]

    def tiles(self, size: Size) -> list[Box]:
        return [WHOLE]

    def is_final(self, z: float, size: Size) -> bool:
        more = [*self.rules.go_on, *(search.when for search in self.rules.searches)]
        return not any(holds(when, size, z) for when in more)

    def hand_over(self, stage: Stage, picture: Picture, look: Look) -> list[Look]:
        if not any(holds(when, picture.size, look.score.z) for when in self.rules.go_on):
            return []
        *earlier, own = stage.looks(picture)
        carried = self.rules.weight * max(look.score.z, self.rules.floor)
        return [*earlier, own._replace(score=own.score._replace(z=own.score.z + carried))]

    def looks(self, picture: Picture) -> list[Look]:
        first = self.view(picture, WHOLE)
        z, cells = first.score.z, first.cells
        paths: list[list[Look]] = []
        for search in self.rules.searches:
            if holds(search.when, picture.size, z) and cells.max() + self.b >= search.min_peak:
                paths.append(path := self._zoom(picture, search, first.score, cells))
                if path[-1].score.z >= self.rules.stop_at:
                    break
                cells = regions.without(cells, path[0].crop)
        return [first, *max(paths, key=lambda path: path[-1].score.z, default=[])]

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
            _, new, cells = self.view(picture, crop)
            z = zoom.weight * new.z + (1 - zoom.weight) * max(last.z, zoom.floor)
            last = Score(z, last.box if last.z > zoom.keep_box else new.box)
            path.append(Look(crop, last, cells))
        return [*path[:-1], Look(crop, Score(last.z - search.penalty, last.box), cells)]


def holds(when: When, size: Size, z: float) -> bool:
    (low, high), (smallest, too_large) = when
    return low <= z < high and smallest <= min(size) < too_large
