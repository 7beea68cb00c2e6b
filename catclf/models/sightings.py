"""From a run of frames to evidence of a cat that no one frame can decide."""

from collections import deque
from collections.abc import Iterable
from typing import NamedTuple

import numpy as np

from catclf.images.clips import Clip
from catclf.images.picture import Picture
from catclf.models.scorers import Score, Scorer

WINDOW, AGREEING = 4, 3  # a cat is there when three of four frames in a row say so
CLEARLY_EMPTY = -2.0  # a logit that needs no second frame to bear it out
REFRESH = 30.0  # seconds after which even an unchanged scene is scored again
GRID, FAINTEST, RESTLESS = 48, 8.0, 4.0  # see `Change`


class Seen(NamedTuple):
    score: Score
    picture: Picture

    @property
    def time(self) -> float:
        return self.picture.time or 0.0


class Change:
    """Tells whether a scene differs from when it was last scored, so that creeping adds up.

    A cell of the grid must move by FAINTEST levels (half that in the dark), and by RESTLESS times
    as much as it usually does. That keeps noise, leaves and a printed clock from counting.
    """

    def __init__(self) -> None:
        self._scored: np.ndarray | None = None
        self._last: np.ndarray | None = None
        self._usual = np.zeros((GRID, GRID), np.float32)
        self._memory = 8  # frames that `_usual` averages over

    def of(self, picture: Picture) -> bool:
        grid = picture.view(GRID).astype(np.float32)
        last, self._last = self._last, grid
        if last is None or self._scored is None:
            return True
        limit = np.maximum(min(FAINTEST, FAINTEST / 2 + grid.mean() / 10), RESTLESS * self._usual)
        self._memory = min(self._memory + 1, 30)
        # Capped, so that someone walking by does not blind it to a cat that follows.
        self._usual += (
            np.minimum(np.abs(grid - last).max(axis=2), limit) - self._usual
        ) / self._memory
        return bool((np.abs(grid - self._scored).max(axis=2) > limit).any())

    def scored(self) -> None:
        self._scored = self._last


class Follower:
    """Scores a source's frames in order, but for those that would only say the same again."""

    def __init__(self, scorer: Scorer) -> None:
        self._scorer, self._change = scorer, Change()
        self._window: deque[Seen] = deque(maxlen=WINDOW)
        self._owed = 0  # frames still to be scored since the last change
        self._held, self._scored_at = Score(0.0), 0.0

    def see(self, picture: Picture) -> list[Seen]:
        """The last few frames, with this one."""
        time = picture.time or 0.0
        if self._change.of(picture) or time - self._scored_at >= REFRESH:
            self._owed = WINDOW
        if not self._owed:
            self._window.append(Seen(self._held, picture))
            return list(self._window)
        self._window.append(Seen(score := self._scorer.score(picture), picture))
        self._change.scored()
        self._scored_at, self._owed = time, 0 if score.z < CLEARLY_EMPTY else self._owed - 1
        self._held = score if score.z < CLEARLY_EMPTY else agreed(self._window).score
        return list(self._window)


def agreed(window: Iterable[Seen]) -> Seen:
    """The frame whose logit enough of these reach: the third best, or else the worst."""
    return sorted(window, key=lambda seen: -seen.score.z)[:AGREEING][-1]


def best(frames: Iterable[Seen]) -> Seen:
    return max(frames, key=lambda seen: seen.score.z)


def of(media: Picture | Clip, scorer: Scorer) -> Seen:
    """The one answer for a photo or a clip: a clip's best stretch, with its best frame."""
    if isinstance(media, Picture):
        return Seen(scorer.score(media), media)
    windows = map(Follower(scorer).see, media.frames())
    stretch = max(windows, key=lambda w: (min(len(w), AGREEING), agreed(w).score.z))
    frame = best(stretch)
    return Seen(Score(agreed(stretch).score.z, frame.score.box, frame.time), frame.picture)
