"""Hides from the model what has been reported already, for as long as that stays unchanged.

The model points at one cat in a picture, so one that stays would otherwise drown out the next.
"""

import math
from collections.abc import Collection
from dataclasses import dataclass, field, replace
from typing import NamedTuple
from weakref import WeakKeyDictionary

from catclf.images.picture import Box, Picture
from catclf.scoring import regions
from catclf.scoring.stages import Score, Scorer
from catclf.visits import stillness
from catclf.visits.stillness import Likeness, Scene

SETTLE = 2.0  # seconds for which a thing must stay still, or stay changed, to count as that
SCENERY_AFTER = 120.0  # seconds
MARGIN = 1.15  # times the model's box, which is often tight
MAX_SPOTS = 16
MAX_REPAINTS = 4  # for one picture. Whatever is a cat after that is reported
NO_CAT = Score(-20.0)  # for a picture that is painted over entirely


@dataclass(eq=False)
class Spot:
    """Where a cat was seen, and how it looked there."""

    box: Box
    scene: Scene
    since: float  # on the camera's timeline, as are the other times
    is_scenery: bool = False
    is_bare: bool = False  # scenery that has moved, or else has a cat in front, and gets no paint
    scene_time: float = field(init=False)
    unchanged_time: float = field(init=False)  # when it was last found unchanged
    changed_since: float = math.inf  # when it began to differ, while its surroundings did not

    def __post_init__(self) -> None:
        self.scene_time = self.unchanged_time = self.since

    def compare(self, scene: Scene) -> Likeness:
        return stillness.compare(self.scene, scene, regions.enlarged(self.box, MARGIN))

    def touches(self, box: Box | None) -> bool:
        return box is not None and regions.shared_area(self.box, box) > 0


class Look(NamedTuple):
    """One picture, beside what has been reported."""

    score: Score  # of whatever is new in it
    plain: Score  # with nothing hidden
    likeness: dict[Spot, Likeness]
    unchanged: set[Spot]
    resting: set[Spot]  # those, and any that is partly covered for a moment
    stirred: set[Spot]  # those that have changed, while their surroundings have not
    painted: list[Box]


class Scenery:
    """One camera's model, less the cats that rest and the things that look like cats."""

    def __init__(self, scorer: Scorer, threshold: float) -> None:
        """`threshold` is a logit."""
        self._scorer = scorer
        self._threshold = threshold
        self.spots: list[Spot] = []
        self.now = math.inf  # how far the video has got. A photo has no moment just before it
        self._were_resting: set[Spot] = set()  # in the latest frame
        self._scenes = WeakKeyDictionary[Picture, Scene]()
        self._looks = WeakKeyDictionary[Picture, Look]()

    def score(self, picture: Picture) -> Score:
        return self.look(picture).score

    def quick_logit(self, picture: Picture) -> tuple[float, bool]:
        """A cheap logit of what is new, and whether the picture must be scored in any case."""
        likeness = self._compare(picture)
        scorer = self._without([found.box for found in likeness.values() if found.is_unchanged])
        z, is_final = scorer.quick_logit(picture) if scorer else (NO_CAT.z, True)
        has_left = bool(self._were_resting - self._resting(likeness))  # no logit would show that
        return z, is_final or has_left

    def scene(self, picture: Picture) -> Scene:
        if picture not in self._scenes:
            self._scenes[picture] = Scene(picture)
        return self._scenes[picture]

    def look(self, picture: Picture, plain: Score | None = None) -> Look:
        """Score a picture, and again only if the spots have changed. `plain` saves a score."""
        look = self._looks.get(picture)
        is_current = look and list(look.likeness) == self.spots
        if not (look and is_current and look.resting == self._resting(look.likeness)):
            plain = look.plain if look else plain or self._scorer.score(picture)
            look = self._looks[picture] = self._look(picture, plain)
        return look

    def hide(self, spot: Spot) -> None:
        if spot not in self.spots:
            self.spots.append(spot)

    def forget(self, spot: Spot | None) -> None:
        self.spots = [other for other in self.spots if other is not spot]
        self._were_resting &= set(self.spots)

    def review(
        self, picture: Picture, start: float, now: float, in_visits: Collection[Spot | None]
    ) -> list[Box]:
        """Forget what has moved, and give the box of each thing that has just become scenery.

        The picture stands for the time from `start` to `now`.
        """
        look, scene = self.look(picture), self.scene(picture)
        self._were_resting = {spot for spot in look.resting if not spot.is_scenery}
        for spot in look.unchanged:
            spot.unchanged_time, spot.is_bare = now, False
            if now - spot.scene_time >= SCENERY_AFTER:  # so that it follows the sun
                spot.scene, spot.scene_time = scene, now

        new = []
        left_behind = [spot for spot in self.spots if spot not in in_visits]
        left_behind.sort(key=lambda spot: spot.unchanged_time, reverse=True)
        for rank, spot in enumerate(left_behind):
            spot.changed_since = (
                min(spot.changed_since, start) if spot in look.stirred else math.inf
            )
            if rank >= MAX_SPOTS:
                self.forget(spot)
            elif spot.is_bare or _has_moved(spot, look, now):
                self._bare_or_forget(spot, picture, in_visits)
            elif not spot.is_scenery and now - spot.since >= SCENERY_AFTER:
                spot.is_scenery = True
                parts = [look.likeness[spot].box, *filter(spot.touches, look.painted)]
                new.append(regions.bounds(parts))
        return new

    def _bare_or_forget(
        self, spot: Spot, picture: Picture, in_visits: Collection[Spot | None]
    ) -> None:
        """Scenery is remembered while a cat is seen there, since that may only be covering it."""
        if not spot.is_scenery:
            self.forget(spot)
            return
        if not spot.is_bare:
            spot.is_bare = True
            self._looks[picture] = self._look(picture, self.look(picture).plain)
        score = self.score(picture)
        boxes = [other.box for other in in_visits if other]
        if score.z >= self._threshold and score.box:
            boxes.append(score.box)
        if not any(map(spot.touches, boxes)):
            self.forget(spot)

    def _look(self, picture: Picture, plain: Score) -> Look:
        """Paint beside a cat makes it harder to see, so there is none until the model needs it."""
        likeness = self._compare(picture)
        unchanged = {spot for spot, found in likeness.items() if found.is_unchanged}
        resting = self._resting(likeness)
        stirred = {
            spot
            for spot in likeness.keys() - unchanged
            if stillness.is_same_around(spot.scene, self.scene(picture), spot.box)
        }
        score = plain
        painted: list[Box] = []
        for _ in range(MAX_REPAINTS):
            if score.z < self._threshold or score.box is None:
                break
            more = self._to_paint(score.box, picture, likeness, resting)
            if set(more) <= set(painted):
                break
            painted = sorted({*painted, *more})
            scorer = self._without(painted)
            score = scorer.score(picture) if scorer else NO_CAT
        return Look(score, plain, likeness, unchanged, resting, stirred, painted)

    def _compare(self, picture: Picture) -> dict[Spot, Likeness]:
        return {spot: spot.compare(self.scene(picture)) for spot in self.spots}

    def _resting(self, likeness: dict[Spot, Likeness]) -> set[Spot]:
        """What is unchanged, or was a moment ago and now has a moth or a raindrop on it."""
        resting = set()
        for spot, found in likeness.items():
            was_just_unchanged = self.now - spot.unchanged_time < SETTLE
            may_be_a_moth = was_just_unchanged and found.is_mostly_there
            # Scenery has no visit open, so that doubt could hide a cat in front of it.
            if found.is_unchanged or (may_be_a_moth and not spot.is_scenery):
                resting.add(spot)
        return resting

    def _to_paint(
        self, box: Box, picture: Picture, likeness: dict[Spot, Likeness], resting: set[Spot]
    ) -> list[Box]:
        """What to hide, given that the model points at this box. Never a part that has changed."""
        parts: dict[Spot, list[Box]] = {}
        for spot, found in likeness.items():
            if found.is_unchanged:
                parts[spot] = [found.box]
            elif spot in resting:
                parts[spot] = found.uncovered_parts()
            elif spot.is_scenery and not spot.is_bare and found.unchanged_parts():
                parts[spot] = found.unchanged_parts()
        touched = [spot for spot in parts if regions.shared_area(likeness[spot].box, box) > 0]
        if not touched:
            return []

        boxes = [part for spot_parts in parts.values() for part in spot_parts]
        for spot in touched:  # the box may be more of the same thing
            found = replace(spot, box=box).compare(self.scene(picture))
            if found.is_unchanged:
                boxes.append(found.box)
        return boxes

    def _without(self, boxes: list[Box]) -> Scorer | None:
        """None if that leaves nothing to look at."""
        if not boxes:
            return self._scorer
        area = self._scorer.area.without(boxes)
        return None if area.is_empty else replace(self._scorer, area=area)


def _has_moved(spot: Spot, look: Look, now: float) -> bool:
    """Scenery that looks different may only be covered, or in the dark, or have a moth on it."""
    if not spot.is_scenery:
        return spot not in look.resting
    has_gone = spot in look.stirred and not look.likeness[spot].is_mostly_there
    return has_gone or now - spot.changed_since >= SETTLE
