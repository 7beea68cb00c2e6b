"""A camera may hang upside down or on its side, and its frames do not say so."""

import math

from catclf.images.picture import Picture
from catclf.scoring.stages import Score, Scorer
from catclf.video.evidence import CLEARLY_NOT
from catclf.video.scenery import Scenery

SEARCH_AFTER = 1.0  # seconds without a cat


class Mounting:
    """Scores one source's frames as they come and, where that shows no cat, turned."""

    def __init__(self, scorer: Scorer | Scenery, threshold: float) -> None:
        """`threshold` is a logit."""
        self._scorer, self._threshold = scorer, threshold
        self._known = [0]  # as they come, and any turn that showed the latest cat best
        self._next_search = -math.inf

    def quick_logit(self, picture: Picture) -> tuple[float, bool]:
        return max(self._scorer.quick_logit(picture, turn) for turn in self._known)

    def score(self, picture: Picture, seconds: float) -> Score:
        scores = {turn: self._scorer.score(picture, turn) for turn in self._known}
        if seconds >= self._next_search and all(s.z < self._threshold for s in scores.values()):
            self._next_search = seconds + SEARCH_AFTER
            scores |= self._search(picture)
        best = max(scores, key=lambda turn: scores[turn].z)
        if scores[best].z >= self._threshold:
            self._known, self._next_search = sorted({0, best}), seconds + SEARCH_AFTER
        return scores[best]

    def _search(self, picture: Picture) -> dict[int, Score]:
        """The score at the most promising of the other turns, if any is."""
        others = (turn for turn in self._scorer.turns if turn not in self._known)
        quick = [(self._scorer.quick_logit(picture, turn)[0], turn) for turn in others]
        z, turn = max(quick, default=(-math.inf, 0))
        is_promising = z >= self._threshold - CLEARLY_NOT
        return {turn: self._scorer.score(picture, turn)} if is_promising else {}
