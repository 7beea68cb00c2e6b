"""Scenery is whatever looks like a cat and has not moved since its source began."""

from dataclasses import replace

import numpy as np
from PIL import Image

from catclf._support.progress import log
from catclf.images.picture import Box, Picture
from catclf.scoring import regions
from catclf.scoring.area import Area
from catclf.scoring.stages import Score, Scorer
from catclf.video.evidence import CLEARLY_NOT
from catclf.video.motion import GRID
from catclf.video.stillness import DARK, Place

NAMED_AFTER = 3.0  # seconds. A real cat in the first frame has mostly moved by then
MAX_PLACES, MAX_AT_ONCE = 24, 4
NO_CAT = -20.0  # the logit of a picture with nothing but scenery
KEPT_SIDE = 1280  # pixels, of the first frame


class Scenery:
    """Scores one source's pictures with the scenery painted out.

    It is found when the model first takes it for a cat, which may be long after the start.
    """

    def __init__(self, scorer: Scorer, threshold: float, name: str, witness: Picture | None = None):
        """`threshold` is a logit. Given a `witness`, scenery must be in that picture too."""
        self._scorer, self._threshold, self._name, self._witness = scorer, threshold, name, witness
        self.turns = scorer.turns
        self._first: Image.Image | None = None
        self._places: dict[Place, int] = {}  # each with the turn at which it looks like a cat
        self._stirred: list[Box] = []
        self._named: list[Box] = []
        self._hidden: dict[Place, tuple[Picture, list[Box]]] = {}  # in the latest picture
        self._shows_cat = False

    def see(self, picture: Picture, seconds: float) -> bool:
        """Takes the source's pictures in order, and says whether some scenery has come alive."""
        if self._first is None and np.percentile(picture.view(GRID), 99) > DARK:
            self._first = picture.whole().convert("RGB")
            self._first.thumbnail((KEPT_SIDE, KEPT_SIDE))
        # Where most of it has given way to a cat, that may be another, and is seen in any case.
        most = 0.5 if self._shows_cat else 1
        stirred = [place for place in self._places if 0 < place.stirring(picture) <= most]
        self._stirred += [place.found for place in stirred]
        self._places = {
            p: t for p, t in self._places.items() if not _overlaps(p.found, self._stirred)
        }
        if seconds >= NAMED_AFTER:
            self.name_new(picture)
        return bool(stirred)

    def name_new(self, picture: Picture) -> None:
        for place in self._places:
            if not _overlaps(place.found, self._named, 0) and place.is_unchanged(picture):
                self._named.append(place.found)
                box = ",".join(f"{edge:.2f}" for edge in place.found)
                text = "%s: scenery at %s: it looks like a cat, but is no visit unless it moves"
                log.warning(text, self._name, box)

    def quick_logit(self, picture: Picture, turn: int = 0) -> tuple[float, bool]:
        scorer = self._masked(picture)
        return scorer.quick_logit(picture, turn) if scorer else (NO_CAT, True)

    def score(self, picture: Picture, turn: int = 0) -> Score:
        self._shows_cat = False
        for _ in range(MAX_AT_ONCE):
            if not (scorer := self._masked(picture)):
                break
            if not (place := self._unmoved(score := scorer.score(picture, turn), picture)):
                self._shows_cat = score.z >= self._threshold
                return score
            self._places = dict([*self._places.items(), (place, turn)][-MAX_PLACES:])
        return Score(NO_CAT)

    def corrected(self, plain: Score, photo: Picture) -> Score:
        """For a card's next photo, given its score with nothing painted out."""
        self.see(photo, 0)
        if plain.z < self._threshold or not (self._places or self._unmoved(plain, photo)):
            return plain
        score = self.score(photo)
        self.name_new(photo)
        return score

    def _masked(self, picture: Picture) -> Scorer | None:
        for place in self._places:
            if self._hidden.get(place, (None,))[0] is not picture:
                self._hidden[place] = picture, self._to_hide(place, picture)
        self._hidden = {place: self._hidden[place] for place in self._places}
        area = self._scorer.area.without(box for _, boxes in self._hidden.values() for box in boxes)
        return None if area.is_empty else replace(self._scorer, area=area)

    def _to_hide(self, place: Place, picture: Picture) -> list[Box]:
        """Never what has come in front of it, which may be a real cat.

        Paint beside a cat makes it harder to see, so the rest is left too if it is no cat at all.
        """
        if place.is_unchanged(picture):
            return [place.box]
        same, changed = place.parts(picture)
        rest = replace(self._scorer, area=Area(place.window, tuple(changed)))
        least = self._threshold - CLEARLY_NOT
        return same if same and rest.score(picture, self._places[place]).z > least else []

    def _unmoved(self, score: Score, picture: Picture) -> Place | None:
        if score.z < self._threshold or not (score.box and self._first):
            return None
        if _overlaps(score.box, self._stirred):
            return None
        place = Place(score.box, self._first)
        shown = filter(None, (picture, self._witness))
        return place if all(map(place.is_unchanged, shown)) else None


def _overlaps(box: Box, others: list[Box], share: float = 0.6) -> bool:
    """Whether it shares that much of the smaller box with one of those."""
    return any(
        regions.shared_area(box, other) > share * min(map(regions.area, (box, other)))
        for other in others
    )
